// SPDX-License-Identifier: GPL-2.0-only
/* The trace ioctls: each refusal, the records, and what can happen to a thread while it is traced. */
#include <poll.h>
#include <sys/resource.h>

#include "pmu/ring.h"
#include "step.h"

#define ITERATION_BYTES 65 /* of LOOP_NOPS */

FIXTURE(trace)
{
	struct pmuskid_trace_config config;
	struct ring ring;
	pid_t pid;
	int fd;
};

FIXTURE_SETUP(trace)
{
	/* After a mere return from here, the harness would run the test all the same. */
	if (!STEPS_IN_KERNEL)
		SKIP(_exit(HARNESS_SKIPPED), "takes x86-64");
	map_shared_state();
	self->pid = tracee_spawn((struct spawn_options){});
	ASSERT_GT(self->pid, 0);
	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	self->config = (struct pmuskid_trace_config){
		.pid = self->pid,
		.ring_size = PMUSKID_MIN_RING,
	};
}

FIXTURE_TEARDOWN(trace)
{
	tracee_kill(self->pid);
}

#define ATTACH() get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_ATTACH, &self->config)
#define START(sp) \
	get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_START, &(struct pmuskid_trace_span){ sp })

#define BEGIN()                                                                             \
	do {                                                                                \
		ASSERT_EQ(0, ATTACH());                                                     \
		ASSERT_EQ(0, ring_map(&self->ring, ioctl(self->fd, PMUSKID_IOC_TRACE_RING), \
				      self->config.ring_size));                             \
		ASSERT_EQ(0, START(0));                                                     \
	} while (0)

/* The ring is large enough for the test to be over before it is full. */
#define TRACE_WHILE_SPINNING()                                             \
	do {                                                               \
		self->config.ring_size = 1 << 25;                          \
		ASSERT_EQ(0, start_function(self->pid, count_iterations)); \
		BEGIN();                                                   \
		ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));  \
		ASSERT_TRUE(is_spinning());                                \
	} while (0)

struct record_summary {
	uint64_t by_type[PMUSKID_TRANSFER_DIVERTED + 1];
	uint64_t flagged;
	uint64_t gaps; /* records that do not begin where the last one led */
	uint64_t bytes;
	uint64_t count;
	struct pmuskid_stretch last;
	struct pmuskid_stretch last_branch;
};

static int add_to_summary(const struct perf_event_header *record, void *context)
{
	const struct pmuskid_stretch *trace_record = (const void *)record;
	struct record_summary *summary = context;

	summary->by_type[record->type % G_N_ELEMENTS(summary->by_type)]++;
	summary->flagged += record->misc != 0;
	summary->gaps += summary->last.to && trace_record->start != summary->last.to;
	summary->bytes += trace_record->end - trace_record->start;
	summary->count += trace_record->counts[0];
	summary->last = *trace_record;
	if (record->type == PMUSKID_TRANSFER_BRANCH)
		summary->last_branch = *trace_record;
	return 0;
}

static void drain_ring(struct ring *ring, struct record_summary *summary)
{
	struct iovec iov[2];
	size_t done = 0;

	ring_walk(iov, ring_peek(ring, iov), add_to_summary, summary, &done);
	ring_consume(ring, done);
}

/* To the end of the tracee or of its known loop, emptying the ring at each halt. Gives the halts. */
static unsigned int trace_to_end(pid_t pid, struct ring *ring, struct record_summary *summary,
				 struct tracee_stop *stop)
{
	unsigned int halts = 0;
	int signal = 0;

	while (!tracee_resume(pid, PTRACE_CONT, signal, stop)) {
		drain_ring(ring, summary);
		if (stop->has_exited || stop->info.si_signo == SIGILL)
			break;
		halts += is_module_halt(stop);
		signal = is_module_halt(stop) ? 0 : stop->info.si_signo;
	}
	return halts;
}

static struct pmuskid_trace_status get_status(int fd)
{
	struct pmuskid_trace_status status = { .tracing = UINT32_MAX };

	ioctl(fd, PMUSKID_IOC_TRACE_STATUS, &status);
	return status;
}

TEST_F(trace, refuses_the_caller_itself)
{
	self->config.pid = 0;
	EXPECT_EQ(EPERM, ATTACH());
}

TEST_F(trace, refuses_a_thread_that_is_not_traced)
{
	self->config.pid = 1;
	EXPECT_EQ(EPERM, ATTACH());
}

TEST_F(trace, refuses_a_missing_thread)
{
	self->config.pid = INT32_MAX;
	EXPECT_EQ(ESRCH, ATTACH());
}

