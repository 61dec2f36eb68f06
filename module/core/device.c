// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module's entry points: loading, unloading, and /dev/pmuskid, which passes each ioctl to its
 * session type. An open file holds a reference to the module, so no session outlives it.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "access.h"
#include "cpu_lifecycle.h"
#include "netlink.h"
#include "region/time_session.h"
#include "ring.h"
#include "runway/runway.h"
#include "sampler/msr/msr.h"
#include "sampler/sample_session.h"
#include "step/stop.h"
#include "step/trace.h"
#include "tick/tick_session.h"

#define TYPE_NR(cmd) (_IOC_NR(cmd) & 0xf0)

struct pmuskid_file {
	struct mutex lock;		 /* held while the session is created */
	struct pmuskid_session *session; /* set once */
	enum pmuskid_reason refusal;
};

static const struct pmuskid_session_type *const session_types[] = {
	&pmuskid_sampler_type, &pmuskid_tick_type,  &pmuskid_region_type,
#ifdef CONFIG_X86_64
	&pmuskid_stop_type,    &pmuskid_trace_type, &pmuskid_runway_type,
#endif
};

static const u8 reason_errno[] = {
	[PMUSKID_REASON_NO_PMU] = ENODEV,	[PMUSKID_REASON_NEW_PMU] = EOPNOTSUPP,
	[PMUSKID_REASON_EVENT] = EOPNOTSUPP,	[PMUSKID_REASON_NO_PRECISE] = EOPNOTSUPP,
	[PMUSKID_REASON_NO_LBR] = EOPNOTSUPP,	[PMUSKID_REASON_PERIOD] = EINVAL,
	[PMUSKID_REASON_HELD_BY_PERF] = EBUSY,	[PMUSKID_REASON_HELD_BY_MSR] = EBUSY,
	[PMUSKID_REASON_HELD_BY_OTHER] = EBUSY, [PMUSKID_REASON_KVM] = EBUSY,
	[PMUSKID_REASON_NMI_STORM] = ECANCELED, [PMUSKID_REASON_CAP_PERFMON] = EPERM,
	[PMUSKID_REASON_CAP_SYSLOG] = EPERM,	[PMUSKID_REASON_CAP_RAWIO] = EPERM,
	[PMUSKID_REASON_LOCKDOWN] = EPERM,	[PMUSKID_REASON_MEMLOCK] = EPERM,
	[PMUSKID_REASON_UNSCHEDULED] = EBUSY,	[PMUSKID_REASON_NO_KPROBES] = EOPNOTSUPP,
};

static struct pmuskid_session *get_file_session(struct pmuskid_file *file)
{
	/* Pairs with the release in create_session(), which publishes a finished session. */
	return smp_load_acquire(&file->session);
}

static int get_caps(struct pmuskid_file *file, void __user *arg, size_t size)
{
	struct pmuskid_caps caps = {
		.version = PMUSKID_ABI_VERSION,
		.pebs_format = PMUSKID_NO_PEBS,
		.features = PMUSKID_FEATURE_PERF | PMUSKID_FEATURE_LAZY_RINGS |
			    (IS_ENABLED(CONFIG_KPROBES) ? PMUSKID_FEATURE_SIDEBAND : 0) |
			    (PMUSKID_CAN_STEP ? PMUSKID_FEATURE_EXACT : 0),
		.msr_obstacle = PMUSKID_REASON_NO_PMU,
		.msr_precise_obstacle = PMUSKID_REASON_NO_PMU,
		.refusal = READ_ONCE(file->refusal),
	};

	if (!pmuskid_check_kernel_access())
		caps.features |= PMUSKID_FEATURE_KERNEL;
	pmuskid_msr_get_caps(&caps);
	return pmuskid_copy_out(arg, size, &caps, sizeof(caps));
}

static int get_stats(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct pmuskid_stats stats;

	if (!session)
		return -EBADFD;
	mutex_lock(&session->lock);
	pmuskid_session_get_stats(session, &stats);
	mutex_unlock(&session->lock);
	return pmuskid_copy_out(arg, size, &stats, sizeof(stats));
}

static int create_session(struct pmuskid_file *file, const struct pmuskid_session_type *type,
			  void __user *arg, size_t size)
{
	struct pmuskid_session *session = ERR_PTR(-EEXIST);

	mutex_lock(&file->lock);
	if (!file->session)
		session = pmuskid_session_create(type, arg, size);
	if (!IS_ERR(session))
		smp_store_release(&file->session, session); /* see get_file_session() */
	mutex_unlock(&file->lock);
	return PTR_ERR_OR_ZERO(session);
}

