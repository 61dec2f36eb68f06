// SPDX-License-Identifier: GPL-2.0-only
/* The life cycle that all session types share. */
#include <linux/cred.h>
#include <linux/slab.h>

#include "session.h"

/* Taken before any session's lock. The list is sorted by id. */
static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static u64 last_id;

void (*pmuskid_session_listener)(struct pmuskid_session *session, enum pmuskid_change change);

/* A session has an id only between its creation and its destruction. */
static void notify_listener(struct pmuskid_session *session, enum pmuskid_change change)
{
	if (session->id)
		pmuskid_session_listener(session, change);
}

/* A hard irq_work may not take the wait queue's lock on PREEMPT_RT, so this is an ordinary one. */
static void handle_irq_work(struct irq_work *work)
{
	struct pmuskid_session *session = container_of(work, struct pmuskid_session, irq_work);

	wake_up_all(&session->wait);
	if (READ_ONCE(session->throttled) || pmuskid_session_is_aborted(session))
		schedule_work(&session->work);
}

static void apply_pending_changes(struct work_struct *work)
{
	struct pmuskid_session *session = container_of(work, struct pmuskid_session, work);

	mutex_lock(&session->lock);
	/* Throttling can recur on every tick, so it is notified at most once a second. */
	if (test_and_clear_bit(0, &session->throttled) &&
	    time_after_eq(jiffies, session->throttle_notify_time + HZ)) {
		session->throttle_notify_time = jiffies;
		notify_listener(session, PMUSKID_CHANGE_THROTTLED);
	}
	if (pmuskid_session_is_aborted(session) && session->state != PMUSKID_STATE_DISARMED) {
		if (session->type->disarm)
			session->type->disarm(session);
		pmuskid_session_set_state(session, PMUSKID_STATE_DISARMED);
	}
	mutex_unlock(&session->lock);
}

void pmuskid_session_wake(struct pmuskid_session *session)
{
	irq_work_queue(&session->irq_work);
}

void pmuskid_session_notify_throttled(struct pmuskid_session *session)
{
	set_bit(0, &session->throttled);
	pmuskid_session_wake(session);
}

void pmuskid_session_abort(struct pmuskid_session *session, enum pmuskid_reason reason)
{
	if (!atomic_cmpxchg(&session->abort_reason, PMUSKID_REASON_NONE, reason))
		pmuskid_session_wake(session);
}

void pmuskid_session_set_state(struct pmuskid_session *session, enum pmuskid_state state)
{
	static const enum pmuskid_change changes[] = {
		[PMUSKID_STATE_STOPPED] = PMUSKID_CHANGE_STOPPED,
		[PMUSKID_STATE_RUNNING] = PMUSKID_CHANGE_STARTED,
		[PMUSKID_STATE_DISARMED] = PMUSKID_CHANGE_DISARMED,
	};

	lockdep_assert_held(&session->lock);
	if (session->state == state || session->state == PMUSKID_STATE_DISARMED)
		return;
	WRITE_ONCE(session->state, state);
	wake_up_all(&session->wait);
	notify_listener(session, changes[state]);
}

void pmuskid_session_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	lockdep_assert_held(&session->lock);
	*stats = (struct pmuskid_stats){};
	if (session->type->stats)
		session->type->stats(session, stats);
	stats->state = session->state;
	/* An aborted session has stopped counting, even if its work item has not run yet. */
	if (pmuskid_session_is_aborted(session)) {
		stats->state = PMUSKID_STATE_DISARMED;
		stats->reason = atomic_read(&session->abort_reason);
	}
}

/* Marks @session as disarmed, so that a pending work item does not call into its type. */
static void retire_session(struct pmuskid_session *session)
{
	lockdep_assert_held(&session->lock);
	session->state = PMUSKID_STATE_DISARMED;
	session->id = 0;
}

static void free_session(struct pmuskid_session *session)
{
	session->type->destroy(session);
	/* The irq_work schedules the work item, so it must finish first. */
	irq_work_sync(&session->irq_work);
	cancel_work_sync(&session->work);
	put_pid(session->target);
	put_pid(session->owner);
	kfree(session);
}

struct pmuskid_session *pmuskid_session_create(const struct pmuskid_session_type *type,
					       void __user *arg, size_t size)
{
	struct pmuskid_session *session = kzalloc(type->size, GFP_KERNEL_ACCOUNT);
	int err;

	if (!session)
		return ERR_PTR(-ENOMEM);
	session->type = type;
	mutex_init(&session->lock);
	init_waitqueue_head(&session->wait);
	init_irq_work(&session->irq_work, handle_irq_work);
	INIT_WORK(&session->work, apply_pending_changes);
	session->created = ktime_get_ns();
	session->throttle_notify_time = jiffies - HZ;
	session->owner = get_pid(task_tgid(current));
	session->uid = current_uid();
	get_task_comm(session->comm, current);

	mutex_lock(&session->lock);
	err = type->create(session, arg, size);
	if (err)
		retire_session(session);
	mutex_unlock(&session->lock);
	if (err) {
		free_session(session);
		return ERR_PTR(err);
	}

	mutex_lock(&sessions_lock);
	list_add_tail(&session->node, &sessions);
	mutex_lock(&session->lock);
	session->id = ++last_id;
	notify_listener(session, PMUSKID_CHANGE_OPENED);
	if (session->state == PMUSKID_STATE_RUNNING)
		notify_listener(session, PMUSKID_CHANGE_STARTED);
	mutex_unlock(&session->lock);
	mutex_unlock(&sessions_lock);
	return session;
}

void pmuskid_session_destroy(struct pmuskid_session *session)
{
	mutex_lock(&sessions_lock);
	list_del(&session->node);
	mutex_unlock(&sessions_lock);

	mutex_lock(&session->lock);
	pmuskid_session_set_state(session, PMUSKID_STATE_STOPPED);
	notify_listener(session, PMUSKID_CHANGE_CLOSED);
	retire_session(session);
	mutex_unlock(&session->lock);

	free_session(session);
}

int pmuskid_visit_sessions(u64 after_id, int (*visit)(struct pmuskid_session *, void *),
			   void *context)
{
	struct pmuskid_session *session;
	int err = 0;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		if (session->id <= after_id)
			continue;
		mutex_lock(&session->lock);
		err = visit(session, context);
		mutex_unlock(&session->lock);
		if (err)
			break;
	}
	mutex_unlock(&sessions_lock);
	return err;
}
