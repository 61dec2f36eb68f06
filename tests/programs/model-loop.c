// SPDX-License-Identifier: GPL-2.0-only
/* Loops whose events are known exactly, for checking the PMU model. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifdef __x86_64__

#define PAGE 4096

/* The loop adds two instructions to each iteration: a decrement and a conditional branch. */
#define LOOP(name, body)                                                                         \
	static void name(unsigned long iteration_count, char *page)                              \
	{                                                                                        \
		asm volatile("sub $128, %%rsp\n"                                                 \
			     "1:" body "\n"                                                      \
			     "dec %[iteration_count]; jnz 1b\n"                                  \
			     "add $128, %%rsp"                                                   \
			     : [iteration_count] "+r"(iteration_count)                           \
			     : [page] "r"(page), [madvise] "i"(SYS_madvise),                     \
			       [discard] "i"(MADV_DONTNEED), [size] "i"(PAGE)                    \
			     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory"); \
	}

#define NOPS(count) ".fill " #count ", 1, 0x90;"

/*
 * 20 instructions an iteration, one of them a REP string and one restarted after a page fault. Six are
 * branches: two conditional, of which one is taken, a call, a return, a jump and a system call.
 */
LOOP(mixed, "mov %[page], %%rdi; mov %[size], %%esi; mov %[discard], %%edx\n"
	    "mov %[madvise], %%eax; syscall\n"
	    "movb $1, (%[page])\n"
	    "mov $40, %%ecx; rep stosb\n"
	    "call 2f; jmp 3f; 2: ret; 3:\n"
	    "xor %%edx, %%edx; jnz 1b; mov $7, %%ecx; div %%ecx\n" NOPS(3))
LOOP(nops, NOPS(1000))
LOOP(chain, ".rept 1000; inc %%eax; .endr")
LOOP(divide, "xor %%edx, %%edx; mov $7, %%ecx; div %%ecx;" NOPS(60))
LOOP(lock, "lock incl (%[page]);" NOPS(7))
LOOP(fence, "lfence;" NOPS(60))
LOOP(serialize, ".byte 0x0f, 0x01, 0xe8;" NOPS(60))
LOOP(miss, "clflush (%[page]); mov (%[page]), %%eax;" NOPS(60))
/* Two returns, of which the second goes past its call. */
LOOP(detour, "call 2f; call 3f; ud2; jmp 4f; 3: addq $2, (%%rsp); 2: ret; 4:")
/* The first branch depends on a bit of a pseudo-random number. */
LOOP(guess, "imul $1664525, %%eax; add $1013904223, %%eax; js 2f; nop; 2:")

static const struct {
	const char *name;
	void (*run)(unsigned long iteration_count, char *page);
} loops[] = {
	{ "mixed", mixed },   { "nops", nops },		  { "chain", chain }, { "divide", divide },
	{ "fence", fence },   { "serialize", serialize }, { "miss", miss },   { "guess", guess },
	{ "detour", detour }, { "lock", lock },
};

int main(int argc, char **argv)
{
	/* At a fixed address, so that a test can look for it in a record. */
	char *page = mmap((void *)0x10000000, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	unsigned long iteration_count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

	if (page == MAP_FAILED) {
		perror("mmap");
		return 1;
	}
	for (size_t i = 0; iteration_count && i < sizeof(loops) / sizeof(loops[0]); i++) {
		if (!strcmp(argv[1], loops[i].name)) {
			loops[i].run(iteration_count, page);
			return 0;
		}
	}
	fputs("usage: model-loop mixed|nops|chain|divide|fence|serialize|miss|guess|detour|lock COUNT\n",
	      stderr);
	return 2;
}

#else

int main(void)
{
	fputs("model-loop: the PMU model is for x86-64\n", stderr);
	return 3;
}

#endif
