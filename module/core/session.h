/* SPDX-License-Identifier: GPL-2.0-only */
/* The state that all session types share, and its changes from NMI context. */
#ifndef PMUSKID_SESSION_H
#define PMUSKID_SESSION_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/suspend.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include <linux/pmuskid.h>

#include "compat.h"

/* An error that carries an enum pmuskid_reason. The device turns it into an errno. */
#define PMUSKID_REASON_ERROR_BASE 2048
#define pmuskid_reason_to_error(reason) (-(PMUSKID_REASON_ERROR_BASE + PMUSKID_REASON_##reason))

static inline enum pmuskid_reason pmuskid_error_to_reason(long err)
{
	return err < -PMUSKID_REASON_ERROR_BASE ? -err - PMUSKID_REASON_ERROR_BASE :
						  PMUSKID_REASON_NONE;
}

struct pmuskid_session;

/**
 * struct pmuskid_session_type - the operations of a session type
 * @name: shown to monitoring clients
 * @nr: the number of the ioctl that creates a session. The next 15 numbers are passed to @ioctl
 * @size: size of the type's structure, whose first member is a struct pmuskid_session
 * @init: optional; called when the module is loaded
 * @exit: optional; called when the module is unloaded
 * @create: configures a zeroed session. If it fails, @destroy undoes its partial work
 * @ioctl: optional; handles the type's other ioctls
 * @poll: optional; returns the poll() events
 * @stats: optional; fills in the totals
 * @disarm: optional; stops the counters after pmuskid_session_abort()
 * @destroy: frees the type's resources. On return, no handler may refer to the session
 *
 * @create, @ioctl, @stats and @disarm are called with the session's lock held.
 */
struct pmuskid_session_type {
	const char *name;
	unsigned int nr;
	size_t size;
	int (*init)(void);
	void (*exit)(void);
	int (*create)(struct pmuskid_session *session, void __user *arg, size_t size);
	long (*ioctl)(struct pmuskid_session *session, unsigned int cmd, unsigned long arg);
	__poll_t (*poll)(struct pmuskid_session *session);
	void (*stats)(struct pmuskid_session *session, struct pmuskid_stats *stats);
	void (*disarm)(struct pmuskid_session *session);
	void (*destroy)(struct pmuskid_session *session);
};

struct pmuskid_session {
	const struct pmuskid_session_type *type;
	struct mutex lock; /* serialises ioctls and disarming */
	wait_queue_head_t wait;
	enum pmuskid_state state;
	atomic_t abort_reason; /* the first reason passed to pmuskid_session_abort() */

	/* For monitoring clients. create() sets the fields from @backend to @target. */
	struct list_head node;
	u64 id;
	u64 created;
	struct pid *owner;
	kuid_t uid;
	char comm[TASK_COMM_LEN];

	enum pmuskid_backend backend;
	struct pmuskid_counter counter;
	u64 period;
	struct pid *target; /* a reference that the core drops; NULL for whole CPUs */

	unsigned long throttled;	    /* bit 0: a notification is pending */
	unsigned long throttle_notify_time; /* jiffies */
	struct irq_work irq_work;
	struct work_struct work;
};

/* Set before the first session is created, and called with the session's lock held. */
extern void (*pmuskid_session_listener)(struct pmuskid_session *session,
					enum pmuskid_change change);

struct pmuskid_session *pmuskid_session_create(const struct pmuskid_session_type *type,
					       void __user *arg, size_t size);
void pmuskid_session_destroy(struct pmuskid_session *session);

/* The caller holds the session's lock. */
void pmuskid_session_set_state(struct pmuskid_session *session, enum pmuskid_state state);
void pmuskid_session_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats);

/* These three are safe in any context, NMI included. */
void pmuskid_session_wake(struct pmuskid_session *session);
void pmuskid_session_notify_throttled(struct pmuskid_session *session);
void pmuskid_session_abort(struct pmuskid_session *session, enum pmuskid_reason reason);

static inline bool pmuskid_session_is_aborted(struct pmuskid_session *session)
{
	return atomic_read(&session->abort_reason);
}

/* What to return from an ioctl that an aborted session cannot serve. */
static inline int pmuskid_session_get_abort_error(struct pmuskid_session *session)
{
	return -(PMUSKID_REASON_ERROR_BASE + atomic_read(&session->abort_reason));
}

/* Calls @visit on each session with an id above @after_id, under its lock, until one fails. */
int pmuskid_visit_sessions(u64 after_id, int (*visit)(struct pmuskid_session *, void *),
			   void *context);

/* An ioctl number without its size, which may be that of an older or a newer structure. */
#define PMUSKID_UNSIZED(cmd) ((cmd) & ~IOCSIZE_MASK)

/* Copies a structure to user space, truncated or zero-extended to @user_size. */
static __always_inline int pmuskid_copy_out(void __user *to, size_t user_size, const void *from,
					    size_t size)
{
	/* A constant size needs no run-time check by CONFIG_HARDENED_USERCOPY. */
	if (user_size < size ? copy_to_user(to, from, user_size) : copy_to_user(to, from, size))
		return -EFAULT;
	return user_size > size && clear_user(to + size, user_size - size) ? -EFAULT : 0;
}

#endif
