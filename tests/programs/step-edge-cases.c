// SPDX-License-Identifier: GPL-2.0-only
/*
 * Do everything by which a program could notice that it is being stepped. Exits with 0 if it noticed
 * nothing, and else names the test. With an argument it goes on to exec itself, to do it all again.
 *
 * It is freestanding, since a dynamic loader would take most of the steps.
 */
#include <linux/rseq.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "step-bare.h"

#ifdef __x86_64__

#define TRAP_FLAG 0x100
#define SA_RESTORER 0x04000000
#define EXPECT(condition) \
	((condition) ? (void)0 : report_failure(#condition "\n", sizeof(#condition)))

static volatile long signal_count, flags_in_frame;

static void report_failure(const char *text, long size)
{
	bare_call(SYS_write, 2, (long)text, size, 0);
	bare_call(SYS_exit, 1, 0, 0, 0);
}

extern void restore_signal_frame(void);
asm(".pushsection .text; restore_signal_frame: mov $15, %eax; syscall; .popsection");

static void on_signal(int signal, siginfo_t *info, void *context)
{
	ucontext_t *frame = context;

	signal_count++;
	flags_in_frame |= frame->uc_mcontext.gregs[REG_EFL];
	if (signal == SIGILL)
		frame->uc_mcontext.gregs[REG_RIP] += 2;
}

static void install_handler(int signal)
{
	long action[] = { (long)on_signal, SA_SIGINFO | SA_RESTORER | SA_RESTART,
			  (long)restore_signal_frame, -1 };

	EXPECT(!bare_call(SYS_rt_sigaction, signal, (long)action, 0, 8));
	signal_count = 0;
	flags_in_frame = 0;
}

static void test_flag_copies(void)
{
	long pushed, shadowed, narrow = 0, after, r11;

	asm volatile("nop; nop; pushf; mov (%%rsp), %0; popf; nop; pushf; pop %1"
		     : "=r"(pushed), "=r"(after));
	asm volatile("mov %%ss, %k0; mov %k0, %%ss; pushf; pop %0" : "=r"(shadowed));
	asm volatile("pushfw; pop %w0" : "+r"(narrow));
	asm volatile("mov $39, %%eax; syscall; mov %%r11, %0" : "=r"(r11) : : "rax", "rcx", "r11");
	EXPECT(!(pushed & TRAP_FLAG));
	EXPECT(!(after & TRAP_FLAG));
	EXPECT(!(shadowed & TRAP_FLAG));
	EXPECT(!(narrow & TRAP_FLAG));
	EXPECT(!(r11 & TRAP_FLAG));
}

static void test_iret(void)
{
	long after;

	asm volatile("mov %%rsp, %%rax; mov %%ss, %%ecx; push %%rcx; push %%rax; pushf;"
		     "mov %%cs, %%ecx; push %%rcx; lea 1f(%%rip), %%rax; push %%rax; iretq;"
		     "1: nop; pushf; pop %0"
		     : "=r"(after)
		     :
		     : "rax", "rcx");
	EXPECT(!(after & TRAP_FLAG));
}

static void test_rep_string(void)
{
	static char from[200] = { [199] = 7 }, to[200];
	char *source = from, *target = to;
	long size = sizeof(to);

	asm volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(size) : : "memory");
	EXPECT(to[199] == 7 && !size);
}

static void test_signals(void)
{
	install_handler(SIGUSR1);
	install_handler(SIGILL);
	install_handler(SIGTRAP);
	bare_call(SYS_kill, bare_call(SYS_getpid, 0, 0, 0, 0), SIGUSR1, 0, 0);
	asm volatile("nop; ud2; nop; int3; nop; int3" : : : "memory");
	EXPECT(signal_count == 4);
	EXPECT(!(flags_in_frame & TRAP_FLAG));
}

/* One signal comes while it spins, and one while it sleeps. */
static void test_timer_signals(void)
{
	static const struct itimerval timer = { .it_value.tv_usec = 2000 };
	static const long blocked = 1L << (SIGALRM - 1), none;

	install_handler(SIGALRM);
	bare_call(SYS_setitimer, ITIMER_REAL, (long)&timer, 0, 0);
	while (!signal_count)
		;
	bare_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&blocked, 0, 8);
	bare_call(SYS_setitimer, ITIMER_REAL, (long)&timer, 0, 0);
	bare_call(SYS_rt_sigsuspend, (long)&none, 8, 0, 0);
	bare_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&none, 0, 8);
	EXPECT(signal_count == 2);
	EXPECT(!(flags_in_frame & TRAP_FLAG));
}

