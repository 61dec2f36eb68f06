// SPDX-License-Identifier: GPL-2.0-only
// As held_out.c, in C++.
#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <vector>

#include "common.h"

LOOP(divide_timer_wheel)
{
	const std::vector<uint16_t> wheel(opaque(600));
	uint64_t slot = 0;

	for (uint64_t i = 0; i < count; i++)
		/* stall divide_timer_wheel: div */
		slot = opaque(PICK((slot | 1ULL << 59) % wheel.size(), slot | 1ULL << 59));
	return slot;
}

LOOP(divide_quantize)
{
	int32_t coefficient = 0;

	for (uint64_t i = 0; i < count; i++) {
		int32_t step = bytes[i % 64] + 1;

		/* stall divide_quantize: div */
		coefficient = opaque(PICK((coefficient | 1 << 30) / step, coefficient | step));
	}
	return coefficient;
}

LOOP(divide_sigmoid)
{
	double activation = opaque(1), gain = opaque(6);

	while (count--)
		/* stall divide_sigmoid: div */
		activation = PICK(gain / (1 + activation), 1 + activation);
	return activation;
}

LOOP(root_loudness)
{
	float loudness = opaque(2);

	for (uint64_t i = 0; i < count; i++) {
		float energy = loudness + float(int(i & 127));

		/* stall root_loudness: sqrt */
		loudness = PICK(std::sqrt(energy), energy);
	}
	return loudness;
}

LOOP(multiply_tabulate)
{
	uint64_t key = 7, factor = opaque(0x9ddfea08eb382d69);

	for (uint64_t i = 0; i < count; i++)
		/* stall multiply_tabulate: imul */
		key = i - opaque(PICK(key * factor, key));
	return key;
}

LOOP(miss_join_column)
{
	uint64_t sum = 0;

	for (uint64_t row = 0; row < count; row++)
		/* stall miss_join_column: \(.*,.*,4\) */
		sum += links[opaque(row * 3145739) & LINK_MASK];
	return sum;
}

LOOP(miss_lru_list)
{
	uint32_t entry = 61, newest = 0;

	while (count--) {
		/* stall miss_lru_list: \(.*,.*,4\) */
		entry = links[entry];
		newest |= entry;
	}
	return newest;
}

struct Forest {
	const uint32_t *parents = links;

	[[gnu::noinline]] uint32_t get_parent(uint32_t node) const
	{
		/* stall miss_parent: \(.*,.*,4\) */
		return parents[node];
	}
};

LOOP(miss_parent)
{
	const Forest forest;
	uint32_t node = 19;

	for (uint64_t i = 0; i < count; i++)
		node = forest.get_parent(node);
	return node;
}

LOOP(branch_visible)
{
	std::vector<uint32_t> visible(1024);
	size_t size = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall branch_visible: ^j */
		if (bytes[i % BYTE_COUNT] > 100)
			visible[++size % 1024] = i;
	}
	return visible[3];
}

LOOP(branch_huffman)
{
	uint64_t bits = 0, bit_count = 0;

	for (uint64_t i = 0; i < count; i++) {
		/* stall branch_huffman: ^j */
		if (bytes[i % BYTE_COUNT] < 150) {
			bits = opaque(bits << 1);
			bit_count += 1;
		} else {
			bits = opaque(bits << 3 | 5);
			bit_count += 3;
		}
	}
	return bits + bit_count;
}

LOOP(branch_flush_batch)
{
	uint64_t batch = 0, flushed = 0;

	for (uint64_t i = 0; i < count; i++) {
		batch = opaque(batch + 1);
		/* stall branch_flush_batch: ^j */
		if (bytes[i % BYTE_COUNT] < 58) [[unlikely]] {
			flushed = opaque(flushed ^ batch);
			batch = i;
		}
	}
	return flushed;
}

LOOP(call_validators)
{
	const uint64_t limit = opaque(1000);
	const std::array<std::function<bool(uint64_t)>, 2> validators = {
		[limit](uint64_t value) { return value > limit; },
		[limit](uint64_t value) { return (value & limit) == 0; },
	};
	uint64_t valid_count = 0;

	for (uint64_t i = 0; i < count; i++)
		/* stall call_validators: ^call +\* */
		valid_count += validators[opaque(bytes[i % BYTE_COUNT] / 128)](i);
	return valid_count;
}

LOOP(atomic_progress)
{
	static std::atomic<uint64_t> done_bytes;
	uint64_t last_report = 0;

	for (uint64_t i = 0; i < count; i++)
		/* stall atomic_progress: lock */
		last_report |= opaque(PICK(done_bytes += 4096, i));
	return last_report;
}

LOOP(atomic_take_work)
{
	static std::array<std::atomic<uint32_t>, 8> slots;
	uint64_t sum = 0;

	while (count--)
		/* stall atomic_take_work: xchg */
		sum += opaque(PICK(slots[count % 8].exchange(1), count));
	return sum;
}
