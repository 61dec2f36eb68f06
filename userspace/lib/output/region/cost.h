/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Costs and their breakdown by interrupt as JSON, and the text tables of that JSON. */
#ifndef PMUSKID_OUTPUT_REGION_COST_H
#define PMUSKID_OUTPUT_REGION_COST_H

#include "result/json.h"
#include "shared/irq_breakdown.h"

/* A unit that is not in the mask @units is null, except that the additional event is omitted. */
json_t *cost_to_json(const __u64 *cost, uint32_t units);
json_t *timing_to_json(const __u64 *gross, const __u64 *net, struct breakdown breakdown,
		       uint32_t units);

/* The columns have fixed widths, so that successive tables align. The heading has those of @cost. */
void print_cost_heading(const char *title, const json_t *cost, FILE *out);
void print_cost_row(int indent, const char *label, const json_t *cost, FILE *out);
void print_timing(const char *title, const json_t *timing, FILE *out);

#endif
