// SPDX-License-Identifier: GPL-2.0-only
/*
 * Situations in which a tracer can miscount or disturb a program. Runs the scenario that the
 * argument names, and exits with 0 if the program behaved as it does unobserved.
 *
 * Each scenario calls run_traced_part(), the function to trace. Only the calls of count_call() that
 * are made within it belong in that trace.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NOIPA __attribute__((__noipa__))
#define EXPECT(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

constexpr size_t STACK_SIZE = 1 << 16;

static volatile sig_atomic_t signal_count, signal_sender;

static NOIPA void count_call(void)
{
}

static NOIPA void run_traced_part(void (*function)(void))
{
	function();
	count_call();
}

static NOIPA void do_nothing(void)
{
}

static void count_signal(int, siginfo_t *info, void *)
{
	signal_count++;
	signal_sender = info->si_pid;
}

static void install_handler(int signal)
{
	sigaction(signal,
		  &(struct sigaction){ .sa_sigaction = count_signal, .sa_flags = SA_SIGINFO },
		  NULL);
}

static void block_all_signals(sigset_t *previous)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, previous);
}

static void *make_calls(void *count)
{
	for (uintptr_t i = 0; i < (uintptr_t)count; i++)
		run_traced_part(do_nothing);
	return NULL;
}

/* 10 calls in the first new thread, and 20 in the second. */
static void run_threads(void)
{
	pthread_t threads[2];

	pthread_create(&threads[0], NULL, make_calls, (void *)10);
	pthread_create(&threads[1], NULL, make_calls, (void *)20);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void *exec_threads(void *)
{
	execl("/proc/self/exe", "step-scenarios", "threads", NULL);
	err(1, "exec");
}

/* 3 calls in a forked child, and 30 after an exec by its second thread. */
static void run_children(void)
{
	pthread_t thread;
	int status = -1;

	if (!fork()) {
		make_calls((void *)3);
		pthread_create(&thread, NULL, exec_threads, NULL);
		pause();
	}
	wait(&status);
	EXPECT(status == 0);
}

static ucontext_t main_context, coroutine_context;

static void run_coroutine(void)
{
	for (;;)
		swapcontext(&coroutine_context, &main_context);
}

static void resume_coroutine(void)
{
	swapcontext(&main_context, &coroutine_context);
}

/* The coroutine's stack is in this frame, and so above that of the traced function. */
static void run_coroutines(void)
{
	char stack[STACK_SIZE];

	getcontext(&coroutine_context);
	coroutine_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine_context, run_coroutine, 0);
	for (int i = 0; i < 5; i++) {
		run_traced_part(resume_coroutine);
		count_call();
	}
}

static jmp_buf jump_buffer;

static void count_and_jump(void)
{
	count_call();
	longjmp(jump_buffer, 1);
}

static NOIPA void call_from_large_frame(void)
{
	volatile char padding[4096] = {};

	run_traced_part(count_and_jump);
	EXPECT(padding[0]);
}

static void run_longjmp(void)
{
	for (volatile int i = 0; i < 5; i++) {
		if (!setjmp(jump_buffer))
			call_from_large_frame();
		count_call();
	}
}

static jmp_buf coroutine_buffer;

static void run_jumping_coroutine(void)
{
	for (;;) {
		if (!setjmp(coroutine_buffer))
			longjmp(jump_buffer, 1);
	}
}

static void resume_jumping_coroutine(void)
{
	if (!setjmp(jump_buffer))
		longjmp(coroutine_buffer, 1);
}

/* As run_coroutines(), but after the coroutine's start every switch is a longjmp(). */
static void run_longjmp_coroutines(void)
{
	char stack[STACK_SIZE];

	getcontext(&coroutine_context);
	coroutine_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine_context, run_jumping_coroutine, 0);
	if (!setjmp(jump_buffer))
		setcontext(&coroutine_context);
	run_traced_part(resume_jumping_coroutine);
	count_call();
}

static void raise_sigusr1(void)
{
	raise(SIGUSR1);
}

/* With SS_AUTODISARM the kernel does not consider the handler to be on the alternate stack. */
static void run_signal_stack(void)
{
	const int auto_disarm = (int)(1U << 31);
	char stack[STACK_SIZE];

	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = count_signal,
				       .sa_flags = SA_SIGINFO | SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 4; i++) {
		EXPECT(!sigaltstack(&(stack_t){ stack, i % 2 ? auto_disarm : 0, sizeof(stack) },
				    NULL));
		run_traced_part(raise_sigusr1);
		count_call();
	}
	EXPECT(signal_count == 4);
}

static void raise_sigtrap(void)
{
	raise(SIGTRAP);
}

static void run_blocked_sigtrap(void)
{
	sigset_t initial_mask, mask;

	install_handler(SIGTRAP);
	block_all_signals(&initial_mask);
	run_traced_part(raise_sigtrap);
	run_traced_part(do_nothing);
	EXPECT(signal_count == 0);
	sigprocmask(SIG_SETMASK, &initial_mask, &mask);
	EXPECT(sigismember(&mask, SIGTRAP));
	EXPECT(signal_count == 1 && signal_sender == getpid());
}

