// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Perf maps an inherited event only if it is bound to a CPU, so there is an event for each thread
 * and CPU, and those of one CPU share a ring.
 */
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/sysfs.h"
#include "perf_events.h"
#include "pmu/perf_open.h"

/* With its control page, this is the default perf_event_mlock_kb: a user's allowance per CPU. */
constexpr size_t DEFAULT_RING_SIZE = 512 << 10;
constexpr size_t MIN_RING_SIZE = 8 << 10;
constexpr rlim_t SPARE_FD_COUNT = 64;

static bool is_sideband(const struct pmuskid_session *session)
{
	return session->device >= 0;
}

static int list_tasks(const struct pmuskid_session_options *options, GArray *tasks)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", options->pid ?: getpid());
	pid_t pid = options->cpu_wide ? -1 : options->pid;
	g_autoptr(GDir) directory = NULL;
	const char *name;

	if (!options->threads) {
		g_array_append_val(tasks, pid);
		return 0;
	}
	directory = g_dir_open(path, 0, NULL);
	if (!directory)
		return fail(-ESRCH, "there is no process %d", pid);
	while ((name = g_dir_read_name(directory))) {
		pid = (pid_t)strtol(name, NULL, 10);
		g_array_append_val(tasks, pid);
	}
	return 0;
}

static void raise_fd_limit(rlim_t fd_count)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && 2 * fd_count + SPARE_FD_COUNT > limit.rlim_cur) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A dummy software event, whose records end with the same fields as the samples' would. */
static struct perf_event_attr make_sideband_attr(const struct perf_event_attr *sample_attr)
{
	return (struct perf_event_attr){
		.size = sample_attr->size,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type =
			sample_attr->sample_type & (PMUSKID_SAMPLE_ALWAYS | PERF_SAMPLE_IDENTIFIER),
		.read_format = PERF_READ_FORMAT,
		.sample_id_all = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.inherit = sample_attr->inherit,
		.enable_on_exec = sample_attr->enable_on_exec,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
}

/* The descriptor through which @cpu's ring is mapped, or -1. */
static int find_ring_fd(const struct pmuskid_session *session, int cpu)
{
	for_each_element(struct session_counter, counter, session->counters) {
		if (counter->cpu == cpu)
			return counter->fd;
	}
	return -1;
}

static int open_on_cpu(struct pmuskid_session *session, unsigned int encoding, int cpu,
		       const pid_t *tasks, size_t task_count)
{
	struct perf_event_attr attr = session->encodings[encoding].attr;
	const char *name = is_sideband(session) ? "mappings and forks" : session->event.name;
	int ring_fd = find_ring_fd(session, cpu), err = 0;

	if (is_sideband(session))
		attr = make_sideband_attr(&attr);
	attr.disabled = session->user_stats.state != PMUSKID_STATE_RUNNING;
	/* A wakeup for each sample also keeps PEBS from reloading automatically. */
	if (session->is_oneshot) {
		attr.wakeup_events = 1;
	} else {
		attr.watermark = 1;
		attr.wakeup_watermark = session->perf_ring_size / 4;
	}
	for (size_t i = 0; i < task_count && !err; i++) {
		struct session_counter counter = { .fd = perf_open(&attr, tasks[i], cpu, -1, name),
						   .cpu = cpu };
		uint64_t id;

		if (counter.fd == -ESRCH && task_count > 1)
			continue;
		if (counter.fd < 0)
			return counter.fd;
		g_array_append_val(session->counters, counter);
		if (ioctl(counter.fd, PERF_EVENT_IOC_ID, &id) ||
		    (ring_fd >= 0 && ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd)))
			return fail_errno("cannot set up %s", name);
		g_array_append_val(session->encodings[encoding].ids, id);
		if (ring_fd < 0) {
			ring_fd = counter.fd;
			err = session_add_ring(session, ring_fd, session->perf_ring_size, encoding,
					       !is_sideband(session));
		}
		if (!err && !session->is_oneshot)
			err = session_poll_fd(session, counter.fd);
	}
	return err;
}

/* The index of the encoding to open on @cpu, or -1. Sideband records matter from every CPU. */
static int find_encoding(const struct pmuskid_session *session, int cpu)
{
	if (is_sideband(session))
		return 0;
	for (unsigned int i = 0; i < session->event.nr_encodings; i++) {
		if (CPU_ISSET(cpu, &session->cpus) && CPU_ISSET(cpu, &session->encodings[i].cpus))
			return (int)i;
	}
	return -1;
}

static int open_on_cpus(struct pmuskid_session *session, const GArray *tasks,
			const cpu_set_t *present_cpus)
{
	cpu_set_t online_cpus;
	int err = parse_cpu_list(NULL, &online_cpus);

	for (int cpu = 0; cpu < CPU_SETSIZE && !err; cpu++) {
		int encoding = CPU_ISSET(cpu, present_cpus) ? find_encoding(session, cpu) : -1;

		if (encoding < 0)
			continue;
		err = open_on_cpu(session, encoding, cpu, (const pid_t *)tasks->data, tasks->len);
		/* Perf accepts a task's event for an offline CPU, unless its core type matters. */
		if (err == -EOPNOTSUPP && !CPU_ISSET(cpu, &online_cpus))
			err = 0;
	}
	if (!err && !session->counters->len)
		return fail(-EOPNOTSUPP, "none of those CPUs can count %s", session->event.name);
	return err;
}

