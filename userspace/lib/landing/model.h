/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a CPU's timer interrupts land, relative to the instruction that was taking the time. */
#ifndef PMUSKID_LANDING_MODEL_H
#define PMUSKID_LANDING_MODEL_H

#include "result/json.h"

/* The key of a recording's note that holds landing_model_to_json(). */
#define LANDING_MODEL_KEY "landing_model"

/* For LANDING_UNKNOWN, the profile's own samples decide. */
enum landing_rule {
	LANDING_UNKNOWN,
	LANDING_NO,
	LANDING_YES
};

/* The instructions whose latency a CPU may move to the consumer of the result. */
enum handoff_class {
	HANDOFF_MULTIPLY,
	HANDOFF_FLOAT,
	HANDOFF_DIVIDE,
	NR_HANDOFF_CLASSES
};

struct landing_model {
	const char *name; /* "measured", "default", or "built-in" and a CPU */
	/* How long the first instruction after a mispredicted branch is the oldest. */
	double refill_cycles;
	/* Cycles of latency during which the consumer appears to be the oldest; NAN if unknown. */
	double handoff_cycles[NR_HANDOFF_CLASSES];
	/* The time of a compare lands after the conditional jump that follows it. */
	enum landing_rule compare_lands_after_jump;
	/* The time of an integer divide lands on it, if it follows CDQ, CQO or XOR EDX, EDX. */
	enum landing_rule divide_lands_on_itself;
};

/*
 * The model for a recording: the one in @note if it is valid, else the built-in one for @cpuid, as
 * perf.data spells it, else the default. Either argument may be NULL.
 */
struct landing_model landing_model_select(const json_t *note, const char *cpuid);

/* Returns false, and leaves @model unchanged, unless every parameter is present and in range. */
bool landing_model_from_json(const json_t *json, struct landing_model *model);
json_t *landing_model_to_json(const struct landing_model *model);

#endif
