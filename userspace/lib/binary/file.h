/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Access to the files that a recording names. */
#ifndef PMUSKID_BINARY_FILE_H
#define PMUSKID_BINARY_FILE_H

#include <sys/stat.h>

#include "base/common.h"

typedef int file_descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(file_descriptor, close, -1)

/* A file as PERF_RECORD_MMAP2 identifies it. A member that was not recorded is 0. */
struct file_id {
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t generation;
};

/* Returns a read-only descriptor, or -1 with errno set. */
int file_open_regular(const char *path);

/* Passes the whole content of @fd to @on_block. Returns false after a read error. */
bool file_read_blocks(int fd, void (*on_block)(const void *bytes, size_t size, void *context),
		      void *context);

/* Also creates the parent directories, with mode 0700. */
bool file_create_symlink(const char *target, const char *path);

/* Whether @fd, whose status is @file, is the inode that @id names */
bool file_matches_id(int fd, const struct stat *file, const struct file_id *id);

/* Whether @path is in a package directory, where files are replaced and never overwritten */
bool file_is_installed(const char *path);

/* When the content of @file at @path last changed, in nanoseconds of CLOCK_REALTIME */
int64_t file_get_change_time(const char *path, const struct stat *file);

#endif
