// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perf writes sideband records only to the ring of a perf_event_open() descriptor, which
 * perf_event_paranoid=3 denies, and no tracepoint reports a new mapping. So kprobes on the
 * functions that notify perf produce the same records. They cannot sleep, so they queue a
 * reference to a mapped file, and the reader resolves its path.
 */
#include <linux/file.h>
#include <linux/kfifo.h>
#include <linux/kprobes.h>
#include <linux/mman.h>
#include <linux/sched/clock.h>

#include "core/access.h"
#include "sideband.h"
#include "task_events.h"

#define ENTRIES_PER_CPU 1024U
#define MAX_ENTRIES 32768U
#define PROBE_COUNT 4

/* A record in the layout of <linux/perf_event.h>, except for an mmap record's file name. */
struct sideband_entry {
	struct perf_event_header header; /* size is that of the header and the union's member */
	union {
		struct {
			u32 pid, tid;
			u64 start, length, offset;
			u32 major, minor;
			u64 inode, generation;
			u32 protection, flags;
		} mmap;
		struct {
			u32 pid, tid;
			char name[TASK_COMM_LEN];
		} comm;
		struct {
			u32 pid, parent_pid, tid, parent_tid;
			u64 time;
		} task;
	};
	struct {
		u32 pid, tid;
		u64 time;
		u32 cpu, reserved;
		u64 id;
	} trailer;
	struct file *file; /* of an mmap record; holds a reference */
	const char *name;  /* of an mmap record without @file */
};

struct sideband_probe {
	struct kprobe kprobe;
	u32 record_type;
	/* Completes @entry from the probed function's arguments. Returns false to omit it. */
	bool (*fill_entry)(struct sideband_entry *entry, struct pt_regs *regs,
			   struct pid_namespace *pid_ns);
	struct pmuskid_sideband *sideband;
};

struct pmuskid_sideband {
	struct pmuskid_sampler *sampler;
	struct sideband_probe probes[PROBE_COUNT];
	struct kprobe *kprobes[PROBE_COUNT];
	bool is_registered;
	raw_spinlock_t write_lock; /* protects the input side of @queue, and @dropped */
	DECLARE_KFIFO_PTR(queue, struct sideband_entry);
	u64 dropped;
	struct sideband_entry *entries;
	unsigned long charged_pages;
	struct user_struct *charged_user;
	char path[PATH_MAX];
};

static bool fill_mmap(struct sideband_entry *entry, struct pt_regs *regs,
		      struct pid_namespace *pid_ns)
{
	struct vm_area_struct *vma = (void *)regs_get_kernel_argument(regs, 0);

	if (!(vma->vm_flags & VM_EXEC))
		return false;
	entry->header.misc = PERF_RECORD_MISC_USER;
	entry->header.size = offsetofend(struct sideband_entry, mmap);
	entry->mmap.pid = entry->trailer.pid;
	entry->mmap.tid = entry->trailer.tid;
	entry->mmap.start = vma->vm_start;
	entry->mmap.length = vma->vm_end - vma->vm_start;
	entry->mmap.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	entry->mmap.protection = PROT_EXEC | (vma->vm_flags & VM_READ ? PROT_READ : 0) |
				 (vma->vm_flags & VM_WRITE ? PROT_WRITE : 0);
	entry->mmap.flags = vma->vm_flags & VM_MAYSHARE ? MAP_SHARED : MAP_PRIVATE;
	entry->file = vma->vm_file;
	if (vma->vm_ops && vma->vm_ops->name)
		entry->name = vma->vm_ops->name(vma);
	return true;
}

static bool fill_comm(struct sideband_entry *entry, struct pt_regs *regs,
		      struct pid_namespace *pid_ns)
{
	struct task_struct *task = (void *)regs_get_kernel_argument(regs, 0);
	bool is_exec = (u8)regs_get_kernel_argument(regs, 1);

	entry->header.misc = is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
	entry->header.size = offsetofend(struct sideband_entry, comm);
	entry->comm.pid = task_tgid_nr_ns(task, pid_ns);
	entry->comm.tid = task_pid_nr_ns(task, pid_ns);
	strscpy_pad(entry->comm.name, task->comm, sizeof(entry->comm.name));
	return true;
}

