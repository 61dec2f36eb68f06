/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writing perf.data.
 *
 * Describe the events, begin, append records, and finish. The file has no name until it is
 * committed, and can be read at any moment after it was begun.
 */
#ifndef PMUSKID_PERFDATA_WRITER_H
#define PMUSKID_PERFDATA_WRITER_H

#include <sys/uio.h>

#include "format.h"
#include "result/json.h"

struct writer;

/* If the output is a pipe or standard output, it gets the whole file in writer_commit(). */
int writer_open(const struct output_file_options *options, struct writer **writer);

/* For a new recording of @command, which may be NULL. An earlier file is kept as PATH.old. */
int writer_open_recording(const char *path, char *const *command, struct writer **writer);

/* Removes the file unless it was committed. */
void writer_free(struct writer *writer);

typedef struct writer perfdata_writer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perfdata_writer, writer_free)

void writer_add_event(struct writer *writer, const void *attr, size_t attr_size,
		      const uint64_t *ids, size_t id_count);

/* The contents of a feature, to append to at any time before writer_finish(). */
GByteArray *writer_get_feature(struct writer *writer, unsigned int feature);

/* Writes all that precedes the records, with space for the note to grow. */
int writer_begin(struct writer *writer, const json_t *note);

/* Gives the file its name. A regular file can be appended to afterwards. */
int writer_commit(struct writer *writer);

/* Whole records. */
int writer_append(struct writer *writer, const struct iovec *iov, int count);
int writer_append_bytes(struct writer *writer, const void *records, size_t size);
/* Replaces bytes that have been written. */
int writer_overwrite(struct writer *writer, const void *bytes, size_t size, off_t offset);

/* Brings the header up to date, so that perf too could read this far if we were killed. */
int writer_checkpoint(struct writer *writer);

/* Stores the final note and, unless an append has failed, the features. */
int writer_finish(struct writer *writer, const json_t *note);

uint64_t writer_get_size(const struct writer *writer);

/* An unnamed file in $TMPDIR, or a negative errno */
int open_spool_file(void);

/* writev() until all is written; -1 and errno if it cannot be. */
int write_iovecs(int fd, const struct iovec *iov, int count);

#endif
