// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "ring.h"

int ring_map(struct ring *ring, int fd, size_t size)
{
	size_t page = getpagesize();
	void *map = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED && errno == EPERM)
		return fail(
			-EPERM,
			"the rings exceed the limit on locked memory; raise 'ulimit -l' or kernel.perf_event_mlock_kb");
	if (map == MAP_FAILED)
		return fail_errno("cannot map a ring of %zu bytes", size);
	*ring = (struct ring){ .control = map, .data = (char *)map + page, .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	ring->control = NULL;
}

uint64_t ring_get_head(const struct ring *ring)
{
	/* Pairs with the writer's release: the records before the head are complete. */
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

int ring_peek(const struct ring *ring, struct iovec iov[2])
{
	uint64_t head = ring_get_head(ring), tail = ring->control->data_tail;
	size_t start = tail & (ring->size - 1), used = MIN(head - tail, ring->size);
	size_t first_size = MIN(used, ring->size - start);

	iov[0] = (struct iovec){ ring->data + start, first_size };
	iov[1] = (struct iovec){ ring->data, used - first_size };
	return (first_size > 0) + (used > first_size);
}

void ring_consume(struct ring *ring, size_t bytes)
{
	/* Our reads are over before the writer may reuse the space. */
	__atomic_store_n(&ring->control->data_tail, ring->control->data_tail + bytes,
			 __ATOMIC_RELEASE);
}

/* Only the last record of @iov[0] can continue in @iov[1]. */
static int visit_split_record(const struct iovec *iov, size_t offset, size_t size,
			      ring_record_fn on_record, void *context)
{
	g_autofree void *record = g_malloc(size);
	size_t first_size = iov[0].iov_len - offset;

	memcpy(mempcpy(record, iov[0].iov_base + offset, first_size), iov[1].iov_base,
	       size - first_size);
	return on_record(record, context);
}

int ring_walk(const struct iovec *iov, int iov_count, ring_record_fn on_record, void *context,
	      size_t *consumed_size)
{
	size_t first_size = iov_count ? iov[0].iov_len : 0,
	       total = first_size + (iov_count > 1 ? iov[1].iov_len : 0);
	int err = 0;

	/* Sizes are multiples of eight, so a header is never split. */
	for (*consumed_size = 0; *consumed_size < total && err >= 0;) {
		size_t offset = *consumed_size;
		const struct perf_event_header *record =
			offset < first_size ? iov[0].iov_base + offset :
					      iov[1].iov_base + (offset - first_size);
		size_t size = record->size;

		if (size < sizeof(*record) || size > total - offset)
			return fail(-EBADMSG, "a ring holds a record of impossible size %zu", size);
		*consumed_size += size;
		if (offset < first_size && offset + size > first_size)
			err = visit_split_record(iov, offset, size, on_record, context);
		else
			err = on_record(record, context);
	}
	return MIN(err, 0);
}
