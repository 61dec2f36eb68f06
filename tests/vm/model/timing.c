// SPDX-License-Identifier: GPL-2.0-only
/* How long an instruction takes: a branch predictor, two caches, a pipeline and three clocks. */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "pmu.h"

#define CORE_GHZ 3
#define TICKS_PER_NS (CORE_GHZ * TICKS_PER_CYCLE)
#define NS_PER_BUS_CYCLE 40

#define MULTIPLY_CYCLES 3
#define L1_CYCLES 4
#define LLC_CYCLES 14
#define MISPREDICT_CYCLES 15
#define FAR_BRANCH_CYCLES 20
#define LINE_SHIFT 6

/* How far stalls may carry the core clock ahead of guest time. */
#define MAX_LEAD (512 * TICKS_PER_CYCLE)

static bool halved;
static unsigned int ticks_per_slot;

void timing_halve_clock(void)
{
	qatomic_set(&halved, true);
}

static void halve_timer_fired(void *unused)
{
	timing_halve_clock();
}

void timing_init(void)
{
	ticks_per_slot = TICKS_PER_CYCLE / pmu_config.width;
	if (pmu_config.halve_at_ms)
		timer_mod(timer_new_ms(QEMU_CLOCK_VIRTUAL, halve_timer_fired, NULL),
			  pmu_config.halve_at_ms);
}

/* Two-bit counters for directions, the last target for indirect branches, a ring for returns. */
static void predict_branch(struct pmu_timing *timing, struct pmu_step *step)
{
	if (step->events & EV_COND) {
		uint8_t *state = &timing->direction[step->ip % ARRAY_SIZE(timing->direction)];
		bool taken = step->events & EV_COND_TAKEN;

		if (taken != (*state >= 2))
			step->events |= EV_COND_MISS;
		*state = taken ? MIN(*state + 1, 3) : MAX(*state - 1, 0);
	} else if (step->events & EV_RETURN) {
		if (timing->returns[--timing->calls % ARRAY_SIZE(timing->returns)] != step->next)
			step->events |= EV_RETURN_MISS;
	} else if (step->events & EV_INDIRECT) {
		uint64_t *target = &timing->target[step->ip % ARRAY_SIZE(timing->target)];

		if (*target != step->next)
			step->events |= EV_INDIRECT_MISS;
		*target = step->next;
	}
	if (step->events & EV_CALL)
		timing->returns[timing->calls++ % ARRAY_SIZE(timing->returns)] =
			step->ip + step->insn.length;
}

/* Both caches are direct-mapped and tagged by linear address. */
static void access_memory(struct pmu *pmu, struct pmu_step *step)
{
	uint64_t line = step->address >> LINE_SHIFT;
	uint64_t *l1 = &pmu->timing.l1[line % ARRAY_SIZE(pmu->timing.l1)];
	uint64_t *llc = &pmu->timing.llc[line % ARRAY_SIZE(pmu->timing.llc)];
	uint32_t load_events = EV_LOAD_L1_HIT;
	uint32_t latency = L1_CYCLES;

	if (step->insn.class == CLASS_FLUSH) {
		*l1 = *l1 == line ? 0 : *l1;
		*llc = *llc == line ? 0 : *llc;
		return;
	}

	if (*l1 != line) {
		step->events |= EV_L1_MISS;
		load_events = EV_LOAD_L1_MISS;
		latency = LLC_CYCLES;
		if (*llc != line) {
			step->events |= EV_LLC_MISS;
			load_events |= EV_LOAD_LLC_MISS;
			latency += pmu_config.miss_cycles;
		}
		*l1 = line;
		*llc = line;
	}
	if (step->events & EV_LOAD) {
		step->events |=
			load_events | (latency > pmu->load_latency_threshold ? EV_SLOW_LOAD : 0);
		step->load_latency = latency;
	}
}

/* Cycles for which nothing retires: the out-of-order window does not hide these. */
static uint64_t get_stall_cycles(const struct pmu_step *step)
{
	uint64_t cycles = 0;

	if (step->events & EV_DIVIDE)
		cycles += pmu_config.divide_cycles;
	if (step->events & EV_LOAD_LLC_MISS)
		cycles += pmu_config.miss_cycles;
	if (step->insn.class == CLASS_SERIALIZING)
		cycles += pmu_config.serialize_cycles;
	else if (step->events & EV_FAR)
		cycles += MIN(FAR_BRANCH_CYCLES, pmu_config.serialize_cycles);
	return cycles;
}

/* An instruction retires one slot after the last, or its latency after its operands' producers. */
static uint64_t get_retirement_tick(struct pmu_timing *timing, const struct pmu_step *step)
{
	uint64_t when = timing->now + timing->refill +
			MAX(ticks_per_slot, get_stall_cycles(step) * TICKS_PER_CYCLE);

	/* The cost of a wrong prediction falls on the first instruction of the right path. */
	timing->refill = step->events & EV_BRANCH_MISS ? MISPREDICT_CYCLES * TICKS_PER_CYCLE : 0;

	if (pmu_config.dependencies) {
		uint64_t operands = MAX(timing->ready[step->insn.source[0]],
					timing->ready[step->insn.source[1]]);
		uint64_t latency = step->insn.class == CLASS_MULTIPLY ? MULTIPLY_CYCLES : 1;

		if (step->events & EV_LOAD)
			latency = MIN(step->load_latency, LLC_CYCLES);
		when = MAX(when, operands + latency * TICKS_PER_CYCLE);
	}
	return when;
}

static inline uint32_t count_period_crossings(uint64_t from, uint64_t to, uint64_t period)
{
	return to / period - from / period;
}

static void advance_clocks(struct pmu_timing *timing, struct pmu_step *step, uint64_t now)
{
	unsigned int slowdown = qatomic_read(&halved);
	uint64_t wall = timing->wall;

	if (pmu_config.paced) {
		/*
		 * Under -icount every step is one nanosecond. The core waits for that clock, so a
		 * stall puts it ahead only until the instructions after it have used up the lead.
		 * Stalls are shortened when they come faster than that.
		 */
		wall += TICKS_PER_NS;
		timing->paced += TICKS_PER_NS >> slowdown;
		now = MIN(MAX(now, timing->paced), timing->paced + MAX_LEAD);
	} else {
		wall += (now - timing->now) << slowdown;
	}

	step->elapsed[CLOCK_CORE] = count_period_crossings(timing->now, now, TICKS_PER_CYCLE);
	step->elapsed[CLOCK_SLOTS] = step->elapsed[CLOCK_CORE] * pmu_config.width;
	step->elapsed[CLOCK_DIVIDER] = step->events & EV_DIVIDE ? step->elapsed[CLOCK_CORE] : 0;
	step->elapsed[CLOCK_REFERENCE] = count_period_crossings(timing->wall, wall, TICKS_PER_NS);
	step->elapsed[CLOCK_BUS] =
		count_period_crossings(timing->wall, wall, TICKS_PER_NS * NS_PER_BUS_CYCLE);
	timing->now = now;
	timing->ready[step->insn.result] = now;
	timing->wall = wall;
}

void timing_step(struct pmu *pmu)
{
	struct pmu_step *step = &pmu->step;

	if (step->events & EV_BRANCH)
		predict_branch(&pmu->timing, step);

	step->load_latency = 0;
	if ((step->events & (EV_LOAD | EV_STORE)) || step->insn.class == CLASS_FLUSH) {
		step->address = pmu->env->pmu.address;
		access_memory(pmu, step);
	}
	advance_clocks(&pmu->timing, step, get_retirement_tick(&pmu->timing, step));
}
