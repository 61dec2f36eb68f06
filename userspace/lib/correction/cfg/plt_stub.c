// SPDX-License-Identifier: LGPL-2.1-or-later
/* A recording does not hold the global offset table, so a stub is bound by its name. */
#include "binary/exports.h"
#include "plt_stub.h"

GArray *collect_export_tables(const struct graph *graph)
{
	GArray *tables = g_array_new(FALSE, FALSE, sizeof(struct export_table));
	g_autoptr(GHashTable) seen_dsos = g_hash_table_new(NULL, NULL);

	for_each_pointer(const struct function, function, graph->functions) {
		if (function->dso->kind == DSO_FILE && g_hash_table_add(seen_dsos, function->dso)) {
			struct export_table table = dso_get_exports(function->dso);

			g_array_append_val(tables, table);
		}
	}
	return tables;
}

static void add_if_sampled(struct graph *graph, struct location location, GArray *targets)
{
	const struct function *function = graph_find_function(graph, location);

	if (!function || !function->sampled || function->start != location.address)
		return;
	for_each_element(const struct location, target, targets) {
		if (target->dso == location.dso && target->address == location.address)
			return;
	}
	g_array_append_val(targets, location);
}

/* An ifunc's resolver returns one of the functions whose address it takes. */
static void add_sampled_implementations(struct graph *graph, struct location resolver,
					const struct symbol *symbol, GArray *targets)
{
	const int machine = dso_get_machine(resolver.dso);
	size_t size;
	const uint8_t *code = dso_get_code(resolver.dso, resolver.address, &size);
	struct insn insn;

	size = code ? MIN(size, symbol->end - symbol->start) : 0;
	for (size_t offset = 0; offset < size && insn_decode(machine, code + offset, size - offset,
							     resolver.address + offset, &insn);
	     offset += insn.length) {
		if (insn_get_reference(&insn))
			add_if_sampled(graph,
				       (struct location){ resolver.dso, insn_get_reference(&insn) },
				       targets);
	}
}

GArray *find_stub_targets(struct graph *graph, const GArray *tables, const struct function *stub)
{
	const char *label = stub->symbol->raw_name;
	g_autofree char *name = g_strndup(label, strlen(label) - strlen("@plt"));
	GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct location));
	struct location definition = {};
	size_t definition_count = 0;
	bool has_ifunc = false;

	for_each_element(const struct export_table, table, tables) {
		/* A static program has stubs for its own ifuncs. */
		g_autoptr(GPtrArray) symbols = !table->hash && table->dso == stub->dso ?
						       dso_find_symbols(stub->dso, name) :
						       export_table_find(table, name);

		definition_count += symbols->len;
		for_each_pointer(const struct symbol, symbol, symbols) {
			definition = (struct location){ table->dso, symbol->start };
			has_ifunc |= symbol->is_ifunc;
			if (symbol->is_ifunc)
				add_sampled_implementations(graph, definition, symbol, targets);
			else
				add_if_sampled(graph, definition, targets);
		}
	}
	if (!targets->len && definition_count == 1 && !has_ifunc)
		g_array_append_val(targets, definition);
	return targets;
}
