// SPDX-License-Identifier: GPL-2.0-only
/* Saved results, through compare to every form of its output. A NUL separates two files. */
#include "compare/compare.h"
#include "result/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int add_files(struct pmuskid_comparison *comparison, const char *text, const char *end)
{
	for (;;) {
		const char *stop = memchr(text, 0, end - text) ?: end;
		json_auto_t *json = NULL;
		int err = result_parse("fuzz", text, stop - text, &json);

		if (!err)
			err = comparison_add(comparison, "fuzz", json);
		if (err || stop == end)
			return err;
		text = stop + 1;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(pmuskid_comparison) comparison = g_new0(struct pmuskid_comparison, 1);
	FILE *out;

	if (add_files(comparison, (const char *)data, (const char *)data + size) ||
	    comparison_evaluate(comparison, size % 2 ? -1 : 0.1))
		return 0;
	out = fopen("/dev/null", "we");
	for (int format = PMUSKID_FORMAT_TEXT; format <= PMUSKID_FORMAT_CSV; format++)
		pmuskid_comparison_print(comparison, format, out);
	fclose(out);
	pmuskid_comparison_save_html(comparison, "/dev/null");
	return 0;
}
