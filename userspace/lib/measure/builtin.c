// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "builtin.h"

/* Longer than any core's reorder buffer, so that two triggers are never in flight together. */
constexpr unsigned int TRIGGER_SPACING = 1019;

DECLARE_FRAGMENT(branches);
DECLARE_FRAGMENT(loads);
DECLARE_FRAGMENT(miss);
DECLARE_FRAGMENT(mispredict);
extern const uint8_t probe_miss_trigger[], probe_mispredict_trigger[], probe_syscall_trigger[];

static const struct {
	unsigned int causes; /* a mask of those for which it is the default */
	struct probe_recipe recipe;
} builtins[] = {
	{ CAUSE_BIT(INSTRUCTION), { "nops", .body = { { FRAGMENT(nop), 251 } } } },
	{ CAUSE_BIT(BRANCH) | CAUSE_BIT(COND_BRANCH),
	  { "branches", .body = { { FRAGMENT(branches), 1 } } } },
	{ CAUSE_BIT(LOAD), { "loads", .body = { { FRAGMENT(loads), 1 } } } },
	/* Few enough NOPs to hide behind the divide, so that the stall dominates the loop's time. */
	{ CAUSE_BIT(CYCLES) | CAUSE_BIT(CLOCK) | CAUSE_BIT(OTHER),
	  { "stall",
	    { { FRAGMENT(divide), 1 }, { FRAGMENT(nop), 24 } },
	    .setup = FRAGMENT(divide_setup) } },
	{ CAUSE_BIT(DIVIDE),
	  { "divide",
	    { { FRAGMENT(divide), 1 }, { FRAGMENT(nop), TRIGGER_SPACING } },
	    .setup = FRAGMENT(divide_setup) } },
	{ CAUSE_BIT(CACHE_MISS),
	  { "miss",
	    { { FRAGMENT(miss), 1 }, { FRAGMENT(nop), TRIGGER_SPACING } },
	    .trigger = probe_miss_trigger } },
	{ CAUSE_BIT(BRANCH_MISS),
	  { "mispredict",
	    { { FRAGMENT(mispredict), 1 }, { FRAGMENT(nop), TRIGGER_SPACING } },
	    .trigger = probe_mispredict_trigger } },
	{ CAUSE_BIT(FAR_BRANCH),
	  { "syscall",
	    { { FRAGMENT(syscall), 1 }, { FRAGMENT(nop), TRIGGER_SPACING } },
	    .trigger = probe_syscall_trigger } },
};

struct pmuskid_probe_code expand_recipe(const struct probe_recipe *recipe, GByteArray *body)
{
	size_t trigger = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(recipe->body); i++) {
		size_t offset = (uintptr_t)recipe->trigger - (uintptr_t)recipe->body[i].code.start;

		if (offset < get_fragment_size(recipe->body[i].code))
			trigger = body->len + offset;
		append_fragment(body, recipe->body[i].code, recipe->body[i].copy_count);
	}
	return (struct pmuskid_probe_code){
		recipe->name, recipe->setup.start, get_fragment_size(recipe->setup),
		body->data,   body->len,	   .trigger = trigger
	};
}

int get_builtin_probe(const char *name, enum pmuskid_cause cause, struct pmuskid_probe_code *code,
		      GByteArray *body)
{
	const char *names[G_N_ELEMENTS(builtins) + 1] = {};

	for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++) {
		names[i] = builtins[i].recipe.name;
		if (name ? !strcmp(name, names[i]) : builtins[i].causes & 1U << cause) {
			*code = expand_recipe(&builtins[i].recipe, body);
			return 0;
		}
	}
	if (name)
		return pmuskid_fail_unknown("probe", name, names);
	return fail(-EOPNOTSUPP,
		    "no instruction of a probe causes this event, so it has no skid to measure");
}
