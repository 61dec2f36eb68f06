// SPDX-License-Identifier: GPL-2.0-only
/*
 * Time exact stops and branch steps in a command, for the benchmarks. Prints nanoseconds for each.
 *
 * Usage: step-cost stop METHOD EVENT MARGIN STOPS COMMAND...
 *        step-cost block COMMAND...
 *        step-cost time COMMAND...
 *        step-cost tsc COMMAND...
 *
 * METHOD is perf, singly or user for the library; ptrace for the least that a ptrace single-stepper has
 * to do; or free, to run as far with one interrupt and no step. "block" is PTRACE_SINGLEBLOCK with the
 * registers read at each branch, and nothing else. "tsc" prints the TSC at the command's exec.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "pmu/perf_open.h"
#include "region/thread_counter.h"
#include "step/stopper.h"

#define BLOCKS 2000
#define DISTANCE 30011
#define INFINITE_PERIOD (1ULL << 62)

static int exit_on_error(int ret)
{
	if (ret < 0)
		errx(1, "%s", pmuskid_error());
	return ret;
}

static uint64_t get_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static bool resume_tracee(pid_t pid, enum __ptrace_request request)
{
	int status;

	return !ptrace(request, pid, NULL, NULL) && waitpid(pid, &status, 0) > 0 &&
	       WIFSTOPPED(status);
}

static int open_counter(const struct pmuskid_event *event, pid_t pid)
{
	struct perf_event_attr attr;
	int fd;

	perf_attr_init(&attr, event, 0);
	attr.disabled = 0;
	attr.sample_period = INFINITE_PERIOD;
	fd = exit_on_error(perf_open(&attr, pid, -1, -1, event->name));
	if (fcntl(fd, F_SETOWN, pid) || fcntl(fd, F_SETFL, O_ASYNC))
		err(1, "fcntl");
	return fd;
}

static uint64_t read_count(int fd)
{
	uint64_t count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "reading the counter");
	return count;
}

/* A step retires one event at most, so the counter is read only when the target could be there. */
static void ptrace_stop(int fd, pid_t pid, uint64_t distance, uint64_t margin, uint64_t target)
{
	uint64_t period = distance - margin, infinite_period = INFINITE_PERIOD, count;
	struct user_regs_struct regs;

	ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
	if (!resume_tracee(pid, PTRACE_CONT))
		errx(1, "the command is too short");
	ioctl(fd, PERF_EVENT_IOC_PERIOD, &infinite_period);
	while ((count = read_count(fd)) < target) {
		while (count++ < target)
			resume_tracee(pid, PTRACE_SINGLESTEP);
	}
	exit_on_error(tracee_get_registers(pid, &regs));
}

static uint64_t time_stops(const char *method, const char *name, uint64_t margin, uint64_t stops,
			   pid_t pid)
{
	struct pmuskid_event event;
	struct pmuskid_stop_options options = {
		.event = &event,
		.backend = strcmp(method, "user") ? PMUSKID_BACKEND_PERF : PMUSKID_BACKEND_USER,
		.margin = margin,
		.margin_given = true,
		.singly = !strcmp(method, "singly"),
	};
	g_autoptr(pmuskid_stopper) stopper = NULL;
	struct pmuskid_stop stop;
	uint64_t start;
	int fd = -1;

	if (!stops)
		errx(2, "STOPS must be at least 1");
	exit_on_error(pmuskid_event_parse(name, &event));
	exit_on_error(restrict_to_user_mode(&event));
	if (!strcmp(method, "ptrace") || !strcmp(method, "free"))
		fd = open_counter(&event, pid);
	else
		exit_on_error(pmuskid_stopper_open(&options, pid, &stopper));

	start = get_time_ns();
	if (!strcmp(method, "free")) {
		ptrace_stop(fd, pid, stops * DISTANCE, 0, 0);
		return (get_time_ns() - start) / stops;
	}
	for (uint64_t i = 1; i <= stops; i++) {
		if (!stopper)
			ptrace_stop(fd, pid, DISTANCE, margin, i * DISTANCE);
		else if (exit_on_error(pmuskid_stopper_run(stopper, i * DISTANCE, 0, &stop)) ||
			 stop.status)
			errx(1, "a stop was %s", pmuskid_stop_status_name(stop.status));
	}
	return (get_time_ns() - start) / stops;
}

static uint64_t time_blocks(pid_t pid)
{
	uint64_t start = get_time_ns(), branches = 1;
	struct user_regs_struct regs;

#ifdef __x86_64__
	for (; branches < BLOCKS && resume_tracee(pid, PTRACE_SINGLEBLOCK); branches++)
#endif
		exit_on_error(tracee_get_registers(pid, &regs));
	return (get_time_ns() - start) / branches;
}

/* The CPU time of the command and its children, so that its sleeps do not count. */
static uint64_t time_command(pid_t pid)
{
	struct rusage usage;
	int status;

	if (ptrace(PTRACE_DETACH, pid, NULL, NULL) || wait4(pid, &status, 0, &usage) < 0 || status)
		errx(1, "the command failed");
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	return (usage.ru_utime.tv_sec * 1000000ULL + usage.ru_utime.tv_usec) * 1000;
}

static uint64_t run_from_tsc(pid_t pid)
{
	uint64_t tsc = read_clock_ticks();

	time_command(pid);
	return tsc;
}

static pid_t spawn_command(char **argv)
{
	return exit_on_error(
		tracee_spawn((struct spawn_options){ .argv = argv, .redirects_stdout = true }));
}

int main(int argc, char **argv)
{
	uint64_t time;

	if (argc > 6 && !strcmp(argv[1], "stop"))
		time = time_stops(argv[2], argv[3], strtoull(argv[4], NULL, 0),
				  strtoull(argv[5], NULL, 0), spawn_command(argv + 6));
	else if (argc > 2 && !strcmp(argv[1], "block"))
		time = time_blocks(spawn_command(argv + 2));
	else if (argc > 2 && !strcmp(argv[1], "time"))
		time = time_command(spawn_command(argv + 2));
	else if (argc > 2 && !strcmp(argv[1], "tsc"))
		time = run_from_tsc(spawn_command(argv + 2));
	else
		errx(2,
		     "usage: step-cost {stop METHOD EVENT MARGIN STOPS | block | time | tsc} COMMAND...");
	printf("%" PRIu64 "\n", time);
	return 0;
}
