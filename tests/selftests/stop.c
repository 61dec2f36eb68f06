// SPDX-License-Identifier: GPL-2.0-only
/* The stop ioctls: each refusal, exact halts, and what can happen to a thread while it is stepped. */
#include <sys/syscall.h>

#include "base/sysfs.h"
#include "step.h"

#define ITERATIONS (1U << 30)

FIXTURE(stop)
{
	struct pmuskid_stop_config config;
	pid_t pid;
	int fd;
};

FIXTURE_SETUP(stop)
{
	/* After a mere return from here, the harness would run the test all the same. */
	if (!STEPS_IN_KERNEL || !machine_has_pmu())
		SKIP(_exit(HARNESS_SKIPPED), "takes x86-64 and a PMU");
	map_shared_state();
	self->pid = tracee_spawn((struct spawn_options){});
	ASSERT_GT(self->pid, 0);
	ASSERT_EQ(0, start_reference_loop(self->pid, LOOP_NOPS, ITERATIONS));
	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	self->config = (struct pmuskid_stop_config){
		.pid = self->pid,
		.nr_counters = 1,
		.counters = { INSTRUCTIONS },
	};
}

FIXTURE_TEARDOWN(stop)
{
	tracee_kill(self->pid);
}

#define ATTACH() get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_ATTACH, &self->config)
#define ARM(count, margin)                              \
	get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_ARM, \
			&(struct pmuskid_stop_target){ count, margin })

static struct pmuskid_stop_result get_result(int fd)
{
	struct pmuskid_stop_result result = { .state = UINT32_MAX };

	ioctl(fd, PMUSKID_IOC_STOP_RESULT, &result);
	return result;
}

/* How far the loop has truly got. */
static uint64_t get_loop_position(pid_t pid, enum reference_loop loop)
{
	struct user_regs_struct regs;

	return tracee_get_registers(pid, &regs) ? 0 : count_loop_events(loop, ITERATIONS, &regs);
}

#define EXPECT_EXACT(target, loop)                                               \
	do {                                                                     \
		ASSERT_FALSE(run_to_halt(self->pid).has_exited);                 \
		EXPECT_EQ(PMUSKID_STOP_STATE_EXACT, get_result(self->fd).state); \
		EXPECT_EQ(target, get_result(self->fd).count);                   \
		EXPECT_EQ(target, get_loop_position(self->pid, loop));           \
	} while (0)

/* Sets @function going, under a stop that is stepped all the way and never reached. */
#define STEP_THROUGH(function)                                     \
	do {                                                       \
		ASSERT_EQ(0, start_function(self->pid, function)); \
		ASSERT_EQ(0, ATTACH());                            \
		ASSERT_EQ(0, ARM(ENDLESS, ENDLESS));               \
	} while (0)

#define STEP_WHILE_SPINNING()                                             \
	do {                                                              \
		STEP_THROUGH(count_iterations);                           \
		ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL)); \
		ASSERT_TRUE(is_spinning());                               \
		ASSERT_GT(get_result(self->fd).steps, 0U);                \
	} while (0)

TEST_F(stop, refuses_the_caller_itself)
{
	self->config.pid = 0;
	EXPECT_EQ(EPERM, ATTACH());
}

TEST_F(stop, refuses_a_thread_that_is_not_traced)
{
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, self->pid, NULL, (long)SIGSTOP));
	EXPECT_EQ(EPERM, ATTACH());
}

TEST_F(stop, refuses_the_tracee_of_another_process)
{
	int status;

	if (!fork())
		_exit(ATTACH());
	wait(&status);
	EXPECT_EQ(EPERM, WEXITSTATUS(status));
}

TEST_F(stop, refuses_a_tracee_that_the_caller_may_no_longer_observe)
{
	struct pmuskid_caps caps;

	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, 0));
	EXPECT_EQ(EPERM, ATTACH());
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CAPS, &caps));
	EXPECT_EQ(PMUSKID_REASON_CAP_PERFMON, caps.refusal);
	ASSERT_EQ(0, setresuid(0, 0, 0));
}

TEST_F(stop, refuses_a_missing_thread)
{
	self->config.pid = INT32_MAX;
	EXPECT_EQ(ESRCH, ATTACH());
}

TEST_F(stop, refuses_a_running_tracee)
{
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	EXPECT_EQ(ESRCH, ATTACH());
}

