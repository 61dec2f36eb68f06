// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>

#include "cpu_counters.h"
#include "open_spans.h"
#include "threaded_handlers.h"

#define SUSPENDED_HASH_BITS 8

/* The innermost spans of switched-out tasks, by task. The locks nest inside run queue locks. */
static struct span_bucket {
	raw_spinlock_t lock;
	struct hlist_head spans;
} suspended_spans[1 << SUSPENDED_HASH_BITS];

DEFINE_PER_CPU(struct pmuskid_span *, innermost_span);

/* Set by spans_prepare_entry() for spans_add_entry(). */
static DEFINE_PER_CPU(struct pmuskid_span *, target_span);
static DEFINE_PER_CPU(struct pmuskid_tally *, target_source);

int spans_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(suspended_spans); i++)
		raw_spin_lock_init(&suspended_spans[i].lock);
	return 0;
}

struct pmuskid_span *span_mark_interrupted(struct pmuskid_span *span)
{
	while (span && span->hits == SPAN_ENDED)
		span = span->outer;
	if (!span)
		return NULL;
	if (!span->hits)
		memset(&span->timing.ledger, 0, sizeof(span->timing.ledger));
	/* @hits must change, but never wrap to 0 or reach SPAN_ENDED. */
	span->hits = span->hits % INT_MAX + 1;
	return span;
}

/* Only the innermost span is updated. When it ends, it adds its breakdown to the next. */
void spans_prepare_entry(const struct cost_entry *entry)
{
	struct pmuskid_span *span = span_mark_interrupted(__this_cpu_read(innermost_span));

	__this_cpu_write(target_span, span);
	if (span)
		__this_cpu_write(target_source, breakdown_get_source(breakdown_of(&span->timing),
								     entry->type, entry->number));
}

void spans_add_entry(const struct cost_entry *entry)
{
	struct pmuskid_span *span = __this_cpu_read(target_span);

	if (span)
		breakdown_add_entry(&span->timing.ledger, __this_cpu_read(target_source),
				    &kernel_overheads, entry, U32_MAX);
}

/* Counts and clocks differ between CPUs, so a suspended span's @start is relative to the switch. */
static void rebase_spans(struct pmuskid_span *span, const u64 *now, int sign)
{
	for (; span; span = span->outer) {
		for_each_unit(unit)
			span->start[unit] += sign * now[unit];
	}
}

static struct span_bucket *get_span_bucket(struct task_struct *task)
{
	return &suspended_spans[hash_ptr(task, SUSPENDED_HASH_BITS)];
}

static void suspend_spans(struct task_struct *task, enum pmuskid_class off_cpu_class)
{
	struct pmuskid_span *span = __this_cpu_read(innermost_span);
	struct span_bucket *bucket = get_span_bucket(task);
	u64 now[PMUSKID_UNITS];

	__this_cpu_write(innermost_span, NULL);
	/* @task was killed inside the region, and the stack that holds @span will be freed. */
	if (unlikely(READ_ONCE(task->__state) == TASK_DEAD))
		return;
	read_counters_nmi_safe(now);
	rebase_spans(span, now, -1);
	span->task = task;
	span->switch_ticks = now[PMUSKID_NS];
	span->off_cpu_class = off_cpu_class;
	raw_spin_lock(&bucket->lock);
	hlist_add_head(&span->node, &bucket->spans);
	raw_spin_unlock(&bucket->lock);
}

static struct pmuskid_span *remove_suspended_span(struct task_struct *task)
{
	struct span_bucket *bucket = get_span_bucket(task);
	struct pmuskid_span *span;

	/* The scheduler orders the insertion of @task's span before this check. */
	if (hlist_empty(&bucket->spans))
		return NULL;
	raw_spin_lock(&bucket->lock);
	hlist_for_each_entry(span, &bucket->spans, node) {
		if (span->task == task) {
			hlist_del(&span->node);
			break;
		}
	}
	raw_spin_unlock(&bucket->lock);
	return span;
}

static void add_entry_to_spans(const struct cost_entry *entry, void *unused)
{
	spans_prepare_entry(entry);
	spans_add_entry(entry);
}

static void resume_spans(struct pmuskid_span *span)
{
	u64 now[PMUSKID_UNITS], off_cpu_ticks, handler_ns = 0;
	struct cost_entry entry = make_off_cpu_entry(span->off_cpu_class);

	__this_cpu_write(innermost_span, span);
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && entry.type == PMUSKID_CLASS_PREEMPTED)
		handler_ns = threaded_log_replay(ticks_to_ns(span->switch_ticks),
						 add_entry_to_spans, NULL);
	read_counters_nmi_safe(now);
	off_cpu_ticks = subtract_saturating(now[PMUSKID_NS], span->switch_ticks);
	/* Gross time includes the off-CPU interval; gross counts do not. */
	now[PMUSKID_NS] -= off_cpu_ticks;
	rebase_spans(span, now, 1);
	entry.measured[PMUSKID_NS] = subtract_saturating(ticks_to_ns(off_cpu_ticks), handler_ns);
	add_entry_to_spans(&entry, NULL);
}

void spans_switch_task(struct task_struct *prev, struct task_struct *next,
		       enum pmuskid_class off_cpu_class)
{
	struct pmuskid_span *span;

	if (__this_cpu_read(innermost_span))
		suspend_spans(prev, off_cpu_class);
	span = remove_suspended_span(next);
	if (span)
		resume_spans(span);
}
