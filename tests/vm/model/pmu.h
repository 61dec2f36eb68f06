/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of one CPU's performance monitoring unit, and the calls between its parts. */
#ifndef PMU_H
#define PMU_H

#include "config.h"
#include "hooks.h"

#define COUNTER_BITS 48
#define COUNTER_MASK MAKE_64BIT_MASK(0, COUNTER_BITS)

/* Counters are numbered by their bit in the global control and status registers. */
#define MAX_GENERAL 10
#define FIRST_FIXED 32
#define MAX_FIXED 4
#define COUNTER_SLOTS (FIRST_FIXED + MAX_FIXED)
#define MAX_COUNTERS (MAX_GENERAL + MAX_FIXED)

/* Event select bits that Intel and AMD share. */
#define SELECT_USER BIT_ULL(16)
#define SELECT_KERNEL BIT_ULL(17)
#define SELECT_EDGE BIT_ULL(18)
#define SELECT_INTERRUPT BIT_ULL(20)
#define SELECT_ANY_THREAD BIT_ULL(21)
#define SELECT_ENABLE BIT_ULL(22)
#define SELECT_INVERT BIT_ULL(23)

#define STATUS_PERF_METRICS BIT_ULL(48)
#define STATUS_LBR_FROZEN BIT_ULL(58)
#define STATUS_COUNTERS_FROZEN BIT_ULL(59)
#define STATUS_PEBS_BUFFER BIT_ULL(62)

#define DEBUGCTL_LBR BIT_ULL(0)
#define DEBUGCTL_BTF BIT_ULL(1)
#define DEBUGCTL_FREEZE_LBR BIT_ULL(11)
#define DEBUGCTL_FREEZE_COUNTERS BIT_ULL(12)

/* Modelled time is kept in fractions of a core cycle, so that several instructions fit in one. */
#define TICKS_PER_CYCLE 16

#define MAX_LBR 32
#define EXTENDED_LVTS 4

/* Things that can happen many times during one instruction. */
enum pmu_clock {
	CLOCK_NONE,
	CLOCK_CORE,
	CLOCK_REFERENCE,
	CLOCK_BUS,
	CLOCK_SLOTS,
	CLOCK_DIVIDER,
	CLOCKS,
};

/* An instruction that has just retired, an iteration of a REP string, or an interrupt. */
struct pmu_step {
	union pmu_insn insn;
	uint32_t events;
	/* Instructions and conditional branches that are counted although they do not retire. */
	uint32_t overcount;
	uint64_t ip;
	uint64_t next;
	/* The rest is valid only while the timing model runs. */
	uint64_t address;
	uint32_t load_latency;
	uint32_t elapsed[CLOCKS];
};

/* Where an overflow or a record happened. */
struct pmu_mark {
	uint64_t ip;
	uint64_t retired;
	uint64_t kernel_entries;
	uint64_t total;
	bool user;
};

struct pmu_counter {
	/* The register reads total - wraps_at, so that a write disturbs no measurement. */
	uint64_t total;
	uint64_t wraps_at;
	uint64_t select;

	/* Decoded from the control registers. */
	uint32_t events;
	enum pmu_clock clock;
	uint8_t threshold;
	bool invert;
	bool edge;
	bool interrupts;
	bool pebs;
	bool pebs_exact;
	bool pebs_adaptive;

	uint8_t index;
	uint32_t in_this_cycle;
	bool was_asserted;
	bool pebs_armed;
	uint64_t pebs_ready_at;
	struct pmu_mark overflow;
};

/* One reason for an interrupt. IBS has no counter. */
struct pmu_cause {
	const struct pmu_counter *counter;
	struct pmu_mark overflow;
	struct pmu_mark record;
	bool has_record;
	const char *how;
};

struct pmu_causes {
	unsigned int count;
	struct pmu_cause cause[2 * MAX_COUNTERS];
};

enum pmu_line_id {
	LINE_COUNTERS,
	LINE_IBS,
	LINES,
};

/* The path from an overflow to the local APIC (delayed), and from there to the core (raised). */
struct pmu_line {
	struct pmu_causes delayed;
	struct pmu_causes raised;
	uint64_t due_retired;
	uint64_t due_tick;
	bool late;
	bool held;
	int vector;
};

struct pmu_timing {
	uint64_t now;
	uint64_t paced;
	uint64_t wall;
	uint64_t refill;
	uint64_t ready[PMU_REGS];
	uint8_t direction[4096];
	uint64_t target[512];
	uint64_t returns[32];
	unsigned int calls;
	uint64_t l1[512];
	uint64_t llc[16384];
};

struct pmu_lbr {
	uint64_t select;
	uint64_t top;
	uint64_t from[MAX_LBR];
	uint64_t to[MAX_LBR];
	uint64_t info[MAX_LBR];
	uint64_t last_tick;
};

struct pmu_ibs {
	uint64_t control;
	uint64_t count;
	/* Indexed from the first IBS register; the control register's slot is unused. */
	uint64_t data[12];
};

struct pmu {
	CPUX86State *env;
	const struct pmu_part *part; /* this CPU's core type */
	GRand *random;
	uint64_t requests;

	/* Everything from here on is cleared by a reset. */
	struct pmu_step step;
	uint64_t retired;
	uint64_t kernel_entries;
	uint64_t due_retired;
	uint64_t due_tick;
	uint64_t next_review;

