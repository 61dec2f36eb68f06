// SPDX-License-Identifier: GPL-2.0-only
/*
 * Check stops at random targets against a reference that uses no counter: one run under plain
 * PTRACE_SINGLESTEP, which decodes each instruction and notes the registers after each event.
 *
 * Usage: step-check ROUNDS RUNS STOPS SPEC...
 *
 * Each SPEC is EVENT,BACKEND[,MARGIN], and gets RUNS runs of a workload of ROUNDS rounds, with STOPS
 * stops in each. It prints a line of JSON; "wrong" counts stops that claim to be exact and are not.
 */
#include <err.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <pmuskid/session.h>

#include "binary/insn.h"
#include "step/stop_setup.h"
#include "step/stopper.h"

#define PID_FLAGS (X86_EFLAGS_PF | X86_EFLAGS_AF) /* syscall() compares the pid with -4095 */
#define ARM_STEP_BITS 0x200c00			  /* SS and BTYPE */

static char stack[1 << 16] __attribute__((__aligned__(16)));
static volatile uint64_t sink;
static volatile char *guarded;
static unsigned int rounds;
static pid_t reference_pid;

static __attribute__((__noinline__)) uint64_t compute_fibonacci(unsigned int n)
{
	return n < 2 ? n : compute_fibonacci(n - 1) + compute_fibonacci(n - 2) + sink;
}

static __attribute__((__noinline__)) uint64_t count_collatz_steps(unsigned int n)
{
	uint64_t step_count = 0;

	for (n += 3; n > 1; step_count++)
		n = n & 1 ? 3 * n + 1 : n / 2;
	return step_count;
}

static __attribute__((__noinline__)) uint64_t run_untaken_branches(unsigned int n)
{
#ifdef __x86_64__
	asm volatile("test %0, %0; .rept 70; js 1f; nop; .endr; 1:" : : "r"(n) : "cc");
#else
	asm volatile(".rept 70; tbnz %w0, 31, 1f; nop; .endr; 1:" : : "r"(n));
#endif
	return n;
}

static __attribute__((__noinline__)) uint64_t run_rep_string(unsigned int n)
{
#ifdef __x86_64__
	static char bytes[32];
	char *to = bytes;
	size_t size = n + 1;

	asm volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(n) : "memory");
#endif
	return n;
}

static void on_signal(int signal)
{
	if (signal == SIGSEGV)
		syscall(SYS_mprotect, guarded, 1, PROT_READ);
	sink += count_collatz_steps(signal);
}

static void run_workload(void)
{
	static uint64_t (*const parts[])(unsigned int) = { compute_fibonacci, count_collatz_steps,
							   run_untaken_branches, run_rep_string };
	uint32_t seed = 1;

	for (unsigned int i = 0; i < rounds; i++) {
		seed = seed * 1664525 + 1013904223;
		sink += parts[seed >> 30](seed >> 20 & 7);
		if (i % 5 == 0)
			syscall(SYS_sched_yield);
		if (i % 11 == 0)
			syscall(SYS_tkill, syscall(SYS_gettid), SIGUSR1);
		if (i % 17 == 0) {
			syscall(SYS_mprotect, guarded, 1, PROT_NONE);
			sink += *guarded;
		}
	}
	syscall(SYS_exit_group, 0);
}

static void exit_on_error(int err)
{
	if (err < 0)
		errx(1, "%s", pmuskid_error());
}

/* Every run starts from the same registers and the same stack. */
static pid_t spawn_workload(void)
{
	struct user_regs_struct regs;
	pid_t pid = tracee_spawn((struct spawn_options){});

	exit_on_error(pid);
	exit_on_error(tracee_get_registers(pid, &regs));
#ifdef __x86_64__
	memset(&regs, 0, offsetof(struct user_regs_struct, orig_rax));
	regs.eflags = 0x202;
	regs.rsp = (uintptr_t)stack + sizeof(stack) - 8;
#else
	regs = (struct user_regs_struct){ .sp = (uintptr_t)stack + sizeof(stack) };
#endif
	REG_IP(&regs) = (uintptr_t)run_workload;
	exit_on_error(tracee_set_registers(pid, &regs));
	return pid;
}

/* Whether the registers agree, but for the pid and the marks of the reference's own stepping. */
static bool are_registers_equal(struct user_regs_struct expected, struct user_regs_struct regs,
				pid_t pid)
{
	uint64_t expected_words[sizeof(regs) / 8], actual_words[sizeof(regs) / 8];

#ifdef __x86_64__
	expected.orig_rax = regs.orig_rax;
	expected.r11 &= ~(X86_EFLAGS_TF | PID_FLAGS);
	expected.eflags &= ~(X86_EFLAGS_RF | PID_FLAGS);
	regs.r11 &= ~PID_FLAGS;
	regs.eflags &= ~PID_FLAGS;
#else
	expected.pstate &= ~ARM_STEP_BITS;
	regs.pstate &= ~ARM_STEP_BITS;
#endif
	memcpy(expected_words, &expected, sizeof(expected_words));
	memcpy(actual_words, &regs, sizeof(actual_words));
	for (size_t i = 0; i < G_N_ELEMENTS(expected_words); i++) {
		if (expected_words[i] != actual_words[i] &&
		    (expected_words[i] != (uint64_t)reference_pid ||
		     actual_words[i] != (uint64_t)pid))
			return false;
	}
	return true;
}

