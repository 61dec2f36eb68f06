/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Conversions between addresses, event numbers and positions in a probe. A position is the number
 * of instructions retired since the arming; it is PMUSKID_UNKNOWN outside the start and the loop.
 */
#ifndef PMUSKID_MEASURE_POSITION_H
#define PMUSKID_MEASURE_POSITION_H

#include "probe.h"

/* Whether @address is in the start or the loop. */
bool probe_contains_address(const struct probe *probe, uint64_t address);

int64_t probe_get_landing_position(const struct probe *probe, uint64_t address,
				   uint64_t iteration_count);

/*
 * The position of a PEBS or IBS record's instruction, in a run of at most @max_iterations. Unless
 * @is_exact, the sample's address is that of the following instruction.
 */
int64_t probe_get_record_position(const struct probe *probe, const struct pmuskid_sample *sample,
				  bool is_exact, uint64_t max_iterations);

int64_t probe_count_events_before(const struct probe *probe, int64_t position);

/* The position of event @number, counted from 1. */
int64_t probe_get_event_position(const struct probe *probe, int64_t number);

/* Instructions between the last trigger and @position; -1 on the trigger itself. */
int64_t probe_get_trigger_distance(const struct probe *probe, int64_t position);

/* Whether a position in [@from, @to) is a system call. */
bool probe_has_syscall_between(const struct probe *probe, int64_t from, int64_t to);

#endif
