// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/cancel.h"
#include "base/sysfs.h"
#include "base/text.h"
#include "builtin.h"
#include "sweep.h"

constexpr uint64_t MAX_SETTINGS = 4096;

enum sweep_key {
	KEY_EVENT,
	KEY_PERIOD,
	KEY_CPU,
	KEY_PRECISION,
	KEY_BACKEND,
	KEY_PROBE,
	NR_KEYS
};

static const char *const key_names[] = { "event",   "period", "cpu", "precision",
					 "backend", "probe",  NULL };
static const char *const precision_names[] = { "none", "p", "pp", "ppp", "P",
					       "0",    "1", "2",  "3",	 NULL };
static const char *const precision_modifiers[] = {
	"", "p", "pp", "ppp", "P", "", "p", "pp", "ppp"
};

/* One combination of values */
struct setting {
	struct pmuskid_measure_options options;
	const char *event_name;
	const char *precision_modifier; /* NULL to keep the event's precision */
};

struct sweep_plan {
	struct setting defaults;
	bool is_given[NR_KEYS];	      /* in @defaults */
	GPtrArray *values[NR_KEYS];   /* NULL for a key that is not swept */
	enum sweep_key keys[NR_KEYS]; /* the swept ones; the last changes fastest */
	unsigned int key_count;
	uint64_t setting_count;
};

/* Commas between slashes separate an event's terms, not values. */
static void split_values(const char *text, GPtrArray *values)
{
	bool is_in_terms = false;

	for (const char *end = text;; end++) {
		is_in_terms ^= *end == '/';
		if (*end && (*end != ',' || is_in_terms))
			continue;
		g_ptr_array_add(values, g_strstrip(g_strndup(text, end - text)));
		if (!*end)
			return;
		text = end + 1;
	}
}

static int expand_cpu_list(const char *text, GPtrArray *values)
{
	cpu_set_t cpus;
	int err = parse_cpu_list(strcmp(text, "all") ? text : NULL, &cpus);

	for (int cpu = 0; !err && cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &cpus))
			g_ptr_array_add(values, g_strdup_printf("%d", cpu));
	}
	return err;
}

static int find_name_index(const char *kind, const char *word, const char *const *names)
{
	for (int i = 0; names[i]; i++) {
		if (!strcmp(word, names[i]))
			return i;
	}
	pmuskid_fail_unknown(kind, word, names);
	return -EINVAL;
}

static int parse_axis(struct sweep_plan *plan, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	int key, err = 0;

	if (!parts[0] || !parts[1] || !*parts[1])
		return fail(-EINVAL, "a sweep is KEY=A,B,..., as in period=100,1000; not '%s'",
			    text);
	key = find_name_index("key", parts[0], key_names);
	if (key < 0)
		return key;
	if (plan->values[key])
		return fail(-EINVAL, "%s is swept twice; give its values in one list", parts[0]);
	if (plan->is_given[key])
		return fail(-EINVAL, "the %s is both given and swept; drop one of the two",
			    parts[0]);
	plan->keys[plan->key_count++] = key;
	plan->values[key] = g_ptr_array_new_with_free_func(g_free);
	if (key == KEY_CPU)
		err = expand_cpu_list(parts[1], plan->values[key]);
	else
		split_values(parts[1], plan->values[key]);
	plan->setting_count *= plan->values[key]->len;
	if (!err && plan->setting_count > MAX_SETTINGS)
		return fail(-EINVAL, "a sweep can have at most %" PRIu64 " settings", MAX_SETTINGS);
	return err;
}

static int apply_value(struct setting *setting, enum sweep_key key, const char *value)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	int index;

	switch (key) {
	case KEY_EVENT:
		setting->event_name = value;
		return 0;
	case KEY_PERIOD:
		return pmuskid_parse_number("a swept period", value, 1, &setting->options.period);
	case KEY_CPU:
		setting->options.cpus = value;
		return 0;
	case KEY_PRECISION:
		index = find_name_index("precision", value, precision_names);
		setting->precision_modifier = precision_modifiers[MAX(index, 0)];
		return MIN(index, 0);
	case KEY_BACKEND:
		return pmuskid_backend_parse(value, &setting->options.backend);
	default:
		setting->options.probe = value;
		return get_builtin_probe(value, PMUSKID_CAUSE_OTHER, &(struct pmuskid_probe_code){},
					 body);
	}
}

