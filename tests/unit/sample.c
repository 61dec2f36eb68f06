// SPDX-License-Identifier: GPL-2.0-only
/* The sample decoder, against records laid out as <linux/perf_event.h> documents them. */
#include <pmuskid/sample.h>

#include "perfdata/ibs.h"

#define BRANCH_COUNTERS (1ULL << 19)

struct record_builder {
	uint64_t words[512];
	size_t nr;
	uint64_t type;
};

/* Appends a random word if the field is there. Returns it, or 0. */
static uint64_t append_field(struct record_builder *record_builder, uint64_t which)
{
	if (!(record_builder->type & which))
		return 0;
	record_builder->words[record_builder->nr] =
		(uint64_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
	return record_builder->words[record_builder->nr++];
}

static void *append_random_words(struct record_builder *record_builder, size_t nr)
{
	void *start = record_builder->words + record_builder->nr;

	while (nr--)
		append_field(record_builder, record_builder->type);
	return start;
}

static uint64_t append_count(struct record_builder *record_builder)
{
	record_builder->words[record_builder->nr] = g_test_rand_int_range(0, 9);
	return record_builder->words[record_builder->nr++];
}

static uint64_t build_read(struct record_builder *record_builder, uint64_t format)
{
	size_t times = __builtin_popcountll(format & 3);
	size_t tags = __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	const uint64_t *values;
	uint64_t nr;

	if (!(format & PERF_FORMAT_GROUP))
		return *(uint64_t *)append_random_words(record_builder, 1 + times + tags);
	nr = append_count(record_builder);
	append_random_words(record_builder, times);
	values = append_random_words(record_builder, nr * (1 + tags));
	return nr ? *values : 0;
}

static void build_regs(struct record_builder *record_builder, uint64_t mask,
		       struct pmuskid_regs *regs)
{
	uint64_t abi = g_test_rand_int_range(0, 3);

	record_builder->words[record_builder->nr++] = abi;
	if (abi)
		*regs = (struct pmuskid_regs){
			mask, append_random_words(record_builder, __builtin_popcountll(mask))
		};
}

static void build_arrays(struct record_builder *record_builder, const struct perf_event_attr *attr,
			 struct pmuskid_sample *expected)
{
	uint64_t type = record_builder->type, nr;

	if (type & PERF_SAMPLE_READ)
		expected->count = build_read(record_builder, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		expected->nr_callchain = append_count(record_builder);
		expected->callchain = append_random_words(record_builder, expected->nr_callchain);
	}
	if (type & PERF_SAMPLE_RAW) {
		nr = g_test_rand_int_range(0, 9);
		expected->raw_size = 8 * nr + 4;
		expected->raw = (char *)(record_builder->words + record_builder->nr) + 4;
		record_builder->words[record_builder->nr++] = expected->raw_size;
		append_random_words(record_builder, nr);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		expected->nr_branches = append_count(record_builder);
		append_random_words(record_builder,
				    !!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
		expected->branches = append_random_words(record_builder, 3 * expected->nr_branches);
		append_random_words(record_builder, attr->branch_sample_type & BRANCH_COUNTERS ?
							    expected->nr_branches :
							    0);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		build_regs(record_builder, attr->sample_regs_user, &expected->user_regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		nr = append_count(record_builder);
		record_builder->words[record_builder->nr - 1] *= 8;
		append_random_words(record_builder, nr + !!nr);
	}
}

static void build_sample(struct record_builder *record_builder, const struct perf_event_attr *attr,
			 struct pmuskid_sample *expected)
{
	uint64_t type = record_builder->type, word;

	expected->id = append_field(record_builder, PERF_SAMPLE_IDENTIFIER);
	expected->ip = append_field(record_builder, PERF_SAMPLE_IP);
	word = append_field(record_builder, PERF_SAMPLE_TID);
	expected->pid = (int32_t)word;
	expected->tid = (int32_t)(word >> 32);
	expected->time = append_field(record_builder, PERF_SAMPLE_TIME);
	expected->data_address = append_field(record_builder, PERF_SAMPLE_ADDR);
	expected->id = append_field(record_builder, PERF_SAMPLE_ID) ?: expected->id;
	append_field(record_builder, PERF_SAMPLE_STREAM_ID);
	expected->cpu = (uint32_t)append_field(record_builder, PERF_SAMPLE_CPU);
	expected->period = append_field(record_builder, PERF_SAMPLE_PERIOD) ?: attr->sample_period;
	build_arrays(record_builder, attr, expected);
	word = append_field(record_builder, PERF_SAMPLE_WEIGHT_TYPE);
	expected->latency = type & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)word : word;
	expected->data_source = append_field(record_builder, PERF_SAMPLE_DATA_SRC);
	expected->transaction = append_field(record_builder, PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		build_regs(record_builder, attr->sample_regs_intr, &expected->regs);
	expected->physical_address = append_field(record_builder, PERF_SAMPLE_PHYS_ADDR);
	append_field(record_builder, PERF_SAMPLE_CGROUP);
	append_field(record_builder, PERF_SAMPLE_DATA_PAGE_SIZE);
	append_field(record_builder, PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX) {
		word = append_count(record_builder);
		record_builder->words[record_builder->nr - 1] *= 8;
		append_random_words(record_builder, word);
	}
}

#define ASSERT_MEMBER_EQUAL(member) \
	g_assert_cmpuint((uint64_t)actual->member, ==, (uint64_t)expected->member)

static void assert_samples_equal(const struct pmuskid_sample *actual,
				 const struct pmuskid_sample *expected)
{
	ASSERT_MEMBER_EQUAL(id);
	ASSERT_MEMBER_EQUAL(ip);
	ASSERT_MEMBER_EQUAL(pid);
	ASSERT_MEMBER_EQUAL(tid);
	ASSERT_MEMBER_EQUAL(time);
	ASSERT_MEMBER_EQUAL(data_address);
	ASSERT_MEMBER_EQUAL(cpu);
	ASSERT_MEMBER_EQUAL(period);
	ASSERT_MEMBER_EQUAL(count);
	ASSERT_MEMBER_EQUAL(nr_callchain);
	ASSERT_MEMBER_EQUAL(callchain);
	ASSERT_MEMBER_EQUAL(raw_size);
	ASSERT_MEMBER_EQUAL(raw);
	ASSERT_MEMBER_EQUAL(nr_branches);
	ASSERT_MEMBER_EQUAL(branches);
	ASSERT_MEMBER_EQUAL(user_regs.mask);
	ASSERT_MEMBER_EQUAL(user_regs.values);
	ASSERT_MEMBER_EQUAL(latency);
	ASSERT_MEMBER_EQUAL(data_source);
	ASSERT_MEMBER_EQUAL(transaction);
	ASSERT_MEMBER_EQUAL(regs.mask);
	ASSERT_MEMBER_EQUAL(regs.values);
	ASSERT_MEMBER_EQUAL(physical_address);
}

static int parse_words(const struct perf_event_attr *attr, uint64_t *words, size_t nr,
		       uint16_t misc, struct pmuskid_sample *sample)
{
	const struct perf_event_header header = { PERF_RECORD_SAMPLE, misc, 8 * nr };

	memcpy(words, &header, sizeof(header));
	memset(sample, 0xff, sizeof(*sample));
	return pmuskid_sample_parse(attr, (const void *)words, sample);
}

static void test_every_layout(void)
{
	for (int round = 0; round < 3000; round++) {
		const struct perf_event_attr attr = {
			.sample_type = g_test_rand_int_range(1, PERF_SAMPLE_MAX),
			.read_format = g_test_rand_int_range(0, PERF_FORMAT_MAX),
			.branch_sample_type = g_test_rand_int_range(0, 1 << 20),
			.sample_regs_user = (uint32_t)g_test_rand_int(),
			.sample_regs_intr = (uint32_t)g_test_rand_int(),
			.sample_period = 1234,
		};
		struct record_builder record_builder = { .nr = 1, .type = attr.sample_type };
		struct pmuskid_sample expected = { 0 }, actual;

		build_sample(&record_builder, &attr, &expected);
		g_assert_cmpint(
			parse_words(&attr, record_builder.words, record_builder.nr, 0, &actual), ==,
			0);
		assert_samples_equal(&actual, &expected);

		/* A copy of the exact size, so that the sanitizer sees any read beyond it. */
		for (size_t nr = 1; nr < record_builder.nr; nr++) {
			g_autofree uint64_t *copy = g_memdup2(record_builder.words, 8 * nr);

			g_assert_cmpint(parse_words(&attr, copy, nr, 0, &actual), ==, -EBADMSG);
		}
	}
}

static void test_huge_count(void)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_BRANCH_STACK };
	uint64_t words[] = { 0, UINT64_MAX / 3 + 1, 0, 0 };
	struct pmuskid_sample actual;

	g_assert_cmpint(parse_words(&attr, words, G_N_ELEMENTS(words), 0, &actual), ==, -EBADMSG);
}

static void test_overshoot(void)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_CPU };
	uint64_t words[] = { 0, 3 };
	struct pmuskid_sample actual;

	parse_words(&attr, words, 2, 0, &actual);
	g_assert_cmpint(actual.overshoot, ==, PMUSKID_UNKNOWN);
	words[1] |= (uint64_t)(1 | PMUSKID_EXTRA_LATE) << 32;
	parse_words(&attr, words, 2, 0, &actual);
	g_assert_cmpint(actual.overshoot, ==, 0);
	g_assert_cmpuint(actual.flags, ==, PMUSKID_EXTRA_LATE);
	g_assert_cmpuint(actual.cpu, ==, 3);
}