/* Between two instructions there are two states if a signal is delivered there. */
struct reference_state {
	struct insn retired;
	struct user_regs_struct before_signal;
	struct user_regs_struct after_signal;
};

static GArray *record_reference(void)
{
	GArray *states = g_array_new(false, false, sizeof(struct reference_state));
	struct user_regs_struct regs;
	pid_t pid = spawn_workload();
	int status, signal = 0;

	reference_pid = pid;
	exit_on_error(tracee_get_registers(pid, &regs));
	for (;;) {
		struct reference_state now;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): our own code is at the same address. */
		insn_decode(EM_NATIVE, (void *)REG_IP(&regs), 16, REG_IP(&regs), &now.retired);
		ptrace(PTRACE_SINGLESTEP, pid, NULL, (long)signal);
		if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
			return states;
		exit_on_error(tracee_get_registers(pid, &regs));
		now.before_signal = regs;
		now.after_signal = now.before_signal;

		if (signal)
			g_array_index(states, struct reference_state, states->len - 1)
				.after_signal = now.after_signal;
		else if (WSTOPSIG(status) == SIGTRAP && REG_IP(&regs) != now.retired.address)
			g_array_append_val(states, now);
		signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
	}
}

struct stop_counts {
	unsigned int by_status[PMUSKID_STOP_YIELDED + 1];
	unsigned int wrong;
	uint64_t steps;
};

static void check_run(const struct stop_setup *setup, GPtrArray *events, unsigned int stops,
		      GRand *random, struct stop_counts *stop_counts)
{
	g_autoptr(pmuskid_stopper) stopper = NULL;
	struct pmuskid_stop stop = {};
	pid_t pid = spawn_workload();

	exit_on_error(stopper_new(setup, pid, &stopper));
	for (uint64_t i = 0; i < stops; i++) {
		uint64_t target = 1 + g_rand_int_range(random, (int)(i * events->len / stops),
						       (int)((i + 1) * events->len / stops));
		const struct reference_state *expected = events->pdata[target - 1];

		if (target <= stop.count)
			continue;
		exit_on_error(pmuskid_stopper_run(stopper, target, 0, &stop));
		stop_counts->by_status[stop.status]++;
		stop_counts->steps += stop.steps;
		if (stop.status == PMUSKID_STOP_EXACT &&
		    !are_registers_equal(expected->before_signal, stop.registers, pid) &&
		    !are_registers_equal(expected->after_signal, stop.registers, pid)) {
			warnx("event %" PRIu64 " is at %#" PRIx64 ", but it halted at %#" PRIx64,
			      target, expected->retired.address, stop.ip);
			stop_counts->wrong++;
		}
		if (!WIFSTOPPED(stop.wait_status))
			return;
	}
	tracee_kill(pid);
}

static void check_spec(const char *spec, GArray *states, unsigned int runs, unsigned int stops)
{
	struct pmuskid_event event;
	struct pmuskid_stop_options options = { .event = &event, .inexact = true };
	g_autoptr(GPtrArray) events = g_ptr_array_new();
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_auto(GStrv) words = g_strsplit(spec, ",", 3);
	struct stop_setup setup;
	struct stop_counts stop_counts = {};

	if (g_strv_length(words) < 2)
		errx(2, "%s is not EVENT,BACKEND[,MARGIN]", spec);
	exit_on_error(pmuskid_event_parse(words[0], &event));
	exit_on_error(pmuskid_backend_parse(words[1], &options.backend));
	options.margin_given = words[2];
	options.margin = words[2] ? strtoull(words[2], NULL, 0) : 0;
	exit_on_error(prepare_stop(&options, &setup));

	for (unsigned int i = 0; i < states->len; i++) {
		struct reference_state *reference_state =
			&g_array_index(states, struct reference_state, i);

		if (insn_can_cause(&reference_state->retired, event.cause))
			g_ptr_array_add(events, reference_state);
	}
	while (runs--)
		check_run(&setup, events, stops, random, &stop_counts);

	printf("{\"spec\": \"%s\", \"events\": %u, \"margin\": %" PRIu64 ", \"steps\": %" PRIu64,
	       spec, events->len, setup.margin, stop_counts.steps);
	for (unsigned int status = 0; status < PMUSKID_STOP_YIELDED; status++)
		printf(", \"%s\": %u", pmuskid_stop_status_name(status),
		       stop_counts.by_status[status]);
	printf(", \"wrong\": %u}\n", stop_counts.wrong);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const struct sigaction handler = { .sa_handler = on_signal };
	g_autoptr(GArray) states = NULL;

	if (argc < 5)
		errx(2, "usage: step-check ROUNDS RUNS STOPS EVENT,BACKEND[,MARGIN]...");
	rounds = strtoul(argv[1], NULL, 0);
	guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGUSR1, &handler, NULL);
	sigaction(SIGSEGV, &handler, NULL);
	/* So that no run finds this one still to be bound. */
	syscall(SYS_sched_yield);

	states = record_reference();
	for (int i = 4; i < argc; i++)
		check_spec(argv[i], states, strtoul(argv[2], NULL, 0), strtoul(argv[3], NULL, 0));
	return 0;
}
