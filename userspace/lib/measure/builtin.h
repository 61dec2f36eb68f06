/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The built-in probes: an instruction that causes the event, followed by NOPs. */
#ifndef PMUSKID_MEASURE_BUILTIN_H
#define PMUSKID_MEASURE_BUILTIN_H

#include <pmuskid/measure.h>

#include "fragment.h"

#define CAUSE_BIT(name) (1U << PMUSKID_CAUSE_##name)

/* A probe whose body is copies of a few fragments */
struct probe_recipe {
	const char *name;
	struct {
		struct code_fragment code;
		unsigned int copy_count;
	} body[5];
	const uint8_t *trigger; /* in one of those fragments; NULL for the first instruction */
	struct code_fragment setup;
};

/* Returns the code of @recipe, whose body is stored in @body. */
struct pmuskid_probe_code expand_recipe(const struct probe_recipe *recipe, GByteArray *body);

/* Finds the probe @name, or with NULL the one for @cause. The body of @code is stored in @body. */
[[nodiscard]] int get_builtin_probe(const char *name, enum pmuskid_cause cause,
				    struct pmuskid_probe_code *code, GByteArray *body);

#endif
