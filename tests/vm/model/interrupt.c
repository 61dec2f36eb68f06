// SPDX-License-Identifier: GPL-2.0-only
/* The skid: the delay from an overflow, through the local APIC, to the core. */
#include "qemu/osdep.h"
#include <math.h>
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "pmu.h"
#include "hw/i386/apic.h"
#include "hw/i386/apic_internal.h"

#define NEVER UINT64_MAX

/* P(skid > x) = (LOW / x) ^ TAIL_EXPONENT: a finite mean, but no finite variance. */
#define TAIL_EXPONENT 1.5

/* Instructions from the write that stops a counter to an interrupt that was held until then. */
#define AFTER_DISARM 200
#define SMI_DELAY 2000
/* Makes results that pool the core types of a hybrid part visibly wrong. */
#define E_CORE_SKID_FACTOR 2

static uint64_t draw_skid(struct pmu *pmu)
{
	uint64_t low = pmu_config.skid_low, high = pmu_config.skid_high;

	if (pmu_config.skid == SKID_TAIL)
		return MIN(low / pow(1 - g_rand_double(pmu->random), 1 / TAIL_EXPONENT), high);
	return g_rand_int_range(pmu->random, low, high + 1);
}

static bool is_nth_request(const struct pmu *pmu, uint64_t every)
{
	return every && pmu->requests % every == 0;
}

static void add_cause(struct pmu_causes *causes, const struct pmu_cause *cause)
{
	/* A repeated cause adds nothing to the interrupt, so a full list costs only a log line. */
	if (causes->count < ARRAY_SIZE(causes->cause))
		causes->cause[causes->count++] = *cause;
}

/* A cycle counter overflows part of the way through an instruction. */
static uint64_t get_overflow_tick(const struct pmu *pmu, const struct pmu_cause *cause)
{
	const struct pmu_counter *counter = cause->counter;

	if (!counter || counter->clock != CLOCK_CORE || cause->has_record)
		return pmu->timing.now;
	return pmu->timing.now - (counter->total - cause->overflow.total) * TICKS_PER_CYCLE;
}

/* Set the time of arrival, and return the word that the log has for it. */
static const char *schedule_interrupt(struct pmu *pmu, struct pmu_line *line,
				      const struct pmu_cause *cause)
{
	line->due_retired = NEVER;
	line->due_tick = NEVER;
	line->late = is_nth_request(pmu, pmu_config.late_every);
	line->held = line->late && pmu_config.late_until_disarmed;

	if (line->late) {
		log_count(STAT_LATE);
		if (!line->held)
			line->due_retired = pmu->retired + pmu_config.late_by;
		return "late";
	}
	if (is_nth_request(pmu, pmu_config.smi_every)) {
		pmu->env->msr_smi_count++;
		line->due_retired = pmu->retired + SMI_DELAY;
		return "smi";
	}
	if (pmu_config.skid == SKID_CYCLES)
		line->due_tick =
			get_overflow_tick(pmu, cause) + pmu_config.skid_low * TICKS_PER_CYCLE;
	else
		line->due_retired =
			pmu->retired +
			draw_skid(pmu) * (pmu->part == &pmu_part ? 1 : E_CORE_SKID_FACTOR);
	return "skid";
}

void interrupt_request(struct pmu *pmu, enum pmu_line_id id, struct pmu_cause cause)
{
	struct pmu_line *line = &pmu->line[id];

	if (line->delayed.count) {
		cause.how = "merged";
	} else {
		pmu->requests++;
		if (is_nth_request(pmu, pmu_config.lost_every)) {
			log_count(STAT_LOST);
			log_drop(pmu, &cause, "lost");
			return;
		}
		cause.how = schedule_interrupt(pmu, line, &cause);
	}
	add_cause(&line->delayed, &cause);
}

/* Returns the vector that the core will take, or -1 if the entry is masked. */
static int signal_apic(struct pmu *pmu, enum pmu_line_id id)
{
	X86CPU *cpu = env_archcpu(pmu->env);
	uint32_t *lvt = &APIC_COMMON(cpu->apic_state)->lvt[APIC_LVT_PERFORM];
	uint32_t entry;

	BQL_LOCK_GUARD();
	if (id == LINE_IBS)
		lvt = &pmu->extended_lvt[0];
	entry = *lvt;
	if (entry & APIC_LVT_MASKED)
		return -1;
	/* Intel masks the entry at delivery and AMD does not, but hypervisors have done either. */
	if (pmu_config.delivery_masks_lvt && id == LINE_COUNTERS)
		*lvt |= APIC_LVT_MASKED;

	switch (extract32(entry, 8, 3)) {
	case APIC_DM_NMI:
		cpu_interrupt(CPU(cpu), CPU_INTERRUPT_NMI);
		return EXCP02_NMI;
	case APIC_DM_FIXED:
		apic_raise_vector(cpu->apic_state, entry & 0xff);
		return entry & 0xff;
	default:
		return -1;
	}
}