static bool fill_task(struct sideband_entry *entry, struct pt_regs *regs,
		      struct pid_namespace *pid_ns)
{
	struct task_struct *task = (void *)regs_get_kernel_argument(regs, 0), *parent;

	rcu_read_lock();
	parent = entry->header.type == PERF_RECORD_FORK ? current :
							  rcu_dereference(task->real_parent);
	entry->header.size = offsetofend(struct sideband_entry, task);
	entry->task.pid = task_tgid_nr_ns(task, pid_ns);
	entry->task.tid = task_pid_nr_ns(task, pid_ns);
	entry->task.parent_pid = task_tgid_nr_ns(parent, pid_ns);
	entry->task.parent_tid = task_pid_nr_ns(parent, pid_ns);
	entry->task.time = entry->trailer.time;
	rcu_read_unlock();
	return true;
}

bool pmuskid_sideband_is_readable(struct pmuskid_sideband *sideband)
{
	return kfifo_len(&sideband->queue) >= kfifo_size(&sideband->queue) / 4;
}

static int queue_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct sideband_probe *probe = container_of(kprobe, struct sideband_probe, kprobe);
	struct pmuskid_sideband *sideband = probe->sideband;
	struct pmuskid_sampler *sampler = sideband->sampler;
	struct sideband_entry entry;
	unsigned long flags;

	if (READ_ONCE(sampler->session.state) != PMUSKID_STATE_RUNNING ||
	    (!(sampler->config.flags & PMUSKID_CONFIG_CPUS) &&
	     !pmuskid_is_current_sampled(sampler)))
		return 0;
	memset(&entry, 0, sizeof(entry));
	entry.header.type = probe->record_type;
	entry.trailer.pid = task_tgid_nr_ns(current, sampler->pid_ns);
	entry.trailer.tid = task_pid_nr_ns(current, sampler->pid_ns);
	entry.trailer.time = local_clock();
	entry.trailer.cpu = smp_processor_id();
	entry.trailer.id = PMUSKID_SAMPLE_ID(0);
	if (!probe->fill_entry(&entry, regs, sampler->pid_ns))
		return 0;

	raw_spin_lock_irqsave(&sideband->write_lock, flags);
	if (kfifo_is_full(&sideband->queue)) {
		sideband->dropped++;
	} else {
		if (entry.file)
			get_file(entry.file);
		kfifo_put(&sideband->queue, entry);
	}
	raw_spin_unlock_irqrestore(&sideband->write_lock, flags);
	if (pmuskid_sideband_is_readable(sideband))
		pmuskid_session_wake(&sampler->session);
	return 0;
}

/* Returns the name of an mmap record, and fills in its device and inode. */
static const char *resolve_mapping(struct pmuskid_sideband *sideband, struct sideband_entry *entry)
{
	const struct path *path;
	const struct inode *inode;
	const char *name;

	if (!entry->file)
		return entry->name ?: "//anon";
	path = file_user_path(entry->file);
	inode = d_inode(path->dentry);
	entry->mmap.major = MAJOR(inode->i_sb->s_dev);
	entry->mmap.minor = MINOR(inode->i_sb->s_dev);
	entry->mmap.inode = inode->i_ino;
	entry->mmap.generation = inode->i_generation;
	name = d_path(path, sideband->path, sizeof(sideband->path) - sizeof(u64));
	return IS_ERR(name) ? "//toolong" : name;
}

/* Returns the size of the record written to @buffer, or 0 if it exceeds @capacity. */
static long copy_record(struct pmuskid_sideband *sideband, struct sideband_entry *entry,
			char __user *buffer, u64 capacity)
{
	bool has_id = sideband->sampler->config.sample_type & PERF_SAMPLE_IDENTIFIER;
	size_t trailer_size = sizeof(entry->trailer) - (has_id ? 0 : sizeof(entry->trailer.id));
	size_t fixed_size = entry->header.size, name_length = 0, name_size = 0;
	const char *name = "";

	if (entry->header.type == PERF_RECORD_MMAP2) {
		name = resolve_mapping(sideband, entry);
		name_length = strlen(name);
		name_size = ALIGN(name_length + 1, sizeof(u64));
	}
	entry->header.size = fixed_size + name_size + trailer_size;
	if (entry->header.size > capacity)
		return 0;
	if (fixed_size > sizeof(*entry) || copy_to_user(buffer, entry, fixed_size) ||
	    pmuskid_copy_out(buffer + fixed_size, name_size, name, name_length) ||
	    copy_to_user(buffer + fixed_size + name_size, &entry->trailer, trailer_size))
		return -EFAULT;
	return entry->header.size;
}

