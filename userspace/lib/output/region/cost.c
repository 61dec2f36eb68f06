// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "cost.h"

constexpr int LABEL_WIDTH = 28;
constexpr int COUNT_WIDTH = 8;
constexpr int COST_WIDTH = 14;

static const char *const unit_names[] = { "ns", "cycles", "instructions", "event" };
static const char *const class_keys[] = { "irq", "softirq", "nmi", "preempted", "blocked" };
static const char *const class_labels[] = { "hard IRQs", "softirqs", "NMIs", "preempted",
					    "blocked" };

static char *get_source_name(const struct pmuskid_origin *source)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };
	static const char *const vectors[] = {
		"local timer",
		"reschedule IPI",
		"function call IPI",
		"single function call IPI",
		"irq_work",
		"platform IPI",
		"thermal",
		"threshold",
		"deferred error",
		"APIC error",
		"spurious interrupt",
	};
	g_autofree char *path = g_strdup_printf("/sys/kernel/irq/%u/actions", source->number);
	g_autofree char *actions = NULL;

	if (source->type == PMUSKID_CLASS_SOFTIRQ &&
	    source->number == PMUSKID_SOFTIRQ_THREAD_WAKEUP)
		return g_strdup("handler thread wake-up");
	if (source->type == PMUSKID_CLASS_SOFTIRQ)
		return source->number < G_N_ELEMENTS(softirqs) ?
			       g_strdup(softirqs[source->number]) :
			       g_strdup_printf("softirq %u", source->number);
	if (source->number - PMUSKID_VECTOR_LOCAL_TIMER < G_N_ELEMENTS(vectors))
		return g_strdup(vectors[source->number - PMUSKID_VECTOR_LOCAL_TIMER]);
	if (g_file_get_contents(path, &actions, NULL, NULL) && *g_strchomp(actions))
		return g_strdup_printf("IRQ %u %s", source->number, actions);
	return g_strdup_printf("IRQ %u", source->number);
}

json_t *cost_to_json(const __u64 *cost, uint32_t units)
{
	json_t *json = json_object();

	for_each_unit(unit) {
		if (units & UNIT_BIT(unit))
			json_object_set_new(json, unit_names[unit], json_integer(cost[unit]));
		else if (unit != PMUSKID_EVENT)
			json_object_set_new(json, unit_names[unit], json_null());
	}
	return json;
}

static json_t *irq_cost_to_json(const struct pmuskid_tally *total, const char *name, uint32_t units)
{
	json_t *json = json_set_members(cost_to_json(total->cost, units), "count", total->count);

	return name ? json_set_members(json, "name", name) : json;
}

/* Sources that did not fit in @breakdown are summed as "others". */
static json_t *sources_to_json(struct breakdown breakdown, enum pmuskid_class type, uint32_t units)
{
	struct pmuskid_tally others = breakdown.totals->classes[type];
	json_t *list = json_array();

	for_each_source(source, breakdown) {
		g_autofree char *name = source->type == type ? get_source_name(source) : NULL;

		if (!name)
			continue;
		json_array_append_new(list, irq_cost_to_json(&source->tally, name, units));
		others.count = subtract_saturating(others.count, source->tally.count);
		for_each_unit(unit)
			others.cost[unit] =
				subtract_saturating(others.cost[unit], source->tally.cost[unit]);
	}
	if (others.count)
		json_array_append_new(list, irq_cost_to_json(&others, "others", units));
	return list;
}

json_t *timing_to_json(const __u64 *gross, const __u64 *net, struct breakdown breakdown,
		       uint32_t units)
{
	__u64 interrupts[PMUSKID_UNITS], handler_only[PMUSKID_UNITS];
	json_t *split = json_object();

	for_each_unit(unit) {
		interrupts[unit] = gross[unit] - net[unit];
		handler_only[unit] =
			subtract_saturating(gross[unit], breakdown.totals->handlers[unit]);
	}
	for (unsigned int type = 0; type < PMUSKID_CLASSES; type++) {
		json_t *json = irq_cost_to_json(&breakdown.totals->classes[type], NULL, units);

		if (class_has_sources(type))
			json_set_members(json, "sources", sources_to_json(breakdown, type, units));
		json_set_members(split, class_keys[type], json);
	}
	return json_make_object("gross", cost_to_json(gross, units), "interrupts",
				cost_to_json(interrupts, units), "net", cost_to_json(net, units),
				"handler_only", cost_to_json(handler_only, units), "uncertainty",
				cost_to_json(breakdown.totals->uncertainty, units), "split", split);
}

void print_cost_heading(const char *title, const json_t *cost, FILE *out)
{
	fprintf(out, "%-*s %*s", LABEL_WIDTH, title, COUNT_WIDTH, "count");
	for_each_unit(unit) {
		if (json_object_get(cost, unit_names[unit]))
			fprintf(out, " %*s", COST_WIDTH, unit_names[unit]);
	}
	fputc('\n', out);
}

static void print_cell(const json_t *value, int width, FILE *out)
{
	if (json_is_integer(value))
		fprintf(out, " %*" JSON_INTEGER_FORMAT, width, json_integer_value(value));
	else
		fprintf(out, " %*s", width, value ? "unknown" : "");
}

void print_cost_row(int indent, const char *label, const json_t *cost, FILE *out)
{
	g_autofree char *printable = pmuskid_text_escape(label);

	fprintf(out, "%*s%-*s", indent, "", LABEL_WIDTH - indent, printable);
	print_cell(json_object_get(cost, "count"), COUNT_WIDTH, out);
	for_each_unit(unit) {
		if (json_object_get(cost, unit_names[unit]))
			print_cell(json_object_get(cost, unit_names[unit]), COST_WIDTH, out);
	}
	fputc('\n', out);
}

void print_timing(const char *title, const json_t *timing, FILE *out)
{
	print_cost_heading(title, json_object_get(timing, "gross"), out);
	print_cost_row(2, "gross", json_object_get(timing, "gross"), out);
	print_cost_row(2, "interrupts", json_object_get(timing, "interrupts"), out);
	for (unsigned int type = 0; type < PMUSKID_CLASSES; type++) {
		json_t *total = json_object_get(json_object_get(timing, "split"), class_keys[type]);
		json_t *source;
		size_t i;

		if (json_integer_value(json_object_get(total, "count")) ||
		    json_integer_value(json_object_get(total, "ns")))
			print_cost_row(4, class_labels[type], total, out);
		json_array_foreach(json_object_get(total, "sources"), i, source)
			print_cost_row(6, json_string_value(json_object_get(source, "name")),
				       source, out);
	}
	print_cost_row(2, "net", json_object_get(timing, "net"), out);
	print_cost_row(4, "uncertainty, either way", json_object_get(timing, "uncertainty"), out);
	print_cost_row(4, "if only handlers removed", json_object_get(timing, "handler_only"), out);
}
