/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trial is one arming of the counter and one run of the probe. */
#ifndef PMUSKID_MEASURE_TRIAL_H
#define PMUSKID_MEASURE_TRIAL_H

#include "probe.h"

struct trial {
	struct pmuskid_shot result;
	uint64_t max_iterations;
	uint64_t iteration_count; /* completed when the loop ended */
	int64_t landing_position;
	int64_t record_after_stall;
	bool is_exact;	  /* the PEBS or IBS record names its own instruction */
	bool has_syscall; /* between the overflow and the landing */
};

/* Whether the overflow has a position, which requires an event of user-mode instructions. */
static inline bool is_skid_measurable(const struct probe *probe, const struct pmuskid_event *event)
{
	return (probe->has_static_events || probe->has_trigger_events) && probe->is_straight_line &&
	       !event->kernel;
}

/* Sets the period, and makes every measured value unknown. */
void trial_init(struct trial *trial, uint64_t period);

/* The skid comes from positions alone, and the overshoot from the counter. */
void trial_evaluate_sample(struct trial *trial, const struct probe *probe,
			   const struct pmuskid_event *event, const struct pmuskid_sample *sample);

#endif
