/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Identification of the files that a recording maps, and copies of them in perf's ~/.debug. */
#ifndef PMUSKID_RECORD_BUILD_ID_CACHE_H
#define PMUSKID_RECORD_BUILD_ID_CACHE_H

#include "perfdata/writer.h"

struct build_id_cache;

/* @attr gives the layout and clock of the records. */
struct build_id_cache *build_id_cache_new(const struct perf_event_attr *attr, bool is_system_wide);
void build_id_cache_free(struct build_id_cache *cache);

/*
 * Opens the file of each PERF_RECORD_MMAP2 among the whole records in @iov. Call it as soon as they
 * are read, before the file can be rebuilt. Another thread hashes and copies the file.
 */
void build_id_cache_scan(struct build_id_cache *cache, const struct iovec *iov, int iov_count);

/* Waits for that thread, and adds FEATURE_FILE_VERSIONS to @writer. No scan may follow. */
void build_id_cache_finish(struct build_id_cache *cache, struct writer *writer);

#endif