/* Fills in @setting, @event and @label for the combination number @index. */
static int resolve_setting(const struct sweep_plan *plan, uint64_t index, struct setting *setting,
			   struct pmuskid_event *event, GString *label)
{
	uint64_t stride = plan->setting_count;
	int err;

	*setting = plan->defaults;
	setting->options.event = event;
	g_string_truncate(label, 0);
	for (unsigned int i = 0; i < plan->key_count; i++) {
		const GPtrArray *values = plan->values[plan->keys[i]];
		const char *value;

		stride /= values->len;
		value = values->pdata[index / stride % values->len];
		g_string_append_printf(label, "%s%s=%s", i ? " " : "", key_names[plan->keys[i]],
				       value);
		err = apply_value(setting, plan->keys[i], value);
		if (err)
			return err;
	}
	err = pmuskid_event_parse(setting->event_name, event);
	if (err || !setting->precision_modifier)
		return err;
	if (event->encodings[0].precision)
		return fail(-EINVAL, "%s is precise already, so its precision cannot be swept",
			    setting->event_name);
	/* A swept precision that the event cannot have is not a usage error. */
	err = parse_event_with_modifiers(setting->event_name, setting->precision_modifier, event);
	return err == -EINVAL ? -EOPNOTSUPP : err;
}

/* Adds a row for each core type in @list, or if that is NULL one with the last error. */
static void add_rows(GArray *rows, const char *label, struct pmuskid_measurement *list)
{
	do {
		struct sweep_row row = { g_strdup(label), list,
					 list ? NULL : g_strdup(pmuskid_error()) };

		g_array_append_val(rows, row);
		list = list ? g_steal_pointer(&list->next) : NULL;
	} while (list);
}

/* Fails only if no setting could be measured. */
static int measure_settings(const struct sweep_plan *plan, GArray *rows)
{
	g_autoptr(GString) label = g_string_new(NULL);
	struct pmuskid_event event;
	bool has_result = false;
	struct setting setting;
	int err = 0;

	/* Find a mistyped name before the first measurement, and not after an hour of them. */
	for (uint64_t i = 0; i < plan->setting_count; i++) {
		int ret = resolve_setting(plan, i, &setting, &event, label);

		if (ret && !is_unavailable_error(ret))
			return ret;
	}
	for (uint64_t i = 0; i < plan->setting_count && !is_cancelled(); i++) {
		struct pmuskid_measurement *measurement = NULL;

		err = resolve_setting(plan, i, &setting, &event, label);
		if (!err)
			err = run_measurement(&setting.options, label->str, &measurement);
		add_rows(rows, label->str, measurement);
		has_result |= !err;
	}
	return has_result ? 0 : err;
}

int pmuskid_sweep_run(const struct pmuskid_measure_options *options, const char *event_name,
		      const char *const *axes, struct pmuskid_sweep **result)
{
	CANCEL_SCOPE;
	struct pmuskid_sweep *sweep = g_new(struct pmuskid_sweep, 1);
	struct sweep_plan plan = {
		.defaults = { .options = *options, .event_name = event_name },
		.is_given = { [KEY_EVENT] = event_name,
			      [KEY_PERIOD] = options->period,
			      [KEY_CPU] = options->cpus,
			      [KEY_BACKEND] = options->backend,
			      [KEY_PROBE] = options->probe || options->code },
		.setting_count = 1,
	};
	struct pmuskid_event default_event;
	int err = 0;

	sweep->rows = g_array_new(FALSE, FALSE, sizeof(struct sweep_row));
	for (; *axes && !err; axes++)
		err = parse_axis(&plan, *axes);
	if (!err && !event_name && !plan.values[KEY_EVENT]) {
		err = pmuskid_event_choose(NULL, "instructions", &default_event);
		plan.defaults.event_name = default_event.name;
	}
	if (!err)
		err = measure_settings(&plan, sweep->rows);
	for (unsigned int i = 0; i < plan.key_count; i++)
		g_ptr_array_unref(plan.values[plan.keys[i]]);
	if (err)
		pmuskid_sweep_free(sweep);
	else
		*result = sweep;
	return err;
}

void pmuskid_sweep_free(struct pmuskid_sweep *sweep)
{
	if (!sweep)
		return;
	for (guint i = 0; i < sweep->rows->len; i++) {
		struct sweep_row *row = &g_array_index(sweep->rows, struct sweep_row, i);

		pmuskid_measurement_free(row->measurement);
		g_free(row->setting);
		g_free(row->error);
	}
	g_array_unref(sweep->rows);
	g_free(sweep);
}
