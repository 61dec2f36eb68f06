// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Timing the calls of a function in an unmodified program. The tracer of "trace -f" stops a thread
 * at the function's entry, and this back end runs it to a breakpoint at the return address. Neither
 * the program's code nor its stack is changed.
 */
#include "base/cancel.h"
#include "base/fd.h"
#include "base/log.h"
#include "shared/region_stats.h"
#include "step/tracer.h"
#include "tracee_session.h"

constexpr uint64_t RETURN_ADDRESS_SIZE = sizeof(uint64_t);
constexpr size_t MAX_CALL_LENGTH = 8;

/* After longjmp() or an exception, only the entry and the call instruction show that a call is over. */
enum call_breakpoint {
	BREAKPOINT_RETURN,
	BREAKPOINT_ENTRY,
	BREAKPOINT_CALLER, /* and the remaining slots, because decoding backwards is ambiguous */
};

struct function_timer {
	const struct pmuskid_meter_options *options;
	struct pmuskid_meter *context;
	struct pmuskid_function_time *time;
};

struct thread_timer {
	struct tracee_session session;
	bool is_in_call;
	uint64_t entry_address;
	uint64_t breakpoints[TRACEE_MAX_BREAKPOINTS];
	uint64_t stop_counts[PMUSKID_TRACER_STOPS];
};

static int open_thread(struct traced_thread *thread)
{
	const struct function_timer *function = thread->consumer->context;
	struct thread_timer *timer = g_new0(struct thread_timer, 1);

	thread->consumer_data = timer;
	return tracee_session_open(&timer->session, thread->tid, function->options,
				   function->context);
}

/* Counts the thread's call as unfinished, unless it has returned. */
static int discard_call(struct traced_thread *thread)
{
	const struct function_timer *function = thread->consumer->context;
	struct thread_timer *timer = thread->consumer_data;

	function->time->unfinished_count += timer->is_in_call && !thread->call.resolver;
	timer->is_in_call = false;
	return 0;
}

static void close_thread(struct traced_thread *thread)
{
	struct thread_timer *timer = thread->consumer_data;

	discard_call(thread);
	close_if_valid(&timer->session.fd);
	g_clear_pointer(&thread->consumer_data, g_free);
}

static uint64_t read_return_address(const struct traced_thread *thread)
{
	uint64_t address = 0;

	tracee_read_memory(thread->tid, thread->call.entry_sp, &address, sizeof(address));
	return address;
}

/* Sets the slots from BREAKPOINT_CALLER on to the call instructions that end at the return address. */
static void find_call_instructions(pid_t tid, uint64_t *breakpoints)
{
	uint64_t end = breakpoints[BREAKPOINT_RETURN];
	unsigned int slot = BREAKPOINT_CALLER;
	uint8_t code[MAX_CALL_LENGTH] = {};

	tracee_read_memory(tid, end - sizeof(code), code, sizeof(code));
	for (size_t length = 2; length <= sizeof(code) && slot < TRACEE_MAX_BREAKPOINTS; length++) {
		struct insn insn;

		if (insn_decode(EM_NATIVE, code + sizeof(code) - length, length, end - length,
				&insn) &&
		    insn.length == length &&
		    (insn.flow == FLOW_CALL || insn.flow == FLOW_INDIRECT_CALL))
			breakpoints[slot++] = insn.address;
	}
	while (slot < TRACEE_MAX_BREAKPOINTS)
		breakpoints[slot++] = UNUSED_BREAKPOINT;
}

static int set_call_breakpoints(struct traced_thread *thread)
{
	struct thread_timer *timer = thread->consumer_data;

	timer->breakpoints[BREAKPOINT_ENTRY] = timer->entry_address;
	find_call_instructions(thread->tid, timer->breakpoints);
	return tracee_set_breakpoints(thread->tid, timer->breakpoints, TRACEE_MAX_BREAKPOINTS);
}

/*
 * Recursive calls are part of the outermost, and stopping at each would distort it. So the entry's
 * breakpoint gives way to the functions that may leave the call, which restore it.
 */
