// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "pmu/backend.h"
#include "trace_module.h"

/* Each thread's ring counts against RLIMIT_MEMLOCK. This one halts its thread every 800 records. */
constexpr uint32_t RING_SIZE = PMUSKID_MIN_RING;

static void encode_event(struct pmuskid_trace_event *encoded, const struct pmuskid_event *event)
{
	encoded->nr_counters = event->nr_encodings;
	for (unsigned int i = 0; i < event->nr_encodings; i++)
		encoded->counters[i] = event->encodings[i].perf;
}

static int open_session(struct traced_thread *thread)
{
	const struct trace_setup *setup = thread->setup;
	struct pmuskid_trace_config config = {
		.pid = thread->tid,
		.flags = setup->single_step ? PMUSKID_STEP_SINGLY : 0,
		.ring_size = RING_SIZE,
		.nr_events = setup->event_count,
	};
	struct pmuskid_caps caps;
	int ring_fd, err;

	thread->device_fd = device_open(&caps);
	if (thread->device_fd < 0)
		return thread->device_fd;
	for (unsigned int i = 0; i < setup->event_count; i++)
		encode_event(&config.events[i], &setup->events[i]);
	encode_event(&config.conds, &setup->cond_branches);
	if (ioctl(thread->device_fd, PMUSKID_IOC_TRACE_ATTACH, &config))
		return fail_device(thread->device_fd, "cannot trace");
	ring_fd = ioctl(thread->device_fd, PMUSKID_IOC_TRACE_RING);
	if (ring_fd < 0)
		return fail_device(thread->device_fd, "cannot get the ring of the trace");
	err = ring_map(&thread->ring, ring_fd, RING_SIZE);
	close(ring_fd);
	return err;
}

static void close_session(struct traced_thread *thread)
{
	if (thread->ring.control)
		ring_unmap(&thread->ring);
	if (thread->device_fd >= 0)
		close(thread->device_fd);
}

static int start_session(struct traced_thread *thread, struct pmuskid_trace_sp_limits span)
{
	ptrace_stepper_finish(&thread->stepper);
	if (ioctl(thread->device_fd, PMUSKID_IOC_TRACE_START_WITHIN, &span))
		return fail_device(thread->device_fd, "cannot start the trace");
	return 0;
}

static int pause_session(struct traced_thread *thread)
{
	if (ioctl(thread->device_fd, PMUSKID_IOC_TRACE_PAUSE))
		return fail_device(thread->device_fd, "cannot pause the trace");
	return 0;
}

static int resume_to_syscall(struct traced_thread *thread, int signal)
{
	return tracee_continue(thread->tid, PTRACE_SYSCALL, signal);
}

static int emit_ring_record(const struct perf_event_header *header, void *thread)
{
	return emit_record(thread, (const struct pmuskid_stretch *)header);
}

static int flush_ring(struct traced_thread *thread)
{
	size_t consumed_size = 0;
	struct iovec iov[2];
	int err = ring_walk(iov, ring_peek(&thread->ring, iov), emit_ring_record, thread,
			    &consumed_size);

	ring_consume(&thread->ring, consumed_size);
	return err;
}

static int handle_module_stop(struct traced_thread *thread, struct tracee_stop *stop)
{
	struct pmuskid_trace_status status;
	int err = flush_ring(thread);

	ptrace_stepper_observe_syscall(&thread->stepper, stop);
	if (err || !stop->info.si_signo)
		return err;
	/* A signal of the program's can come before the halt that ends a span. */
	if (ioctl(thread->device_fd, PMUSKID_IOC_TRACE_STATUS, &status))
		return fail_device(thread->device_fd, "cannot read the state of the trace");
	thread->btf = status.btf;
	if (is_tracer_sigstop(stop))
		stop->info.si_signo = 0;
	return !status.tracing;
}

const struct trace_backend trace_module_backend = {
	.open = open_session,
	.start = start_session,
	.pause_recording = pause_session,
	.resume = resume_to_syscall,
	.handle_stop = handle_module_stop,
	.flush = flush_ring,
	.close = close_session,
};
