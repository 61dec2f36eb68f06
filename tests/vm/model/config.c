// SPDX-License-Identifier: GPL-2.0-only
/* Parse PMUSKID_MODEL. It is the model's only input, and the guest cannot read it. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "qemu/host-utils.h"
#include "system/cpu-timers.h"
#include "config.h"

#define MAX_SETTING 1000000000

struct pmu_part pmu_part;
struct pmu_config pmu_config;

/* Settings that are not yet parsed. Any that remain at the end are unknown. */
static GHashTable *settings;

static G_NORETURN void fail_setting(const char *key, const char *value, const char *expected)
{
	error_report("PMUSKID_MODEL: bad value '%s' for %s: expected %s", value, key, expected);
	exit(EXIT_FAILURE);
}

static void split_settings(const char *text)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);

	settings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (char **item = items; *item; item++) {
		const char *equals = strchr(*item, '=');

		if (!equals)
			fail_setting("a setting", *item, "KEY=VALUE");
		g_hash_table_replace(settings, g_strndup(*item, equals - *item),
				     g_strdup(equals + 1));
	}
}

static const char *pop_setting(const char *key, const char *fallback)
{
	const char *value = g_hash_table_lookup(settings, key);

	g_hash_table_remove(settings, key);
	return value ?: fallback;
}

static bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
	return g_ascii_string_to_unsigned(text, 10, min, max, number, NULL);
}

static uint64_t parse_number_setting(const char *key, uint64_t fallback, uint64_t min, uint64_t max)
{
	const char *value = pop_setting(key, NULL);
	uint64_t number = fallback;

	if (value && !parse_number(value, min, max, &number))
		fail_setting(key, value,
			     g_strdup_printf("a number from %" PRIu64 " to %" PRIu64, min, max));
	return number;
}

/* @choices is a list such as "off|on"; the result is a position in it. */
static int parse_choice_setting(const char *key, int fallback, const char *choices)
{
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);
	const char *value = pop_setting(key, names[fallback]);

	for (int i = 0; names[i]; i++)
		if (!strcmp(value, names[i]))
			return i;
	fail_setting(key, value, choices);
}

static bool parse_switch_setting(const char *key, bool fallback)
{
	return parse_choice_setting(key, fallback, "off|on");
}

static bool parse_range(const char *text, uint64_t min)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	return g_strv_length(ends) == 2 &&
	       parse_number(ends[0], min, MAX_SETTING, &pmu_config.skid_low) &&
	       parse_number(ends[1], pmu_config.skid_low, MAX_SETTING, &pmu_config.skid_high);
}

static void parse_skid(void)
{
	const char *value = pop_setting("skid", "0");
	const char *rest = value;
	bool valid;

	if (strstart(value, "uniform:", &rest)) {
		valid = parse_range(rest, 0);
	} else if (strstart(value, "tail:", &rest)) {
		pmu_config.skid = SKID_TAIL;
		valid = parse_range(rest, 1);
	} else {
		if (strstart(value, "cycles:", &rest))
			pmu_config.skid = SKID_CYCLES;
		valid = parse_number(rest, 0, MAX_SETTING, &pmu_config.skid_low);
		pmu_config.skid_high = pmu_config.skid_low;
	}
	if (!valid)
		fail_setting("skid", value,
			     "N, uniform:LOW-HIGH, cycles:N or tail:LOW-HIGH (LOW from 1)");
}

static void parse_part(void)
{
	static const int adaptive[] = { PEBS_NONE, 4, 5 };
	const char *name = pop_setting("cpu", "nopmu");
	const struct pmu_part *part = part_find(name);

	if (!part)
		fail_setting("cpu", name, "a name from tests/vm/model/cpus");
	pmu_part = *part;

	if (!g_hash_table_contains(settings, "pebs"))
		return;
	if (!(part->generation & GEN_INTEL))
		fail_setting("cpu", name, "an Intel part, since pebs is set");
	/* Drivers expect adaptive records from Ice Lake on, and fixed ones before. */
	if (part->generation & GEN_FROM_ICELAKE)
		pmu_part.pebs_format = adaptive[parse_choice_setting("pebs", 0, "off|4|5")];
	else
		pmu_part.pebs_format = parse_choice_setting("pebs", 0, "off|0|1|2|3") - 1;
}

