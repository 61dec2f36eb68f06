// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening, starting, stopping and closing a session, for every back end. */
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/fd.h"
#include "base/sysfs.h"
#include "exact.h"
#include "module.h"
#include "perf_events.h"
#include "retune.h"
#include "session.h"
#include "user.h"

static int check_options(const struct pmuskid_session_options *options)
{
	const struct pmuskid_event *event = options->event;

	if (!event || !event->nr_encodings || event->nr_encodings > PMUSKID_MAX_COUNTERS)
		return fail(-EINVAL, "a session needs an event");
	if (options->backend > PMUSKID_BACKEND_USER)
		return fail(-EINVAL, "there is no back end %d", options->backend);
	if (options->period && options->frequency)
		return fail(-EINVAL, "give a period or a frequency, not both");
	if (options->cpu_wide && options->pid)
		return fail(-EINVAL, "a session follows a task or whole CPUs, not both");
	if (options->batch && options->backend != PMUSKID_BACKEND_MSR)
		return fail(-EINVAL, "batching requires the msr back end");
	if (options->batch && (options->callchain || options->branches))
		return fail(-EINVAL, "a batched sample has no interrupt, so no call chain or LBR");
	if (options->batch && !event->encodings[0].precision)
		return fail(-EINVAL, "batching requires a precise event, such as %s:pp",
			    event->name);
	if (options->ring_size &&
	    (options->ring_size < PMUSKID_MIN_RING || options->ring_size > PMUSKID_MAX_RING ||
	     options->ring_size & (options->ring_size - 1)))
		return fail(-EINVAL, "a ring's size is a power of two from %u to %u bytes",
			    PMUSKID_MIN_RING, PMUSKID_MAX_RING);
	return exact_check_options(options);
}

/* Without a list, the set includes offline CPUs, which may come online during the session. */
static int choose_cpus(struct pmuskid_session *session)
{
	const char *list = session->options.cpus;
	cpu_set_t online_cpus;
	int err = parse_cpu_list(NULL, &online_cpus);

	if (!err)
		err = parse_present_cpus(list, &session->cpus);
	session->all_cpus = !list || !*list;
	for (int cpu = 0; !err && !session->all_cpus && cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &session->cpus) && !CPU_ISSET(cpu, &online_cpus))
			err = fail(-EINVAL, "CPU %d is not online", cpu);
	}
	for (unsigned int i = 0; !err && i < session->event.nr_encodings; i++)
		err = parse_present_cpus(session->event.encodings[i].cpus,
					 &session->encodings[i].cpus);
	return err;
}

/* The module supports the clocks, but no software event that occurs without an interrupt. */
static int choose_backend(const struct pmuskid_session_options *options,
			  enum pmuskid_backend *backend, int *device)
{
	*backend = options->exact ? PMUSKID_BACKEND_PERF : options->backend;
	if (options->exact)
		return exact_open_device(device);
	if (options->event->cause == PMUSKID_CAUSE_SOFTWARE) {
		if (*backend && *backend != PMUSKID_BACKEND_USER)
			return fail(-EOPNOTSUPP, "%s raises no interrupt; use --backend user",
				    options->event->name);
		*backend = PMUSKID_BACKEND_USER;
	}
	if (options->user_stack_size || options->clock_id) {
		if (*backend && *backend != PMUSKID_BACKEND_USER)
			return fail(
				-EOPNOTSUPP,
				"only the user back end can copy stacks for DWARF unwinding, or use another clock");
		*backend = PMUSKID_BACKEND_USER;
	}
	return backend_choose(backend, device);
}

bool session_needs_template(const struct pmuskid_session_options *options)
{
	enum pmuskid_backend backend;
	AUTO_CLOSE int device = -1;

	/* A new period does not reach the copies of an event, and a clock needs one regularly. */
	if (check_options(options) || options->event->cause == PMUSKID_CAUSE_CLOCK ||
	    choose_backend(options, &backend, &device))
		return false;
	return backend == PMUSKID_BACKEND_USER;
}

static struct pmuskid_session *create_session(const struct pmuskid_session_options *options)
{
	struct pmuskid_session *session = g_new(struct pmuskid_session, 1);

