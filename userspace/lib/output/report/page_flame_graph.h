/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A flame graph of corrected stacks, with its root at the top. */
#ifndef PMUSKID_OUTPUT_REPORT_PAGE_FLAME_GRAPH_H
#define PMUSKID_OUTPUT_REPORT_PAGE_FLAME_GRAPH_H

#include "correction/stacks.h"
#include "page_context.h"

void add_flame_graph(const struct page_context *context, struct stack_table *stacks);

#endif
