// SPDX-License-Identifier: LGPL-2.1-or-later
/* Corrected stacks in the folded format that flame graph tools read. */
#include "base/log.h"
#include "base/text.h"
#include "correction/call_tree.h"
#include "csv.h"

/* @path holds the names from the root to @node. */
static void print_subtree(const struct call_tree *node, GString *path, FILE *out)
{
	size_t length = path->len;

	if (node->self_events)
		fprintf(out, "%s %" PRIu64 "\n", path->str, node->self_events);
	for_each_pointer(const struct call_tree, child, node->children) {
		g_autofree char *name = pmuskid_text_escape(child->name);

		g_string_append(path, node->parent ? ";" : "");
		g_string_append(path, g_strdelimit(name, ";", ':'));
		print_subtree(child, path, out);
		g_string_truncate(path, length);
	}
}

int pmuskid_report_print_folded(struct pmuskid_report *report, FILE *out)
{
	g_autoptr(GString) path = g_string_new(NULL);
	g_autoptr(stack_table) stacks = NULL;
	g_autoptr(call_tree) tree = NULL;
	int err = stack_table_build(report, STACK_CORRECTED, &stacks);

	if (err)
		return err;
	log_notes(report);
	for_each_profile(profile, report) {
		if (profile->samples && tree)
			log_info(
				"%s is omitted, because folded stacks hold one event; select it by name",
				profile->event->name);
		else if (profile->samples)
			tree = call_tree_build(profile, stacks);
	}
	if (tree)
		print_subtree(tree, path, out);
	return 0;
}
