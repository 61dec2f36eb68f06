// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "exact.h"
#include "module.h"
#include "perf_events.h"
#include "period.h"

constexpr uint32_t DEFAULT_RING_SIZE = 2 << 20;
/* This holds two seconds of plain samples at the default frequency, and opens sooner. */
constexpr uint32_t SMALL_RING_SIZE = 512 << 10;
constexpr uint64_t MAX_TOTAL_RING_SIZE = 128 << 20;
/* By default a session uses this fraction of the user's limit on locked memory. */
constexpr uint64_t MEMLOCK_SHARE_DIVISOR = 4;

constexpr uint64_t PLAIN_SAMPLE_TYPE = PMUSKID_SAMPLE_ALWAYS | PERF_SAMPLE_PERIOD;

static bool has_low_data_rate(const struct pmuskid_session *session)
{
	return session->encodings[0].attr.sample_type == PLAIN_SAMPLE_TYPE &&
	       !session->options.cpu_wide && session->options.frequency <= DEFAULT_FREQUENCY;
}

/*
 * Only one plain sample for each interrupt is sure to leave a ring time to grow. A recording, which
 * has sideband records, would show the growth as activity of the machine.
 */
static bool allows_lazy_rings(const struct pmuskid_session *session)
{
	return !(session->encodings[0].attr.sample_type & ~PLAIN_SAMPLE_TYPE) &&
	       !session->options.batch && !session->options.sideband && !session->options.ring_size;
}

static uint32_t choose_ring_size(const struct pmuskid_session *session)
{
	uint64_t cpu_count = CPU_COUNT(&session->cpus);
	uint64_t limit = get_memlock_limit() + cpu_count * PMUSKID_MEMLOCK_PER_CPU;
	uint64_t budget = MIN(MAX_TOTAL_RING_SIZE, limit / MEMLOCK_SHARE_DIVISOR);
	uint32_t size = session->is_oneshot ? PMUSKID_MIN_RING : DEFAULT_RING_SIZE;

	if (has_low_data_rate(session))
		size = SMALL_RING_SIZE;
	while (size > PMUSKID_MIN_RING && size * cpu_count > budget)
		size /= 2;
	return session->options.ring_size ?: size;
}

static uint32_t get_config_flags(const struct pmuskid_session *session)
{
	const struct pmuskid_session_options *options = &session->options;

	return (session->event.user ? PMUSKID_CONFIG_USER : 0) |
	       (session->event.kernel ? PMUSKID_CONFIG_KERNEL : 0) |
	       (options->cpu_wide ? PMUSKID_CONFIG_CPUS : 0) |
	       (options->threads ? PMUSKID_CONFIG_THREADS : 0) |
	       (options->inherit ? PMUSKID_CONFIG_INHERIT : 0) |
	       (options->on_exec ? PMUSKID_CONFIG_ON_EXEC : 0) |
	       (options->batch ? PMUSKID_CONFIG_BATCH : 0) |
	       (options->callchain ? 0 : PMUSKID_CONFIG_PAIR) |
	       (options->measures_skid ? PMUSKID_CONFIG_SKID : 0) |
	       (session->has_module_sideband ? PMUSKID_CONFIG_SIDEBAND : 0);
}

static int add_counter(struct pmuskid_session *session, struct pmuskid_config *config)
{
	unsigned int index = config->nr_counters++;
	const struct pmuskid_encoding *encoding = &session->event.encodings[index];
	uint64_t id = PMUSKID_SAMPLE_ID(index);
	int err;

	g_array_append_val(session->encodings[index].ids, id);
	if (session->backend == PMUSKID_BACKEND_PERF) {
		config->counters[index] = encoding->perf;
		if (encoding->precision == PMUSKID_PRECISION_IBS)
			config->counters[index].index = PMUSKID_INDEX_IBS;
		return 0;
	}
	config->counters[index] = encoding->msr;
	if (encoding->has_msr)
		return 0;
	if (session->event.cause == PMUSKID_CAUSE_CLOCK)
		return fail(-EOPNOTSUPP, "%s is a timer, and the msr back end drives only counters",
			    session->event.name);
	err = fail_reason(encoding->msr_obstacle ?: PMUSKID_REASON_EVENT, 0);
	return fail(err, "the msr back end cannot count %s: %s", session->event.name,
		    pmuskid_error());
}

/*
 * Perf's records are preferred, because they have build ids. The module's need no access to
 * perf_event_open(), and cover a CPU from the moment that it comes online.
 */
static int open_sideband(struct pmuskid_session *session, const struct pmuskid_caps *caps)
{
	bool has_offline_cpus = session->options.cpu_wide && session->all_cpus &&
				CPU_COUNT(&session->cpus) > sysconf(_SC_NPROCESSORS_ONLN);

	if (!(caps->features & PMUSKID_FEATURE_SIDEBAND))
		return perf_events_open(session);
	session->has_module_sideband = has_offline_cpus || perf_events_open(session);
	return 0;
}

