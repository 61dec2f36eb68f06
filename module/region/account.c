// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module cannot add a field to a task, so tracked tasks are found in a hash table. Hooks search
 * it with interrupts disabled, which is an RCU read-side critical section.
 */
#include <linux/hashtable.h>
#include <linux/kfifo.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "account.h"
#include "core/compat.h"
#include "cpu_counters.h"
#include "threaded_handlers.h"

#define SPARE_ENTRY_COUNT 256

enum tracking_state {
	TRACKING_BEFORE_EXEC,
	TRACKING_ON_CPU,
	TRACKING_OFF_CPU,
	TRACKING_STOPPED,  /* a tracee, in a ptrace stop */
	TRACKING_RESUMING, /* a tracee, until its account's @resume_ipi has been handled */
};

/* The membership of a task in an account. Only the CPU that runs the task modifies it. */
struct tracked_task {
	struct hlist_node node;
	struct task_struct *task; /* a reference, so that no other task reuses the address */
	struct account *account;
	enum tracking_state state;
	enum pmuskid_class off_cpu_class;
	struct pmuskid_tally *target_source; /* set by accounts_prepare_entry() */
	u64 last_counts[PMUSKID_UNITS];
	struct rcu_head rcu;
};

static DEFINE_RAW_SPINLOCK(tracked_tasks_lock);
static DEFINE_HASHTABLE(tracked_tasks, 10);

/*
 * On PREEMPT_RT the slab allocator takes sleeping locks, so the fork tracepoint uses preallocated
 * entries. refill_work is the only producer, and tracked_tasks_lock serialises the consumers.
 */
static DEFINE_KFIFO(spare_entries, struct tracked_task *, SPARE_ENTRY_COUNT);

static void refill_spare_entries(struct work_struct *work)
{
	struct tracked_task *entry;

	while (!kfifo_is_full(&spare_entries) && (entry = kzalloc(sizeof(*entry), GFP_KERNEL)))
		kfifo_put(&spare_entries, entry);
}

static DECLARE_WORK(refill_work, refill_spare_entries);

/* Returns a zeroed entry or NULL. Interrupts must be disabled. */
static struct tracked_task *alloc_entry_atomic(void)
{
	struct tracked_task *entry;

	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return kzalloc(sizeof(*entry), GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	raw_spin_lock(&tracked_tasks_lock);
	if (!kfifo_get(&spare_entries, &entry))
		entry = NULL;
	raw_spin_unlock(&tracked_tasks_lock);
	if (kfifo_len(&spare_entries) < SPARE_ENTRY_COUNT * 3 / 4)
		queue_work(system_highpri_wq, &refill_work);
	return entry;
}

void accounts_exit(void)
{
	struct tracked_task *entry;

	cancel_work_sync(&refill_work);
	while (kfifo_get(&spare_entries, &entry))
		kfree(entry);
	/* RCU callbacks in this module free the tracked tasks. */
	rcu_barrier();
}

static struct hlist_head *get_task_bucket(struct task_struct *task)
{
	return &tracked_tasks[hash_ptr(task, HASH_BITS(tracked_tasks))];
}

/* Returns the first entry for @task from the list pointer @link on, or NULL. */
static struct tracked_task *find_tracked_task(struct task_struct *task,
					      struct hlist_node __rcu **link)
{
	struct tracked_task *tracked =
		hlist_entry_safe(rcu_dereference_raw(*link), struct tracked_task, node);

	hlist_for_each_entry_from_rcu(tracked, node) {
		if (tracked->task == task)
			break;
	}
	return tracked;
}

#define for_each_tracked(tracked, task)                                                \
	for (struct tracked_task *tracked =                                            \
		     find_tracked_task(task, &hlist_first_rcu(get_task_bucket(task))); \
	     tracked; tracked = find_tracked_task(task, &hlist_next_rcu(&tracked->node)))

bool accounts_may_track(struct task_struct *task)
{
	return !hlist_empty(get_task_bucket(task));
}

/* The only reader of a thread's page is the interrupted thread itself, so no barrier is needed. */
static struct pmuskid_totals *get_totals_for_update(struct account *account)
{
	struct pmuskid_totals *totals =
		account->thread_totals ?: this_cpu_ptr(account->command_totals);

