/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An experiment on one core type: its state while it runs, and its result afterwards. An experiment
 * has several arms, which are its control and its treatments.
 */
#ifndef PMUSKID_EXPERIMENT_CONTEXT_H
#define PMUSKID_EXPERIMENT_CONTEXT_H

#include <pmuskid/experiment.h>

#include "base/stats.h"
#include "measure/builtin.h"
#include "measure/measure.h"

constexpr int MAX_ARMS = 8;
constexpr double CONFIDENCE = 1 - SIGNIFICANCE;

struct arm;

struct arm_options {
	const char *name;
	const char *modifiers;		  /* to add to the event */
	enum pmuskid_precision precision; /* if set, the precision that must be obtained */
	const char *event;		  /* by default the experiment's */
	const char *title;		  /* for people; by default @name */
	const char *probe;		  /* a built-in one; or else @recipe */
	struct probe_recipe recipe;
	bool overflows_on_trigger; /* sets the period so that the first trigger overflows */
	bool samples_branches;
	bool is_optional;	 /* it is skipped if this machine cannot run it */
	bool is_auxiliary;	 /* it supports another arm: it is optional, and has no table row */
	const char *skip_reason; /* if set, it is skipped without a try */
	uint64_t period;
	uint64_t reach;
	uint64_t samples;	  /* by default the experiment's */
	uint64_t handler_address; /* of the kernel entry point that the probe reaches, or 0 */
	void (*on_trial)(struct arm *arm, const struct trial *trial);
	void (*on_sample)(const struct pmuskid_sample *sample, void *arm);
};

struct arm {
	struct arm_options options;
	/* An arm without a probe has only the event, back end, sample count and landings here. */
	struct pmuskid_measurement *measurement;

	/* Each experiment defines what these count, and uses those that it needs. */
	struct pmuskid_dist *values;
	struct pmuskid_dist *shares;
	uint64_t hit_count, trial_count, kernel_count;
	uint64_t before_count, next_count, after_count; /* relative to the instruction under test */
	struct pmuskid_bin mode;
	bool is_tested; /* and has a @conclusion */
	enum pmuskid_conclusion conclusion;
	double ipc, delay_cycles; /* NAN if unknown */

	/* Only while it runs */
	struct harness harness;
	struct accumulator accumulator;
};

struct experiment_context {
	struct pmuskid_event event; /* with one encoding */
	enum pmuskid_backend backend;
	int cpu;
	uint64_t samples;		       /* for each arm */
	struct kernel_symbols *kernel_symbols; /* NULL until first used */

	struct arm arms[MAX_ARMS];
	unsigned int arm_count;
	struct {
		const char *name;
		char *reason;
	} skipped_arms[MAX_ARMS];
	unsigned int skipped_count;
	enum pmuskid_conclusion conclusion;
	GString *answer;
	const char *skid_unit; /* ilp only: "cycles", "instructions", "neither" or "unknown" */
	bool is_throttled;     /* aliasing only */
};

struct experiment_type {
	const char *name;
	const char *question;
	const char *method;
	const char *event;
	unsigned int causes; /* a mask of those that a replacement event may have */
	bool is_x86_only;
	int (*run)(struct experiment_context *context);
	void (*draw_conclusion)(struct experiment_context *context); /* if @run succeeds */
};

/* Adds an arm that takes its own samples. Its values have @unit. */
struct arm *add_manual_arm(struct experiment_context *context, const char *name, const char *unit);

/* Adds @count arms with probes, runs their trials interleaved, and sets their measurements. */
[[nodiscard]] int run_probe_arms(struct experiment_context *context,
				 const struct arm_options *options, size_t count);

/* NULL if the arm was skipped. */
struct arm *find_arm(struct experiment_context *context, const char *name);

/* Calls @run for each of @arm_count indexes in each round, in alternating order, until cancelled. */
[[nodiscard]] int run_interleaved(unsigned int arm_count, uint64_t round_count,
				  int (*run)(unsigned int index, uint64_t round, void *data),
				  void *data);

/* Appends a sentence to the answer. */
void append_answer(struct experiment_context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

void experiment_context_destroy(struct experiment_context *context);

/* "Effect" if @count is significantly over half of @total, "none" if significantly under. */
enum pmuskid_conclusion test_majority(uint64_t count, uint64_t total);

static inline int64_t get_median(struct pmuskid_dist *dist)
{
	return dist ? pmuskid_dist_quantile(dist, 0.5) : PMUSKID_UNKNOWN;
}

static inline bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

#endif
