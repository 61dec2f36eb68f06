// SPDX-License-Identifier: LGPL-2.1-or-later
#include "measure/sites.h"
#include "output/table.h"
#include "program.h"

static json_t *site_to_json(const struct pmuskid_site *site)
{
	json_t *json = json_make_object("dso", site->dso, "symbol", site->symbol, "address",
					json_from_address(site->address), "samples", site->samples);

	if (site->stop_lag)
		return json_set_members(json, "stop_lag", site->stop_lag);
	return json_set_members(json, "skid", site->skid, "overshoot", site->overshoot);
}

json_t *add_program_members(json_t *json, const struct pmuskid_program *program)
{
	if (!program)
		return json;
	return json_set_members(json, "program", program->name, "exit_status",
				program->exit_status < 0 ? PMUSKID_UNKNOWN : program->exit_status,
				"sites",
				json_make_array(site_to_json, program->sites, program->nr_sites));
}

static void print_sites(const struct pmuskid_site *sites, size_t site_count, FILE *out)
{
	g_autoptr(text_table) table = table_new("-Function|-File|>Samples|>p50|>p90|>Max|Max at");
	const char *quantity = sites->skid ? "skid" : sites->overshoot ? "overshoot" : "stop lag";

	for (const struct pmuskid_site *site = sites; site < sites + site_count; site++) {
		g_autofree char *file_name = g_path_get_basename(site->dso);
		struct pmuskid_dist *dist = get_ranked_dist(site);

		table_add(table, "%s|%s|%" PRIu64, site->symbol ?: "-", file_name, site->samples);
		table_add_known(table, pmuskid_dist_quantile(dist, 0.5));
		table_add_known(table, pmuskid_dist_quantile(dist, 0.9));
		table_add(table, "%" PRId64 "|0x%" PRIx64, pmuskid_dist_quantile(dist, 1),
			  site->address);
	}
	fprintf(out, "\nWorst sites by %s (%s):\n", quantity,
		pmuskid_dist_unit(get_ranked_dist(sites)));
	table_print(table, out);
}

void print_program(const struct pmuskid_program *program, FILE *out)
{
	if (program && program->nr_sites)
		print_sites(program->sites, program->nr_sites, out);
	if (program && program->exit_status > 0)
		print_paragraph(out, "%s exited with status %d.", program->name,
				program->exit_status);
}