	*session = (struct pmuskid_session){
		.options = *options,
		.event = *options->event,
		.rings = g_array_new(FALSE, FALSE, sizeof(struct session_ring)),
		.counters = g_array_new(FALSE, FALSE, sizeof(struct session_counter)),
		.device = -1,
		.uevent_fd = -1,
		.clone_barrier_fd = -1,
		.retune_timer_fd = -1,
	};
	session->options.event = &session->event;
	if (options->exact) {
		session->event.kernel = false;
		if (!options->period && !options->frequency)
			session->options.frequency = EXACT_DEFAULT_FREQUENCY;
	}
	if (options->cpu_wide)
		session->options.threads = session->options.inherit = session->options.on_exec =
			false;
	for (unsigned int i = 0; i < session->event.nr_encodings; i++)
		session->encodings[i].ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return session;
}

static int open_session(const struct pmuskid_session_options *options, bool is_oneshot,
			struct pmuskid_session **result)
{
	g_autoptr(pmuskid_session) session = NULL;
	int err = check_options(options);

	if (err)
		return err;
	session = create_session(options);
	session->is_oneshot = is_oneshot;
	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (session->epoll_fd < 0)
		return fail_errno("cannot open a session");
	err = choose_cpus(session);
	if (!err)
		err = period_choose(session);
	if (!err)
		err = choose_backend(options, &session->backend, &session->device);
	if (err)
		return err;
	session_init_attrs(session);
	err = session->device < 0 ? user_session_open(session) : module_session_open(session);
	/* Stepping lowers the measured event rate, so retuning would shorten the period without end. */
	if (!err && session->has_random_period && !options->exact)
		err = retune_start_timer(session);
	if (!err)
		*result = g_steal_pointer(&session);
	return err;
}

int pmuskid_session_open(const struct pmuskid_session_options *options,
			 struct pmuskid_session **session)
{
	return open_session(options, false, session);
}

int session_open_oneshot(const struct pmuskid_session_options *options,
			 struct pmuskid_session **session)
{
	return open_session(options, true, session);
}

void pmuskid_session_close(struct pmuskid_session *session)
{
	if (!session)
		return;
	close_if_valid(&session->epoll_fd);
	close_if_valid(&session->retune_timer_fd);
	close_if_valid(&session->uevent_fd);
	close_if_valid(&session->clone_barrier_fd);
	close_if_valid(&session->device);
	perf_events_close(session);
	for (unsigned int i = 0; i < session->event.nr_encodings; i++)
		g_array_unref(session->encodings[i].ids);
	g_array_unref(session->counters);
	g_array_unref(session->rings);
	g_free(session);
}

/* The sideband events start first and stop last, so that no sample lacks its mapping. */
int pmuskid_session_start(struct pmuskid_session *session)
{
	int err = perf_events_ioctl(session, PERF_EVENT_IOC_ENABLE, NULL);

	if (!err && session->device >= 0 && ioctl(session->device, PMUSKID_IOC_START, 0))
		return fail_device(session->device, "cannot start sampling");
	session->user_stats.state = PMUSKID_STATE_RUNNING;
	return err;
}

int pmuskid_session_stop(struct pmuskid_session *session)
{
	if (session->device >= 0 && ioctl(session->device, PMUSKID_IOC_STOP, 0))
		return fail_device(session->device, "cannot stop sampling");
	session->user_stats.state = PMUSKID_STATE_STOPPED;
	return perf_events_ioctl(session, PERF_EVENT_IOC_DISABLE, NULL);
}

int pmuskid_session_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	int err;

	if (session->device < 0)
		return user_session_get_stats(session, stats);
	err = module_session_get_stats(session, stats);
	if (err || !session->counters->len)
		return err;
	return perf_events_add_totals(session, stats);
}

enum pmuskid_backend pmuskid_session_backend(const struct pmuskid_session *session)
{
	return session->backend;
}

int pmuskid_session_fd(const struct pmuskid_session *session)
{
	return session->epoll_fd;
}

const struct perf_event_attr *pmuskid_session_attr(const struct pmuskid_session *session,
						   unsigned int encoding, const uint64_t **ids,
						   size_t *nr_ids)
{
	if (encoding >= session->event.nr_encodings)
		return NULL;
	if (ids)
		*ids = (const uint64_t *)session->encodings[encoding].ids->data;
	if (nr_ids)
		*nr_ids = session->encodings[encoding].ids->len;
	return &session->encodings[encoding].attr;
}
