/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measuring skid, for the commands that take several measurements. */
#ifndef PMUSKID_MEASURE_MEASURE_H
#define PMUSKID_MEASURE_MEASURE_H

#include "accumulator.h"

/* pmuskid_measure(), with @progress_label for the progress display. */
[[nodiscard]] int run_measurement(const struct pmuskid_measure_options *options,
				  const char *progress_label,
				  struct pmuskid_measurement **measurement);

/* Parses the event @name with more @modifiers, such as "pp". */
[[nodiscard]] int parse_event_with_modifiers(const char *name, const char *modifiers,
					     struct pmuskid_event *event);

/* Whether @err means that this machine cannot or will not do what was requested. */
static inline bool is_unavailable_error(int err)
{
	return err == -EOPNOTSUPP || err == -ENODEV || err == -EBUSY || err == -EPERM;
}

#endif
