// SPDX-License-Identifier: LGPL-2.1-or-later
#include "trace_user.h"

static int open_counters(struct traced_thread *thread)
{
	thread->btf = PMUSKID_BTF_UNUSED;
	for (unsigned int i = 0; i < thread->setup->event_count; i++) {
		int err = counter_group_open(&thread->counters[i], &thread->setup->events[i],
					     thread->tid, 0);

		if (err)
			return err;
	}
	return 0;
}

static void close_counters(struct traced_thread *thread)
{
	for (unsigned int i = 0; i < thread->setup->event_count; i++)
		counter_group_close(&thread->counters[i]);
}

static int start_span(struct traced_thread *thread, struct pmuskid_trace_sp_limits span)
{
	thread->span = span;
	thread->has_record = false;
	thread->is_in_step = false;
	return 0;
}

/* This back end buffers nothing, and steps only when it is asked to resume. */
static int do_nothing(struct traced_thread *)
{
	return 0;
}

/* Begins a record at @ip. Returns the flags of the record that ends there. */
static uint16_t begin_record(struct traced_thread *thread, uint64_t ip)
{
	uint16_t flags = 0;

	thread->record = (struct pmuskid_stretch){ .start = ip, .end = ip };
	thread->has_record = true;
	for (unsigned int i = 0; i < thread->setup->event_count; i++) {
		uint64_t count;

		if (!counter_group_read(&thread->counters[i], &count))
			flags = PMUSKID_STRETCH_UNCOUNTED;
		thread->record.counts[i] = count;
	}
	return flags;
}

static int end_record(struct traced_thread *thread, enum pmuskid_transfer transfer,
		      unsigned int length, uint64_t target)
{
	struct pmuskid_stretch record = thread->record;

	record.header = (struct perf_event_header){ transfer, begin_record(thread, target),
						    sizeof(record) };
	record.to = target;
	record.length = length;
	for (unsigned int i = 0; i < thread->setup->event_count; i++)
		record.counts[i] = thread->record.counts[i] - record.counts[i];
	return emit_record(thread, &record);
}

static bool is_span_over(const struct traced_thread *thread, const struct user_regs_struct *regs)
{
	uint64_t sp = REG_SP(regs), above_sp = thread->span.above_sp;

	/* On arm64 a return leaves SP as it was at the entry. */
	return sp <= thread->span.below_sp ||
	       (above_sp &&
		(sp > above_sp || (sp == above_sp && REG_IP(regs) == thread->call.return_address)));
}

/* Ends the record with a transfer to @regs. Returns as trace_backend.handle_stop does. */
static int record_transfer(struct traced_thread *thread, enum pmuskid_transfer transfer,
			   unsigned int length, const struct user_regs_struct *regs)
{
	int err = end_record(thread, transfer, length, REG_IP(regs));

	return err ? err : is_span_over(thread, regs);
}

static int resume_for_step(struct traced_thread *thread, int signal)
{
	const struct ptrace_stepper *stepper = &thread->stepper;
	uint64_t ip = REG_IP(&stepper->regs);
	int err = 0;

	if (stepper->state == STEPPER_READY) {
		if (!thread->has_record)
			begin_record(thread, ip);
		if (!insn_decode(EM_NATIVE, stepper->code, stepper->code_size, ip, &thread->insn))
			thread->insn = (struct insn){ .address = ip };
		thread->record.steps++;
		thread->sp_before_step = REG_SP(&stepper->regs);
		thread->is_in_step = thread->insn.flow != FLOW_SYSCALL;
		/* The system call may unmap this code or never return, so its record comes first. */
		if (!thread->is_in_step) {
			thread->record.end = ip + thread->insn.length;
			err = end_record(thread, PMUSKID_TRANSFER_SYSCALL, thread->insn.length,
					 thread->record.end);
		}
	}
	return err ? err : ptrace_stepper_resume(&thread->stepper, 1, signal);
}

/* Adds the stepped instruction to the record, if @regs show that it has run. */
static int complete_step(struct traced_thread *thread, const struct user_regs_struct *regs,
			 bool has_trapped)
{
	const struct insn *insn = &thread->insn;
	uint64_t ip = REG_IP(regs), next_ip = insn->address + insn->length;

	thread->is_in_step = false;
	/* A fault, one iteration of a REP, or with FRED the empty step that follows a system call */
	if (ip == insn->address && REG_SP(regs) == thread->sp_before_step &&
	    !(has_trapped && insn_has_target(insn) && insn->target == ip))
		return 0;
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_STOP ||
	    (insn->flow == FLOW_COND && ip == next_ip)) {
		/* MOV SS delays the trap by one instruction. Any other address is a diversion. */
		if (ip - insn->address <= 2 * X86_MAX_LENGTH)
			thread->record.end = ip;
		return 0;
	}
	thread->record.end = next_ip;
	return record_transfer(thread, PMUSKID_TRANSFER_BRANCH, insn->length, regs);
}

static int handle_ptrace_stop(struct traced_thread *thread, struct tracee_stop *stop)
{
	const struct user_regs_struct *regs = &thread->stepper.regs;
	struct user_regs_struct signal_regs;
	int ret = 0;

	if (ptrace_stepper_handle_stop(&thread->stepper, stop) == STEPPER_BOUNDARY) {
		if (thread->is_in_step)
			ret = complete_step(thread, regs, true);
		if (!ret && thread->has_record && REG_IP(regs) != thread->record.end)
			ret = record_transfer(thread, PMUSKID_TRANSFER_DIVERTED, 0, regs);
		return ret;
	}
	/* The step was planned as a system call if the kernel had one to restart. */
	thread->is_in_step &= !stop->is_syscall;
	if (!stop->info.si_signo || !thread->has_record)
		return 0;
	if (thread->is_in_step && !tracee_get_registers(thread->tid, &signal_regs))
		ret = complete_step(thread, &signal_regs, false);
	if (!ret && thread->record.end != thread->record.start)
		ret = end_record(thread, PMUSKID_TRANSFER_INTERRUPT, 0, thread->record.end);
	return ret;
}

const struct trace_backend trace_user_backend = {
	.open = open_counters,
	.start = start_span,
	.pause_recording = do_nothing,
	.resume = resume_for_step,
	.handle_stop = handle_ptrace_stop,
	.flush = do_nothing,
	.close = close_counters,
};