static void check_sigtrap_is_ignored(void)
{
	raise(SIGTRAP);
	EXPECT(signal(SIGTRAP, SIG_IGN) == SIG_IGN);
}

static void run_ignored_sigtrap(void)
{
	signal(SIGTRAP, SIG_IGN);
	run_traced_part(check_sigtrap_is_ignored);
	run_traced_part(do_nothing);
	check_sigtrap_is_ignored();
}

static void wait_with_temporary_mask(void)
{
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	kill(getpid(), SIGUSR1);
	EXPECT(epoll_pwait(epoll_create1(0), &event, 1, -1, &none) < 0 && errno == EINTR);
}

static void run_temporary_mask(void)
{
	install_handler(SIGUSR1);
	block_all_signals(NULL);
	wait_with_temporary_mask();
	run_traced_part(wait_with_temporary_mask);
	EXPECT(signal_count == 2);
}

static NOIPA void run_implementation(void)
{
	count_call();
}

static void (*resolve_ifunc(void))(void)
{
	return run_implementation;
}

void run_ifunc_target(void) __attribute__((__ifunc__("resolve_ifunc")));

static void run_ifunc(void)
{
	for (int i = 0; i < 7; i++)
		run_ifunc_target();
}

/* Calls until a signal ends it, in two threads. Writes a line once both exist. */
static void *call_forever(void *)
{
	for (;;) {
		run_traced_part(do_nothing);
		usleep(1000);
	}
	return NULL;
}

static void run_forever(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, call_forever, NULL);
	EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
	call_forever(NULL);
}

#ifdef __x86_64__

/* One five-byte NOP and a return; then five NOPs and a return. */
void run_patch_site(void);
asm(".pushsection .text; .p2align 3; .type run_patch_site, @function; run_patch_site: .byte 0x0f, 0x1f, 0x44, 0, 0; ret; .size run_patch_site, 6; .popsection");

static void run_patched_code(void)
{
	char *code = (char *)run_patch_site, *page = code - (uintptr_t)code % getpagesize();

	run_patch_site();
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): this code is in that page too */
	EXPECT(!mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC));
	memset(code, 0x90, 5);
	EXPECT(!mprotect(page, 1, PROT_READ | PROT_EXEC));
	for (int i = 0; i < 10; i++)
		run_patch_site();
}

static void run_code_patched_through_proc(void)
{
	int fd = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);

	run_patch_site();
	EXPECT(pwrite(fd, "\x90\x90\x90\x90\x90", 5, (off_t)run_patch_site) == 5);
	for (int i = 0; i < 10; i++)
		run_patch_site();
}

constexpr int COMMITS_PER_THREAD = 20;
static volatile int commit_count;

/* A plain load, add and store, which is atomic on one CPU. Returns false if it is aborted. */
static NOIPA bool try_increment(void)
{
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	bool has_committed;

	asm volatile(
		".pushsection .data; .balign 32; 0: .long 0, 0; .quad 1f, 2f - 1f, 3f; .popsection;"
		"lea 0b(%%rip), %%rax; mov %%rax, %[descriptor];"
		"1: mov %[count], %%eax; inc %%eax; mov %%eax, %[count];"
		"2: mov $1, %%al; jmp 4f; .long %c[signature]; 3: mov $0, %%al; 4:"
		: "=&a"(has_committed), [descriptor] "=m"(area->rseq_cs), [count] "+m"(commit_count)
		: [signature] "i"(RSEQ_SIG)
		: "cc");
	return has_committed;
}

static void increment_repeatedly(void)
{
	for (int commits = 0, attempts = 0; commits < COMMITS_PER_THREAD;
	     commits += try_increment())
		EXPECT(attempts++ < 10 * COMMITS_PER_THREAD);
}

static void *run_rseq_thread(void *)
{
	run_traced_part(increment_repeatedly);
	return NULL;
}

static void run_rseq(void)
{
	pthread_t threads[3];
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	EXPECT(__rseq_size && !sched_setaffinity(0, sizeof(cpus), &cpus));
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, run_rseq_thread, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	EXPECT(commit_count == 3 * COMMITS_PER_THREAD);
}

/* More distinct blocks than the module or the library caches, between two uses of the same ones. */
static void overflow_caches(void)
{
	count_call();
	asm volatile(".rept 70000\n jmp 1f; int3; 1:\n .endr");
	count_call();
}

static void run_large_code(void)
{
	run_traced_part(overflow_caches);
}

#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "threads", run_threads },
		{ "children", run_children },
		{ "coroutines", run_coroutines },
		{ "longjmp", run_longjmp },
		{ "longjmp-coroutines", run_longjmp_coroutines },
		{ "signal-stack", run_signal_stack },
		{ "blocked-sigtrap", run_blocked_sigtrap },
		{ "ignored-sigtrap", run_ignored_sigtrap },
		{ "temporary-mask", run_temporary_mask },
		{ "ifunc", run_ifunc },
		{ "forever", run_forever },
#ifdef __x86_64__
		{ "patched-code", run_patched_code },
		{ "proc-mem", run_code_patched_through_proc },
		{ "rseq", run_rseq },
		{ "large-code", run_large_code },
#endif
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	errx(2, "usage: step-scenarios SCENARIO");
}
