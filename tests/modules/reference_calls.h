/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Calls of regions that compile both in the kernel and in a program. The includer defines the
 * regions "outer" and "inner", and "iterations".
 */
#ifndef PMUSKID_TESTS_REFERENCE_CALLS_H
#define PMUSKID_TESTS_REFERENCE_CALLS_H

#include "reference_loop.h"

static noinline void call_plain(struct pmuskid_region *region)
{
	unsigned long remaining = iterations;
	struct pmuskid_span span;

	pmuskid_region_begin(region, &span);
	run_reference_loop(remaining);
	pmuskid_region_end(&span);
}

static void call_inner(void)
{
	call_plain(inner);
}

static void call_around(void (*middle)(void))
{
	struct pmuskid_span span;

	pmuskid_region_begin(outer, &span);
	run_reference_loop(iterations / 2);
	middle();
	run_reference_loop(iterations / 2);
	pmuskid_region_end(&span);
}

/* Two spans are more than a kernel function should keep on its stack. */
static void call_pairs(void)
{
	struct pmuskid_region *region = inner;
	static struct pmuskid_span spans[2];

	pmuskid_region_begin(outer, &spans[0]);
	for (unsigned long remaining = iterations; remaining; remaining--) {
		pmuskid_region_begin(region, &spans[1]);
		pmuskid_region_end(&spans[1]);
	}
	pmuskid_region_end(&spans[0]);
}

#endif