static void test_landing(void)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN };
	uint64_t words[] = { 0, 0x1000, 2, PERF_CONTEXT_USER, 0x1004 };
	struct pmuskid_sample actual;

	parse_words(&attr, words, 5, PERF_RECORD_MISC_USER, &actual);
	g_assert_true(actual.has_landing && actual.landing == 0x1000);
	attr.precise_ip = 2;
	parse_words(&attr, words, 5, PERF_RECORD_MISC_USER, &actual);
	g_assert_true(actual.has_landing && actual.landing == 0x1004 && !actual.landing_in_kernel);

	attr.exclude_callchain_kernel = 1;
	parse_words(&attr, words, 5, PERF_RECORD_MISC_KERNEL, &actual);
	g_assert_false(actual.has_landing);
	words[3] = PERF_CONTEXT_KERNEL;
	parse_words(&attr, words, 5, PERF_RECORD_MISC_USER, &actual);
	g_assert_true(actual.has_landing && actual.landing_in_kernel);
	words[2] = 0;
	parse_words(&attr, words, 3, PERF_RECORD_MISC_USER, &actual);
	g_assert_false(actual.has_landing);
}

static void test_registers(void)
{
	const struct pmuskid_regs regs = { 0x105, (const uint64_t[]){ 10, 12, 18 } };
	uint64_t value;

	g_assert_true(pmuskid_regs_get(&regs, 8, &value) && value == 18);
	g_assert_false(pmuskid_regs_get(&regs, 1, &value));
	g_assert_false(pmuskid_regs_get(&regs, 64, &value));
}

