/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The source positions of an instruction, and which of them is in the user's own code. */
#ifndef PMUSKID_CORRECTION_FRAMES_H
#define PMUSKID_CORRECTION_FRAMES_H

#include "perfdata/perfdata.h"

#define MAX_INLINE_DEPTH 64

/* Innermost first. The last frame is the function that the others were inlined into. */
struct inline_stack {
	size_t count; /* 0 without line information */
	struct inline_frame frames[MAX_INLINE_DEPTH];
};

void read_inline_stack(struct location location, struct inline_stack *stack);

/* The kernel, a language's runtime library, or a library that the distribution installed. */
bool is_system_dso(const struct dso *dso);

/* The innermost of @count frames that is not in a system header or a package; or NULL. */
const struct inline_frame *find_user_frame(const struct inline_frame *frames, size_t count);

/* Whether a frame of @location is at that line, or with @line 0 anywhere, in a path that ends in @file. */
bool is_at_source_line(struct location location, const char *file, int line);

#endif
