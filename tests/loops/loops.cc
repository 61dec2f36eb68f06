// SPDX-License-Identifier: GPL-2.0-only
// As loops.c, in C++.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common.h"

LOOP(divide_ring)
{
	std::vector<uint32_t> ring(opaque(1000), 12345678);
	size_t head = 0;

	while (count--)
		/* stall divide_ring: div */
		head = PICK((head + ring[head]) % ring.size(), (head + ring[head]) & 511);
	return head;
}

LOOP(divide_power)
{
	uint64_t result = 3, modulus = opaque(0x1fffffffffffffff);

	while (count--)
		/* stall divide_power: div */
		result = PICK((result * 7 + count) % modulus, (result * 7 + count) & modulus);
	return result;
}

LOOP(divide_mean)
{
	float mean = 0, weight = opaque(3);

	for (uint64_t i = 0; i < count; i++)
		/* stall divide_mean: div */
		mean += PICK((bytes[i % 4096] - mean) / weight, weight);
	return mean;
}

LOOP(root_distance)
{
	struct Point {
		double x, y;
	} point{ 1, 2 };

	while (count--) {
		/* stall root_distance: sqrt */
		point.x = PICK(std::sqrt(point.x), point.x) + point.y;
		point.y = count & 15;
	}
	return point.x;
}

LOOP(multiply_combine)
{
	uint32_t seed = 17, prime = opaque(16777619);

	for (; count >= 4096; count -= 4096) {
		for (uint8_t byte : std::span(bytes, 4096))
			/* stall multiply_combine: imul */
			seed = uint32_t(opaque(PICK(seed * prime, seed))) + byte;
	}
	return seed;
}

LOOP(miss_union_find)
{
	std::span parents(links);
	uint32_t element = 1;

	while (count--) {
		/* stall miss_union_find: \( */
		uint32_t parent = parents[element];

		if (parent == element)
			break;
		element = parent;
	}
	return element;
}

LOOP(miss_gather)
{
	double total = 0;

	for (uint64_t i = 0; i < count; i++)
		/* stall miss_gather: \( */
		total += 0.5 * links[scramble(i) & LINK_MASK];
	return total;
}

LOOP(branch_partition)
{
	std::array<uint8_t, 256> low{}, high{};
	uint8_t low_count = 0, high_count = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint8_t value = bytes[i % BYTE_COUNT];

		/* stall branch_partition: ^j */
		if (value < 128)
			low[low_count++] = opaque(value);
		else
			high[high_count++] = value;
	}
	return low[count % 256] + high[low_count];
}

LOOP(branch_classify)
{
	uint64_t digits = 0, letters = 0, others = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint8_t value = bytes[i % BYTE_COUNT];

		/* stall branch_classify: ^j */
		if (value < 80)
			digits = opaque(digits + value);
		/* stall branch_classify: ^j */
		else if (value < 170)
			letters = opaque(letters ^ value) + 1;
		else
			others++;
	}
	return digits + letters + others;
}

struct Shape {
	virtual ~Shape() = default;
	virtual uint64_t scale(uint64_t size) const = 0;
};

template <int Sides> struct Polygon : Shape {
	uint64_t scale(uint64_t size) const override
	{
		return size + Sides;
	}
};

LOOP(call_virtual)
{
	std::vector<std::unique_ptr<Shape>> shapes;
	uint64_t size = 0;

	shapes.push_back(std::make_unique<Polygon<3>>());
	shapes.push_back(std::make_unique<Polygon<4>>());
	shapes.push_back(std::make_unique<Polygon<5>>());
	shapes.push_back(std::make_unique<Polygon<6>>());
	while (count--)
		/* stall call_virtual: ^call +\* */
		size = shapes[bytes[count % BYTE_COUNT] / 64]->scale(size);
	return size;
}

LOOP(call_function)
{
	const std::function<uint64_t(uint64_t)> steps[] = {
		[](uint64_t value) { return value + 3; },
		[](uint64_t value) { return value ^ value >> 3; },
	};
	uint64_t value = 1;

	while (count--)
		/* stall call_function: ^call +\* */
		value = steps[bytes[count % BYTE_COUNT] / 128](value);
	return value;
}

LOOP(atomic_spinlock)
{
	static std::atomic<bool> locked;
	static uint64_t balance;

	while (count--) {
		/* stall atomic_spinlock: xchg */
		while (PICK(locked.exchange(true), locked.load()))
			;
		balance += count;
		locked.store(false, std::memory_order_release);
	}
	return balance;
}
