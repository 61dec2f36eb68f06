// SPDX-License-Identifier: LGPL-2.1-or-later
/* Back end names, opening the device, and error messages for enum pmuskid_reason. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "backend.h"
#include "base/log.h"
#include "base/sysfs.h"
#include "base/text.h"

static const char *const backend_names[] = { "auto", "perf", "msr", "user", NULL };

const char *pmuskid_backend_name(enum pmuskid_backend backend)
{
	return backend <= PMUSKID_BACKEND_USER ? backend_names[backend] : "unknown";
}

int pmuskid_backend_parse(const char *name, enum pmuskid_backend *backend)
{
	for (int i = 0; backend_names[i]; i++) {
		if (!strcmp(name, backend_names[i])) {
			*backend = i;
			return 0;
		}
	}
	return pmuskid_fail_unknown("back end", name, backend_names);
}

bool is_kernel_locked_down(void)
{
	g_autofree char *text = NULL;

	return g_file_get_contents("/sys/kernel/security/lockdown", &text, NULL, NULL) &&
	       !strstr(text, "[none]");
}

int device_open(struct pmuskid_caps *caps)
{
	int fd = open(PMUSKID_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return fail(-EPERM, "no permission to open %s; run as root, or admit your group",
			    PMUSKID_DEVICE);
	if (fd < 0 && is_kernel_locked_down())
		return fail(
			-ENODEV,
			"the module is not loaded, and kernel lockdown (Secure Boot) admits only signed ones; sign it and enrol the key, or use --backend user");
	if (fd < 0)
		return fail(
			-ENODEV,
			"the module is not loaded (no %s); run 'sudo modprobe pmuskid' or 'sudo insmod pmuskid.ko'",
			PMUSKID_DEVICE);
	if (ioctl(fd, PMUSKID_IOC_CAPS, caps) || caps->version != PMUSKID_ABI_VERSION) {
		close(fd);
		return fail(-ENODEV,
			    "the loaded module is of another release; rebuild and reload it");
	}
	return fd;
}

int backend_choose(enum pmuskid_backend *backend, int *fd)
{
	static bool is_fallback_logged;
	struct pmuskid_caps caps;
	int ret;

	*fd = -1;
	if (*backend == PMUSKID_BACKEND_USER)
		return 0;
	ret = device_open(&caps);
	if (ret >= 0) {
		*fd = ret;
		if (*backend == PMUSKID_BACKEND_AUTO)
			*backend = PMUSKID_BACKEND_PERF;
		return 0;
	}
	if (*backend != PMUSKID_BACKEND_AUTO)
		return ret;
	*backend = PMUSKID_BACKEND_USER;
	if (!__atomic_exchange_n(&is_fallback_logged, true, __ATOMIC_RELAXED))
		log_info("using the user back end: %s", pmuskid_error());
	return 0;
}

static const struct {
	int err;
	const char *name;
	const char *text;
} reasons[] = {
	[PMUSKID_REASON_NO_PMU] = { ENODEV, "no-pmu",
				    "there are no counters that this back end can drive; in a VM, turn on its virtual PMU, or use -e cpu-clock" },
	[PMUSKID_REASON_NEW_PMU] = { EOPNOTSUPP, "new-pmu",
				     "this CPU has architectural PEBS or a version of IBS that msr does not drive; use --backend perf" },
	[PMUSKID_REASON_EVENT] = { EOPNOTSUPP, "event",
				   "no counter of this CPU takes this event; see 'pmuskid info --events'" },
	[PMUSKID_REASON_NO_PRECISE] = { EOPNOTSUPP, "no-precise",
					"PEBS or IBS cannot do this here; drop the :p modifiers or --batch" },
	[PMUSKID_REASON_NO_LBR] = { EOPNOTSUPP, "no-lbr",
				    "this back end cannot read an LBR on this CPU; try --backend perf, or do without" },
	[PMUSKID_REASON_PERIOD] = { EINVAL, "period", "the period is outside the counter's range" },
	[PMUSKID_REASON_HELD_BY_PERF] = { EBUSY, "held-by-perf",
					  "perf events or firmware hold the PMU; end the programs that use them, or use --backend perf" },
	[PMUSKID_REASON_HELD_BY_MSR] = { EBUSY, "held-by-msr",
					 "an msr session holds the PMU; end it or wait for it" },
	[PMUSKID_REASON_HELD_BY_OTHER] = { EBUSY, "held-by-other",
					   "firmware or a raw-MSR tool has a counter enabled; stop it, or use --backend perf" },
	[PMUSKID_REASON_KVM] = { EBUSY, "kvm",
				 "kvm_intel is loaded, and raw PEBS can corrupt guest memory; run 'sudo rmmod kvm_intel', or use --backend perf" },
	[PMUSKID_REASON_NMI_STORM] = { ECANCELED, "nmi-storm",
				       "interrupts left a CPU no time for work; use a longer period" },
	[PMUSKID_REASON_CAP_PERFMON] = { EPERM, "cap-perfmon",
					 "whole CPUs, the kernel and other users' tasks take CAP_PERFMON; run as root" },
	[PMUSKID_REASON_CAP_SYSLOG] = { EPERM, "cap-syslog",
					"kernel addresses take CAP_SYSLOG; run as root, or add :u to the event" },
	[PMUSKID_REASON_CAP_RAWIO] = { EPERM, "cap-rawio",
				       "raw MSRs take CAP_SYS_RAWIO; run as root, or use --backend perf" },
	[PMUSKID_REASON_LOCKDOWN] = { EPERM, "lockdown",
				      "kernel lockdown (Secure Boot) forbids this; use --backend perf, with :u on the event" },
	[PMUSKID_REASON_MEMLOCK] = { EPERM, "memlock",
				     "the rings exceed the limit on locked memory; raise 'ulimit -l'" },
	[PMUSKID_REASON_UNSCHEDULED] = { EBUSY, "unscheduled",
					 "other pinned perf events have taken every counter; end the programs that use them" },
	[PMUSKID_REASON_NO_KPROBES] = { EOPNOTSUPP, "no-kprobes",
					"recording mappings requires either perf_event_open() or kprobes; lower kernel.perf_event_paranoid to 2" },
};

const char *get_reason_name(unsigned int reason)
{
	return reason < G_N_ELEMENTS(reasons) ? reasons[reason].name : NULL;
}

int fail_reason(unsigned int reason, pid_t holder)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/comm", holder);
	g_autofree char *comm = NULL;

	if (!get_reason_name(reason))
		return fail(-EOPNOTSUPP,
			    "the module gives reason %u, which this library does not know", reason);
	if (reason == PMUSKID_REASON_HELD_BY_PERF &&
	    read_number("/proc/sys/kernel/nmi_watchdog") == 1)
		return fail(
			-EBUSY,
			"the NMI watchdog holds the PMU; run 'sudo sysctl kernel.nmi_watchdog=0', or use --backend perf");
	if (reason == PMUSKID_REASON_HELD_BY_MSR && g_file_get_contents(path, &comm, NULL, NULL))
		return fail(-EBUSY,
			    "the msr session of %s (pid %d) holds the PMU; end it or wait for it",
			    g_strchomp(comm), holder);
	return fail(-reasons[reason].err, "%s", reasons[reason].text);
}

int fail_device(int fd, const char *operation)
{
	struct pmuskid_caps caps;
	int err = errno;

	if (!ioctl(fd, PMUSKID_IOC_CAPS, &caps) && caps.refusal) {
		err = fail_reason(caps.refusal, caps.msr_holder);
		return fail(err, "%s: %s", operation, pmuskid_error());
	}
	errno = err;
	return fail_errno("%s", operation);
}
