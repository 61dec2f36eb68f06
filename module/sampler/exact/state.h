/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of an exact sampling session. The *target* is the event of a thread's next sample. */
#ifndef PMUSKID_EXACT_STATE_H
#define PMUSKID_EXACT_STATE_H

#include "sampler/sampler.h"
#include "stepper/plan.h"

/* What the NMI handler saw */
struct pmuskid_exact_interrupt {
	const struct pmuskid_source *source;
	const struct task_struct *task; /* only to compare */
	u64 count;
	u64 landing;	       /* 0 if the session may not see it */
	s64 instruction_count; /* with PMUSKID_CONFIG_SKID; -1 if unknown */
};

/* Used only on its own CPU, with interrupts disabled. */
struct pmuskid_exact_cpu {
	struct irq_work work;
	struct pmuskid_exact_interrupt interrupt;
	bool is_interrupt_pending;	     /* set by the NMI handler, cleared by @work */
	struct pmuskid_run_cache *run_cache; /* NULL if the CPU has no ring */
	u64 period_seed;
	/* The events that a debug trap added to the count, in this many consecutive steps */
	s64 trap_overcount;
	unsigned int trap_overcount_streak;
};

/* For one core type. CPUs update it without a lock: a lost update only delays the adaptation. */
struct pmuskid_exact_margin {
	u64 scaled_value;
	unsigned int decay_divisor;
};

struct pmuskid_exact {
	struct pmuskid_exact_cpu __percpu *cpus;
	/* By source. Their addresses are also the handler contexts of the instruction counters. */
	struct pmuskid_exact_margin margins[PMUSKID_MAX_COUNTERS];
	enum pmuskid_btf btf;
	bool is_enabled; /* threads may begin to step */
};

static inline struct pmuskid_exact_margin *pmuskid_exact_get_margin_state(
	const struct pmuskid_source *source)
{
	return &source->sampler->exact->margins[source - source->sampler->sources];
}

static inline bool pmuskid_exact_measures_skid(const struct pmuskid_sampler *sampler)
{
	return sampler->config.flags & PMUSKID_CONFIG_SKID;
}

/* The shortest period that every PMU driver loads as it is. */
static inline u64 pmuskid_exact_get_min_reload(const struct pmuskid_sampler *sampler)
{
	return PMUSKID_MIN_RELOAD(sampler->config.exact_event != PMUSKID_EXACT_INSTRUCTIONS);
}

#endif