TEST_F(stop, refuses_an_unknown_flag)
{
	self->config.flags = 1U << 31;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(stop, refuses_a_reserved_field)
{
	self->config.reserved = 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(stop, refuses_no_counter)
{
	self->config.nr_counters = 0;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(stop, refuses_too_many_counters)
{
	self->config.nr_counters = PMUSKID_MAX_COUNTERS + 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(stop, refuses_a_counter_past_the_last)
{
	self->config.counters[1].config = 1;
	EXPECT_EQ(EINVAL, ATTACH());
}

TEST_F(stop, refuses_a_clock)
{
	self->config.counters[0].type = PERF_TYPE_SOFTWARE;
	EXPECT_EQ(EOPNOTSUPP, ATTACH());
}

TEST_F(stop, refuses_a_tracepoint)
{
	self->config.counters[0].type = PERF_TYPE_TRACEPOINT;
	EXPECT_EQ(EOPNOTSUPP, ATTACH());
}

TEST_F(stop, refuses_a_precise_event)
{
	self->config.counters[0].precise = 1;
	EXPECT_EQ(EOPNOTSUPP, ATTACH());
}

TEST_F(stop, refuses_bad_memory)
{
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_ATTACH, NULL));
	ASSERT_EQ(0, ATTACH());
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_ARM, NULL));
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_RESULT, NULL));
}

TEST_F(stop, refuses_fields_that_it_does_not_know)
{
	uint64_t longer[] = { 1000, 0, 1 };
	unsigned long arm = _IOW(PMUSKID_IOC_MAGIC, _IOC_NR(PMUSKID_IOC_STOP_ARM), longer);

	ASSERT_EQ(0, ATTACH());
	EXPECT_EQ(E2BIG, get_ioctl_errno(self->fd, arm, longer));
	longer[2] = 0;
	EXPECT_EQ(0, get_ioctl_errno(self->fd, arm, longer));
	EXPECT_EQ(ENOTTY, get_ioctl_errno(self->fd, _IO(PMUSKID_IOC_MAGIC, 0x2f), NULL));
}

TEST_F(stop, refuses_a_second_session)
{
	ASSERT_EQ(0, ATTACH());
	EXPECT_EQ(EEXIST, ATTACH());
	self->fd = open_device();
	EXPECT_EQ(EBUSY, ATTACH());
}

TEST_F(stop, refuses_to_arm_without_a_session)
{
	EXPECT_EQ(EBADFD, ARM(1000, 0));
}

TEST_F(stop, refuses_a_target_that_has_passed)
{
	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, ATTACH());
	EXPECT_EQ(ERANGE, ARM(0, 0));
	ASSERT_EQ(0, ARM(50, 50));
	EXPECT_EXACT(50U, LOOP_NOPS);
	EXPECT_EQ(ERANGE, ARM(50, 0));
}

TEST_F(stop, refuses_to_arm_a_running_tracee)
{
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	EXPECT_EQ(ESRCH, ARM(ENDLESS, 0));
	EXPECT_EQ(ESRCH, get_ioctl_errno(self->fd, PMUSKID_IOC_STOP_CANCEL, NULL));
}

TEST_F(stop, refuses_to_arm_through_a_descriptor_passed_on)
{
	int status;

	ASSERT_EQ(0, ATTACH());
	if (!fork())
		_exit(ARM(1000, 0));
	wait(&status);
	EXPECT_EQ(EPERM, WEXITSTATUS(status));
}

TEST_F(stop, halts_again_and_again)
{
	uint64_t target = 0;

	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, ATTACH());
	for (uint64_t distance = 1; distance < 5000000; distance = 3 * distance + 1) {
		target += distance;
		ASSERT_EQ(0, ARM(target, 1000));
		EXPECT_EXACT(target, LOOP_NOPS);
	}
}

TEST_F(stop, steps_by_branches_where_it_can)
{
	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(3205, ENDLESS));
	EXPECT_EXACT(3205U, LOOP_NOPS);
	EXPECT_EQ(PMUSKID_BTF_WORKS, get_result(self->fd).btf);
	EXPECT_EQ(100U + 5, get_result(self->fd).steps);
}

TEST_F(stop, steps_singly_when_asked)
{
	NEED_EXACT_COUNTER();
	self->config.flags = PMUSKID_STEP_SINGLY;
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(325, ENDLESS));
	EXPECT_EXACT(325U, LOOP_NOPS);
	EXPECT_EQ(PMUSKID_BTF_UNUSED, get_result(self->fd).btf);
	EXPECT_EQ(325U, get_result(self->fd).steps);
}

