/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Source lines and inlined calls of a DSO. Each compilation unit is parsed on its first query. */
#ifndef PMUSKID_BINARY_DEBUG_INFO_H
#define PMUSKID_BINARY_DEBUG_INFO_H

#include "dso_info.h"
#include "scope_table.h"

struct debug_info;
void debug_info_free(struct debug_info *info);

/* Gets the source path and line of @address. Without one, returns false, and @file is NULL. */
bool dso_find_line(struct dso *dso, uint64_t address, const char **file, int *line);

/*
 * The inlined calls that lead to @address, innermost first. The last frame is the function that
 * dso_find_symbol() finds. Returns their number, from 1 to @max_count, even without debug information.
 */
size_t dso_get_inline_frames(struct dso *dso, uint64_t address, struct inline_frame *frames,
			     size_t max_count);

#endif
