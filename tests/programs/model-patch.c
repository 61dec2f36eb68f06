// SPDX-License-Identifier: GPL-2.0-only
/*
 * Patch a function while another CPU calls it, as Linux does for tracepoints. Print the number of
 * patches, and how many of them that CPU had not seen after a serializing instruction.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__

#include <cpuid.h>

#define PATCH_COUNT 1000

/* mov $0, %al; ret */
static const uint8_t initial_code[] = { 0xb0, 0x00, 0xc3 };
#define IMMEDIATE_OFFSET 1

static uint8_t *code;
static atomic_uint patched_count, checked_count;

static void *patch_code(void *unused)
{
	for (unsigned int count = 1; count <= PATCH_COUNT; count++) {
		((volatile uint8_t *)code)[IMMEDIATE_OFFSET] = count;
		patched_count = count;
		while (checked_count != count)
			;
	}
	return NULL;
}

int main(void)
{
	unsigned int stale_count = 0, registers[4];
	uint8_t (*get_immediate)(void);
	pthread_t thread;

	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the code runs while it is patched */
	code = mmap(NULL, sizeof(initial_code), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(1, "mmap");
	get_immediate = (typeof(get_immediate))memcpy(code, initial_code, sizeof(initial_code));
	if (pthread_create(&thread, NULL, patch_code, NULL))
		errx(1, "pthread_create");
	for (unsigned int count = 1; count <= PATCH_COUNT; count++) {
		while (patched_count != count)
			get_immediate();
		__get_cpuid(0, &registers[0], &registers[1], &registers[2], &registers[3]);
		stale_count += get_immediate() != (uint8_t)count;
		checked_count = count;
	}
	printf("%u %u\n", checked_count, stale_count);
	return 0;
}

#else

int main(void)
{
	errx(3, "the PMU model is for x86-64");
}

#endif