TEST_F(trace, refuses_a_flag_of_stops)
{
	self->config.flags = PMUSKID_STOP_BRANCHES;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_an_uneven_ring)
{
	self->config.ring_size += 4096;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_a_huge_ring)
{
	self->config.ring_size = 2 * PMUSKID_MAX_RING;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_too_many_events)
{
	self->config.nr_events = PMUSKID_TRACE_MAX_EVENTS + 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_an_event_without_a_counter)
{
	self->config.nr_events = 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_conds_without_a_counter)
{
	self->config.conds.counters[0].config = 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_an_event_past_the_last)
{
	self->config.events[0].nr_counters = 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_a_reserved_field)
{
	self->config.nr_events = 1;
	self->config.events[0] = (struct pmuskid_trace_event){ 1, 1, { INSTRUCTIONS } };
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(trace, refuses_a_ring_beyond_the_memory_limit)
{
	struct pmuskid_caps caps;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(EPERM, ATTACH());
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CAPS, &caps));
	EXPECT_EQ(PMUSKID_REASON_MEMLOCK, caps.refusal);
}

TEST_F(trace, refuses_a_thread_that_has_a_session)
{
	ASSERT_EQ(0, ATTACH());
	self->fd = open_device();
	EXPECT_EQ(EBUSY, ATTACH());
}

TEST_F(trace, refuses_to_start_or_pause_a_running_tracee)
{
	EXPECT_EQ(EBADFD, START(0));
	TRACE_WHILE_SPINNING();
	EXPECT_EQ(ESRCH, START(0));
	EXPECT_EQ(ESRCH, get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_PAUSE, NULL));
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_START, NULL));
}

TEST_F(trace, halts_for_a_full_ring_and_loses_nothing)
{
	struct tracee_stop stop;
	struct record_summary summary = {};

	ASSERT_EQ(0, start_reference_loop(self->pid, LOOP_NOPS, 2000));
	BEGIN();
	EXPECT_GE(trace_to_end(self->pid, &self->ring, &summary, &stop), 2U);
	EXPECT_EQ(1999U, summary.by_type[PMUSKID_TRANSFER_BRANCH]);
	EXPECT_EQ(2000U * ITERATION_BYTES, summary.bytes);
	EXPECT_EQ(0U, summary.gaps + summary.flagged);
	EXPECT_EQ(summary.last_branch.to + ITERATION_BYTES, summary.last_branch.end);
	EXPECT_EQ(2U, summary.last_branch.length);
	EXPECT_GT(summary.last.tsc, summary.last_branch.tsc);
	EXPECT_EQ(PMUSKID_TRANSFER_INTERRUPT, summary.last.header.type);
	EXPECT_EQ(PMUSKID_BTF_WORKS, get_status(self->fd).btf);
}

TEST_F(trace, makes_the_same_records_singly_and_counts_events)
{
	struct tracee_stop stop;
	struct record_summary summary = {};

	if (!machine_has_pmu())
		SKIP(return, "takes a PMU");
	self->config.flags = PMUSKID_STEP_SINGLY;
	self->config.nr_events = 1;
	self->config.events[0] = (struct pmuskid_trace_event){ 1, 0, { INSTRUCTIONS } };
	ASSERT_EQ(0, start_reference_loop(self->pid, LOOP_NOPS, 20));
	BEGIN();
	trace_to_end(self->pid, &self->ring, &summary, &stop);
	EXPECT_EQ(19U, summary.by_type[PMUSKID_TRANSFER_BRANCH]);
	EXPECT_EQ(20U * ITERATION_BYTES, summary.bytes);
	EXPECT_LE(20U * LOOP_LENGTH, summary.count);
	if (!counter_overcounts())
		EXPECT_EQ(20U * LOOP_LENGTH, summary.count);
	EXPECT_EQ(20U * LOOP_LENGTH, get_status(self->fd).steps);
}

TEST_F(trace, stays_halted_while_the_ring_is_full_or_corrupt)
{
	struct pollfd readable = { self->fd, POLLIN, 0 };
	uint64_t iteration_count;

	ASSERT_EQ(0, start_function(self->pid, count_iterations));
	BEGIN();
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	iteration_count = shared->iteration_count;
	EXPECT_EQ(1, poll(&readable, 1, 0));
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	self->ring.control->data_tail = ENDLESS;
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	EXPECT_EQ(iteration_count, shared->iteration_count);
}

static __attribute__((__noinline__)) void run_inner_loop(void)
{
	for (int i = 0; i < 10; i++)
		shared->iteration_count++;
}

static void call_inner_loop(void)
{
	run_inner_loop();
	count_iterations();
}

