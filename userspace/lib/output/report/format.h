/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text that the terminal and the page share. Each string is to g_free(), and is not escaped. */
#ifndef PMUSKID_OUTPUT_REPORT_FORMAT_H
#define PMUSKID_OUTPUT_REPORT_FORMAT_H

#include "correction/attribution.h"
#include "correction/listing.h"
#include "output/table.h"

/* "gzip:0x4a10", which annotate accepts. */
char *format_address(struct location location);

/* "deflate+0x1c", shortened to fit a table's column; or empty. */
char *format_symbol_offset(struct location location);

/* The disassembly, or NULL. */
char *format_instruction(struct location location);

/* The same, with the name of the other function that a direct call or jump leads to. */
char *format_instruction_with_target(struct location location);

/* "deflate.c:120"; empty if @file is NULL. */
char *format_source_position(const char *file, int line);

/* The same for @location. In code inlined from a library, "main.cc:40 > stl_vector.h:1130". */
char *format_source_path(struct location location);

/* "120  12.5%": the samples, and their share of the events of @profile. */
char *format_count(const struct profile *profile, uint64_t samples, uint64_t events);

/* "lbr 90%, split 10%", from the samples for each kind of evidence. */
char *format_evidence(const uint64_t *evidence, uint64_t total);

/* "12 forward, 1 backward" */
char *format_pair_kinds(const struct gap_stats *gaps);

char *format_profile_totals(const struct profile *profile);
char *format_listing_title(const struct listing *listing);

/* The callees' share, evidence, candidates and record gap of @line. */
char *format_annotation(const struct profile *profile, const struct listing_line *line);

/* Fills the next cell with @text, which may be NULL, and frees it. */
void table_add_owned(struct table *table, char *text);

/* The @top entries with the most ambiguous events, or with the most pairs. */
struct table *build_ambiguous_table(const struct profile *profile, size_t top);
struct table *build_pair_table(const struct profile *profile, size_t top);

#endif
