// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follow the instruction stream.
 *
 * Translated code announces each instruction before running it. That instruction is "in flight"
 * until the next announcement, interrupt or change of privilege retires it. A fault cancels it
 * instead, which is what keeps counts exact when an instruction is restarted.
 */
#include "qemu/osdep.h"
#include "pmu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "tcg/helper-tcg.h"

#define MAX_RANDOM_OVERCOUNT 3
/* One speculative lock in this many is rolled back. */
#define LOCK_ROLLBACK_INTERVAL 16

static inline QEMU_ALWAYS_INLINE void count_events(struct pmu *pmu)
{
	const struct pmu_step *step = &pmu->step;
	struct pmu_counter *counter;

	for (struct pmu_counter **next = pmu->running[step->insn.user]; (counter = *next); next++) {
		uint32_t amount =
			!!(step->events & counter->events) + step->elapsed[counter->clock];

		if (counter->events & EV_INSTRUCTION)
			amount += step->insn.skipped;
		if (unlikely(step->overcount) &&
		    (counter->events &
		     (step->events & EV_SPECULATIVE_LOCK ? EV_INSTRUCTION | EV_COND :
							   EV_INSTRUCTION)))
			amount += step->overcount;
		if (unlikely(counter->threshold))
			amount = counter_filter(counter, step, amount);
		counter->total += amount;
		if (unlikely(counter->total >= counter->wraps_at))
			pmu->overflowed |= BIT_ULL(counter->index);
		if (unlikely(counter->pebs_armed) && amount &&
		    pmu->timing.now >= counter->pebs_ready_at)
			pmu->pebs_triggered |= BIT_ULL(counter->index);
	}
}

static void run_timed_parts(struct pmu *pmu)
{
	timing_step(pmu);
	if (pmu->lbr_running && (pmu->step.events & EV_TAKEN))
		lbr_record(pmu);
	if (pmu->ibs_running)
		ibs_count(pmu);
}

/* Retire the instruction in flight. Returns whether service_events() has work. */
static inline QEMU_ALWAYS_INLINE bool retire_instruction(CPUX86State *env, uint64_t next)
{
	struct pmu *pmu = env->pmu.state;
	struct pmu_step *step = &pmu->step;

	step->insn.raw = env->pmu.insn;
	step->events = step->insn.events;
	/* Zen rolls back the instructions after a failed speculative lock, but not their counts. */
	step->overcount = unlikely(step->events & EV_SPECULATIVE_LOCK) &&
			  !g_rand_int_range(pmu->random, 0, LOCK_ROLLBACK_INTERVAL);
	step->ip = env->pmu.ip;
	step->next = next;
	pmu->retired += step->insn.skipped + !!(step->events & EV_INSTRUCTION);
	if (pmu->timed)
		run_timed_parts(pmu);
	count_events(pmu);

	return (pmu->overflowed | pmu->pebs_triggered | pmu->ibs_tagged) ||
	       pmu->retired >= pmu->next_review || pmu->timing.now >= pmu->due_tick;
}

/*
 * Act on the last step. This reads registers and the clock and raises interrupts, so the CPU must
 * be between two instructions. It may change how code is followed, so the current translation
 * block must not be chained to the next.
 */
static void service_events(struct pmu *pmu)
{
	for_each_set_bit(index, pmu->overflowed)
		counter_overflow(pmu, &pmu->counter[index]);
	if (pmu->pebs_triggered)
		pebs_record(pmu, pmu->pebs_triggered);
	if (pmu->ibs_tagged)
		ibs_record(pmu);
	pmu->overflowed = 0;
	pmu->pebs_triggered = 0;
	pmu->ibs_tagged = false;

	interrupt_raise_due(pmu);
	follow_choose(pmu);
}

static G_NORETURN __attribute__((noinline)) void leave_block(CPUX86State *env, uintptr_t host_pc)
{
	CPUState *cpu = env_cpu(env);

	/* Unwinding gives back the instructions not run, after which -icount allows I/O. */
	cpu_restore_state(cpu, host_pc);
	env->pmu.insn = 0;
	cpu->neg.can_do_io = true;
	service_events(env->pmu.state);
	cpu_loop_exit_noexc(cpu);
}

void helper_pmu_insn(CPUX86State *env, target_ulong ip, uint64_t insn)
{
	if (likely(env->pmu.insn) && unlikely(retire_instruction(env, ip)))
		leave_block(env, GETPC());
	env->pmu.insn = insn;
	env->pmu.ip = ip;
}

/* The instruction in flight will be run again. Those that were skipped before it still count. */
void x86_pmu_cancel(CPUX86State *env)
{
	union pmu_insn insn = { env->pmu.insn };

	insn.events = 0;
	env->pmu.insn = insn.skipped ? insn.raw : 0;
}

