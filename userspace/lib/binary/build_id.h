/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Build ids, content hashes for files that have none, and their paths in perf's cache. */
#ifndef PMUSKID_BINARY_BUILD_ID_H
#define PMUSKID_BINARY_BUILD_ID_H

#include <sys/stat.h>

#include "base/common.h"

#define BUILD_ID_MAX 20

struct build_id {
	uint8_t size; /* 0 if not known */
	uint8_t bytes[BUILD_ID_MAX];
	bool is_content_hash; /* @bytes is the SHA-1 of the whole file */
};

void build_id_set(struct build_id *id, const void *bytes, size_t size);

/* Old recordings pad every build id to BUILD_ID_MAX bytes, so the sizes are not compared. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* In hexadecimal, to g_free(). */
char *build_id_format(const struct build_id *id);

/* Each returns false unless the file is ELF and has a build id. */
bool build_id_read_fd(int fd, struct build_id *id);
bool build_id_read_file(const char *path, struct build_id *id);

/*
 * Computes the content hash of the file @fd. That of a large file is taken from the cache if
 * build_id_save_hash() has stored it and the file has not changed since.
 */
bool build_id_hash_fd(int fd, struct build_id *id);
void build_id_save_hash(const struct stat *file, const struct build_id *id);

/* Whether @id is the build id, or if it is a content hash the content hash, of the file @fd */
bool build_id_matches_fd(const struct build_id *id, int fd);

/* ROOT/.build-id/XX/YYYY followed by @suffix. A NULL @root is ~/.debug. To g_free(). */
char *build_id_get_path(const char *root, const struct build_id *id, const char *suffix);

#endif