static long dispatch_ioctl(struct pmuskid_file *file, unsigned int cmd, unsigned long arg)
{
	struct pmuskid_session *session = get_file_session(file);
	const struct pmuskid_session_type *type = NULL;
	void __user *data = (void __user *)arg;
	long ret;

	if (_IOC_TYPE(cmd) != PMUSKID_IOC_MAGIC)
		return -ENOTTY;
	if (PMUSKID_UNSIZED(cmd) == PMUSKID_UNSIZED(PMUSKID_IOC_CAPS))
		return get_caps(file, data, _IOC_SIZE(cmd));
	if (PMUSKID_UNSIZED(cmd) == PMUSKID_UNSIZED(PMUSKID_IOC_STATS))
		return get_stats(session, data, _IOC_SIZE(cmd));

	for (size_t i = 0; i < ARRAY_SIZE(session_types); i++) {
		if (session_types[i]->nr == TYPE_NR(cmd))
			type = session_types[i];
	}
	if (!type)
		return -ENOTTY;
	if (_IOC_NR(cmd) == type->nr)
		return create_session(file, type, data, _IOC_SIZE(cmd));
	if (!type->ioctl)
		return -ENOTTY;
	if (!session || session->type != type)
		return -EBADFD;
	if (mutex_lock_killable(&session->lock))
		return -EINTR;
	ret = session->type->ioctl(session, cmd, arg);
	mutex_unlock(&session->lock);
	return ret;
}

static long device_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct pmuskid_file *file = filp->private_data;
	long ret = dispatch_ioctl(file, cmd, arg);
	enum pmuskid_reason reason = pmuskid_error_to_reason(ret);

	if (ret < 0)
		WRITE_ONCE(file->refusal, reason);
	if (!reason)
		return ret;
	return reason < ARRAY_SIZE(reason_errno) ? -reason_errno[reason] : -EOPNOTSUPP;
}

static __poll_t device_poll(struct file *filp, poll_table *table)
{
	struct pmuskid_session *session = get_file_session(filp->private_data);
	__poll_t events;

	if (!session)
		return EPOLLERR;
	poll_wait(filp, &session->wait, table);
	events = session->type->poll ? session->type->poll(session) : 0;
	return pmuskid_session_is_aborted(session) ? events | EPOLLERR : events;
}

static int device_open(struct inode *inode, struct file *filp)
{
	struct pmuskid_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	mutex_init(&file->lock);
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static int device_release(struct inode *inode, struct file *filp)
{
	struct pmuskid_file *file = filp->private_data;

	if (file->session)
		pmuskid_session_destroy(file->session);
	kfree(file);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmuskid",
	.fops = &device_operations,
	.mode = 0600,
};

static void exit_session_types(unsigned int count)
{
	while (count--) {
		if (session_types[count]->exit)
			session_types[count]->exit();
	}
}

static int __init pmuskid_init(void)
{
	unsigned int count;
	int err = pmuskid_rings_init();

	if (err)
		return err;
	err = pmuskid_cpu_lifecycle_init();
	if (err)
		goto exit_rings;
	for (count = 0; count < ARRAY_SIZE(session_types); count++) {
		err = session_types[count]->init ? session_types[count]->init() : 0;
		if (err)
			goto exit_session_types;
	}
	err = pmuskid_netlink_init();
	if (err)
		goto exit_session_types;
	err = misc_register(&device);
	if (err)
		goto exit_netlink;
	return 0;

exit_netlink:
	pmuskid_netlink_exit();
exit_session_types:
	exit_session_types(count);
	pmuskid_cpu_lifecycle_exit();
exit_rings:
	pmuskid_rings_exit();
	return err;
}

static void __exit pmuskid_exit(void)
{
	misc_deregister(&device);
	pmuskid_netlink_exit();
	exit_session_types(ARRAY_SIZE(session_types));
	pmuskid_cpu_lifecycle_exit();
	pmuskid_rings_exit();
}

module_init(pmuskid_init);
module_exit(pmuskid_exit);

MODULE_DESCRIPTION("Measure the skid of performance-counter interrupts");
MODULE_LICENSE("GPL");
