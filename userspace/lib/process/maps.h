/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parser of /proc/PID/maps. */
#ifndef PMUSKID_PROCESS_MAPS_H
#define PMUSKID_PROCESS_MAPS_H

#include "base/common.h"

struct process_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	unsigned int major;
	unsigned int minor;
	bool is_mutable; /* writable, or shared with a mapping that may be */
	char *path;	 /* as the kernel prints it: "/a/b", "/a/b (deleted)", "[vdso]", or "" */
};

/*
 * Returns the executable mappings of @pid in address order, as a GArray of struct process_mapping
 * that owns the paths. It is empty if the process has exited or may not be inspected.
 */
GArray *process_read_code_mappings(pid_t pid);

#endif