TEST_F(stop, halts_among_untaken_branches)
{
	self->config.flags = PMUSKID_STOP_BRANCHES;
	self->config.counters[0].config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	ASSERT_EQ(0, start_reference_loop(self->pid, LOOP_BRANCHES, ITERATIONS));
	ASSERT_EQ(0, ATTACH());
	for (uint64_t target = 2000; target < 64000; target += 2000) {
		ASSERT_EQ(0, ARM(target, 1000));
		EXPECT_EXACT(target, LOOP_BRANCHES);
	}
}

TEST_F(stop, never_calls_an_unstepped_branch_count_exact)
{
	self->config.flags = PMUSKID_STOP_BRANCHES;
	self->config.counters[0].config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(2000, 0));
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	EXPECT_EQ(PMUSKID_STOP_STATE_OVERSHOT, get_result(self->fd).state);
	EXPECT_GE(get_result(self->fd).count, 2000U);
}

TEST_F(stop, stays_halted_until_the_result_is_read)
{
	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(5000, 1000));
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	EXPECT_EXACT(5000U, LOOP_NOPS);
}

TEST_F(stop, misses_nothing_when_perf_throttles_every_interrupt)
{
	const char *limit = "/proc/sys/kernel/perf_event_max_sample_rate";
	g_autofree char *saved_limit = g_strdup_printf("%" PRId64, read_number(limit));

	NEED_EXACT_COUNTER();
	if (!write_file(limit, "1"))
		SKIP(return, "throttling is off");
	EXPECT_EQ(0, ATTACH());
	for (uint64_t target = 3000; target < 30000; target += 3000) {
		EXPECT_EQ(0, ARM(target, 1000));
		run_to_halt(self->pid);
		EXPECT_EQ(target, get_loop_position(self->pid, LOOP_NOPS));
	}
	EXPECT_TRUE(write_file(limit, saved_limit));
}

TEST_F(stop, says_when_the_counter_is_taken_away)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1,
	};

	ASSERT_TRUE(move_to_cpu(self->pid, 0));
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(5000, 1000));
	for (int i = 0; i < 16; i++)
		ASSERT_GE(syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0), 0);
	ASSERT_FALSE(run_to_halt(self->pid).has_exited);
	EXPECT_EQ(PMUSKID_STOP_STATE_UNCOUNTED, get_result(self->fd).state);
	EXPECT_EQ(EBUSY, ARM(5000, 1000));
}

TEST_F(stop, lets_the_tracer_single_step_meanwhile)
{
	struct tracee_stop stop;

	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(100, 100));
	for (uint64_t i = 1; i <= 40; i++) {
		ASSERT_EQ(0, tracee_resume(self->pid, PTRACE_SINGLESTEP, 0, &stop));
		ASSERT_EQ(SIGTRAP, stop.info.si_signo);
		ASSERT_EQ(i, get_loop_position(self->pid, LOOP_NOPS));
	}
	EXPECT_EXACT(100U, LOOP_NOPS);
}

TEST_F(stop, passes_on_the_tracers_breakpoint)
{
	struct user_regs_struct regs;
	struct tracee_stop stop;

	NEED_EXACT_COUNTER();
	ASSERT_EQ(0, tracee_get_registers(self->pid, &regs));
	ASSERT_EQ(0, tracee_set_breakpoints(self->pid, &(uint64_t){ REG_IP(&regs) }, 1));
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(150, 150));
	for (uint64_t iteration = 0; iteration < 5; iteration++) {
		ASSERT_EQ(0, tracee_resume(self->pid, PTRACE_CONT, 0, &stop));
		EXPECT_EQ(TRAP_HWBKPT, stop.info.si_code);
		EXPECT_EQ(32 * iteration, get_loop_position(self->pid, LOOP_NOPS));
	}
	EXPECT_EXACT(150U, LOOP_NOPS);
}

TEST_F(stop, survives_sigkill)
{
	int status;

	STEP_WHILE_SPINNING();
	kill(self->pid, SIGKILL);
	ASSERT_EQ(self->pid, waitpid(self->pid, &status, 0));
	self->pid = 0;
	EXPECT_EQ(SIGKILL, WTERMSIG(status));
	EXPECT_EQ(PMUSKID_STOP_STATE_ARMED, get_result(self->fd).state);
	EXPECT_GT(get_result(self->fd).count, 0U);
	EXPECT_EQ(EPERM, ARM(ENDLESS, 0));
}

TEST_F(stop, survives_exit)
{
	STEP_WHILE_SPINNING();
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
}

TEST_F(stop, survives_fork)
{
	STEP_THROUGH(fork_and_exit);
	EXPECT_EQ(0, run_to_halt(self->pid).wait_status);
	EXPECT_GT(get_result(self->fd).steps, 0U);
}

