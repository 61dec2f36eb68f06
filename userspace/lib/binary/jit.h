/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Code that a JIT compiler describes in a perf map file or in a jitdump file. */
#ifndef PMUSKID_BINARY_JIT_H
#define PMUSKID_BINARY_JIT_H

#include "base/common.h"

struct jit_function {
	uint64_t address; /* at run time */
	uint64_t size;
	const char *name;
	/* In a jitdump file only: */
	uint64_t code_offset;
	uint64_t time; /* nanoseconds from the creation of the file */
};

struct jitdump_header {
	uint32_t magic;
	uint32_t version;
	uint32_t size;
	uint32_t machine;
	uint32_t padding;
	uint32_t pid;
	uint64_t time;
	uint64_t flags;
};

/* The path of the perf map file of @pid, to g_free(); or NULL. */
char *jit_find_perf_map(pid_t pid);

/* Each appends struct jit_function to @functions, oldest first, and skips what is malformed. */
void jit_parse_perf_map(const char *text, size_t size, GStringChunk *names, GArray *functions);
bool jit_parse_dump(const void *bytes, size_t size, struct jitdump_header *header,
		    GArray *functions);

#endif
