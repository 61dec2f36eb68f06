// SPDX-License-Identifier: LGPL-2.1-or-later
#include "events.h"
#include "pmu/event/libpfm.h"
#include "pmu/event/parse.h"
#include "pmu/event/portable.h"
#include "pmu/event/terms.h"

static void clear_event_info(void *data)
{
	struct event_info *info = data;

	g_free(info->name);
	g_free(info->reason);
}

/* Only portable events, which have a @summary, are listed if no core type has them. */
static void add_event(GArray *events, const char *name, const char *kind, const char *summary)
{
	struct event_info info = { .name = g_strdup(name), .kind = kind, .summary = summary };
	const struct cpu *cpu = cpu_get_native();
	struct pmuskid_event event;

	if (event_resolve(cpu, name, &event))
		info.reason = g_strdup(pmuskid_error());
	else
		info.cause = event.cause;
	for (const struct core_type *core = cpu->types; core < cpu->types + cpu->nr_types; core++) {
		g_autofree char *most_precise =
			*core->name ? g_strdup_printf("%s/%s/P", core->name, name) :
				      g_strdup_printf("%s:P", name);

		if (event_resolve(cpu, most_precise, &event))
			continue;
		info.cores[info.core_count].name = core->name;
		info.cores[info.core_count++].precision = event.encodings[0].precision;
	}
	if (summary || info.core_count)
		g_array_append_val(events, info);
	else
		clear_event_info(&info);
}

GArray *list_events(bool includes_vendor_names)
{
	g_autoptr(GHashTable) seen_names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event_info));
	unsigned int alias_count;

	g_array_set_clear_func(events, clear_event_info);
	for (const struct portable_event *event = portable_events; event->name; event++)
		add_event(events, event->name,
			  event->type == PERF_TYPE_SOFTWARE ? "software" : "portable",
			  event->summary);
	append_alias_names(cpu_get_native(), names);
	alias_count = names->len;
	if (includes_vendor_names && cpu_has_pmu(cpu_get_native()))
		append_libpfm_names(names);
	for (unsigned int i = 0; i < names->len; i++) {
		if (!portable_find(names->pdata[i]) &&
		    g_hash_table_add(seen_names, names->pdata[i]))
			add_event(events, names->pdata[i], i < alias_count ? "kernel" : "vendor",
				  NULL);
	}
	return events;
}
