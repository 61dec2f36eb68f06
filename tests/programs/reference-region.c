// SPDX-License-Identifier: GPL-2.0-only
/*
 * reference-region NAME CALLS ITERATIONS [EVENT]
 *
 * The user-mode counterpart of tests/modules/reference_routine.c: prints its regions as JSON.
 * The names sleep, migrate, nest and pairs mean the same. "syscall" makes a system call in the
 * middle, "threads" runs in two threads, "forever" never returns, "strict" is killed by any system
 * call in its calls, and "bare" spins without regions.
 */
#include <sched.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <pmuskid/region.h>

#include "base/common.h"

static struct pmuskid_meter_options options;
static const char *name;
static unsigned long calls, iterations;
static __thread struct pmuskid_region *outer, *inner;

#define noinline __attribute__((__noinline__))
#include "../modules/reference_calls.h"

static void exit_on_error(int err)
{
	if (err) {
		fprintf(stderr, "reference-region: %s\n", pmuskid_error());
		exit(1);
	}
}

static void sleep_2ms(void)
{
	usleep(2000);
}

static void make_system_call(void)
{
	syscall(SYS_getppid);
}

static void migrate_to_other_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(!sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void call_by_name(void)
{
	if (!strcmp(name, "sleep"))
		call_around(sleep_2ms);
	else if (!strcmp(name, "syscall"))
		call_around(make_system_call);
	else if (!strcmp(name, "migrate"))
		call_around(migrate_to_other_cpu);
	else if (!strcmp(name, "nest"))
		call_around(call_inner);
	else if (!strcmp(name, "pairs"))
		call_pairs();
	else
		call_plain(outer);
}

/* Strict seccomp would turn RDTSC off too, so this filter allows only exit_group. */
static void forbid_system_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { G_N_ELEMENTS(rules), rules };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		exit_on_error(fail_errno("seccomp"));
}

static void *run_calls(void *)
{
	bool strict = !strcmp(name, "strict"), forever = !strcmp(name, "forever");
	struct pmuskid_meter *context;

	exit_on_error(pmuskid_meter_open(&options, &context));
	exit_on_error(pmuskid_region_get(context, name, &outer));
	exit_on_error(pmuskid_region_get(context, "inner", &inner));
	if (strict)
		forbid_system_calls();
	for (unsigned long i = 0; i < calls || forever; i++)
		call_by_name();
	if (strict)
		_exit(0);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct pmuskid_event event;
	pthread_t thread;

	if (argc < 4)
		exit_on_error(
			fail(-EINVAL, "usage: reference-region NAME CALLS ITERATIONS [EVENT]"));
	name = argv[1];
	calls = strtoul(argv[2], NULL, 0);
	iterations = strtoul(argv[3], NULL, 0);
	if (argv[4]) {
		exit_on_error(pmuskid_event_parse(argv[4], &event));
		options.event = &event;
	}
	if (!strcmp(name, "bare")) {
		run_reference_loop(calls * iterations);
		return 0;
	}
	if (!strcmp(name, "threads")) {
		pthread_create(&thread, NULL, run_calls, NULL);
		run_calls(NULL);
		pthread_join(thread, NULL);
	} else {
		run_calls(NULL);
	}
	exit_on_error(pmuskid_regions_print(0, PMUSKID_FORMAT_JSON, stdout));
	return 0;
}
