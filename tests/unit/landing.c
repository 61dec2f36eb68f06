// SPDX-License-Identifier: GPL-2.0-only
/* Selecting, measuring and caching a CPU's landing model. */
#include <math.h>

#include <glib/gstdio.h>

#include "landing/host.h"
#include "result/machine.h"

static const struct landing_model example = {
	.refill_cycles = 21,
	.handoff_cycles = { 1.5, 0, 3 },
	.compare_lands_after_jump = LANDING_YES,
	.divide_lands_on_itself = LANDING_NO,
};

static void test_built_in(void)
{
	static const char *const cases[][2] = {
		{ "AuthenticAMD,25,1,1", "built-in Zen 3" },
		{ "AuthenticAMD,25,80,0", "built-in Zen 3" },
		{ "AuthenticAMD,25,17,0", "default" }, /* Zen 4 */
		{ "AuthenticAMD,25,97,2", "default" },
		{ "AuthenticAMD,26,2,1", "built-in Zen 5" },
		{ "GenuineIntel,6,85,4", "built-in Intel" },
		{ "0x00000000410fd0c0", "default" },
		{ "\xff", "default" },
		{ NULL, "default" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_assert_cmpstr(landing_model_select(NULL, cases[i][0]).name, ==, cases[i][1]);
}

static void test_note_overrides_built_in(void)
{
	json_auto_t *note = json_pack("{so}", LANDING_MODEL_KEY, landing_model_to_json(&example));
	struct landing_model model = landing_model_select(note, "AuthenticAMD,25,1,1");

	g_assert_cmpstr(model.name, ==, "measured");
	g_assert_cmpfloat(model.refill_cycles, ==, 21);
	g_assert_cmpmem(model.handoff_cycles, sizeof(model.handoff_cycles), example.handoff_cycles,
			sizeof(example.handoff_cycles));
	g_assert_cmpint(model.compare_lands_after_jump, ==, LANDING_YES);
	g_assert_cmpint(model.divide_lands_on_itself, ==, LANDING_NO);
}

static void test_invalid_note(void)
{
	static const char *const values[] = { "-1", "1e300", "null", "\"12\"", "[]" };
	json_auto_t *valid = landing_model_to_json(&example);
	const char *key;
	json_t *value;

	json_object_foreach(valid, key, value) {
		for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
			json_auto_t *json = json_deep_copy(valid);
			struct landing_model model;

			json_object_set_new(json, key,
					    json_loads(values[i], JSON_DECODE_ANY, NULL));
			g_assert_false(landing_model_from_json(json, &model));
		}
	}
}

static json_t *create_note(enum pmuskid_cause cause, bool emulated)
{
	json_t *note = json_pack("{s[{sssb}]}", "origins", "cause", pmuskid_cause_name(cause),
				 "emulated", emulated);

	landing_add_host_model(note);
	return note;
}

static char *get_cache_path(void)
{
	return g_strdup_printf("%s/pmuskid/landing-%s.json", g_get_user_cache_dir(),
			       machine_get_cpuid());
}

static void test_no_probes_where_not_needed(void)
{
	json_auto_t *counted = create_note(PMUSKID_CAUSE_BRANCH, false);
	json_auto_t *emulated = create_note(PMUSKID_CAUSE_CLOCK, true);
	g_autofree char *path = get_cache_path();

	g_assert_null(json_object_get(counted, LANDING_MODEL_KEY));
	g_assert_null(json_object_get(emulated, LANDING_MODEL_KEY));
	g_assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

static void test_probes_and_cache(void)
{
	json_auto_t *cached = landing_model_to_json(&example), *first = NULL, *second = NULL;
	struct landing_model built_in = landing_model_select(NULL, machine_get_cpuid()), model;
	g_autofree char *path = get_cache_path();

	if (landing_measure_model(&model)) {
		g_test_skip(pmuskid_error());
		return;
	}
	if (built_in.divide_lands_on_itself != LANDING_UNKNOWN) {
		g_assert_cmpint(model.divide_lands_on_itself, ==, built_in.divide_lands_on_itself);
		g_assert_cmpfloat_with_epsilon(model.handoff_cycles[HANDOFF_MULTIPLY],
					       built_in.handoff_cycles[HANDOFF_MULTIPLY], 1.1);
	}
	first = create_note(PMUSKID_CAUSE_CLOCK, false);
	g_assert_cmpstr(landing_model_select(first, NULL).name, ==, "measured");
	g_assert_true(g_file_test(path, G_FILE_TEST_EXISTS));

	g_assert_cmpint(json_dump_file(cached, path, 0), ==, 0);
	second = create_note(PMUSKID_CAUSE_CYCLES, false);
	g_assert_true(json_equal(json_object_get(second, LANDING_MODEL_KEY), cached));
}

int main(int argc, char **argv)
{
	g_autofree char *cache_home = g_dir_make_tmp("landing-XXXXXX", NULL);
	g_autofree char *cache_path = NULL, *cache_directory = NULL;
	int status;

	g_setenv("XDG_CACHE_HOME", cache_home, TRUE);
	cache_path = get_cache_path();
	cache_directory = g_path_get_dirname(cache_path);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/landing/built-in", test_built_in);
	g_test_add_func("/landing/note-overrides-built-in", test_note_overrides_built_in);
	g_test_add_func("/landing/invalid-note", test_invalid_note);
	g_test_add_func("/landing/no-probes-where-not-needed", test_no_probes_where_not_needed);
	g_test_add_func("/landing/probes-and-cache", test_probes_and_cache);
	status = g_test_run();
	unlink(cache_path);
	rmdir(cache_directory);
	rmdir(cache_home);
	return status;
}