static void parse_late_settings(void)
{
	const char *value = pop_setting("late-by", "50000");

	pmu_config.late_every = parse_number_setting("late", 0, 0, MAX_SETTING);
	pmu_config.late_until_disarmed = !strcmp(value, "disarm");
	if (!pmu_config.late_until_disarmed &&
	    !parse_number(value, 1, MAX_SETTING, &pmu_config.late_by))
		fail_setting("late-by", value, "a number of instructions, or disarm");
}

static void parse_clock_settings(void)
{
	bool paced = icount_enabled() && pmu_config.skid != SKID_CYCLES;
	const char *value = pop_setting("halve", NULL);
	uint64_t *when = &pmu_config.halve_at_ms;
	const char *rest = value;

	pmu_config.paced = parse_choice_setting("clock", paced, "pipeline|guest");
	if (!value)
		return;
	if (strstart(value, "pmi:", &rest))
		when = &pmu_config.halve_at_pmi;
	if (!parse_number(rest, 1, MAX_SETTING, when))
		fail_setting("halve", value, "milliseconds of guest time, or pmi:N");
}

static void parse_pipeline_settings(void)
{
	pmu_config.width = 1 << parse_choice_setting("width", 2, "1|2|4|8");
	pmu_config.divide_cycles = parse_number_setting("div", 80, 0, 10000);
	pmu_config.miss_cycles = parse_number_setting("miss", 200, 0, 10000);
	pmu_config.serialize_cycles = parse_number_setting("serialize", 100, 0, 10000);
	pmu_config.dependencies = parse_switch_setting("ilp", true);
}

/* The behaviours of real machines that hostile=on enables together. Each key overrides it. */
static void parse_hostile_settings(void)
{
	bool hostile = parse_switch_setting("hostile", false);
	bool amd = pmu_part.generation & GEN_AMD;

	pmu_config.overcount = parse_choice_setting(
		"overcount", hostile ? OVERCOUNT_RANDOM : OVERCOUNT_OFF, "off|on|all|random");
	pmu_config.outlives_counter = parse_switch_setting("outlive", hostile && amd);
	pmu_config.speculative_locks = parse_switch_setting("speclock", hostile && amd) && amd;
	pmu_config.self_ipi_delay =
		parse_number_setting("ipi-delay", hostile ? 2000 : 0, 0, MAX_SETTING);
}

void config_load(void)
{
	g_autoptr(GList) unknown = NULL;

	split_settings(g_getenv("PMUSKID_MODEL") ?: "");
	parse_part();
	parse_skid();
	parse_late_settings();
	parse_clock_settings();
	parse_pipeline_settings();
	pmu_config.seed = parse_number_setting("seed", 1, 0, UINT32_MAX);
	pmu_config.lost_every = parse_number_setting("lost", 0, 0, MAX_SETTING);
	pmu_config.smi_every = parse_number_setting("smi", 0, 0, MAX_SETTING);
	pmu_config.pebs_shadow = parse_number_setting("shadow", 0, 0, 10000);
	parse_hostile_settings();
	pmu_config.delivery_masks_lvt =
		parse_switch_setting("lvt-mask", !!(pmu_part.generation & GEN_INTEL));
	pmu_config.auto_reload = parse_number_setting("auto-reload", 0, 0, MAX_SETTING);
	pmu_config.nmi_masked = parse_choice_setting("nmi", 0, "free|masked");
	pmu_config.dead = parse_switch_setting("dead", false);
	pmu_config.btf = parse_switch_setting("btf", true);
	pmu_config.log = pop_setting("log", NULL);
	pmu_config.stats = pop_setting("stats", NULL);

	unknown = g_hash_table_get_keys(settings);
	if (unknown) {
		error_report("PMUSKID_MODEL: unknown key '%s': docs/pmu-model.md lists the keys",
			     (const char *)unknown->data);
		exit(EXIT_FAILURE);
	}
}