static void test_blocked_sigtrap(void)
{
	static const long trap = 1L << (SIGTRAP - 1);
	long mask = 0, action[4] = {};

	install_handler(SIGTRAP);
	bare_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&trap, 0, 8);
	bare_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&trap, (long)&mask, 8);
	bare_call(SYS_rt_sigaction, SIGTRAP, 0, (long)action, 8);
	EXPECT(mask == trap);
	EXPECT(action[0] == (long)on_signal);
}

static void test_ignored_sigtrap(void)
{
	static const long ignore[4] = { 1 /* SIG_IGN */ };
	long action[4] = {};

	bare_call(SYS_rt_sigaction, SIGTRAP, (long)ignore, 0, 8);
	bare_call(SYS_kill, bare_call(SYS_getpid, 0, 0, 0, 0), SIGTRAP, 0, 0);
	bare_call(SYS_rt_sigaction, SIGTRAP, 0, (long)action, 8);
	EXPECT(action[0] == ignore[0]);
}

/* Preemption may abort a restartable sequence, but not at each of several attempts. */
static void test_rseq(void)
{
	static struct rseq area;
	static struct rseq_cs section;
	long has_committed = 0;

	EXPECT(!bare_call(SYS_rseq, (long)&area, 32, 0, 0));
	for (int i = 0; i < 10 && !has_committed; i++)
		asm volatile(
			"lea 1f(%%rip), %%rax; mov %%rax, 8(%[section]); movq $2f - 1f, 16(%[section]);"
			"lea 3f(%%rip), %%rax; mov %%rax, 24(%[section]); mov %[section], %[descriptor];"
			"1: nop; jmp 5f; 5: inc %[flag]; 2: jmp 3f; .long 0; 3:"
			: [flag] "+r"(has_committed), [descriptor] "=m"(area.rseq_cs)
			: [section] "r"(&section)
			: "rax", "cc", "memory");
	EXPECT(has_committed);
}

/* A trap follows each instruction that begins with the flag set: the NOPs and the last three. */
static void test_own_trap_flag(void)
{
	install_handler(SIGTRAP);
	asm volatile("pushf; orl $0x100, (%%rsp); popf; nop; nop;"
		     "pushf; andl $~0x100, (%%rsp); popf; nop"
		     :
		     :
		     : "memory", "cc");
	EXPECT(signal_count == 5);
}

static void test_fork(void)
{
	long pid = SYS_fork, flags;
	int status = -1;

	asm volatile("nop; syscall; pushf; pop %1; or %%r11, %1"
		     : "+a"(pid), "=r"(flags)
		     :
		     : "rcx", "r11", "memory", "cc");
	if (!pid)
		bare_call(SYS_exit, !!(flags & TRAP_FLAG), 0, 0, 0);
	EXPECT(bare_call(SYS_wait4, pid, (long)&status, 0, 0) == pid);
	EXPECT(status == 0);
}

/* The same address holds a harmless run first, and then one with a PUSHF. */
static void test_rewritten_code(void)
{
	static volatile unsigned char page[4096] __attribute__((__aligned__(4096)));
	static const unsigned char versions[][4] = {
		{ 0x90, 0x31, 0xc0, 0xc3 }, /* nop; xor %eax, %eax; ret */
		{ 0x90, 0x9c, 0x58, 0xc3 }, /* nop; pushf; pop %rax; ret */
	};
	long flags;

	EXPECT(!bare_call(SYS_mprotect, (long)page, 1, PROT_READ | PROT_WRITE | PROT_EXEC, 0));
	for (int version = 0; version < 2; version++) {
		for (int i = 0; i < 4; i++)
			page[i] = versions[version][i];
		flags = ((long (*)(void))page)();
		EXPECT(!(flags & TRAP_FLAG));
	}
}

static int bare_main(long argc, char **argv)
{
	test_flag_copies();
	test_iret();
	test_rep_string();
	test_signals();
	test_timer_signals();
	test_blocked_sigtrap();
	test_ignored_sigtrap();
	test_rseq();
	test_own_trap_flag();
	test_fork();
	test_rewritten_code();
	if (argc > 1)
		EXPECT(!bare_call(SYS_execve, (long)"/proc/self/exe", (long)(argv + 1), 0, 0));
	return 0;
}

#else

static int bare_main(long argc, char **argv)
{
	return 3;
}

#endif
