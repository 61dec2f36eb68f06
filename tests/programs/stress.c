// SPDX-License-Identifier: GPL-2.0-only
/*
 * Strain on loading and configuring, for the debug kernel in the guest.
 *
 *	stress rounds N		load, sample and unload N times
 *	stress faults PID	fail each allocation of a load and of each kind of session in turn;
 *				PID is the thread cpuhp/0
 */
#include <err.h>
#include <fcntl.h>
#include <linux/pmuskid_runway.h>
#include <linux/pmuskid_step.h>
#include <linux/pmuskid_time.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/syscall.h>

#include <pmuskid/session.h>

#include "process/tracee.h"

#define MODULE "/modules/pmuskid.ko"
#define PERIOD 20011
#define SYSLOG_READ_AND_CLEAR 4

static const struct {
	const char *event;
	enum pmuskid_backend backend;
	bool cpu_wide;
	bool batch;
} kinds[] = {
	{ "instructions:u", PMUSKID_BACKEND_PERF, false, false },
	{ "instructions:u", PMUSKID_BACKEND_MSR, false, false },
	{ "branches:upp", PMUSKID_BACKEND_PERF, true, false },
	{ "branches:upp", PMUSKID_BACKEND_MSR, true, false },
	{ "branches:upp", PMUSKID_BACKEND_MSR, false, true },
};

static char *image;
static gsize image_size;

static int load_module(size_t unused)
{
	return (int)syscall(SYS_init_module, image, image_size, "");
}

static void remove_module(void)
{
	if (syscall(SYS_delete_module, "pmuskid", O_NONBLOCK))
		err(1, "cannot unload");
}

static struct pmuskid_session *session;

static int open_session(size_t kind)
{
	struct pmuskid_event event;
	const struct pmuskid_session_options options = {
		.event = &event,
		.backend = kinds[kind].backend,
		.period = PERIOD,
		.cpu_wide = kinds[kind].cpu_wide,
		.threads = true,
		.batch = kinds[kind].batch,
		.ring_size = PMUSKID_MIN_RING,
	};

	return pmuskid_event_parse(kinds[kind].event, &event) ?:
		       pmuskid_session_open(&options, &session);
}

/* Closes in mid-run. */
static void sample_and_close(void)
{
	struct pmuskid_stats stats = { 0 };
	int failed = pmuskid_session_start(session);

	for (int tries = 0; !failed && !stats.delivered && tries < 1000; tries++) {
		for (int i = 0; i < PERIOD; i++)
			asm volatile("");
		failed = pmuskid_session_stats(session, &stats);
	}
	if (!stats.delivered)
		errx(1, "no sample: %s", failed ? pmuskid_error() : "none came");
	pmuskid_session_close(session);
}

static void run_rounds(long nr)
{
	for (long round = 0; round < nr; round++) {
		if (load_module(0))
			err(1, "cannot load");
		if (open_session(round % G_N_ELEMENTS(kinds)))
			errx(1, "%s", pmuskid_error());
		sample_and_close();
		remove_module();
	}
	printf("%ld rounds\n", nr);
}

#define INSTRUCTIONS { .config = PERF_COUNT_HW_INSTRUCTIONS }

static const uint64_t first_cpu = 1;
static struct pmuskid_stop_config stop = { .nr_counters = 1, .counters = { INSTRUCTIONS } };
static struct pmuskid_trace_config trace = {
	.ring_size = PMUSKID_MIN_RING,
	.nr_events = 1,
	.events = { { .nr_counters = 1, .counters = { INSTRUCTIONS } } },
};
static struct pmuskid_tick_config tick = {
	.flags = PMUSKID_TICK_HRTIMER,
	.nr_counters = 1,
	.period = 10000000,
	.cpus_size = sizeof(first_cpu),
	.ring_size = PMUSKID_MIN_RING,
	.counters = { INSTRUCTIONS },
};
static const struct pmuskid_runway_config runway = { INSTRUCTIONS };
static const struct pmuskid_meter_config meter = {
	.follow = PMUSKID_FOLLOW_THREAD,
	.flags = PMUSKID_METER_COUNTERS,
};