static bool retire_in_flight(CPUX86State *env, uint64_t next)
{
	struct pmu *pmu = env->pmu.state;
	bool work;

	if (!env->pmu.insn)
		return false;
	work = retire_instruction(env, next);
	env->pmu.insn = 0;
	if (work)
		service_events(pmu);
	if (pmu->step.insn.user && !pmu_in_user_mode(pmu))
		pmu->kernel_entries++;
	return work;
}

/* Retire the instruction in flight, between blocks. Returns whether chaining must be avoided. */
bool x86_pmu_retire_in_flight(CPUX86State *env)
{
	return retire_in_flight(env, env->eip);
}

void helper_pmu_settle(CPUX86State *env)
{
	x86_pmu_retire_in_flight(env);
}

/* A WRMSR is counted under the settings that held before it. */
void pmu_retire_wrmsr(struct pmu *pmu)
{
	union pmu_insn insn = { pmu->env->pmu.insn };

	retire_in_flight(pmu->env, pmu->env->pmu.ip + insn.length);
}

/* Silicon reports a step and a data breakpoint in one exception; QEMU would raise a second. */
static G_NORETURN void trap_with_watchpoint(CPUX86State *env)
{
	CPUState *cpu = env_cpu(env);
	CPUWatchpoint *watchpoint;

	check_hw_breakpoints(env, true);
	for (watchpoint = QTAILQ_FIRST(&cpu->watchpoints); watchpoint;
	     watchpoint = QTAILQ_NEXT(watchpoint, entry))
		watchpoint->flags &= ~BP_WATCHPOINT_HIT;
	cpu->watchpoint_hit = NULL;
	cpu_reset_interrupt(cpu, CPU_INTERRUPT_DEBUG);
	env->dr[6] |= DR6_BS;
	raise_exception(env, EXCP01_DB);
}

/* The end of an instruction that began with the trap flag set. */
void helper_pmu_single_step(CPUX86State *env)
{
	struct pmu *pmu = env->pmu.state;

	if ((pmu->debugctl & DEBUGCTL_BTF) && !(pmu->step.events & EV_TAKEN))
		return;
	if (env_cpu(env)->watchpoint_hit)
		trap_with_watchpoint(env);
	helper_single_step(env);
}

/* After VMRUN or a VM exit has changed HF_GUEST_MASK. An intercepted instruction does not retire. */
void x86_pmu_switch_guest_mode(CPUX86State *env)
{
	if (env->eip == env->pmu.ip)
		x86_pmu_cancel(env);
	x86_pmu_retire_in_flight(env);
	pmu_program(env->pmu.state);
}

void x86_pmu_halt(CPUX86State *env)
{
	struct pmu *pmu = env->pmu.state;

	x86_pmu_retire_in_flight(env);
	interrupt_halt(pmu);
	follow_choose(pmu);
}

static uint32_t get_vectoring_events(int vector, bool hardware)
{
	uint32_t events = hardware && vector != EXCP02_NMI ? EV_INTERRUPT : 0;

	if (pmu_config.overcount == OVERCOUNT_ALL)
		return events | EV_INSTRUCTION | EV_FAR;
	if (pmu_config.overcount == OVERCOUNT_INTERRUPTS && hardware)
		return events | EV_INSTRUCTION | EV_VECTORING;
	return events;
}

void x86_pmu_before_vectoring(CPUX86State *env, int vector, bool software, bool hardware)
{
	struct pmu *pmu = env->pmu.state;

	/* INT n is a far branch like any other: it retires once its target is known. */
	if (software)
		return;

	/* A fault reports the instruction in flight; a trap, or a fault on fetch, the next one. */
	if (env->eip == env->pmu.ip)
		x86_pmu_cancel(env);
	x86_pmu_retire_in_flight(env);

	pmu->step = (struct pmu_step){
		.insn.user = pmu_in_user_mode(pmu),
		.events = get_vectoring_events(vector, hardware),
		.ip = env->eip,
		.next = env->eip,
	};
	if (pmu_config.overcount == OVERCOUNT_RANDOM)
		pmu->step.overcount = g_rand_int_range(pmu->random, 0, MAX_RANDOM_OVERCOUNT + 1);
	count_events(pmu);
	if (hardware)
		interrupt_taken(pmu, vector);
	service_events(pmu);
	pmu->kernel_entries++;

	if (!hardware && vector == EXCP01_DB && (pmu->debugctl & (DEBUGCTL_BTF | DEBUGCTL_LBR))) {
		pmu->debugctl &= ~(DEBUGCTL_BTF | DEBUGCTL_LBR);
		pmu_program(pmu);
	}
}

void x86_pmu_after_vectoring(CPUX86State *env)
{
	struct pmu *pmu = env->pmu.state;

	if (env->pmu.insn) {
		x86_pmu_retire_in_flight(env);
	} else if (pmu->lbr_running) {
		pmu->step.events = EV_FAR;
		pmu->step.next = env->eip;
		lbr_record(pmu);
	}
}