static int set_recursion_breakpoints(struct traced_thread *thread)
{
	static const unsigned int slots[] = { BREAKPOINT_ENTRY, BREAKPOINT_CALLER + 1,
					      BREAKPOINT_CALLER };
	const uint64_t *addresses = thread->process->breakpoints.jump_addresses + JUMP_LONGJMP;
	struct thread_timer *timer = thread->consumer_data;

	static_assert(G_N_ELEMENTS(slots) == JUMP_FUNCTION_COUNT - JUMP_LONGJMP);
	timer->breakpoints[BREAKPOINT_ENTRY] = UNUSED_BREAKPOINT;
	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++) {
		if (addresses[i])
			timer->breakpoints[slots[i]] = addresses[i];
	}
	return tracee_set_breakpoints(thread->tid, timer->breakpoints, TRACEE_MAX_BREAKPOINTS);
}

static int start_call(struct traced_thread *thread, struct pmuskid_trace_sp_limits)
{
	struct thread_timer *timer = thread->consumer_data;
	int err;

	timer->is_in_call = true;
	memset(timer->stop_counts, 0, sizeof(timer->stop_counts));
	timer->entry_address = REG_IP(&thread->stepper.regs);
	timer->breakpoints[BREAKPOINT_RETURN] = read_return_address(thread);
	thread->stepper.runs_to_breakpoint = true;
	/* Restoring an ignored SIGTRAP runs a system call in the tracee, which must not be timed. */
	if (thread->stepper.has_reset_sigtrap)
		ptrace_stepper_finish(&thread->stepper);
	err = set_call_breakpoints(thread);
	return err ?: tracee_session_begin(&timer->session);
}

static int resume_call(struct traced_thread *thread, int signal)
{
	return ptrace_stepper_resume(&thread->stepper, 0, signal);
}

static struct pmuskid_call_id identify_call(const void *thread)
{
	return (struct pmuskid_call_id){ .time = g_get_real_time() * 1000,
					 .tid = ((const struct traced_thread *)thread)->tid };
}

/* Adds the call that has just returned to the statistics, without the overhead of its stops. */
static int finish_call(struct traced_thread *thread)
{
	const struct function_timer *function = thread->consumer->context;
	struct pmuskid_function_time *time = function->time;
	struct thread_timer *timer = thread->consumer_data;
	struct pmuskid_timing timing;
	int err = tracee_session_end(&timer->session, &timing);

	timer->is_in_call = false;
	if (err || thread->call.resolver)
		return err;
	for (unsigned int type = 0; type < PMUSKID_TRACER_STOPS; type++) {
		const struct pmuskid_toll *overhead = &time->stop_overheads[type];
		uint64_t count = timer->stop_counts[type];

		time->stop_counts[type] += count;
		for_each_unit(unit) {
			timing.gross[unit] = subtract_saturating(timing.gross[unit],
								 count * overhead->cost[unit]);
			timing.ledger.uncertainty[unit] += count * overhead->spread[unit];
		}
	}
	time->stats.known &= timing.known;
	/* Only a disturbed call's breakdown is kept, and here each one has an uncertainty. */
	time->stats.disturbed -= !timing.disturbed;
	timing.disturbed = true;
	stats_add_call(&time->stats, &timing, identify_call, thread);
	return 0;
}

/* Returns 1, with the stack pointer recorded so that the tracer sees a return. */
static int abandon_call(struct traced_thread *thread)
{
	struct user_regs_struct regs;
	int err = tracee_get_registers(thread->tid, &regs);

	if (err)
		return err;
	discard_call(thread);
	thread->call.entry_sp = REG_SP(&regs) - RETURN_ADDRESS_SIZE;
	return 1;
}

static bool is_jump_function(const struct traced_thread *thread, uint64_t address)
{
	for (size_t i = JUMP_LONGJMP; i < JUMP_FUNCTION_COUNT; i++) {
		if (address == thread->process->breakpoints.jump_addresses[i])
			return true;
	}
	return false;
}

