// SPDX-License-Identifier: GPL-2.0-only
/* A probe's arithmetic, against single-stepping the probe itself. */
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "measure/builtin.h"
#include "measure/position.h"

#define ITERATIONS 3

#ifdef __x86_64__
static __u64 head;

/* Steps a child through the probe, and simulates a sample just before position @landing. */
static uint64_t run_to_landing(const struct probe *probe, int64_t landing,
			       uint64_t *iteration_count)
{
	const struct oneshot_request arming = { .fd = -1, .head = &head };
	struct user_regs_struct regs = { 0 };
	int64_t position = 0;
	uint64_t address = 0;
	pid_t pid = fork();
	int status;

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		asm volatile("int3");
		probe_run(probe, &arming, ITERATIONS, iteration_count);
		_exit((int)*iteration_count);
	}
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		ptrace(PTRACE_GETREGS, pid, NULL, &regs);
		if (probe_contains_address(probe, regs.rip) && position++ == landing) {
			address = regs.rip;
			ptrace(PTRACE_POKEDATA, pid, &head, 1);
		}
		ptrace(address ? PTRACE_CONT : PTRACE_SINGLESTEP, pid, NULL, NULL);
	}
	*iteration_count = WEXITSTATUS(status);
	return address;
}

/* A call over a trap and a return past its own address, as in the mispredict probe, and a jump. */
static void test_every_landing_has_its_position(void)
{
	static const uint8_t body[] = { 0xe8, 1,    0, 0,    0,	   0xcc, 0x48, 0x83,
					0x04, 0x24, 7, 0xc3, 0x75, 0,	 0x90 };
	const struct pmuskid_probe_code code = { .body = body, .body_size = sizeof(body) };
	struct probe probe;
	uint64_t iteration_count;

	g_assert_cmpint(probe_build(&probe, &code, PMUSKID_CAUSE_BRANCH, 0), ==, 0);
	g_assert_true(probe.is_straight_line);
	g_assert_cmpuint(probe.loop_event_count, ==, 5);
	/* The first instruction reads the head, so a sample ahead of it goes unnoticed. */
	for (int64_t position = 1; position < probe.loop_start + ITERATIONS * probe.loop_length;
	     position++) {
		uint64_t address = run_to_landing(&probe, position, &iteration_count);

		g_assert_cmpint(probe_get_landing_position(&probe, address, iteration_count), ==,
				position);
	}
	probe_destroy(&probe);
}
#endif

static void test_events_and_positions_are_inverse(void)
{
	static const enum pmuskid_cause causes[] = { PMUSKID_CAUSE_INSTRUCTION,
						     PMUSKID_CAUSE_BRANCH, PMUSKID_CAUSE_LOAD,
						     PMUSKID_CAUSE_BRANCH_MISS };

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
		struct pmuskid_probe_code code;
		g_autoptr(GByteArray) body = g_byte_array_new();
		struct probe probe;

		g_assert_cmpint(get_builtin_probe(NULL, causes[i], &code, body), ==, 0);
		g_assert_cmpint(probe_build(&probe, &code, causes[i], 0), ==, 0);
		for (int64_t number = 1; number < 1000000; number += number / 50 + 1) {
			int64_t position = probe_get_event_position(&probe, number);

			g_assert_cmpuint(probe_count_events_before(&probe, position), ==,
					 number - 1);
			g_assert_cmpuint(probe_count_events_before(&probe, position + 1), ==,
					 number);
		}
		probe_destroy(&probe);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#ifdef __x86_64__
	g_test_add_func("/probe/every-landing-has-its-position",
			test_every_landing_has_its_position);
#endif
	g_test_add_func("/probe/events-and-positions-are-inverse",
			test_events_and_positions_are_inverse);
	return g_test_run();
}
