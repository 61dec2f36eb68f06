/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A ring of records in perf's layout, with one writer at a time. The writer reads only the tail
 * from the shared pages, and a corrupt tail can damage only the reader's own data.
 */
#ifndef PMUSKID_RING_H
#define PMUSKID_RING_H

#include <linux/kref.h>

#include "session.h"

/* The first data page is mapped again behind the last, so a record this long is contiguous. */
#define PMUSKID_MAX_RECORD 4096

struct pmuskid_ring {
	/* Used by the writer */
	void *data;
	u64 mask;
	u64 head;
	u64 limit; /* while head < limit, a record fits and no wakeup is due */
	struct perf_event_mmap_page *control;
	u64 delivered;
	u64 dropped;

	u32 max_record;
	u32 wakeup;
	void *full_mapping; /* of all pages; NULL until a lazy ring has grown */
	struct irq_work growth_irq_work;
	struct work_struct growth_work;
	struct mem_cgroup *memcg; /* the creator's, which is charged for the growth */
	int node;
	struct pmuskid_session *session; /* to wake; stale once the session has put the ring */
	struct kref ref;
	struct user_struct *charged_user;
	unsigned int nr_pages; /* with the control page */
	struct page *pages[];
};

int pmuskid_rings_init(void);
void pmuskid_rings_exit(void);

/*
 * Checks @size and @wakeup as struct pmuskid_config has them, and charges the caller for @size.
 * If @is_lazy, a work item allocates most of the pages once the writer has made some progress.
 */
struct pmuskid_ring *__pmuskid_ring_create(struct pmuskid_session *session, int node, u32 size,
					   u32 wakeup, u32 max_record, bool is_lazy);

#define pmuskid_ring_create(session, node, size, wakeup, max_record) \
	__pmuskid_ring_create(session, node, size, wakeup, max_record, false)

void pmuskid_ring_put(struct pmuskid_ring *ring);

/* A new descriptor to map the ring through. */
int pmuskid_ring_open_fd(struct pmuskid_ring *ring);

bool pmuskid_ring_is_readable(struct pmuskid_ring *ring);
bool pmuskid_ring_refill(struct pmuskid_ring *ring);

/* Whether a record fits without reading the tail. */
static __always_inline bool pmuskid_ring_has_space(const struct pmuskid_ring *ring)
{
	return ring->head < ring->limit;
}

/* Reserves max_record bytes, or counts a drop and returns false. Safe in NMI context. */
static __always_inline bool pmuskid_ring_reserve(struct pmuskid_ring *ring)
{
	return likely(pmuskid_ring_has_space(ring)) || pmuskid_ring_refill(ring);
}

static __always_inline void *pmuskid_ring_next(struct pmuskid_ring *ring)
{
	return ring->data + (ring->head & ring->mask);
}

static __always_inline void pmuskid_ring_commit(struct pmuskid_ring *ring, size_t size)
{
	u64 head = ring->head + size;

	ring->head = head;
	ring->delivered++;
	/* The record is complete before a reader that acquires the head can see it. */
	smp_store_release(&ring->control->data_head, head);
}

#endif
