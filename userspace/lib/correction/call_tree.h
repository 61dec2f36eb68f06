/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The corrected stacks of a profile, merged by function name, as in a flame graph. */
#ifndef PMUSKID_CORRECTION_CALL_TREE_H
#define PMUSKID_CORRECTION_CALL_TREE_H

#include "stacks.h"

/* The root has no name. Depth 1 has the command names, and depth 2 the outermost functions. */
struct call_tree {
	struct call_tree *parent;
	const char *name;
	const struct symbol *symbol; /* the function that holds its code; or NULL */
	bool is_inlined;
	uint64_t self_events;
	uint64_t total_events;
	GPtrArray *children; /* struct call_tree *, by name */
};

struct call_tree *call_tree_build(const struct profile *profile, struct stack_table *table);
void call_tree_free(struct call_tree *tree);

typedef struct call_tree call_tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(call_tree, call_tree_free)

#endif