static int handle_breakpoint(struct traced_thread *thread)
{
	uint64_t ip = REG_IP(&thread->stepper.regs), sp = REG_SP(&thread->stepper.regs);
	struct thread_timer *timer = thread->consumer_data;
	const uint64_t *breakpoints = timer->breakpoints;
	bool is_nested = sp <= thread->call.entry_sp &&
			 read_return_address(thread) == breakpoints[BREAKPOINT_RETURN];

	if (ip == breakpoints[BREAKPOINT_RETURN] &&
	    sp == thread->call.entry_sp + RETURN_ADDRESS_SIZE)
		return finish_call(thread) ?: 1;
	if (ip == timer->entry_address && is_nested)
		return set_recursion_breakpoints(thread);
	if (ip != timer->entry_address && !is_nested)
		return abandon_call(thread);
	if (ip != timer->entry_address)
		return is_jump_function(thread, ip) ? set_call_breakpoints(thread) : 0;
	discard_call(thread);
	thread->call.entry_sp = sp;
	return start_call(thread, (struct pmuskid_trace_sp_limits){});
}

static int handle_stop(struct traced_thread *thread, struct tracee_stop *stop)
{
	struct thread_timer *timer = thread->consumer_data;

	if (ptrace_stepper_handle_stop(&thread->stepper, stop) == STEPPER_BREAKPOINT) {
		timer->stop_counts[PMUSKID_TRACER_STOP_BREAKPOINT]++;
		return handle_breakpoint(thread);
	}
	timer->stop_counts[stop->is_syscall ? PMUSKID_TRACER_STOP_SYSCALL :
					      PMUSKID_TRACER_STOP_OTHER]++;
	if (stop->is_syscall &&
	    read_return_address(thread) != timer->breakpoints[BREAKPOINT_RETURN])
		return abandon_call(thread);
	return 0;
}

static int flush_nothing(struct traced_thread *)
{
	return 0;
}

static const struct trace_backend timing_backend = {
	.open = open_thread,
	.start = start_call,
	.pause_recording = discard_call,
	.resume = resume_call,
	.handle_stop = handle_stop,
	.flush = flush_nothing,
	.close = close_thread,
};

static int run_command(struct function_timer *timer, const char *function,
		       struct spawn_options spawn)
{
	g_autoptr(GHashTable) dsos = dso_table_new();
	const struct trace_setup setup = { .ops = &timing_backend };
	const struct tracer_options options = { .setup = &setup,
						.spawn = spawn,
						.inherits = true,
						.function = function,
						.consumer.context = timer,
						.dsos = dsos };
	struct pmuskid_function_time *time = timer->time;
	int64_t start_us = g_get_monotonic_time();
	struct tracer_summary summary;
	int err = run_tracer(&options, &summary);

	if (err)
		return err;
	time->elapsed_ns = (g_get_monotonic_time() - start_us) * 1000;
	time->status = (int)summary.exit_status;
	if (summary.disturbance)
		log_info("the program may have behaved differently: %s", summary.disturbance);
	if (summary.detached_count)
		log_info(
			"%" PRIu64
			" child processes outlived the command or run 32-bit code, and were not timed to their end",
			summary.detached_count);
	return 0;
}

int pmuskid_time_function(const struct pmuskid_meter_options *options, const char *function,
			  char *const *argv, bool stdout_to_stderr,
			  struct pmuskid_function_time *time)
{
	CANCEL_SCOPE;
	static const struct pmuskid_meter_options defaults;
	struct function_timer timer = { options ?: &defaults, NULL, time };
	int err;

	if (!function || !*function)
		return fail(-EINVAL, "the function's name is empty");
	if (!argv || !*argv)
		return fail(-EINVAL, "no command to run was given");
	err = pmuskid_meter_open(options, &timer.context);
	if (err)
		return err;
	*time = (struct pmuskid_function_time){};
	if (timer.options->event)
		time->event = *timer.options->event;
	stats_init(&time->stats);
	g_strlcpy(time->stats.name, function, sizeof(time->stats.name));
	time->stats.known = timer.context->valid_units;
	err = calibrate_stop_overheads(timer.options, timer.context, time->stop_overheads);
	if (!err)
		err = run_command(
			&timer, function,
			(struct spawn_options){ argv, .redirects_stdout = stdout_to_stderr });
	pmuskid_meter_close(timer.context);
	return err;
}
