/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reader's side of a ring, perf's or the module's. */
#ifndef PMUSKID_RING_H
#define PMUSKID_RING_H

#include <sys/uio.h>

#include "base/common.h"

struct ring {
	struct perf_event_mmap_page *control;
	char *data;
	size_t size;
};

/* @size is that of the data. The descriptor may be closed afterwards. */
int ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* The number of bytes ever written. */
uint64_t ring_get_head(const struct ring *ring);

/* Sets @iov to the unread data, and returns the number of non-empty parts (0 to 2). */
int ring_peek(const struct ring *ring, struct iovec iov[2]);
void ring_consume(struct ring *ring, size_t bytes);

/*
 * Calls @on_record on each record of what ring_peek() gave, until it fails. Records are whole even where
 * the ring wraps. *@consumed_size is the number of bytes passed to it.
 */
typedef int (*ring_record_fn)(const struct perf_event_header *record, void *context);
int ring_walk(const struct iovec *iov, int iov_count, ring_record_fn on_record, void *context,
	      size_t *consumed_size);

#endif
