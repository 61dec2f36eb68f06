/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a recording says about a DSO, and about the kernel under which it ran. */
#ifndef PMUSKID_BINARY_DSO_INFO_H
#define PMUSKID_BINARY_DSO_INFO_H

#include "base/array.h"
#include "build_id.h"
#include "file.h"
#include "sample_clock.h"

#define VDSO32_NAME "[vdso32]"

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_KERNEL,
	DSO_MODULE,
	DSO_ANONYMOUS, /* generated code */
	DSO_PERF_MAP,  /* generated code with a perf map file, which is the path */
	DSO_JITDUMP,   /* generated code, at its offsets in a jitdump file */
	DSO_UNKNOWN,   /* addresses that no mapping covers */
};

/* The kernel under which a recording was made */
struct kernel_image {
	const char *release;	 /* or NULL */
	bool is_from_other_host; /* both the host name and the release differ from ours */
	struct build_id build_id;
	char *anchor; /* perf's relocation reference symbol, usually _text; NULL if hidden */
	uint64_t anchor_address;
	struct sample_clock clock;
	char *kcore_directory; /* the copies that perf record --kcore made; or NULL */
	char *kallsyms;	       /* its lines, each ending in a null byte; NULL until read */
	size_t kallsyms_size;
};

struct dso {
	unsigned int index; /* dense, from 0, within one recording */
	enum dso_kind kind;
	char *path;	  /* as recorded; not safe to print as it is */
	const char *name; /* its last component */

	/* From the recording. A member that was not recorded is 0. */
	struct build_id build_id;
	struct file_id file_id;
	pid_t pid;	   /* a process that mapped it, whose mount namespace may hold the file */
	uint64_t map_time; /* the timestamp of its first mapping */
	uint64_t load_address; /* of a module */
	struct kernel_image *kernel;

	struct dso_image *image;
};

static inline bool dso_is_kernel(const struct dso *dso)
{
	return dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE;
}

#endif
