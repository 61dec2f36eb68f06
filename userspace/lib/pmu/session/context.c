// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/sysfs.h"
#include "context.h"
#include "pmu/perf_open.h"

int session_poll_fd(struct pmuskid_session *session, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return fail_errno("cannot poll the session");
	return 0;
}

int session_add_ring(struct pmuskid_session *session, int fd, size_t size, unsigned int encoding,
		     bool has_samples)
{
	struct session_ring entry = { .encoding = encoding, .has_samples = has_samples };
	int err = ring_map(&entry.ring, fd, size);

	session->exceeds_memlock = err == -EPERM;
	if (!err)
		g_array_append_val(session->rings, entry);
	return err;
}

static uint64_t get_sample_type(const struct pmuskid_session *session)
{
	const struct pmuskid_session_options *options = &session->options;
	enum pmuskid_precision precision = session->event.encodings[0].precision;
	uint64_t type = PMUSKID_SAMPLE_ALWAYS;

	if (session->event.nr_encodings > 1)
		type |= PERF_SAMPLE_IDENTIFIER;
	if (session->has_random_period)
		type |= PERF_SAMPLE_PERIOD;
	if (options->callchain || (precision && !options->batch) || options->exact)
		type |= PERF_SAMPLE_CALLCHAIN;
	if (options->user_stack_size)
		type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	if (options->registers)
		type |= PERF_SAMPLE_REGS_INTR;
	if (options->memory)
		type |= PERF_SAMPLE_ADDR;
	/* Such a record has no load latency, and from Redwood Cove on perf refuses it a weight. */
	if (options->memory && !(precision == PMUSKID_PRECISION_PDIR &&
				 session->event.cause == PMUSKID_CAUSE_INSTRUCTION))
		type |= PERF_SAMPLE_WEIGHT;
	if ((options->memory && precision == PMUSKID_PRECISION_IBS) || options->exact)
		type |= PERF_SAMPLE_RAW;
	if (options->branches)
		type |= PERF_SAMPLE_BRANCH_STACK;
	return type;
}

void session_init_attrs(struct pmuskid_session *session)
{
	const struct pmuskid_session_options *options = &session->options;

	for (unsigned int i = 0; i < session->event.nr_encodings; i++) {
		struct perf_event_attr *attr = &session->encodings[i].attr;

		perf_attr_init(attr, &session->event, i);
		attr->sample_type = get_sample_type(session);
		attr->sample_period = session->period;
		attr->sample_id_all = 1;
		attr->sig_data = options->exact ? PMUSKID_EXACT_ATTR_TAG : 0;
		/*
		 * A pinned event that once finds no counter stops for ever, and user space cannot
		 * see that in an inherited copy. Perf reschedules a flexible event by itself.
		 */
		attr->pinned = session->device >= 0 || session->is_oneshot;
		attr->inherit = options->inherit;
		attr->enable_on_exec = options->on_exec;
		attr->sample_regs_intr = options->registers ? SESSION_REGS : 0;
		attr->sample_regs_user = options->user_stack_size ? SESSION_REGS : 0;
		attr->sample_stack_user = options->user_stack_size;
		/* The landing of a precise sample is the first entry of its call chain. */
		attr->exclude_callchain_user = options->user_stack_size && !attr->precise_ip;
		/* perf's unwinder reads .eh_frame through the mappings of data segments. */
		attr->mmap_data = options->user_stack_size && options->sideband;
		attr->use_clockid = !!options->clock_id;
		attr->clockid = options->clock_id;
		attr->branch_sample_type = options->branches ? PERF_SAMPLE_BRANCH_ANY : 0;
		if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !options->callchain)
			attr->sample_max_stack = 1;
		attr->mmap = attr->mmap2 = attr->build_id = options->sideband;
		attr->comm = attr->comm_exec = attr->task = options->sideband;
	}
}

void session_exclude_kernel(struct pmuskid_session *session)
{
	session->event.kernel = false;
	session_init_attrs(session);
	if (!session->is_oneshot)
		log_info("counting user mode only, since you may not observe the kernel");
}

int parse_present_cpus(const char *list, cpu_set_t *cpus)
{
	g_autofree char *present = NULL;

	if ((!list || !*list) &&
	    g_file_get_contents("/sys/devices/system/cpu/present", &present, NULL, NULL))
		list = g_strchomp(present);
	return parse_cpu_list(list, cpus);
}

uint64_t get_memlock_limit(void)
{
	struct rlimit limit;

	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return INT64_MAX;
	return MIN(limit.rlim_cur, INT64_MAX);
}
