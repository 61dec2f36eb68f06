// SPDX-License-Identifier: GPL-2.0-only
/* Rings' memory, and the file that it is mapped through. */
#include <linux/anon_inodes.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "access.h"
#include "ring.h"

/* A failure to allocate a large ring must not invoke the OOM killer or log a warning. */
#define RING_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* The difference is what the writer can add while it waits for the growth: 6,800 plain samples. */
#define LAZY_INITIAL_SIZE (384 * SZ_1K)
#define LAZY_GROWTH_THRESHOLD SZ_64K

/* Unbound and of high priority, so that a busy sampled task does not delay its ring's growth. */
static struct workqueue_struct *growth_queue;

/* A corrupt tail from user space gives a huge size, which is treated as a full ring. */
static u64 get_used_size(struct pmuskid_ring *ring)
{
	/* Pairs with the reader's release: it has finished with what lies before the tail. */
	return READ_ONCE(ring->head) - smp_load_acquire(&ring->control->data_tail);
}

bool pmuskid_ring_is_readable(struct pmuskid_ring *ring)
{
	return get_used_size(ring) >= max(ring->wakeup, 1U);
}

static void *get_full_mapping(struct pmuskid_ring *ring)
{
	/* Pairs with the release in populate_ring(). */
	return smp_load_acquire(&ring->full_mapping);
}

/* The bytes that the writer may add before it must call again; negative if no record fits. */
static s64 check_growth(struct pmuskid_ring *ring)
{
	void *mapping = get_full_mapping(ring);

	if (likely(mapping)) {
		ring->data = mapping + PAGE_SIZE;
		return S64_MAX;
	}
	if (ring->head < LAZY_GROWTH_THRESHOLD)
		return LAZY_GROWTH_THRESHOLD - ring->head;
	irq_work_queue(&ring->growth_irq_work);
	return LAZY_INITIAL_SIZE - ring->max_record - ring->head;
}

/* The slow path of a reservation: reads the tail, and sets @limit for the next time. */
bool pmuskid_ring_refill(struct pmuskid_ring *ring)
{
	u64 capacity = ring->mask + 1 - ring->max_record, used = get_used_size(ring), next;
	s64 populated_space = check_growth(ring);

	if (used > capacity || populated_space < 0) {
		ring->dropped++;
		return false;
	}
	if (used >= ring->wakeup) {
		/* The wakeup is deferred until interrupts are enabled, so it follows the commit. */
		pmuskid_session_wake(ring->session);
		next = ring->wakeup;
	} else {
		next = ring->wakeup - used;
	}
	ring->limit = ring->head + min3(next, capacity - used, (u64)populated_space);
	return true;
}

static void ring_free(struct kref *ref)
{
	struct pmuskid_ring *ring = container_of(ref, struct pmuskid_ring, ref);
	unsigned int i;

	irq_work_sync(&ring->growth_irq_work);
	cancel_work_sync(&ring->growth_work);
	mem_cgroup_put(ring->memcg);
	if (ring->full_mapping != ring->control)
		vunmap(ring->full_mapping);
	vunmap(ring->control);
	for (i = 0; i < ring->nr_pages && ring->pages[i]; i++)
		__free_page(ring->pages[i]);
	pmuskid_refund_pages(ring->nr_pages, ring->charged_user);
	kvfree(ring);
}

void pmuskid_ring_put(struct pmuskid_ring *ring)
{
	if (ring)
		kref_put(&ring->ref, ring_free);
}

/* Allocates those of the first @count pages that are missing, and returns a new mapping of them. */
static void *populate_ring(struct pmuskid_ring *ring, unsigned int count)
{
	void *mapping;

	for (unsigned int i = 0; i < count; i++) {
		if (!ring->pages[i])
			ring->pages[i] = alloc_pages_node(ring->node, RING_GFP, 0);
		if (!ring->pages[i] || fatal_signal_pending(current))
			return NULL;
		cond_resched();
	}
	if (count < ring->nr_pages)
		return vmap(ring->pages, count, VM_MAP, PAGE_KERNEL);
	ring->pages[count] = ring->pages[1];
	mapping = vmap(ring->pages, count + 1, VM_MAP, PAGE_KERNEL);
	/* The pages are cleared and mapped before the writer or a page fault can reach them. */
	smp_store_release(&ring->full_mapping, mapping);
	return mapping;
}