	WRITE_ONCE(totals->sequence, totals->sequence + 1);
	totals->known &= READ_ONCE(valid_units);
	return totals;
}

static void account_add_entry(struct account *account, struct pmuskid_tally *source,
			      const struct cost_entry *entry)
{
	const struct pmuskid_calibration *overheads =
		entry->from_user_mode ? &account->overheads.user : &account->overheads.kernel;

	/* A nested entry must add exactly the overhead that was subtracted from the outer handler. */
	if (entry->nested)
		overheads = &kernel_overheads;
	breakdown_add_entry(&get_totals_for_update(account)->ledger, source, overheads, entry,
			    account->units);
}

static struct pmuskid_tally *get_account_source(struct account *account,
						const struct cost_entry *entry)
{
	struct pmuskid_totals *totals = get_totals_for_update(account);

	return breakdown_get_source(breakdown_of(totals), entry->type, entry->number);
}

static void read_task_counts(u64 *counts)
{
	read_counters_nmi_safe(counts);
	counts[PMUSKID_NS] = ticks_to_ns(counts[PMUSKID_NS]);
}

static void start_on_cpu_interval(struct tracked_task *tracked)
{
	read_task_counts(tracked->last_counts);
	barrier();
	tracked->state = TRACKING_ON_CPU;
}

void accounts_prepare_entry(const struct cost_entry *entry)
{
	for_each_tracked(tracked, current) {
		if (tracked->state == TRACKING_ON_CPU)
			tracked->target_source = get_account_source(tracked->account, entry);
	}
}

void accounts_add_entry(const struct cost_entry *entry)
{
	for_each_tracked(tracked, current) {
		if (tracked->state == TRACKING_ON_CPU)
			account_add_entry(tracked->account, tracked->target_source, entry);
		else if (tracked->state == TRACKING_RESUMING &&
			 entry->number == PMUSKID_VECTOR_IRQ_WORK)
			start_on_cpu_interval(tracked);
	}
}

/* Adds a running task's cost since @last_counts to its account. */
static void update_gross_cost(struct tracked_task *tracked)
{
	struct pmuskid_totals *totals;
	u64 now[PMUSKID_UNITS];

	if (tracked->state != TRACKING_ON_CPU)
		return;
	read_task_counts(now);
	invalidate_evicted_units();
	totals = get_totals_for_update(tracked->account);
	for_each_unit(unit) {
		if (tracked->account->units & UNIT_BIT(unit))
			totals->gross[unit] +=
				subtract_saturating(now[unit], tracked->last_counts[unit]);
		tracked->last_counts[unit] = now[unit];
	}
}

void account_update_current(struct account *account)
{
	for_each_tracked(tracked, current) {
		if (tracked->account == account)
			update_gross_cost(tracked);
	}
}

static void add_threaded_handler(const struct cost_entry *entry, void *account)
{
	account_add_entry(account, get_account_source(account, entry), entry);
}

static void end_off_cpu_interval(struct tracked_task *tracked)
{
	u64 start_ns = tracked->last_counts[PMUSKID_NS], off_cpu_ns, handler_ns = 0;
	struct cost_entry entry = make_off_cpu_entry(tracked->off_cpu_class);

	if (IS_ENABLED(CONFIG_PREEMPT_RT) && entry.type == PMUSKID_CLASS_PREEMPTED)
		handler_ns = threaded_log_replay(start_ns, add_threaded_handler, tracked->account);
	start_on_cpu_interval(tracked);
	off_cpu_ns = subtract_saturating(tracked->last_counts[PMUSKID_NS], start_ns);
	entry.measured[PMUSKID_NS] = subtract_saturating(off_cpu_ns, handler_ns);
	account_add_entry(tracked->account, NULL, &entry);
	get_totals_for_update(tracked->account)->gross[PMUSKID_NS] += off_cpu_ns;
}

void accounts_handle_ptrace_stop(struct task_struct *task)
{
	for_each_tracked(tracked, task) {
		if (tracked->account->is_tracee) {
			update_gross_cost(tracked);
			tracked->state = TRACKING_STOPPED;
		}
	}
}

void accounts_switch_task(struct task_struct *prev, struct task_struct *next,
			  enum pmuskid_class off_cpu_class)
{
	/* A tracer with SA_NOCLDSTOP gets no signal, so the stop may not have been seen yet. */
	if (task_is_traced(prev))
		accounts_handle_ptrace_stop(prev);
	for_each_tracked(tracked, prev) {
		if (tracked->state != TRACKING_ON_CPU)
			continue;
		update_gross_cost(tracked);
		tracked->state = TRACKING_OFF_CPU;
		tracked->off_cpu_class = off_cpu_class;
	}
	for_each_tracked(tracked, next) {
		if (tracked->state == TRACKING_OFF_CPU) {
			end_off_cpu_interval(tracked);
		} else if (tracked->account->is_tracee && !task_is_traced(next)) {
			tracked->state = TRACKING_RESUMING;
			irq_work_queue(&tracked->account->resume_ipi);
		}
	}
}

static void free_tracked_task(struct rcu_head *rcu)
{
	struct tracked_task *tracked = container_of(rcu, struct tracked_task, rcu);

	put_task_struct(tracked->task);
	kfree(tracked);
}

/* The task's exit and account_close() may both call this for one entry. */
static void remove_tracked_locked(struct tracked_task *tracked)
{
	if (hlist_unhashed(&tracked->node))
		return;
	hlist_del_init_rcu(&tracked->node);
	call_rcu(&tracked->rcu, free_tracked_task);
}

static void stop_tracking(struct tracked_task *tracked)
{
	update_gross_cost(tracked);
	raw_spin_lock(&tracked_tasks_lock);
	remove_tracked_locked(tracked);
	raw_spin_unlock(&tracked_tasks_lock);
}

/* Interrupts must be disabled. */
static void insert_tracked_task(struct tracked_task *tracked, struct account *account,
				struct task_struct *task)
{
	tracked->task = get_task_struct(task);
	tracked->account = account;
	raw_spin_lock(&tracked_tasks_lock);
	hlist_add_head_rcu(&tracked->node, get_task_bucket(task));
	if (account->closed)
		remove_tracked_locked(tracked);
	raw_spin_unlock(&tracked_tasks_lock);
}

static void on_resume_ipi(struct irq_work *work)
{
}

int account_track_task(struct account *account, struct task_struct *task)
{
	struct tracked_task *tracked = kzalloc(sizeof(*tracked), GFP_KERNEL_ACCOUNT);

	if (!tracked)
		return -ENOMEM;
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && account->command_totals) {
		queue_work(system_highpri_wq, &refill_work);
		flush_work(&refill_work);
	}
	account->resume_ipi = IRQ_WORK_INIT_HARD(on_resume_ipi);
	local_irq_disable();
	if (account->is_tracee)
		tracked->state = TRACKING_STOPPED;
	else if (account->thread_totals)
		start_on_cpu_interval(tracked);
	insert_tracked_task(tracked, account, task);
	local_irq_enable();
	return 0;
}

