// SPDX-License-Identifier: GPL-2.0-only
/* Distributions, rings, CPU lists, text and cancellation. */
#include "base/cancel.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "pmu/ring.h"
#include "result/json.h"

#define SEED 20270102

static int compare_values(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static uint64_t sum_histogram_bars(struct pmuskid_dist *dist, guint *rows)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	uint64_t total = 0;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	pmuskid_dist_draw(dist, out);
	fclose(out);
	lines = g_strsplit(g_strchomp(text), "\n", -1);
	for (char **line = lines; *line; line++)
		total += strtoull(strchr(g_strchug(*line), ' '), NULL, 10);
	*rows = g_strv_length(lines);
	return total;
}

/* Quantiles equal those of a sorted array, also after a JSON round trip; bars sum to the count. */
static void test_dist_property(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

	for (int round = 0; round < 200; round++) {
		g_autoptr(pmuskid_dist) dist = pmuskid_dist_new("events"), loaded = NULL;
		size_t count = g_rand_int_range(random, 1, 400);
		g_autofree int64_t *values = g_new(int64_t, count);
		json_auto_t *json = NULL;
		guint rows;

		for (size_t i = 0; i < count; i++) {
			int bits = g_rand_int_range(random, 0,
						    g_rand_int_range(random, 0, 30) ? 3 : 55);

			values[i] = g_rand_int_range(random, -5, 60) * (1LL << bits);
			pmuskid_dist_add(dist, values[i], 1);
		}
		qsort(values, count, sizeof(*values), compare_values);
		json = dist_to_json(dist);
		g_assert_cmpint(dist_from_json(json, &loaded), ==, 0);
		g_assert_cmpint(pmuskid_dist_quantile(loaded, 0), ==, values[0]);
		g_assert_cmpint(pmuskid_dist_quantile(loaded, 0.5), ==, values[(count - 1) / 2]);
		g_assert_cmpint(pmuskid_dist_quantile(loaded, 1), ==, values[count - 1]);
		g_assert_cmpint(pmuskid_dist_quantile(loaded, 0.99), ==,
				count < 100 ? PMUSKID_UNKNOWN :
					      values[(99 * count + 99) / 100 - 1]);
		g_assert_cmpuint(sum_histogram_bars(dist, &rows), ==, count);
		g_assert_cmpuint(rows, <, 90);
	}
}

static void test_empty_dist_is_unknown(void)
{
	g_autoptr(pmuskid_dist) dist = pmuskid_dist_new("events");
	json_auto_t *json = dist_to_json(dist);

	g_assert_true(json_is_null(json_object_get(json, "min")));
	g_assert_true(json_is_null(json_object_get(json, "p50")));
}

static int check_record(const struct perf_event_header *record, void *context)
{
	uint32_t *expected = context;

	g_assert_cmpuint(record->type, ==, (*expected)++);
	for (size_t i = sizeof(*record); i < record->size; i++)
		g_assert_cmpuint(((const uint8_t *)record)[i], ==, (uint8_t)record->type);
	return 0;
}

static void test_ring_property(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
	struct perf_event_mmap_page control = { 0 };
	uint64_t data[128], record[16];
	struct ring ring = { &control, (char *)data, sizeof(data) };
	uint32_t written = 0, read = 0;
	struct iovec pieces[2];
	size_t done;

	for (int round = 0; round < 2000; round++) {
		for (int n = g_rand_int_range(random, 0, 9); n; n--, written++) {
			size_t count = g_rand_int_range(random, 1, G_N_ELEMENTS(record) + 1);

			memset(record, (uint8_t)written, sizeof(record));
			memcpy(record, &(struct perf_event_header){ written, 0, 8 * count }, 8);
			for (size_t i = 0; i < count; i++, control.data_head += 8)
				data[control.data_head / 8 % G_N_ELEMENTS(data)] = record[i];
		}
		g_assert_cmpint(
			ring_walk(pieces, ring_peek(&ring, pieces), check_record, &read, &done), ==,
			0);
		ring_consume(&ring, done);
		g_assert_cmpuint(read, ==, written);
	}
}

static void test_cpu_lists(void)
{
	static const char *const bad[] = { "x", "3-1", "1,,2", "-1", "0-", "99999" };
	cpu_set_t cpus;

	g_assert_cmpint(parse_cpu_list("0-2, 8\n", &cpus), ==, 0);
	g_assert_cmpint(CPU_COUNT(&cpus), ==, 4);
	g_assert_true(CPU_ISSET(8, &cpus));
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_cmpint(parse_cpu_list(bad[i], &cpus), ==, -EINVAL);
}

static void test_text_is_escaped(void)
{
	g_autofree char *printable = pmuskid_text_escape("é\033[2J\xff\n");
	g_autoptr(GString) line = g_string_new(NULL);

	g_assert_cmpstr(printable, ==, "é\\x1b[2J\\xff\\x0a");
	text_append_csv(line, "=f(\"a\",1)");
	g_assert_cmpstr(line->str, ==, "\"'=f(\"\"a\"\",1)\"");
}

static void test_suggestions(void)
{
	static const char *const names[] = { "record", "report", "measure", NULL };

	g_assert_cmpstr(find_nearest_name("reprot", names), ==, "report");
	g_assert_cmpstr(find_nearest_name("mesure", names), ==, "measure");
	g_assert_null(find_nearest_name("xylophone", names));
}

static void test_interrupt_ends_only_the_running_call(void)
{
	{
		CANCEL_SCOPE;

		g_assert_false(is_cancelled());
		pmuskid_interrupt();
		pmuskid_operation_begin();
		g_assert_true(is_cancelled());
		pmuskid_operation_end();
		g_assert_true(is_cancelled());
	}
	pmuskid_interrupt();
	{
		CANCEL_SCOPE;

		g_assert_false(is_cancelled());
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/dist/property", test_dist_property);
	g_test_add_func("/dist/empty-is-unknown", test_empty_dist_is_unknown);
	g_test_add_func("/ring/property", test_ring_property);
	g_test_add_func("/cpus/lists", test_cpu_lists);
	g_test_add_func("/text/escaping", test_text_is_escaped);
	g_test_add_func("/text/suggestions", test_suggestions);
	g_test_add_func("/cancel/scope", test_interrupt_ends_only_the_running_call);
	return g_test_run();
}
