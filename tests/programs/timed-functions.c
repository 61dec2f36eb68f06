// SPDX-License-Identifier: GPL-2.0-only
/*
 * timed-functions SCENARIO CALLS: calls functions of known cost, for "pmuskid time -f". It uses no
 * part of libpmuskid. Most calls run 5,000 iterations of two instructions.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <glib.h>

#include "../modules/reference_loop.h"

#define NOIPA __attribute__((__noipa__))

constexpr unsigned long ITERATIONS = 5000;
constexpr unsigned int RECURSION_DEPTH = 100;

static long call_count;
static jmp_buf jump_target;

NOIPA static void run_loop(void)
{
	run_reference_loop(ITERATIONS);
}

NOIPA static void run_nothing(void)
{
}

/* Its first instruction is the target of the loop's branch. */
NOIPA static void run_loop_at_entry(unsigned long iterations)
{
	run_reference_loop(iterations);
}

NOIPA static void run_system_calls(void)
{
	run_reference_loop(ITERATIONS);
	for (int i = 0; i < 10; i++)
		getppid();
}

NOIPA static void run_and_sleep(void)
{
	run_reference_loop(ITERATIONS);
	usleep(2000);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
NOIPA static void run_recursion(unsigned int depth, bool jumps)
{
	if (depth > 1)
		run_recursion(depth - 1, jumps);
	else if (jumps)
		longjmp(jump_target, 1);
	run_reference_loop(ITERATIONS / RECURSION_DEPTH);
}

static void (*resolve_indirect(void))(void)
{
	return run_loop;
}

void run_indirect(void) __attribute__((__ifunc__("resolve_indirect")));

static void *call_loop(void *)
{
	for (long i = 0; i < call_count; i++)
		run_loop();
	return NULL;
}

/* Two threads with every signal blocked, and a child process. */
static void call_in_parallel(void)
{
	pid_t child = fork();
	pthread_t thread;
	sigset_t signals;

	if (!child) {
		call_loop(NULL);
		_exit(0);
	}
	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	pthread_create(&thread, NULL, call_loop, NULL);
	call_loop(NULL);
	pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
}

/* Every other call is left by longjmp(). */
static void call_with_longjmp(void)
{
	for (volatile long i = 0; i < call_count; i++) {
		if (!setjmp(jump_target))
			run_recursion(RECURSION_DEPTH, i % 2);
	}
}

/* As call_with_longjmp(), but the calls that return are made from another call site. */
static void call_from_two_sites(void)
{
	for (volatile long i = 0; i < call_count; i++) {
		if (!setjmp(jump_target)) {
			run_recursion(RECURSION_DEPTH, true);
			abort();
		}
		run_recursion(RECURSION_DEPTH, false);
	}
}

static void call_each_function(void)
{
	static const char text[4096];
	void *(*volatile search)(const void *, int, size_t) = memrchr;

	for (long i = 0; i < call_count; i++) {
		run_nothing();
		run_loop_at_entry(ITERATIONS);
		run_system_calls();
		run_and_sleep();
		run_recursion(RECURSION_DEPTH, false);
		run_indirect();
		search(text, 1, sizeof(text));
	}
}

/* Lets "pmuskid time" measure run_system_calls() without a tracer. */
static void call_system_calls(void)
{
	for (long i = 0; i < call_count; i++)
		run_system_calls();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "each", call_each_function },	   { "parallel", call_in_parallel },
		{ "longjmp", call_with_longjmp },  { "two-sites", call_from_two_sites },
		{ "syscalls", call_system_calls },
	};

	for (size_t i = 0; argc == 3 && i < G_N_ELEMENTS(scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			call_count = strtol(argv[2], NULL, 0);
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