static const struct {
	const char *name;
	unsigned long request;
	const void *config;
	bool on_each_cpu; /* it creates its counters in the CPUs' hotplug threads */
} others[] = {
	{ "stop", PMUSKID_IOC_STOP_ATTACH, &stop, false },
	{ "trace", PMUSKID_IOC_TRACE_ATTACH, &trace, false },
	/* Stepping's hooks linger, and a sweep in which they appear skips what follows them. */
	{ "stop, hooked", PMUSKID_IOC_STOP_ATTACH, &stop, false },
	{ "runway", PMUSKID_IOC_RUNWAY, &runway, false },
	{ "tick", PMUSKID_IOC_TICK, &tick, true },
	{ "meter", PMUSKID_IOC_METER, &meter, true },
};

static int device;

static int open_other(size_t kind)
{
	int failed;

	device = open(PMUSKID_DEVICE, O_RDWR);
	failed = ioctl(device, others[kind].request, others[kind].config);
	if (failed)
		close(device);
	return failed ? fail(-1, "%s: %m", others[kind].name) : 0;
}

static void close_other(void)
{
	close(device);
}

static int fault_control;

static void set_fault_target(const char *task)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/fail-nth", task);

	if (fault_control)
		close(fault_control);
	fault_control = open(path, O_RDWR);
}

/* Makes @call with its @nth allocation or copy failing. Sets how many short of that it stopped. */
static int call_with_fault(int (*call)(size_t), size_t argument, int nth, long *unused_fault_count)
{
	char left[16] = "1";
	int failed;

	if (dprintf(fault_control, "%d", nth) < 0)
		err(1, "this kernel cannot inject faults");
	failed = call(argument);
	/* A fault that is still to come may strike either of these, and is then spent. */
	if (pread(fault_control, left, sizeof(left) - 1, 0) > 0 && write(fault_control, "0", 1) < 0)
		errno = 0;
	*unused_fault_count = strtol(left, NULL, 10);
	if (failed && *unused_fault_count)
		errx(1, "it fails without a fault: %s", pmuskid_error());
	return failed;
}

/* Just ahead of a module's init, the loader fills in its directory in sysfs. */
static bool fault_was_in_loader(void)
{
	static char log[1 << 16];
	int size = klogctl(SYSLOG_READ_AND_CLEAR, log, sizeof(log));

	return size > 0 && memmem(log, size, "parent: pmuskid", strlen("parent: pmuskid"));
}

/* From the last backwards, since the kernel's own loader warns of some of its failures. */
static int fail_each_in_init(void)
{
	const int beyond = 1000000;
	int refused = 0;
	long unused_fault_count;

	call_with_fault(load_module, 0, beyond, &unused_fault_count);
	remove_module();
	for (int nth = beyond - (int)unused_fault_count; nth > 0 && !fault_was_in_loader(); nth--) {
		if (call_with_fault(load_module, 0, nth, &unused_fault_count))
			refused++;
		else
			remove_module();
	}
	return refused;
}

static int fail_each(int (*begin)(size_t), size_t kind, void (*end)(void))
{
	int refused = 0;
	long unused_fault_count = 0;

	for (int nth = 1; !unused_fault_count; nth++) {
		if (call_with_fault(begin, kind, nth, &unused_fault_count))
			refused++;
		else
			end();
	}
	return refused;
}

static void inject_faults(const char *hotplug_thread)
{
	set_fault_target("thread-self");
	printf("load: %d faults refused\n", fail_each_in_init());
	if (load_module(0))
		err(1, "cannot load");
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
		printf("configure: %d faults refused\n",
		       fail_each(open_session, kind, sample_and_close));

	stop.pid = tracee_spawn((struct spawn_options){});
	trace.pid = stop.pid;
	tick.cpus = (uintptr_t)&first_cpu;
	for (size_t kind = 0; kind < G_N_ELEMENTS(others); kind++) {
		printf("%s: %d faults refused\n", others[kind].name,
		       fail_each(open_other, kind, close_other));
		if (!others[kind].on_each_cpu)
			continue;
		set_fault_target(hotplug_thread);
		printf("%s, on its CPU: %d faults refused\n", others[kind].name,
		       fail_each(open_other, kind, close_other));
		set_fault_target("thread-self");
	}
	tracee_kill(stop.pid);
	remove_module();
}

int main(int argc, char **argv)
{
	if (!g_file_get_contents(MODULE, &image, &image_size, NULL) || access("/job/command", F_OK))
		errx(3, "this program is for the guest of scripts/vm");
	if (argc == 3 && !strcmp(argv[1], "rounds"))
		run_rounds(strtol(argv[2], NULL, 10));
	else if (argc == 3 && !strcmp(argv[1], "faults"))
		inject_faults(argv[2]);
	else
		errx(2, "usage: stress rounds N | faults PID");
	return 0;
}
