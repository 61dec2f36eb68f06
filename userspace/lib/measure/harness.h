/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A probe with a sampling session: runs one trial at a time and labels it. Each trial arms the
 * counter anew, so that events which interrupts add to the count cannot accumulate.
 */
#ifndef PMUSKID_MEASURE_HARNESS_H
#define PMUSKID_MEASURE_HARNESS_H

#include "trial.h"

/* The most events that an interrupt is taken to add to the count by itself */
constexpr int64_t MAX_OVERCOUNT = 4;

struct harness {
	struct pmuskid_event event; /* with one encoding */
	enum pmuskid_backend backend;
	struct pmuskid_session *session; /* NULL while detached */
	struct probe probe;
	int cpu;
	int smi_fd;	 /* a counter of SMIs, or -1 */
	uint64_t period; /* 0 to vary it */
	uint64_t reach;
	GRand *rng;

	/* Optional. Set them before the first harness_attach(). */
	bool samples_branches;
	void (*on_sample)(const struct pmuskid_sample *sample, void *context);
	void *context;
	uint64_t *heartbeat; /* incremented at the start of each trial */

	/* From the warm-up trials */
	bool is_warm;
	int64_t median_excess;
	int64_t min_late_skid;

	/* Totals after the previous trial */
	uint64_t clean_count;	  /* trials without a disturbance */
	uint64_t overcount_count; /* those among them with a small excess other than the median */
	int64_t max_skid;	  /* of the trials without a context switch */
	long context_switch_count;
	uint64_t smi_count;
	struct pmuskid_stats stats;
};

/* Builds the probe. options->event has one encoding. Close @harness even after an error. */
[[nodiscard]] int harness_open(struct harness *harness,
			       const struct pmuskid_measure_options *options, int cpu);
void harness_close(struct harness *harness);

/* Acquire and release a counter. The calling thread must be bound to harness->cpu. */
[[nodiscard]] int harness_attach(struct harness *harness);
void harness_detach(struct harness *harness);

/* Keeps context switches and SMIs since the last trial from being charged to the next. */
void harness_reset_disturbances(struct harness *harness);

[[nodiscard]] int harness_run_trial(struct harness *harness, struct trial *trial);

#endif