void accounts_on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	unsigned long flags;

	local_irq_save(flags);
	for_each_tracked(tracked, parent) {
		struct tracked_task *inherited;

		if (tracked->state != TRACKING_ON_CPU || tracked->account->thread_totals)
			continue;
		inherited = alloc_entry_atomic();
		if (!inherited) {
			atomic_inc(&tracked->account->missed_count);
			continue;
		}
		/* @child has not been woken yet, so its first interval has no preemption overhead. */
		read_task_counts(inherited->last_counts);
		inherited->state = TRACKING_OFF_CPU;
		inherited->off_cpu_class = PMUSKID_CLASS_BLOCKED;
		insert_tracked_task(inherited, tracked->account, child);
	}
	local_irq_restore(flags);
}

void accounts_handle_exec(struct task_struct *task)
{
	for_each_tracked(tracked, task) {
		struct account *account = tracked->account;

		if (account->thread_totals && !account->is_tracee) {
			stop_tracking(tracked);
		} else if (!account->privileged && !task_is_dumpable(task)) {
			stop_tracking(tracked);
			atomic_inc(&account->missed_count);
		} else if (tracked->state == TRACKING_BEFORE_EXEC) {
			start_on_cpu_interval(tracked);
		}
	}
}

void accounts_handle_exit(struct task_struct *task)
{
	for_each_tracked(tracked, task)
		stop_tracking(tracked);
}

void account_close(struct account *account)
{
	/* Locking each bucket separately bounds the interrupt latency for many threads. */
	for (unsigned int i = 0; i < HASH_SIZE(tracked_tasks); i++) {
		struct tracked_task *tracked;
		struct hlist_node *next;

		raw_spin_lock_irq(&tracked_tasks_lock);
		account->closed = true;
		hlist_for_each_entry_safe(tracked, next, &tracked_tasks[i], node) {
			if (tracked->account == account)
				remove_tracked_locked(tracked);
		}
		raw_spin_unlock_irq(&tracked_tasks_lock);
	}
	synchronize_rcu();
	irq_work_sync(&account->resume_ipi);
}

static void add_totals(struct pmuskid_totals *sum, const struct pmuskid_totals *part)
{
	sum->sequence += part->sequence;
	sum->known &= part->known;
	cost_add(sum->gross, part->gross);
	breakdown_add(breakdown_of(sum), breakdown_of(part));
}

void account_read(struct account *account, struct pmuskid_totals *totals)
{
	int cpu;

	totals->known = READ_ONCE(valid_units);
	totals->missed = atomic_read(&account->missed_count);
	totals->ns_scale = clock_ns_scale;
	if (account->thread_totals) {
		add_totals(totals, account->thread_totals);
		return;
	}
	for_each_possible_cpu(cpu)
		add_totals(totals, per_cpu_ptr(account->command_totals, cpu));
}