	/* Running counters, for the kernel and for user mode; each list ends in NULL. */
	struct pmu_counter *running[2][MAX_COUNTERS + 1];
	uint64_t running_mask;
	bool timed;
	bool lbr_running;
	bool ibs_running;

	/* What the last step left for service_events(). */
	uint64_t overflowed;
	uint64_t pebs_triggered;
	bool ibs_tagged;

	uint64_t global_control;
	uint64_t global_status;
	uint64_t fixed_control;
	uint64_t debugctl;
	uint64_t ds_area;
	uint64_t pebs_enable;
	uint64_t pebs_groups;
	uint64_t load_latency_threshold;
	uint64_t frontend;
	uint64_t offcore[2];
	uint32_t extended_apic[2];
	uint32_t extended_lvt[EXTENDED_LVTS];

	struct pmu_counter counter[COUNTER_SLOTS];
	struct pmu_line line[LINES];
	struct pmu_lbr lbr;
	struct pmu_ibs ibs;
	struct pmu_timing timing;
};

/* One RDMSR or WRMSR. */
struct pmu_msr {
	uint32_t number;
	bool write;
	uint64_t value;
};

#define for_each_set_bit(index, mask) \
	for (uint64_t left_ = (mask), index; index = ctz64(left_), left_; left_ &= left_ - 1)

static inline uint64_t pmu_general_mask(const struct pmu *pmu)
{
	return BIT_ULL(pmu->part->general) - 1;
}

static inline uint64_t pmu_counter_mask(const struct pmu *pmu)
{
	return pmu_general_mask(pmu) | (BIT_ULL(pmu->part->fixed) - 1) << FIRST_FIXED;
}

static inline bool pmu_in_user_mode(const struct pmu *pmu)
{
	return pmu->env->hflags & HF_CPL_MASK;
}

/* amd.c */
enum pmu_access amd_access(struct pmu *pmu, struct pmu_msr *msr);
void amd_program(struct pmu *pmu);

/* counter.c */
uint64_t counter_read(const struct pmu_counter *counter);
void counter_write(struct pmu_counter *counter, uint64_t value);
void counter_audit_write(const struct pmu *pmu, const struct pmu_counter *counter, uint64_t value);
void counter_start(struct pmu *pmu, struct pmu_counter *counter, uint64_t select);
uint32_t counter_filter(struct pmu_counter *counter, const struct pmu_step *step, uint32_t amount);
void counter_overflow(struct pmu *pmu, struct pmu_counter *counter);
struct pmu_mark pmu_mark(const struct pmu *pmu, const struct pmu_counter *counter);

/* events.c */
void events_decode(const struct pmu *pmu, struct pmu_counter *counter, uint64_t select);

/* follow.c */
void follow_choose(struct pmu *pmu);

/* ibs.c */
enum pmu_access ibs_access(struct pmu *pmu, struct pmu_msr *msr);
bool ibs_enabled(const struct pmu *pmu);
void ibs_program(struct pmu *pmu);
void ibs_count(struct pmu *pmu);
void ibs_record(struct pmu *pmu);

/* intel.c */
enum pmu_access intel_access(struct pmu *pmu, struct pmu_msr *msr);
void intel_program(struct pmu *pmu);
void intel_freeze(struct pmu *pmu);

/* interrupt.c */
void interrupt_request(struct pmu *pmu, enum pmu_line_id id, struct pmu_cause cause);
void interrupt_raise_due(struct pmu *pmu);
void interrupt_sources_changed(struct pmu *pmu);
void interrupt_halt(struct pmu *pmu);
void interrupt_taken(struct pmu *pmu, int vector);
bool interrupt_is_in_flight(const struct pmu *pmu);

/* lbr.c */
enum pmu_access lbr_access(struct pmu *pmu, struct pmu_msr *msr);
void lbr_record(struct pmu *pmu);

/* log.c */
enum pmu_statistic {
	STAT_OVERFLOWS,
	STAT_RECORDS,
	STAT_RECORDS_DROPPED,
	STAT_PMIS,
	STAT_LATE,
	STAT_LOST,
	STAT_MASKED,
	STAT_MSR_READS,
	STAT_MSR_WRITES,
	STAT_RDPMCS,
	STAT_ACCESSES_IN_NMI,
	STAT_MSR_FAULTS,
	STAT_WRITES_WHILE_RUNNING,
	STAT_EARLY_UNMASKS,
	STAT_SHORT_RELOADS,
	STATS,
};

void log_open(void);
uint64_t log_count(enum pmu_statistic statistic);
void log_overflow(const struct pmu *pmu, const struct pmu_counter *counter);
void log_record(const struct pmu *pmu, const struct pmu_cause *cause);
void log_delivery(const struct pmu *pmu, const struct pmu_cause *cause, int vector);
void log_drop(const struct pmu *pmu, const struct pmu_cause *cause, const char *reason);

/* machine.c */
enum pmu_access pmu_register(struct pmu_msr *msr, uint64_t *reg, uint64_t writable);
enum pmu_access pmu_read_only(struct pmu_msr *msr, uint64_t value);
void pmu_program(struct pmu *pmu);

/* pebs.c */
void pebs_arm(struct pmu *pmu, struct pmu_counter *counter);
void pebs_record(struct pmu *pmu, uint64_t counters);

/* retire.c */
void pmu_retire_wrmsr(struct pmu *pmu);

/* timing.c */
void timing_init(void);
void timing_halve_clock(void);
void timing_step(struct pmu *pmu);

#endif
