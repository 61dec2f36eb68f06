// SPDX-License-Identifier: LGPL-2.1-or-later
/* The built-in landing models, and the JSON form of a measured one. */
#include <math.h>

#include "base/common.h"
#include "model.h"

#define MIN_REFILL_CYCLES 4
#define MAX_CYCLES 64

static const struct landing_model default_model = {
	.name = "default",
	.refill_cycles = 12,
	.handoff_cycles = { NAN, NAN, NAN },
};

/* docs/correction.md says where these values come from. */
static const struct {
	const char *cpuid_pattern;
	struct landing_model model;
} built_in_models[] = {
	{ "^AuthenticAMD,25,([0-9]|1[0-5]|3[2-9]|[4-8][0-9]|9[0-5]),",
	  { "built-in Zen 3", 14, { 2, 0, 1 }, LANDING_NO, LANDING_YES } },
	{ "^AuthenticAMD,26,", { "built-in Zen 5", 12, { 0, 0, 0 }, LANDING_UNKNOWN, LANDING_NO } },
	{ "^GenuineIntel,", { "built-in Intel", 12, { 0, 0, 0 }, LANDING_YES, LANDING_NO } },
};

struct landing_model landing_model_select(const json_t *note, const char *cpuid)
{
	struct landing_model model = default_model;

	if (landing_model_from_json(json_object_get(note, LANDING_MODEL_KEY), &model))
		return model;
	for (size_t i = 0; cpuid && i < G_N_ELEMENTS(built_in_models); i++) {
		if (g_regex_match_simple(built_in_models[i].cpuid_pattern, cpuid, G_REGEX_RAW, 0))
			return built_in_models[i].model;
	}
	return model;
}

bool landing_model_from_json(const json_t *json, struct landing_model *model)
{
	struct landing_model parsed = { .name = "measured" };
	double *handoff = parsed.handoff_cycles;
	int compare_rule, divide_rule;

	if (json_unpack((json_t *)json, "{sF sF sF sF sb sb}", "refill_cycles",
			&parsed.refill_cycles, "multiply_handoff_cycles",
			&handoff[HANDOFF_MULTIPLY], "float_handoff_cycles", &handoff[HANDOFF_FLOAT],
			"divide_handoff_cycles", &handoff[HANDOFF_DIVIDE],
			"compare_lands_after_jump", &compare_rule, "divide_lands_on_itself",
			&divide_rule))
		return false;
	if (parsed.refill_cycles < MIN_REFILL_CYCLES || parsed.refill_cycles > MAX_CYCLES)
		return false;
	for (int i = 0; i < NR_HANDOFF_CLASSES; i++) {
		if (handoff[i] < 0 || handoff[i] > MAX_CYCLES)
			return false;
	}
	parsed.compare_lands_after_jump = compare_rule ? LANDING_YES : LANDING_NO;
	parsed.divide_lands_on_itself = divide_rule ? LANDING_YES : LANDING_NO;
	*model = parsed;
	return true;
}

json_t *landing_model_to_json(const struct landing_model *model)
{
	const double *handoff = model->handoff_cycles;

	return json_pack("{sf sf sf sf sb sb}", "refill_cycles",
			 CLAMP(model->refill_cycles, MIN_REFILL_CYCLES, MAX_CYCLES),
			 "multiply_handoff_cycles", handoff[HANDOFF_MULTIPLY],
			 "float_handoff_cycles", handoff[HANDOFF_FLOAT], "divide_handoff_cycles",
			 handoff[HANDOFF_DIVIDE], "compare_lands_after_jump",
			 model->compare_lands_after_jump == LANDING_YES, "divide_lands_on_itself",
			 model->divide_lands_on_itself == LANDING_YES);
}