TEST_F(stop, goes_on_stepping_after_exec)
{
	STEP_THROUGH(exec_blocks);
	EXPECT_EQ(0, run_to_halt(self->pid).wait_status);
	EXPECT_GT(get_result(self->fd).steps, 1000U);
}

TEST_F(stop, stops_stepping_when_closed)
{
	STEP_WHILE_SPINNING();
	/* Each close finds the thread at some other point of a step. */
	for (int i = 0; i < 10; i++) {
		close(self->fd);
		ASSERT_TRUE(is_spinning());
		ASSERT_TRUE(interrupt_tracee(self->pid));
		self->fd = open_device();
		ASSERT_EQ(0, ATTACH());
		ASSERT_EQ(0, ARM(ENDLESS, ENDLESS));
		ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
		ASSERT_TRUE(is_spinning());
	}
	close(self->fd);
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
}

TEST_F(stop, stops_stepping_when_cancelled)
{
	uint64_t steps;

	STEP_WHILE_SPINNING();
	ASSERT_TRUE(interrupt_tracee(self->pid));
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_STOP_CANCEL));
	steps = get_result(self->fd).steps;
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
	EXPECT_EQ(PMUSKID_STOP_STATE_IDLE, get_result(self->fd).state);
	EXPECT_EQ(steps, get_result(self->fd).steps);
}

TEST_F(stop, stops_stepping_when_the_tracer_detaches)
{
	uint64_t steps;

	STEP_WHILE_SPINNING();
	ASSERT_TRUE(interrupt_tracee(self->pid));
	steps = get_result(self->fd).steps;
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, self->pid, NULL, NULL));
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
	EXPECT_EQ(steps, get_result(self->fd).steps);
}

/* We keep a copy of the descriptor, so the session outlives its tracer. */
TEST_F(stop, stops_stepping_when_the_tracer_dies)
{
	uint64_t steps;
	pid_t tracer;
	int status;

	ASSERT_EQ(0, start_function(self->pid, count_iterations));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, self->pid, NULL, NULL));
	tracer = fork();
	if (!tracer)
		_exit(ptrace(PTRACE_SEIZE, self->pid, NULL, NULL) || !interrupt_tracee(self->pid) ||
		      ATTACH() || ARM(ENDLESS, ENDLESS) ||
		      ptrace(PTRACE_CONT, self->pid, NULL, NULL) || !is_spinning());
	ASSERT_EQ(tracer, waitpid(tracer, &status, 0));
	ASSERT_EQ(0, status);
	ASSERT_TRUE(is_spinning());
	steps = get_result(self->fd).steps;
	EXPECT_GT(steps, 0U);
	EXPECT_TRUE(wait_for_clean_exit(self->pid));
	EXPECT_EQ(steps, get_result(self->fd).steps);
}

TEST_F(stop, stays_exact_while_a_cpu_goes_off_and_on)
{
	uint64_t target;

	NEED_EXACT_COUNTER();
	if (!move_to_cpu(self->pid, 1))
		SKIP(return, "takes two CPUs");
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(ENDLESS, ENDLESS));
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(move_to_cpu(self->pid, 1));
		usleep(20000);
		ASSERT_TRUE(replug_cpu1());
	}
	ASSERT_TRUE(interrupt_tracee(self->pid));
	ASSERT_TRUE(move_to_cpu(self->pid, 1));
	EXPECT_GT(get_result(self->fd).steps, 0U);
	target = get_result(self->fd).count + 5000;
	ASSERT_EQ(0, ARM(target, 1000));
	EXPECT_EXACT(target, LOOP_NOPS);
}

TEST_F_TIMEOUT(stop, stays_exact_across_a_suspend, TEST_TIMEOUT_S)
{
	uint64_t target;

	NEED_EXACT_COUNTER();
	NEED(can_suspend(), "suspend to RAM");
	ASSERT_EQ(0, ATTACH());
	ASSERT_EQ(0, ARM(ENDLESS, ENDLESS));
	ASSERT_EQ(0, ptrace(PTRACE_CONT, self->pid, NULL, NULL));
	while (!get_result(self->fd).steps)
		usleep(1000);
	ASSERT_TRUE(suspend_and_resume());
	ASSERT_TRUE(interrupt_tracee(self->pid));
	target = get_result(self->fd).count + 5000;
	ASSERT_EQ(0, ARM(target, 1000));
	EXPECT_EXACT(target, LOOP_NOPS);
}

TEST_HARNESS_MAIN
