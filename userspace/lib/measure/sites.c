// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/array.h"
#include "base/dist.h"
#include "sites.h"

constexpr size_t MAX_SITES = 10;
/* The maximum would rank by chance outliers. This quantile is known from ten samples on. */
constexpr double RANKING_QUANTILE = 0.9;

struct site_entry {
	struct pmuskid_site site;
	int64_t max_value;
};

static void clear_site(struct pmuskid_site *site)
{
	g_free(site->dso);
	g_free(site->symbol);
	pmuskid_dist_free(site->skid);
	pmuskid_dist_free(site->overshoot);
	pmuskid_dist_free(site->stop_lag);
}

static void free_entry(void *data)
{
	struct site_entry *entry = data;

	clear_site(&entry->site);
	g_free(entry);
}

GHashTable *site_table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, free_entry);
}

struct pmuskid_site *site_table_add(GHashTable *sites, struct dso *dso, uint64_t address,
				    int64_t value)
{
	struct symbol *symbol = dso_find_symbol(dso, address);
	/* The code of a DSO that is in no known function is one site. */
	void *key = symbol ?: (void *)dso;
	struct site_entry *entry = g_hash_table_lookup(sites, key);

	if (!entry) {
		entry = g_new0(struct site_entry, 1);
		entry->site.dso = g_strdup(dso->path);
		entry->site.symbol = g_strdup(symbol ? symbol_get_name(symbol) : NULL);
		g_hash_table_insert(sites, key, entry);
	}
	if (!entry->site.samples++ || value > entry->max_value) {
		entry->max_value = value;
		entry->site.address = address;
	}
	return &entry->site;
}

void site_add_value(struct pmuskid_dist **dist, const struct pmuskid_dist *overall, int64_t value)
{
	if (!overall || value == PMUSKID_UNKNOWN)
		return;
	if (!*dist)
		*dist = pmuskid_dist_new(pmuskid_dist_unit(overall));
	pmuskid_dist_add(*dist, value, 1);
}

/* PMUSKID_UNKNOWN is the lowest value, so sites with too few samples come last. */
static int compare_entries(const void *left, const void *right)
{
	const struct site_entry *a = left, *b = right;
	int64_t quantile_a = pmuskid_dist_quantile(get_ranked_dist(&a->site), RANKING_QUANTILE);
	int64_t quantile_b = pmuskid_dist_quantile(get_ranked_dist(&b->site), RANKING_QUANTILE);

	if (quantile_a != quantile_b)
		return quantile_a < quantile_b ? 1 : -1;
	if (a->max_value != b->max_value)
		return a->max_value < b->max_value ? 1 : -1;
	if (a->site.samples != b->site.samples)
		return a->site.samples < b->site.samples ? 1 : -1;
	return COMPARE(a->site.address, b->site.address);
}

struct pmuskid_program *program_new(const char *name, int exit_status, GHashTable *sites)
{
	g_autoptr(GList) entries = g_list_sort(g_hash_table_get_values(sites), compare_entries);
	struct pmuskid_program *program = g_new(struct pmuskid_program, 1);

	*program = (struct pmuskid_program){ g_strdup(name), exit_status, 0,
					     g_new(struct pmuskid_site, MAX_SITES) };
	for (GList *link = entries; link && program->nr_sites < MAX_SITES; link = link->next) {
		struct site_entry *entry = link->data;

		program->sites[program->nr_sites++] = entry->site;
		entry->site = (struct pmuskid_site){};
	}
	return program;
}

void program_free(struct pmuskid_program *program)
{
	if (!program)
		return;
	for (size_t i = 0; i < program->nr_sites; i++)
		clear_site(&program->sites[i]);
	g_free(program->sites);
	g_free(program->name);
	g_free(program);
}
