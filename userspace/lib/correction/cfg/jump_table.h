/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The targets of indirect jumps within a function: jump tables and computed gotos. */
#ifndef PMUSKID_CORRECTION_CFG_JUMP_TABLE_H
#define PMUSKID_CORRECTION_CFG_JUMP_TABLE_H

#include "graph.h"

/* Reads the tables into @function->jump_tables, and marks their targets as leaders. */
void mark_jump_table_targets(struct function *function);

/* Adds the edges, once the function has blocks, and frees @function->jump_tables. */
void link_jump_tables(struct graph *graph, struct function *function);

#endif