/* The initial mapping stays, so the writer may be using it. After a failure, the writer retries. */
static void grow_ring(struct work_struct *work)
{
	struct pmuskid_ring *ring = container_of(work, struct pmuskid_ring, growth_work);
	struct mem_cgroup *previous_memcg = set_active_memcg(ring->memcg);

	if (!ring->full_mapping)
		populate_ring(ring, ring->nr_pages);
	set_active_memcg(previous_memcg);
}

static void queue_growth(struct irq_work *work)
{
	struct pmuskid_ring *ring = container_of(work, struct pmuskid_ring, growth_irq_work);

	queue_work(growth_queue, &ring->growth_work);
}

struct pmuskid_ring *__pmuskid_ring_create(struct pmuskid_session *session, int node, u32 size,
					   u32 wakeup, u32 max_record, bool is_lazy)
{
	u32 initial_size = is_lazy ? min_t(u32, size, LAZY_INITIAL_SIZE) : size;
	unsigned int nr_pages = 1 + size / PAGE_SIZE;
	struct pmuskid_ring *ring;
	int err;

	if (!is_power_of_2(size) || size < PMUSKID_MIN_RING || size > PMUSKID_MAX_RING ||
	    wakeup > size / 2 || WARN_ON_ONCE(max_record > PMUSKID_MAX_RECORD))
		return ERR_PTR(-EINVAL);
	ring = kvzalloc_node(struct_size(ring, pages, nr_pages + 1), GFP_KERNEL_ACCOUNT, node);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	kref_init(&ring->ref);
	ring->nr_pages = nr_pages;
	ring->node = node;
	ring->memcg = get_mem_cgroup_from_mm(current->mm);
	init_irq_work(&ring->growth_irq_work, queue_growth);
	INIT_WORK(&ring->growth_work, grow_ring);
	err = pmuskid_charge_pages(nr_pages, &ring->charged_user);
	if (!err)
		ring->control = populate_ring(ring, 1 + initial_size / PAGE_SIZE);
	if (!ring->control) {
		pmuskid_ring_put(ring);
		return ERR_PTR(err ?: -ENOMEM);
	}

	ring->data = (void *)ring->control + PAGE_SIZE;
	ring->mask = size - 1;
	ring->max_record = max_record;
	ring->wakeup = wakeup;
	ring->session = session;
	ring->control->data_offset = PAGE_SIZE;
	ring->control->data_size = size;
	return ring;
}

static vm_fault_t handle_ring_fault(struct vm_fault *fault)
{
	struct pmuskid_ring *ring = fault->vma->vm_file->private_data;

	if (fault->pgoff >= ring->nr_pages)
		return VM_FAULT_SIGBUS;
	if (fault->pgoff > LAZY_INITIAL_SIZE / PAGE_SIZE && !get_full_mapping(ring)) {
		queue_growth(&ring->growth_irq_work);
		flush_work(&ring->growth_work);
		if (!get_full_mapping(ring))
			return VM_FAULT_SIGBUS;
	}
	fault->page = ring->pages[fault->pgoff];
	get_page(fault->page);
	return 0;
}

static const struct vm_operations_struct ring_vm_operations = { .fault = handle_ring_fault };

static int ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmuskid_ring *ring = file->private_data;

	/* A private copy of the control page would never move the tail. */
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &ring_vm_operations;
	return get_full_mapping(ring) ? vm_map_pages(vma, ring->pages, ring->nr_pages) : 0;
}

static int ring_release(struct inode *inode, struct file *file)
{
	pmuskid_ring_put(file->private_data);
	return 0;
}

static const struct file_operations ring_operations = {
	.owner = THIS_MODULE,
	.mmap = ring_mmap,
	.release = ring_release,
};

int pmuskid_ring_open_fd(struct pmuskid_ring *ring)
{
	int fd;

	kref_get(&ring->ref);
	fd = anon_inode_getfd("[pmuskid-ring]", &ring_operations, ring, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		pmuskid_ring_put(ring);
	return fd;
}

int pmuskid_rings_init(void)
{
	growth_queue = alloc_workqueue("pmuskid_ring", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return growth_queue ? 0 : -ENOMEM;
}

void pmuskid_rings_exit(void)
{
	destroy_workqueue(growth_queue);
}
