// SPDX-License-Identifier: GPL-2.0-only
/* One counter, of either vendor: its value, its counter mask and its overflow. */
#include "qemu/osdep.h"
#include "pmu.h"
#include "hw/i386/apic_internal.h"

#define MIN_PDIST_PERIOD 128

uint64_t counter_read(const struct pmu_counter *counter)
{
	return (counter->total - counter->wraps_at) & COUNTER_MASK;
}

void counter_write(struct pmu_counter *counter, uint64_t value)
{
	counter->wraps_at = counter->total + BIT_ULL(COUNTER_BITS) - (value & COUNTER_MASK);
	counter->pebs_armed = false;
}

/* Counts the writes that Linux's driver avoids, because errata make them unsafe on some parts. */
void counter_audit_write(const struct pmu *pmu, const struct pmu_counter *counter, uint64_t value)
{
	bool intel = pmu_part.generation & GEN_INTEL;

	if ((intel || pmu_part.version >= 2) && (pmu->running_mask & BIT_ULL(counter->index)))
		log_count(STAT_WRITES_WHILE_RUNNING);
	if (!intel || !(pmu->env->hflags2 & HF2_NMI_MASK))
		return;
	if (pmu_part.version >= 4 &&
	    !(APIC_COMMON(env_archcpu(pmu->env)->apic_state)->lvt[APIC_LVT_PERFORM] &
	      APIC_LVT_MASKED))
		log_count(STAT_EARLY_UNMASKS);
	if (pmu_part.generation == GEN_GOLDENCOVE && counter->pebs && counter->pebs_exact &&
	    (-value & COUNTER_MASK) < MIN_PDIST_PERIOD)
		log_count(STAT_SHORT_RELOADS);
}

static void append_counter(struct pmu_counter **list, struct pmu_counter *counter)
{
	while (*list)
		list++;
	*list = counter;
}

/* Run @counter, whose event is already decoded, as the other fields of @select say. */
void counter_start(struct pmu *pmu, struct pmu_counter *counter, uint64_t select)
{
	if (pmu_config.dead || !(select & (SELECT_KERNEL | SELECT_USER)))
		return;

	counter->threshold = extract64(select, 24, 8);
	counter->invert = counter->threshold && (select & SELECT_INVERT);
	counter->edge = select & SELECT_EDGE;
	if (counter->edge && !counter->threshold)
		counter->threshold = 1;
	counter->interrupts = select & SELECT_INTERRUPT;

	if (select & SELECT_KERNEL)
		append_counter(pmu->running[false], counter);
	if (select & SELECT_USER)
		append_counter(pmu->running[true], counter);
	pmu->running_mask |= BIT_ULL(counter->index);
	pmu->timed |= counter->clock || counter->threshold || (counter->events & EV_NEEDS_TIMING);
	if (counter->pebs)
		pmu->timed |= pmu_config.pebs_shadow || (counter->events & (EV_LOAD | EV_STORE));
}

/* What @cycles cycles add to the counter when each of them holds @events events. */
static uint32_t apply_threshold(struct pmu_counter *counter, uint32_t events, uint32_t cycles)
{
	bool asserted = (events >= counter->threshold) != counter->invert;
	bool rose = asserted && !counter->was_asserted;

	if (!cycles)
		return 0;
	counter->was_asserted = asserted;
	return counter->edge ? rose : asserted * cycles;
}

/* With a counter mask, a counter counts the cycles in which enough events happened. */
uint32_t counter_filter(struct pmu_counter *counter, const struct pmu_step *step, uint32_t amount)
{
	uint32_t cycles = step->elapsed[CLOCK_CORE];
	uint32_t sum = 0;

	if (counter->clock) {
		uint32_t busy = MIN(amount, cycles);

		sum = apply_threshold(counter, busy ? amount / busy : 0, busy);
		return sum + apply_threshold(counter, 0, cycles - busy);
	}

	/* The step's own event falls in the last of its cycles, which is still open. */
	if (cycles) {
		sum = apply_threshold(counter, counter->in_this_cycle, 1);
		sum += apply_threshold(counter, 0, cycles - 1);
		counter->in_this_cycle = 0;
	}
	counter->in_this_cycle += amount;
	return sum;
}

struct pmu_mark pmu_mark(const struct pmu *pmu, const struct pmu_counter *counter)
{
	return (struct pmu_mark){
		.ip = pmu->step.ip,
		.user = pmu->step.insn.user,
		.retired = pmu->retired,
		.kernel_entries = pmu->kernel_entries,
		.total = counter ? counter->total : 0,
	};
}

void counter_overflow(struct pmu *pmu, struct pmu_counter *counter)
{
	counter->overflow = pmu_mark(pmu, counter);
	counter->overflow.total = counter->wraps_at;
	counter->wraps_at += pmu_config.auto_reload ?: BIT_ULL(COUNTER_BITS);
	pmu->global_status |= BIT_ULL(counter->index);
	log_overflow(pmu, counter);

	if (counter->pebs)
		pebs_arm(pmu, counter);
	if (counter->interrupts)
		interrupt_request(pmu, LINE_COUNTERS,
				  (struct pmu_cause){ counter, counter->overflow });
}
