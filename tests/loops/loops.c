// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loops with one stall each. score_loops.py builds them with STALL=1 and with STALL=0.
 * A comment "stall NAME: REGEX" marks the next line, and the instructions of it that stall.
 */
#include <math.h>
#include <sys/syscall.h>

#include "common.h"

LOOP(divide_digits)
{
	uint64_t sum = 0, base = opaque(STALL ? 10 : 4), value = 1;

	while (count--) {
		value = (value | 1ULL << 62) + sum;
		/* stall divide_digits: div */
		sum += PICK(value % base, value & base);
	}
	return sum;
}

LOOP(divide_gcd)
{
	uint32_t a = 1, b = 1;

	while (count--) {
		/* stall divide_gcd: div */
		uint32_t rest = PICK(a % b, a & b);

		a = b + 0x7fff0000;
		b = (rest & 1023) + 3;
	}
	return a;
}

LOOP(divide_bucket)
{
	int slot = 0, size = (int)opaque(1021);

	while (count--) {
		/* stall divide_bucket: div */
		slot = PICK((slot + 77777777) % size, (slot + 7) & size);
		slot += bytes[slot];
	}
	return slot;
}

LOOP(divide_newton)
{
	double x = 1, target = (double)opaque(12345);

	while (count--)
		/* stall divide_newton: div */
		x = 0.5 * (x + PICK(target / x, target));
	return (uint64_t)x;
}

LOOP(root_norm)
{
	double length = 1;

	for (uint64_t i = 0; i < count; i++)
		/* stall root_norm: sqrt */
		length = PICK(sqrt(length), length) + bytes[i % 4096];
	return (uint64_t)length;
}

LOOP(multiply_lcg)
{
	uint64_t state = 1, factor = opaque(2862933555777941757);

	for (uint64_t i = 0; i < count; i++)
		/* stall multiply_lcg: imul */
		state = opaque(PICK(state * factor, state)) ^ i;
	return state;
}

LOOP(miss_list)
{
	uint64_t index = 0, sum = 0;

	while (count--) {
		/* stall miss_list: \( */
		index = links[index];
		sum += index & 7;
	}
	return sum;
}

LOOP(miss_probe)
{
	uint64_t hits = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall miss_probe: \( */
		if (links[scramble(i) & LINK_MASK] == UINT32_MAX)
			hits = opaque(hits + i);
	}
	return hits;
}

LOOP(miss_histogram)
{
	for (uint64_t i = 0; i < count; i++)
		/* stall miss_histogram: \( */
		links[scramble(i) & LINK_MASK]++;
	return links[0];
}

LOOP(miss_store)
{
	static volatile uint64_t progress;

	for (uint64_t i = 0; i < count; i++) {
		/* stall miss_store: mov.*\)$ */
		links[scramble(i) & LINK_MASK] = i;
		progress = i;
	}
	return progress;
}

LOOP(branch_filter)
{
	static uint8_t output[256];
	uint8_t length = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint8_t value = bytes[i % BYTE_COUNT];

		/* stall branch_filter: ^j */
		if (value > 100)
			output[length++] = value;
	}
	return output[length];
}

LOOP(branch_escape)
{
	uint64_t length = 0, escapes = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall branch_escape: ^j */
		if (__builtin_expect(bytes[i % BYTE_COUNT] < 40, 0))
			escapes = opaque(escapes + 1) ^ length;
		length = opaque(length + 1);
	}
	return length + escapes;
}

LOOP(branch_trip_count)
{
	uint64_t sum = 0;

	for (uint64_t i = 0; i < count; i++) {
		unsigned int repeats = bytes[i % BYTE_COUNT] / 64 + 1;

		do {
			sum = opaque(sum + repeats);
			/* stall branch_trip_count: ^j */
		} while (--repeats);
	}
	return sum;
}

LOOP(jump_opcodes)
{
	static const void *const handlers[] = { &&add, &&shift, &&negate, &&mix };
	uint64_t accumulator = 1;

	while (count--) {
		/* stall jump_opcodes: ^jmp +\* */
		goto *handlers[bytes[count % BYTE_COUNT] / 64];
add:
		accumulator += count;
		continue;
shift:
		accumulator >>= 1;
		continue;
negate:
		accumulator = -accumulator;
		continue;
mix:
		accumulator ^= count << 2;
	}
	return accumulator;
}

LOOP(atomic_refcount)
{
	static volatile int references;
	uint64_t sum = 0;

	while (count--) {
		/* stall atomic_refcount: lock */
		PICK(__sync_add_and_fetch(&references, 1), references = 1);
		sum = opaque(sum + count);
	}
	return sum;
}

LOOP(serialize_timestamp)
{
	uint64_t last = 0, max_gap = 0;

	while (count--) {
		/* stall serialize_timestamp: rdtsc */
		uint64_t now = PICK(__builtin_ia32_rdtsc(), opaque(count));

		max_gap = now - last > max_gap ? now - last : max_gap;
		last = now;
	}
	return max_gap;
}

LOOP(fault_initialize)
{
	char *pages = map_pages();

	for (uint64_t i = 0; i < count; i++) {
		volatile uint64_t *header = (uint64_t *)(pages + PICK(i % PAGE_COUNT * 4096, 0));

		/* stall fault_initialize: mov.*\)$ */
		header[0] = i;
		header[1] = count;
		if (i % PAGE_COUNT == PAGE_COUNT - 1)
			discard_pages(pages);
	}
	return 0;
}

LOOP(syscall_poll)
{
	uint64_t changes = 0, last = 0;

	while (count--) {
		uint64_t result = opaque(SYS_getgid);

		if (STALL)
			/* stall syscall_poll: syscall */
			asm volatile("syscall" : "+a"(result) : : "rcx", "r11");
		changes += result != last;
		last = result;
	}
	return changes;
}
