/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The x86-64 loops whose landings give the parameters of a landing model. */
#ifndef PMUSKID_LANDING_LOOPS_H
#define PMUSKID_LANDING_LOOPS_H

#include <stdint.h>

/* Each byte is 0 or 1, at random. No branch predictor can learn so many. */
#define PROBE_DATA_BYTES 262144

enum {
	PROBE_MULTIPLY,
	PROBE_FLOAT,
	PROBE_DIVIDE,
	PROBE_COMPARE,
	PROBE_BRANCH,
	NR_PROBES
};

/* The first three loops are a dependence chain: a producer, then one-cycle instructions. */
enum {
	CHAIN_ON_PRODUCER,
	CHAIN_AFTER_PRODUCER,
	CHAIN_AFTER_CONSUMER,
	CHAIN_AFTER_SECOND,
	CHAIN_AFTER_THIRD,
	PROBE_LABEL_COUNT,
};

/* A compare that misses the cache, and its conditional jump. */
enum {
	COMPARE_ON_JUMP,
	COMPARE_AFTER_JUMP
};

/* The second instruction on each side of an unpredictable branch. */
enum {
	BRANCH_NOT_TAKEN,
	BRANCH_TAKEN
};

struct probe_loop {
	void (*run)(uint64_t iteration_count, const uint8_t *data);
	uint64_t iteration_count;	    /* for a few milliseconds; at most PROBE_DATA_BYTES */
	uint64_t labels[PROBE_LABEL_COUNT]; /* addresses; 0 for those that are not used */
};

extern const struct probe_loop probe_loops[NR_PROBES];

#endif