static void raise_line(struct pmu *pmu, enum pmu_line_id id)
{
	struct pmu_line *line = &pmu->line[id];
	int vector = signal_apic(pmu, id);

	if (vector < 0)
		log_count(STAT_MASKED);
	else
		line->vector = vector;

	for (unsigned int i = 0; i < line->delayed.count; i++) {
		if (vector < 0)
			log_drop(pmu, &line->delayed.cause[i], "masked");
		else
			add_cause(&line->raised, &line->delayed.cause[i]);
	}
	line->delayed.count = 0;

	if (pmu_part.generation & GEN_INTEL)
		intel_freeze(pmu);
}

void interrupt_raise_due(struct pmu *pmu)
{
	pmu->due_retired = NEVER;
	pmu->due_tick = NEVER;

	for (int id = 0; id < LINES; id++) {
		struct pmu_line *line = &pmu->line[id];

		if (!line->delayed.count)
			continue;
		if (pmu->retired >= line->due_retired || pmu->timing.now >= line->due_tick) {
			raise_line(pmu, id);
		} else {
			pmu->due_retired = MIN(pmu->due_retired, line->due_retired);
			pmu->due_tick = MIN(pmu->due_tick, line->due_tick);
		}
	}
}

static bool is_source_running(const struct pmu *pmu, const struct pmu_causes *causes)
{
	const struct pmu_counter *counter = causes->cause[0].counter;

	return counter ? pmu->running_mask & BIT_ULL(counter->index) : ibs_enabled(pmu);
}

static void deliver_early(struct pmu_line *line, const char *how)
{
	line->due_retired = 0;
	if (!line->late)
		line->delayed.cause[0].how = how;
}

/*
 * A write that stops a counter takes longer than any ordinary skid, so the interrupt arrives right
 * after it. Only a late interrupt outlives its counter, unless outlive=on.
 */
void interrupt_sources_changed(struct pmu *pmu)
{
	for (int id = 0; id < LINES; id++) {
		struct pmu_line *line = &pmu->line[id];

		if (!line->delayed.count || is_source_running(pmu, &line->delayed))
			continue;
		if (line->held)
			line->due_retired = pmu->retired + AFTER_DISARM;
		else if (!line->late && !pmu_config.outlives_counter)
			deliver_early(line, "stopped");
		line->held = false;
	}
	interrupt_raise_due(pmu);
}

/* Time passes in a halt although nothing retires. */
void interrupt_halt(struct pmu *pmu)
{
	for (int id = 0; id < LINES; id++)
		if (pmu->line[id].delayed.count && !pmu->line[id].held)
			deliver_early(&pmu->line[id], "halted");
	interrupt_raise_due(pmu);
}

/* With nmi=masked, a PMI waits as a maskable interrupt would, but does not outlive its counter. */
bool x86_pmu_holds_nmi(CPUX86State *env)
{
	const struct pmu *pmu = env->pmu.state;

	if (!pmu_config.nmi_masked ||
	    ((env->eflags & IF_MASK) && !(env->hflags & HF_INHIBIT_IRQ_MASK)))
		return false;
	for (const struct pmu_line *line = pmu->line; line < pmu->line + LINES; line++)
		if (line->raised.count && line->vector == EXCP02_NMI &&
		    is_source_running(pmu, &line->raised))
			return true;
	return false;
}

struct delayed_ipi {
	DeviceState *apic;
	int vector;
	QEMUTimer timer;
};

static void deliver_delayed_ipi(void *opaque)
{
	g_autofree struct delayed_ipi *ipi = opaque;

	apic_raise_vector(ipi->apic, ipi->vector);
}

/* Returns whether the model delivers the self-IPI, after ipi-delay nanoseconds of guest time. */
bool x86_pmu_delay_self_ipi(DeviceState *apic, int vector)
{
	struct delayed_ipi *ipi;

	if (!pmu_config.self_ipi_delay)
		return false;
	ipi = g_new0(struct delayed_ipi, 1);
	ipi->apic = apic;
	ipi->vector = vector;
	timer_init_ns(&ipi->timer, QEMU_CLOCK_VIRTUAL, deliver_delayed_ipi, ipi);
	timer_mod(&ipi->timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + pmu_config.self_ipi_delay);
	return true;
}

void interrupt_taken(struct pmu *pmu, int vector)
{
	for (struct pmu_line *line = pmu->line; line < pmu->line + LINES; line++) {
		if (!line->raised.count || line->vector != vector)
			continue;
		for (unsigned int i = 0; i < line->raised.count; i++)
			log_delivery(pmu, &line->raised.cause[i], vector);
		line->raised.count = 0;
		if (log_count(STAT_PMIS) == pmu_config.halve_at_pmi)
			timing_halve_clock();
	}
}

bool interrupt_is_in_flight(const struct pmu *pmu)
{
	for (int id = 0; id < LINES; id++)
		if (pmu->line[id].delayed.count || pmu->line[id].raised.count)
			return true;
	return false;
}
