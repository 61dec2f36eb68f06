/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Running a command under a trace, with its profile as the result. */
#ifndef PMUSKID_STEP_TRACE_COMMAND_H
#define PMUSKID_STEP_TRACE_COMMAND_H

#include "trace_profile.h"
#include "tracer.h"

struct trace_result {
	struct trace_setup setup;
	struct step_cost cost;
	struct trace_profile profile;
	struct tracer_summary summary;
	GHashTable *dsos;
};

[[nodiscard]] int validate_trace_options(const struct pmuskid_trace_options *options);

/*
 * Traces the command into @result, which must be zeroed, and passes each record to @log too unless
 * that is NULL. Call trace_result_clear() whether or not this fails.
 */
[[nodiscard]] int run_trace_command(const struct pmuskid_trace_options *options,
				    bool redirects_stdout, const struct record_consumer *log,
				    struct trace_result *result);
void trace_result_clear(struct trace_result *result);

/* Only the module reads the TSC and sees interrupts. */
static inline bool has_tsc_ticks(const struct trace_result *result)
{
	return result->setup.backend != PMUSKID_BACKEND_USER;
}

/* The module buffers its records, so code may be rewritten between its execution and its decoding. */
static inline bool may_have_stale_code(const struct trace_result *result)
{
	return result->profile.totals.generated && result->setup.backend != PMUSKID_BACKEND_USER;
}

/* Whether the counts are certain to be those of the selected code in an unobserved run. */
static inline bool is_trace_exact(const struct trace_result *result)
{
	return !result->profile.totals.unexplained && !result->profile.totals.undecoded &&
	       !may_have_stale_code(result) && !result->summary.disturbance;
}

typedef struct trace_result trace_result;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trace_result, trace_result_clear)

#endif