static bool is_memlock_error(const struct pmuskid_session *session)
{
	struct pmuskid_caps caps;

	return errno == EPERM && !ioctl(session->device, PMUSKID_IOC_CAPS, &caps) &&
	       caps.refusal == PMUSKID_REASON_MEMLOCK;
}

/* Reduces a default ring size until the rings fit beside those of the user's other sessions. */
static int configure_session(struct pmuskid_session *session, struct pmuskid_config *config)
{
	g_autofree char *operation =
		g_strdup_printf("the %s back end cannot count %s",
				pmuskid_backend_name(session->backend), session->event.name);
	int err;

	for (config->ring_size = choose_ring_size(session);; config->ring_size /= 2) {
		config->wakeup = config->ring_size / 4;
		if (!ioctl(session->device, PMUSKID_IOC_CONFIGURE, config))
			return 0;
		if (session->options.ring_size || config->ring_size == PMUSKID_MIN_RING ||
		    !is_memlock_error(session))
			break;
	}
	if (errno == ESRCH)
		return fail(-ESRCH, "there is no process %d", config->pid);
	err = fail_device(session->device, operation);
	if (err == -EOPNOTSUPP && session->backend == PMUSKID_BACKEND_PERF &&
	    config->counters[0].index == PMUSKID_INDEX_IBS && !session->options.cpu_wide)
		return fail(err, "%s: " IBS_PER_TASK_ERROR, operation);
	return err;
}

/* A CPU has one core type, so a ring has one encoding. An offline CPU's type is unknown. */
static int map_rings(struct pmuskid_session *session, size_t size)
{
	int err = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE && !err; cpu++) {
		unsigned int encoding = session->event.nr_encodings - 1;
		int fd;

		if (!CPU_ISSET(cpu, &session->cpus))
			continue;
		fd = ioctl(session->device, PMUSKID_IOC_RING, (unsigned long)cpu);
		if (fd < 0)
			return fail_device(session->device, "cannot map a ring");
		while (encoding && !CPU_ISSET(cpu, &session->encodings[encoding].cpus))
			encoding--;
		err = session_add_ring(session, fd, size, encoding, true);
		close(fd);
	}
	return err;
}

int module_session_open(struct pmuskid_session *session)
{
	struct pmuskid_config config = {
		.backend = session->backend,
		.period = session->period,
		.spread = session->has_random_period ? session->period / SPREAD_DIVISOR : 0,
		.sample_type = session->encodings[0].attr.sample_type,
		.cpus = (uintptr_t)&session->cpus,
		.cpus_size = sizeof(session->cpus),
		.pid = session->options.pid,
		.exact_event = session->options.exact ? exact_get_event(session->event.cause) :
							PMUSKID_EXACT_NONE,
		.margin = session->options.margin,
	};
	struct pmuskid_caps caps;
	int err = 0;

	if (ioctl(session->device, PMUSKID_IOC_CAPS, &caps))
		return fail_device(session->device, "cannot query the module");
	if (!session->event.privilege_given && session->event.kernel &&
	    !(caps.features & PMUSKID_FEATURE_KERNEL))
		session_exclude_kernel(session);
	while (!err && config.nr_counters < session->event.nr_encodings)
		err = add_counter(session, &config);
	if (!err && session->options.sideband)
		err = open_sideband(session, &caps);
	config.flags = get_config_flags(session);
	if (caps.features & PMUSKID_FEATURE_LAZY_RINGS && allows_lazy_rings(session))
		config.flags |= PMUSKID_CONFIG_LAZY_RINGS;
	if (!err)
		err = configure_session(session, &config);
	if (!err)
		err = map_rings(session, config.ring_size);
	if (!err)
		err = session_poll_fd(session, session->device);
	return err;
}

int module_session_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	if (ioctl(session->device, PMUSKID_IOC_STATS, stats))
		return fail_device(session->device, "cannot read the statistics");
	return 0;
}

int module_session_drain_sideband(struct pmuskid_session *session, pmuskid_records_fn on_records,
				  void *context)
{
	uint64_t records[4 * PMUSKID_MIN_SIDEBAND_BUFFER / sizeof(uint64_t)];
	const struct pmuskid_sideband_buffer buffer = { (uintptr_t)records, sizeof(records) };
	int size, err = 0;

	/* Space for one more record of any size means that the queue was empty. */
	do {
		size = ioctl(session->device, PMUSKID_IOC_SIDEBAND, &buffer);
		if (size < 0)
			return fail_device(session->device, "cannot read sideband records");
		if (size && on_records)
			err = on_records(&(struct iovec){ records, size }, 1, context);
	} while (err >= 0 && sizeof(records) - size < PMUSKID_MIN_SIDEBAND_BUFFER);
	return MIN(err, 0);
}