long pmuskid_sideband_read(struct pmuskid_sideband *sideband, void __user *arg)
{
	struct pmuskid_sideband_buffer buffer;
	struct sideband_entry entry;
	long total_size = 0;

	if (copy_from_user(&buffer, arg, sizeof(buffer)))
		return -EFAULT;
	if (buffer.size < PMUSKID_MIN_SIDEBAND_BUFFER || buffer.size > INT_MAX)
		return -EINVAL;
	while (kfifo_len(&sideband->queue)) {
		long size;

		/* Pairs with the barrier in kfifo_put(), which kfifo_peek() does not do itself. */
		smp_rmb();
		if (!kfifo_peek(&sideband->queue, &entry))
			break;
		size = copy_record(sideband, &entry, u64_to_user_ptr(buffer.address + total_size),
				   buffer.size - total_size);
		if (size <= 0)
			return total_size ?: size;
		total_size += size;
		kfifo_skip(&sideband->queue);
		if (entry.file)
			fput(entry.file);
	}
	return total_size;
}

u64 pmuskid_sideband_get_dropped(struct pmuskid_sideband *sideband)
{
	u64 dropped = READ_ONCE(sideband->dropped);

	for (int i = 0; i < PROBE_COUNT; i++)
		dropped += READ_ONCE(sideband->probes[i].kprobe.nmissed);
	return dropped;
}

static int register_probes(struct pmuskid_sideband *sideband)
{
	static const struct sideband_probe probes[PROBE_COUNT] = {
		{ { .symbol_name = "perf_event_mmap" }, PERF_RECORD_MMAP2, fill_mmap },
		{ { .symbol_name = "perf_event_comm" }, PERF_RECORD_COMM, fill_comm },
		{ { .symbol_name = "perf_event_fork" }, PERF_RECORD_FORK, fill_task },
		{ { .symbol_name = "perf_event_exit_task" }, PERF_RECORD_EXIT, fill_task },
	};
	int err;

	for (int i = 0; i < PROBE_COUNT; i++) {
		sideband->probes[i] = probes[i];
		sideband->probes[i].sideband = sideband;
		sideband->probes[i].kprobe.pre_handler = queue_entry;
		sideband->kprobes[i] = &sideband->probes[i].kprobe;
	}
	err = register_kprobes(sideband->kprobes, PROBE_COUNT);
	sideband->is_registered = !err;
	return err && err != -ENOMEM ? pmuskid_reason_to_error(NO_KPROBES) : err;
}

int pmuskid_sideband_create(struct pmuskid_sampler *sampler)
{
	size_t size = sizeof(struct sideband_entry) *
		      rounddown_pow_of_two(min(ENTRIES_PER_CPU * num_online_cpus(), MAX_ENTRIES));
	struct pmuskid_sideband *sideband = kzalloc(sizeof(*sideband), GFP_KERNEL_ACCOUNT);
	int err;

	if (!sideband)
		return -ENOMEM;
	sampler->sideband = sideband;
	sideband->sampler = sampler;
	raw_spin_lock_init(&sideband->write_lock);
	sideband->charged_pages = PFN_UP(size);
	err = pmuskid_charge_pages(sideband->charged_pages, &sideband->charged_user);
	if (err)
		return err;
	sideband->entries = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!sideband->entries)
		return -ENOMEM;
	err = kfifo_init(&sideband->queue, sideband->entries, size);
	if (err)
		return err;
	return register_probes(sideband);
}

void pmuskid_sideband_destroy(struct pmuskid_sideband *sideband)
{
	struct sideband_entry entry;

	if (!sideband)
		return;
	if (sideband->is_registered)
		unregister_kprobes(sideband->kprobes, PROBE_COUNT);
	while (kfifo_get(&sideband->queue, &entry)) {
		if (entry.file)
			fput(entry.file);
	}
	kvfree(sideband->entries);
	pmuskid_refund_pages(sideband->charged_pages, sideband->charged_user);
	kfree(sideband);
}
