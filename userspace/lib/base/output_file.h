/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Every file that the library or the CLI writes. The content goes to an unnamed file, which gets its
 * name atomically in output_file_commit(), so an error or a signal leaves neither a partial file nor
 * a temporary one. "-" is standard output. A FIFO or a device is written directly.
 */
#ifndef PMUSKID_BASE_OUTPUT_FILE_H
#define PMUSKID_BASE_OUTPUT_FILE_H

#include <sys/stat.h>

#include "common.h"

/* The first bytes of a perf.data file */
#define RECORDING_MAGIC "PERFILE2"

struct output_file_options {
	const char *path;
	/*
	 * NULL-terminated paths that must not be overwritten, or NULL: the inputs, the other outputs,
	 * and the arguments of a command to run. Standard input, ELF files, scripts and recordings
	 * are always protected.
	 */
	const char *const *protected_paths;
	/* If set, the output is accessible only to those who can access this file. */
	const struct stat *source;
	bool is_private;	 /* mode 0600 */
	bool replaces_recording; /* @path may be an existing recording */
	bool keeps_backup;	 /* an existing file is renamed to PATH.old */
};

struct output_file {
	FILE *stream; /* its descriptor is close-on-exec, and stays valid after the commit */
	char *path;
	char *target; /* @path with symbolic links resolved; NULL if @stream is written directly */
	bool keeps_backup;
};

/* Fails with -EINVAL if the file is protected. Call it before long work, to fail early. */
[[nodiscard]] int output_file_open(const struct output_file_options *options,
				   struct output_file **file);

/* Flushes the stream, reports any earlier write error, and gives the file its name. */
[[nodiscard]] int output_file_commit(struct output_file *file);

/* Discards the content unless it was committed. */
void output_file_free(struct output_file *file);

typedef struct output_file output_file;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output_file, output_file_free)

#endif
