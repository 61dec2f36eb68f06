// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/compare.h>

#include "cli.h"

#define UNSET UINT64_MAX

static enum pmuskid_format format;
static uint64_t tolerance = UNSET;
static const char *html_path;
static bool check;

static const struct cli_option options[] = {
	{ 0, "check", OPTION_FLAG, &check, NULL,
	  "exit with 1 if the results differ, and with 2 if they cannot be compared" },
	{ 0, "tolerance", OPTION_INDEX, &tolerance, "PERCENT",
	  "take values this close as equal (default: 0, but 100 for nanoseconds)" },
	{ 0, "html", OPTION_OUTPUT, &html_path, "FILE",
	  "also write a page with histograms and tail plots" },
	CLI_JSON(&format),
	CLI_CSV(&format),
	{},
};

static int run_compare(char **operands)
{
	const struct pmuskid_compare_options compare = {
		.paths = (const char *const *)operands,
		.tolerance = tolerance == UNSET ? -1 : (double)tolerance / 100,
	};
	bool is_html_on_stdout = !g_strcmp0(html_path, "-");
	struct pmuskid_comparison *comparison;
	enum pmuskid_verdict verdict;
	int err;

	/* As when the page's name is left out, and the first result would be taken for it. */
	if (html_path && g_str_has_suffix(html_path, ".json"))
		return fail(-EINVAL, "--html takes the page to write, and %s looks like a result",
			    html_path);
	if (is_html_on_stdout && format != PMUSKID_FORMAT_TEXT)
		return fail(-EINVAL, "--html - takes standard output, so --json and --csv cannot");
	err = pmuskid_compare(&compare, &comparison);
	if (err)
		return err;
	verdict = pmuskid_comparison_verdict(comparison);
	if (html_path)
		err = pmuskid_comparison_save_html(comparison, html_path);
	if (!err && !is_html_on_stdout)
		pmuskid_comparison_print(comparison, format, result_stream);
	pmuskid_comparison_free(comparison);
	if (!err && check && verdict == PMUSKID_VERDICT_UNKNOWN)
		return fail(-EINVAL,
			    "cannot check: measure the same event each time, ten times or more");
	return err ?: check && verdict == PMUSKID_VERDICT_DIFFERENT;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "Set saved results side by side, and test whether they differ",
	.usage = "A.json B.json...",
	.details =
		"It takes what measure, margin and experiment save with --json. The first file is the baseline.\n\n"
		"Example: pmuskid compare --html skid.html before.json after.json",
	.options = options,
	.operands = OPERANDS_ANY,
	.run = run_compare,
};
