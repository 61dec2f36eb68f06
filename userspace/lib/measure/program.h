/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Skid in the user's own program. The program is recorded to an unnamed file, whose mappings then
 * name the function of each sample.
 */
#ifndef PMUSKID_MEASURE_PROGRAM_H
#define PMUSKID_MEASURE_PROGRAM_H

#include "accumulator.h"

/* Fails if @options do not suit options->command. */
[[nodiscard]] int check_program_options(const struct pmuskid_measure_options *options);

/* Whether a program's skid can be measured with @event, by counting instructions */
static inline bool has_program_skid(const struct pmuskid_event *event)
{
	return (event->cause == PMUSKID_CAUSE_INSTRUCTION || event->cause == PMUSKID_CAUSE_BRANCH ||
		event->cause == PMUSKID_CAUSE_COND_BRANCH) &&
	       !(event->privilege_given && event->kernel);
}

/* @probes has a probe's measurements of instructions if has_program_skid(), and is else NULL. */
[[nodiscard]] int measure_program(const struct pmuskid_measure_options *options,
				  const struct pmuskid_measurement *probes,
				  struct pmuskid_measurement **list);

#endif
