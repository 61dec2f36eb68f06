/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A probe arms the counter by a system call of its own, and then runs a loop until the sample has
 * arrived. Its code is: enter, the setup, arm, start, the loop (copies of the body, tail), leave.
 */
#ifndef PMUSKID_MEASURE_PROBE_H
#define PMUSKID_MEASURE_PROBE_H

#include <pmuskid/measure.h>

#include "pmu/session/session.h"

/* Of the setup, and of all copies of the body: within the range of an arm64 conditional branch. */
constexpr unsigned int MAX_PROBE_CODE_SIZE = 1U << 19;

/* An instruction that runs after the arming. */
struct probe_step {
	uint32_t offset;
	uint32_t prior_event_count; /* since the arming */
	bool is_event;
	bool is_trigger;
	bool is_syscall;
};

struct probe {
	char *name;
	uint8_t *code;
	size_t size;
	void *scratch;
	enum pmuskid_cause cause;
	bool has_static_events;	 /* decoding tells which instructions are events */
	bool has_trigger_events; /* only the trigger is one. Time events have neither flag. */
	bool has_syscall;	 /* in the body */
	bool is_straight_line;	 /* the order of the steps does not depend on data */

	GArray *steps; /* struct probe_step in execution order: the start, then one iteration */
	uint32_t loop_start;  /* the index of the loop's first step */
	uint32_t loop_length; /* in steps */
	uint32_t loop_event_count;
	uint32_t poll_step;	 /* the index of the step that reads the ring's head */
	uint32_t decrement_step; /* the index of the step that counts the iteration */
	uint32_t body_offset;	 /* of the first copy */
	uint32_t body_size;
	uint32_t copy_count;
};

static inline struct probe_step *probe_get_step(const struct probe *probe, size_t index)
{
	return &g_array_index(probe->steps, struct probe_step, index);
}

/* Repeats the body until the probe has @min_step_count steps. Destroy @probe even after an error. */
[[nodiscard]] int probe_build(struct probe *probe, const struct pmuskid_probe_code *source,
			      enum pmuskid_cause cause, uint64_t min_step_count);
void probe_destroy(struct probe *probe);

/* Runs at most @max_iterations, and sets how many were completed. Returns the ioctl's result. */
long probe_run(const struct probe *probe, const struct oneshot_request *arming,
	       uint64_t max_iterations, uint64_t *iteration_count);

/* The step of the first trigger instruction. */
const struct probe_step *probe_find_trigger(const struct probe *probe);

/* Maps an address in any copy of the body to the first copy. Other addresses are unchanged. */
uint64_t probe_normalize_address(const struct probe *probe, uint64_t address);

/* Fills in the symbol and the instruction of @landing. */
void probe_describe_landing(const struct probe *probe, struct pmuskid_landing *landing);

#endif
