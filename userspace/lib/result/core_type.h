/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Results are never pooled across core types, so each command measures them one at a time. */
#ifndef PMUSKID_RESULT_CORE_TYPE_H
#define PMUSKID_RESULT_CORE_TYPE_H

#include <pmuskid/event.h>

#include "base/common.h"

/*
 * Calls @measure for each encoding of @event, with a copy of @event that has only that encoding.
 * The calling thread is bound meanwhile to a CPU of that core type, chosen from @cpu_list or, if
 * that is NULL, from its affinity mask. Stops at the first error.
 */
[[nodiscard]] int run_on_each_core_type(const struct pmuskid_event *event, const char *cpu_list,
					int (*measure)(const struct pmuskid_event *event, int cpu,
						       void *context),
					void *context);

/* Drops every encoding of @event but the one for @cpu. Fails with -EOPNOTSUPP if there is none. */
[[nodiscard]] int event_restrict_to_cpu(struct pmuskid_event *event, int cpu);

/* The unit of an overshoot or a stop lag. */
const char *get_count_unit(enum pmuskid_cause cause);

#endif