static void test_ibs(void)
{
	struct {
		uint32_t caps;
		uint64_t control, rip, data, data2, data3, linear, physical, target;
	} __attribute__((__packed__)) raw = { .caps = 0x3ff, .linear = 0x7000, .target = 0x4000 };
	struct ibs_op op;

	raw.data = 0x00090005;
	raw.data3 = 250ULL << 32 | 1 << 17 | 1 << 7 | 1;
	g_assert_true(ibs_op_decode(&raw, sizeof(raw), &op));
	g_assert_true(op.load && op.cache_miss && op.has_address && op.ip_valid);
	g_assert_false(op.branch || op.has_target || op.has_physical_address);
	g_assert_cmpint(op.miss_latency, ==, 250);
	g_assert_cmpuint(op.address, ==, 0x7000);
	g_assert_cmpuint(op.tag_to_retire, ==, 9);

	raw.data = 7ULL << 35;
	raw.data3 &= ~1ULL;
	g_assert_true(ibs_op_decode(&raw, sizeof(raw), &op));
	g_assert_true(op.branch && op.taken && op.mispredicted && op.target == 0x4000);
	g_assert_false(op.has_address);
	g_assert_cmpint(op.miss_latency, ==, PMUSKID_UNKNOWN);

	g_assert_true(ibs_op_decode(&raw, sizeof(raw) - 8, &op));
	g_assert_false(op.has_target);
	g_assert_false(ibs_op_decode(&raw, sizeof(raw) - 9, &op));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/sample/every-layout", test_every_layout);
	g_test_add_func("/sample/huge-count", test_huge_count);
	g_test_add_func("/sample/overshoot", test_overshoot);
	g_test_add_func("/sample/landing", test_landing);
	g_test_add_func("/sample/registers", test_registers);
	g_test_add_func("/sample/ibs", test_ibs);
	return g_test_run();
}
