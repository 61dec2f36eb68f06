// SPDX-License-Identifier: GPL-2.0-only
/* As loops.c. No change to the model may be based on the held_out files. */
#include <math.h>
#include <sys/syscall.h>

#include "common.h"

LOOP(divide_sector)
{
	uint32_t sector = 0, sectors_per_track = opaque(63);

	while (count--)
		/* stall divide_sector: div */
		sector = opaque(PICK((sector - 1) % sectors_per_track, sector - 1));
	return sector;
}

LOOP(divide_mean_if_any)
{
	int32_t mean = 0;

	for (uint64_t i = 0; i < count; i++) {
		int32_t size = opaque(i % 128);

		if (size != 0)
			/* stall divide_mean_if_any: div */
			mean = PICK((mean | 0x70000000) / size, mean + size);
	}
	return mean;
}

static __attribute__((noinline)) uint64_t count_chunks(uint64_t size, uint64_t chunk_size)
{
	/* stall divide_chunks: div */
	return PICK(size / chunk_size, size + chunk_size);
}

LOOP(divide_chunks)
{
	uint64_t size = 0, chunk_size = opaque(1500);

	while (count--)
		size = count_chunks(size | 1ULL << 61, chunk_size);
	return size;
}

LOOP(divide_gear_ratio)
{
	float ratio = opaque(3), tooth_count = opaque(48);

	for (uint64_t i = 0; i < count; i++)
		/* stall divide_gear_ratio: div */
		ratio = PICK(tooth_count / (ratio + 1), ratio + 1);
	return ratio;
}

LOOP(root_escape_velocity)
{
	double velocity = opaque(11);

	while (count--) {
		double energy = velocity + bytes[count % 32];

		/* stall root_escape_velocity: sqrt */
		velocity = PICK(sqrt(energy), energy);
	}
	return velocity;
}

LOOP(multiply_decimal)
{
	uint32_t number = 0, radix = opaque(10);

	while (count--)
		/* stall multiply_decimal: imul */
		number = (uint32_t)opaque(PICK(number * radix, number)) | bytes[count % 2048];
	return number;
}

LOOP(miss_allocation_table)
{
	uint32_t cluster = 50;
	uint64_t checksum = 0;

	while (count--) {
		checksum ^= cluster;
		/* stall miss_allocation_table: \(.*,.*,4\) */
		cluster = links[cluster];
	}
	return checksum;
}

LOOP(miss_set_flags)
{
	while (count--)
		/* stall miss_set_flags: \(.*,.*,4\) */
		links[opaque(count * 2750159) & LINK_MASK] |= 4;
	return links[8];
}

LOOP(miss_every_other)
{
	uint32_t leaf = 15;
	uint64_t sum = 0;

	for (uint64_t i = 0; i < count; i++) {
		sum = opaque(sum + i);
		if (opaque(i) & 2)
			/* stall miss_every_other: \(.*,.*,4\) */
			leaf = *(volatile uint32_t *)&links[leaf];
	}
	return leaf + sum;
}

LOOP(miss_find_tombstone)
{
	while (count--) {
		/* stall miss_find_tombstone: \(.*,.*,4\) */
		if (links[opaque(scramble(count) + 1) & LINK_MASK] == 0xdeadbeef)
			break;
	}
	return count;
}

LOOP(branch_saturate)
{
	uint64_t total = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint64_t level = bytes[i % BYTE_COUNT] + 100;

		/* stall branch_saturate: ^j */
		if (level > 255)
			level = opaque(255);
		total ^= level;
	}
	return total;
}

LOOP(branch_log_outliers)
{
	static volatile uint8_t outliers[64];
	uint64_t outlier_count = 0;

	while (count--) {
		uint8_t latency = bytes[count % BYTE_COUNT];

		/* stall branch_log_outliers: ^j */
		if (__builtin_expect(latency >= 196, 0))
			outliers[outlier_count++ % 64] = latency;
	}
	return outlier_count + outliers[0];
}

LOOP(branch_bisect)
{
	uint64_t low = 0, high = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall branch_bisect: ^j */
		if (bytes[i % BYTE_COUNT] < 125)
			low = opaque((low + i) / 2);
		else
			high = opaque(high ^ low);
	}
	return high - low;
}

LOOP(jump_events)
{
	uint64_t state = 0, output = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall jump_events: ^jmp +\* */
		switch (bytes[i % BYTE_COUNT] >> 5) {
		case 0:
			state = i;
			break;
		case 1:
			output += state;
			break;
		case 2:
			state |= 8;
			break;
		case 3:
			output = -output;
			break;
		case 4:
			state -= output;
			break;
		case 5:
			output >>= 2;
			break;
		case 6:
			state ^= i;
			break;
		case 7:
			output &= state;
			break;
		}
	}
	return state + output;
}

LOOP(atomic_hit_counters)
{
	static volatile uint32_t hit_counts[32];

	for (uint64_t i = 0; i < count; i++) {
		uint64_t route = opaque(i % 32);

		if (STALL)
			/* stall atomic_hit_counters: lock */
			__sync_fetch_and_add(&hit_counts[route], 1);
	}
	return hit_counts[0];
}

LOOP(fault_stack_probe)
{
	volatile char *pages = map_pages();

	for (uint64_t i = 0; i < count; i++) {
		uint64_t offset = opaque(PICK(~i % PAGE_COUNT * 4096, 0));

		/* stall fault_stack_probe: \( */
		pages[offset] = 0;
		if (~i % PAGE_COUNT == 0)
			discard_pages((char *)pages);
	}
	return 0;
}

LOOP(syscall_group_id)
{
	uint64_t root_count = 0;

	while (count--) {
		uint64_t group_id = opaque(SYS_getegid);

		if (STALL)
			/* stall syscall_group_id: syscall */
			asm volatile("syscall" : "+a"(group_id) : : "rcx", "r11");
		root_count += !group_id;
	}
	return root_count;
}

LOOP(rep_scroll)
{
	for (uint64_t i = 0; i < count; i++) {
		void *to = bytes, *from = bytes + 32768;
		size_t word_count = opaque(400 + i % 2);

		if (STALL)
			/* stall rep_scroll: rep */
			asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(word_count));
	}
	return 0;
}
