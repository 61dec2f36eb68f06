/* SPDX-License-Identifier: GPL-2.0-only */
/* The data and main() of the C and C++ loops. Usage: PROGRAM NAME COUNT; prints nanoseconds. */
#ifndef PMUSKID_TESTS_LOOPS_COMMON_H
#define PMUSKID_TESTS_LOOPS_COMMON_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __cplusplus
#define LOOP(name) extern "C" uint64_t name(uint64_t count)
#else
#define LOOP(name) uint64_t name(uint64_t count)
#endif

#ifndef STALL
#define STALL 1
#endif

#define PICK(stalling, control) (STALL ? (stalling) : (control))

#define BYTE_COUNT (1 << 18)
#define LINK_MASK PICK((1 << 24) - 1, 1023)
#define PAGE_COUNT 1024

/* Random, or in the control build ascending, so that branches on them are predictable. */
static uint8_t bytes[BYTE_COUNT];

/* One cycle through 64 MiB, or in the control build through 4 KiB. */
static uint32_t links[LINK_MASK + 1];

/* Hides @value from the optimizer. */
static inline uint64_t opaque(uint64_t value)
{
	asm volatile("" : "+r"(value));
	return value;
}

static inline uint64_t scramble(uint64_t value)
{
	return value * 0x9e3779b97f4a7c15 >> 36;
}

static inline char *map_pages(void)
{
	void *pages = mmap(NULL, PAGE_COUNT * 4096, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, PAGE_COUNT * 4096, MADV_NOHUGEPAGE);
	return (char *)pages;
}

static inline void discard_pages(char *pages)
{
	madvise(pages, PAGE_COUNT * 4096, MADV_DONTNEED);
}

static __attribute__((noinline)) void prepare_data(const char *name)
{
	uint64_t state = 1;

	for (size_t i = 0; i < BYTE_COUNT; i++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		bytes[i] = PICK(state >> 56, i * 256 / BYTE_COUNT);
	}
	if (strncmp(name, "miss", 4) != 0)
		return;
	for (size_t i = 0; i <= LINK_MASK; i++)
		links[i] = (i * 1664525 + 1013904223) & LINK_MASK;
}

int main(int argc, char **argv)
{
	void *loop = argc == 3 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;
	clock_t start;

	if (!loop)
		return 2;
	prepare_data(argv[1]);
	start = clock();
	opaque(((uint64_t (*)(uint64_t))loop)(strtoull(argv[2], NULL, 0)));
	printf("%ld\n", (clock() - start) * (1000000000 / CLOCKS_PER_SEC));
	return 0;
}

#endif
