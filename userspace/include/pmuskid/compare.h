/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Saved results side by side, and whether they differ. */
#ifndef PMUSKID_COMPARE_H
#define PMUSKID_COMPARE_H

#include <pmuskid/base.h>

struct pmuskid_comparison;

/* The result of a comparison */
enum pmuskid_verdict {
	PMUSKID_VERDICT_SAME,
	PMUSKID_VERDICT_UNKNOWN, /* too few samples, or nothing that both results measured */
	PMUSKID_VERDICT_DIFFERENT,
};

struct pmuskid_compare_options {
	const char *const
		*paths; /* saved with --json; NULL-terminated. The first is the baseline */
	/* Values this fraction apart count as equal. If negative: 1 for nanoseconds, else 0. */
	double tolerance;
	uint64_t reserved[8];
};

PMUSKID_API int pmuskid_compare(const struct pmuskid_compare_options *options,
				struct pmuskid_comparison **comparison);
PMUSKID_API void pmuskid_comparison_free(struct pmuskid_comparison *comparison);
PMUSKID_API enum pmuskid_verdict pmuskid_comparison_verdict(
	const struct pmuskid_comparison *comparison);
PMUSKID_API void pmuskid_comparison_print(const struct pmuskid_comparison *comparison,
					  enum pmuskid_format format, FILE *out);

/*
 * Writes a self-contained page with histograms and tail plots; "-" is standard output. Fails with
 * -EINVAL if @path is an input, a program or a recording.
 */
PMUSKID_API int pmuskid_comparison_save_html(const struct pmuskid_comparison *comparison,
					     const char *path);

#endif