/* If the rings do not fit in RLIMIT_MEMLOCK, part of the allowance is left for other sessions. */
static size_t choose_ring_size(const struct pmuskid_session *session, size_t cpu_count)
{
	if (!is_sideband(session) && session->options.ring_size)
		return session->options.ring_size;
	if (cpu_count * (DEFAULT_RING_SIZE + getpagesize()) <= get_memlock_limit())
		return DEFAULT_RING_SIZE;
	return DEFAULT_RING_SIZE / (is_sideband(session) ? 4 : 2);
}

/* Perf refuses a CPU-wide event on an offline CPU, and detaches one whose CPU goes offline. */
static int subscribe_to_hotplug(struct pmuskid_session *session)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };

	session->uevent_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				    NETLINK_KOBJECT_UEVENT);
	if (session->uevent_fd < 0 ||
	    bind(session->uevent_fd, (const struct sockaddr *)&address, sizeof(address)))
		return fail_errno("cannot subscribe to CPU hotplug events");
	return session_poll_fd(session, session->uevent_fd);
}

int perf_events_handle_hotplug(struct pmuskid_session *session)
{
	static const char prefix[] = "online@/devices/system/cpu/cpu";
	char message[64] = "";

	while (recv(session->uevent_fd, message, sizeof(message) - 1, 0) > 0) {
		int cpu, err;

		if (!g_str_has_prefix(message, prefix))
			continue;
		cpu = (int)strtol(message + strlen(prefix), NULL, 10);
		/* A sample would carry an id that is missing from the recording's header. */
		if (session->event.nr_encodings > 1)
			return fail(-EOPNOTSUPP, "CPU %d of a hybrid part has come online", cpu);
		if (find_encoding(session, cpu) < 0)
			continue;
		err = open_on_cpu(session, 0, cpu, &(pid_t){ -1 }, 1);
		/* The CPU may have gone offline again. */
		if (err && err != -EOPNOTSUPP)
			return err;
	}
	return 0;
}

int perf_events_open(struct pmuskid_session *session)
{
	g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(pid_t));
	int err = list_tasks(&session->options, tasks);
	cpu_set_t cpus = session->cpus;

	if (!err && is_sideband(session))
		err = parse_present_cpus(NULL, &cpus);
	if (err)
		return err;
	raise_fd_limit((rlim_t)tasks->len * CPU_COUNT(&cpus));
	session->perf_ring_size = choose_ring_size(session, CPU_COUNT(&cpus));
	for (;; session->perf_ring_size /= 2) {
		err = open_on_cpus(session, tasks, &cpus);
		if (!err && session->options.cpu_wide && !session->is_oneshot)
			err = subscribe_to_hotplug(session);
		if (!err)
			return 0;
		perf_events_close(session);
		if (!session->exceeds_memlock ||
		    (session->options.ring_size && !is_sideband(session)) ||
		    session->perf_ring_size <= MAX(MIN_RING_SIZE, (size_t)getpagesize()))
			return err;
		session->exceeds_memlock = false;
	}
}

void perf_events_close(struct pmuskid_session *session)
{
	for_each_element(struct session_ring, ring, session->rings)
		ring_unmap(&ring->ring);
	for_each_element(struct session_counter, counter, session->counters)
		close(counter->fd);
	g_array_set_size(session->rings, 0);
	g_array_set_size(session->counters, 0);
	/* A module session's first id is the module's own. */
	for (unsigned int i = 0; i < session->event.nr_encodings; i++)
		g_array_set_size(session->encodings[i].ids, is_sideband(session));
}

int perf_events_ioctl(struct pmuskid_session *session, unsigned long command, const void *argument)
{
	for_each_element(struct session_counter, counter, session->counters) {
		if (ioctl(counter->fd, command, argument))
			return fail_errno("cannot control %s", session->event.name);
	}
	return 0;
}

int perf_events_add_totals(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	uint64_t enabled_ns = 0;
	int cpu = -1;

	for_each_element(struct session_counter, counter, session->counters) {
		struct perf_reading reading = {};
		ssize_t size = read(counter->fd, &reading, sizeof(reading));

		if (size < 0)
			return fail_errno("cannot read %s", session->event.name);
		if (is_sideband(session)) {
			stats->dropped_sideband += reading.dropped;
			continue;
		}
		/* Reading a pinned event that found no counter returns end of file. */
		if (!size)
			stats->reason = PMUSKID_REASON_UNSCHEDULED;
		stats->count += reading.count;
		/*
		 * A task's events on all CPUs are enabled for the same time. Older kernels omit part of
		 * it from an inherited event that is inactive when its task exits, so the maximum is used.
		 */
		if (counter->cpu != cpu && !session->options.cpu_wide)
			enabled_ns = 0;
		cpu = counter->cpu;
		enabled_ns += reading.time_enabled;
		stats->time_enabled = MAX(stats->time_enabled, enabled_ns);
		stats->time_running += reading.time_running;
		stats->dropped += reading.dropped;
	}
	return 0;
}