TEST_F(trace, ends_its_span_when_the_function_returns)
{
	struct user_regs_struct regs;
	struct tracee_stop stop;

	ASSERT_EQ(0, start_function(self->pid, call_inner_loop));
	ASSERT_EQ(0,
		  tracee_set_breakpoints(self->pid, &(uint64_t){ (uintptr_t)run_inner_loop }, 1));
	ASSERT_EQ(0, tracee_resume(self->pid, PTRACE_CONT, 0, &stop));
	ASSERT_EQ(0, tracee_get_registers(self->pid, &regs));
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, START(REG_SP(&regs)));
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	EXPECT_EQ(10U, shared->iteration_count);
	EXPECT_EQ(0U, get_status(self->fd).tracing);
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_TRACE_PAUSE));
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
}

TEST_F(trace, ends_its_span_below_the_lower_limit)
{
	struct pmuskid_trace_sp_limits limits = {};
	struct user_regs_struct regs;

	ASSERT_EQ(0, start_function(self->pid, call_inner_loop));
	ASSERT_EQ(0, tracee_get_registers(self->pid, &regs));
	ASSERT_EQ(0, ATTACH());
	limits.below_sp = REG_SP(&regs) - 8;
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_START_WITHIN, NULL));
	ASSERT_EQ(0, get_ioctl_errno(self->fd, PMUSKID_IOC_TRACE_START_WITHIN, &limits));
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	ASSERT_EQ(0, tracee_get_registers(self->pid, &regs));
	EXPECT_EQ((uintptr_t)run_inner_loop, REG_IP(&regs));
	EXPECT_EQ(0U, get_status(self->fd).tracing);
}

TEST_F(trace, follows_exec_to_the_exit)
{
	struct tracee_stop stop;
	struct record_summary summary = {};

	ASSERT_EQ(0, start_function(self->pid, exec_blocks));
	BEGIN();
	trace_to_end(self->pid, &self->ring, &summary, &stop);
	self->pid = 0;
	EXPECT_EQ(0, stop.wait_status);
	EXPECT_EQ(1U, summary.by_type[PMUSKID_TRANSFER_DIVERTED]);
	EXPECT_EQ(PMUSKID_TRANSFER_SYSCALL, summary.last.header.type);
	EXPECT_EQ(0U, summary.gaps + summary.flagged);
}

TEST_F(trace, leaves_a_forked_child_alone)
{
	struct tracee_stop stop;
	struct record_summary summary = {};

	ASSERT_EQ(0, start_function(self->pid, fork_and_exit));
	BEGIN();
	trace_to_end(self->pid, &self->ring, &summary, &stop);
	self->pid = 0;
	EXPECT_EQ(0, stop.wait_status);
	EXPECT_EQ(0U, summary.gaps + summary.flagged);
}

TEST_F(trace, survives_sigkill)
{
	struct record_summary summary = {};

	TRACE_WHILE_SPINNING();
	tracee_kill(self->pid);
	self->pid = 0;
	drain_ring(&self->ring, &summary);
	EXPECT_GE(summary.by_type[PMUSKID_TRANSFER_BRANCH] + 2, shared->iteration_count);
}

TEST_F(trace, stops_stepping_when_closed_and_keeps_the_mapping)
{
	struct record_summary summary = {};

	TRACE_WHILE_SPINNING();
	close(self->fd);
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
	drain_ring(&self->ring, &summary);
	EXPECT_GE(summary.by_type[PMUSKID_TRANSFER_BRANCH], 99U);
	EXPECT_EQ(0U, summary.gaps + summary.flagged);
}

static void expect_nothing_missed(struct __test_metadata *_metadata, FIXTURE_DATA(trace) * self,
				  bool (*disrupt)(void))
{
	struct tracee_stop stop;
	struct record_summary summary = {};

	self->config.ring_size = 1 << 22;
	ASSERT_EQ(0, start_reference_loop(self->pid, LOOP_NOPS, 20000));
	BEGIN();
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	ASSERT_TRUE(disrupt());
	ASSERT_EQ(self->pid, waitpid(self->pid, &stop.wait_status, 0));
	drain_ring(&self->ring, &summary);
	EXPECT_EQ(SIGILL, WSTOPSIG(stop.wait_status));
	EXPECT_EQ(19999U, summary.by_type[PMUSKID_TRANSFER_BRANCH]);
	EXPECT_EQ(0U, summary.gaps + summary.flagged);
}

TEST_F_TIMEOUT(trace, misses_nothing_while_a_cpu_goes_off_and_on, TEST_TIMEOUT_S)
{
	NEED(move_to_cpu(self->pid, 1), "second CPU");
	expect_nothing_missed(_metadata, self, replug_cpu1);
}

TEST_F_TIMEOUT(trace, misses_nothing_across_a_suspend, TEST_TIMEOUT_S)
{
	NEED(can_suspend(), "suspend to RAM");
	expect_nothing_missed(_metadata, self, suspend_and_resume);
}

TEST_HARNESS_MAIN
