// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/format.h"
#include "prefix_key.h"
#include "profile.h"

DEFINE_PREFIX_KEY(entry, sizeof(struct location))

static const struct entry_details no_details;

struct entry_details *entry_edit_details(struct profile_entry *entry)
{
	if (entry->details == &no_details)
		entry->details = graph_alloc(entry->profile->graph, sizeof(no_details));
	return (struct entry_details *)entry->details;
}

void counts_add_entry(struct sample_counts *counts, const struct profile_entry *entry)
{
	if (!entry)
		return;
	counts->raw += entry->raw;
	counts->corrected += entry->corrected;
	counts->ambiguous += entry->details->ambiguous;
	counts->raw_events += entry->raw_events;
	counts->corrected_events += entry->corrected_events;
	counts->ambiguous_events += entry->details->ambiguous_events;
}

const char *get_symbol_name(struct location location)
{
	struct symbol *symbol = dso_find_symbol(location.dso, location.address);

	return symbol ? symbol_get_name(symbol) : NULL;
}

const char *profile_intern_string(const struct profile *profile, const char *text)
{
	return text ? g_string_chunk_insert_const(profile->strings, text) : NULL;
}

const char *get_function_label(const struct profile *profile, const struct dso *dso,
			       struct symbol *symbol)
{
	g_autofree char *label = NULL;

	if (symbol && symbol_get_name(symbol))
		return symbol_get_name(symbol);
	if (symbol)
		label = g_strdup_printf("%s:0x%" PRIx64, dso->name, symbol->start);
	else if (*dso->name != '[')
		label = g_strdup_printf("[%s]", dso->name);
	return profile_intern_string(profile, label ?: dso->name);
}

/* The index is only a cache, so a look-up in a const profile may extend it. */
struct profile_entry *profile_find_entry(const struct profile *profile, struct location location)
{
	struct profile *indexed = (struct profile *)profile;

	if (!profile->entry_index)
		indexed->entry_index = g_hash_table_new(hash_entry, are_equal_entry);
	while (profile->nr_indexed_entries < profile->entries->len)
		g_hash_table_add(profile->entry_index,
				 profile->entries->pdata[indexed->nr_indexed_entries++]);
	return g_hash_table_lookup(profile->entry_index, &location);
}

static struct profile_entry *add_entry(struct profile *profile, struct location location)
{
	struct profile_entry *entry = graph_alloc(profile->graph, sizeof(*entry));

	*entry = (struct profile_entry){ .location = location,
					 .profile = profile,
					 .details = &no_details };
	g_ptr_array_add(profile->entries, entry);
	return entry;
}

struct profile_entry *profile_get_entry(struct profile *profile, struct location location)
{
	if (!profile_find_entry(profile, location))
		add_entry(profile, location);
	return profile_find_entry(profile, location);
}

/* The entries of this pass are not indexed, and of those only the last can be at @location. */
struct profile_entry *profile_get_next_entry(struct profile *profile, struct location location)
{
	const GPtrArray *entries = profile->entries;
	struct profile_entry *entry = entries->len ? entries->pdata[entries->len - 1] : NULL;

	if (entry && are_equal_entry(entry, &location))
		return entry;
	entry = profile->entry_index ? g_hash_table_lookup(profile->entry_index, &location) : NULL;
	return entry ?: add_entry(profile, location);
}

void profile_index_nodes(struct profile *profile)
{
	profile->entry_by_node = huge_page_new0(struct profile_entry *, profile->graph->nr_nodes);
	for_each_pointer(struct profile_entry, entry, profile->entries) {
		const struct node *node =
			entry->node ?:
				      function_find_node(
					      graph_find_function(profile->graph, entry->location),
					      entry->location.address);

		if (node)
			profile->entry_by_node[node->index] = entry;
	}
}

struct profile_entry *profile_get_node_entry(struct profile *profile, const struct node *node)
{
	struct profile_entry **entry = &profile->entry_by_node[node->index];

	if (!*entry)
		*entry = add_entry(profile, node_get_location(node));
	return *entry;
}

GPtrArray *profile_collect_groups(const struct profile *profile, enum group_kind kind)
{
	GPtrArray *groups = g_ptr_array_new();

	if (!(profile->group_kinds & 1U << kind))
		return groups;
	for_each_pointer(struct profile_entry, entry, profile->entries) {
		if (!entry->raw || !entry->node)
			continue;
		for (struct sample_group *group = entry->groups; group; group = group->next) {
			if (group->key.kind == kind)
				g_ptr_array_add(groups, group);
		}
	}
	return groups;
}

void report_add_note(struct pmuskid_report *report, const char *format, ...)
{
	g_ptr_array_add(report->notes, FORMAT_ARGUMENTS(format));
}
