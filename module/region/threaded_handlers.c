// SPDX-License-Identifier: GPL-2.0-only
#include "cpu_counters.h"
#include "threaded_handlers.h"

/* Older intervals are overwritten, and then count as preemption. */
#define LOG_LENGTH 16

struct threaded_log {
	bool is_open; /* entries[head] has begun and not ended */
	unsigned int head;
	u64 start_ns[LOG_LENGTH];
	struct cost_entry entries[LOG_LENGTH];
};

static DEFINE_PER_CPU(struct threaded_log, threaded_log);

/* The kernel exports nothing but the name by which to recognise its handler threads. */
static bool is_kthread_named(const struct task_struct *task, const char *prefix)
{
	return task->flags & PF_KTHREAD && str_has_prefix(task->comm, prefix);
}

bool is_local_handler_thread(const struct task_struct *task)
{
	return task->nr_cpus_allowed == 1 && task_cpu(task) == smp_processor_id() &&
	       (is_kthread_named(task, "ksoftirqd/") || is_kthread_named(task, "ktimers/") ||
		is_kthread_named(task, "irq/"));
}

void threaded_log_end(void)
{
	struct threaded_log *log = this_cpu_ptr(&threaded_log);

	if (!log->is_open)
		return;
	log->entries[log->head].measured[PMUSKID_NS] =
		ticks_to_ns(read_clock_ticks()) - log->start_ns[log->head];
	log->head = (log->head + 1) % LOG_LENGTH;
	log->is_open = false;
}

void threaded_log_begin(enum pmuskid_class type, u32 number)
{
	struct threaded_log *log = this_cpu_ptr(&threaded_log);

	threaded_log_end();
	/* An IRQ has been counted in its primary handler. */
	log->entries[log->head] = (struct cost_entry){ type, number, PATH_NONE,
						       .counted = type == PMUSKID_CLASS_SOFTIRQ };
	log->start_ns[log->head] = ticks_to_ns(read_clock_ticks());
	log->is_open = true;
}

void threaded_log_begin_task(const struct task_struct *task)
{
	unsigned int irq;

	threaded_log_end();
	if (is_kthread_named(task, "irq/") && sscanf(task->comm, "irq/%u-", &irq) == 1)
		threaded_log_begin(PMUSKID_CLASS_IRQ, irq);
}

u64 threaded_log_replay(u64 since_ns, void (*add_entry)(const struct cost_entry *, void *),
			void *context)
{
	struct threaded_log *log = this_cpu_ptr(&threaded_log);
	u64 total_ns = 0;

	for (unsigned int age = 1; age <= LOG_LENGTH; age++) {
		unsigned int index = (log->head - age) % LOG_LENGTH;

		if (log->start_ns[index] < since_ns)
			break;
		add_entry(&log->entries[index], context);
		total_ns += log->entries[index].measured[PMUSKID_NS];
	}
	return total_ns;
}
