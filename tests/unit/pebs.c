// SPDX-License-Identifier: GPL-2.0-only
/* The module's PEBS decoder, on records laid out by the byte offsets in Intel's manual. */
#include "base/common.h"

#include "../../module/sampler/msr/pebs_format.h"

static __u64 words[64];

/* Every word holds its own byte offset, so that a value says where it was read from. */
static void fill_words_with_offsets(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = 8 * i;
}

static void test_fixed_formats(void)
{
	static const struct {
		unsigned int size;
		struct pebs_record record;
	} expected[] = {
		{ 144, { .ip = 0x08 } },
		{ 176, { .ip = 0x08, .data_address = 0x98, .latency = 0xa8 } },
		{ 192, { .ip = 0xb0, .data_address = 0x98, .latency = 0xa8, .exact = 1 } },
		{ 200,
		  { .ip = 0xb0, .tsc = 0xc0, .data_address = 0x98, .latency = 0xa8, .exact = 1 } },
	};
	__u64 values[PEBS_NR_REGS];
	struct pebs_record record;

	fill_words_with_offsets();
	for (unsigned int format = 0; format < G_N_ELEMENTS(expected); format++) {
		const struct pebs_record *want = &expected[format].record;

		g_assert_cmpuint(pebs_decode(format, words, expected[format].size - 1, &record), ==,
				 0);
		g_assert_cmpuint(pebs_decode(format, words, sizeof(words), &record), ==,
				 expected[format].size);
		g_assert_cmphex(record.ip, ==, want->ip);
		g_assert_cmphex(record.tsc, ==, want->tsc);
		g_assert_cmphex(record.data_address, ==, want->data_address);
		g_assert_cmphex(record.latency, ==, want->latency);
		g_assert_cmpint(record.exact, ==, want->exact);
		pebs_copy_registers(format, &record, values);
		g_assert_cmphex(values[1], ==, 0x18); /* BX */
		g_assert_cmphex(values[7], ==, 0x48); /* SP */
		g_assert_cmphex(values[8], ==, want->ip);
		g_assert_cmphex(values[17], ==, 0x88); /* R15 */
	}
}

static void test_adaptive_formats(void)
{
	/* After the basic and the memory group: flags, RIP, then AX CX DX BX SP BP SI DI. */
	static const __u64 registers[PEBS_NR_REGS] = { 0x50, 0x68, 0x58, 0x60, 0x80, 0x88,
						       0x78, 0x70, 0x08, 0x40, 0x90, 0x98,
						       0xa0, 0xa8, 0xb0, 0xb8, 0xc0, 0xc8 };
	const __u64 retire_latency = 0x1234ULL << 32, xmm = 4;
	__u64 values[PEBS_NR_REGS];
	struct pebs_record record;

	for (unsigned int format = PEBS_FIRST_ADAPTIVE; format <= PEBS_LAST_FORMAT; format++) {
		fill_words_with_offsets();
		words[0] = 32ULL << 48 | retire_latency;
		g_assert_cmpuint(pebs_decode(format, words, 32, &record), ==, 32);
		g_assert_cmphex(record.ip, ==, 0x08);
		g_assert_cmphex(record.tsc, ==, 0x18);
		g_assert_null(record.gprs);

		words[0] = (208ULL + 256) << 48 | retire_latency | xmm | PEBS_GROUP_GPRS |
			   PEBS_GROUP_MEMORY;
		g_assert_cmpuint(pebs_decode(format, words, sizeof(words), &record), ==, 208 + 256);
		g_assert_cmphex(record.data_address, ==, 0x20);
		g_assert_cmphex(record.latency, ==, 0x30);
		pebs_copy_registers(format, &record, values);
		g_assert_cmpmem(values, sizeof(values), registers, sizeof(registers));
	}
}

static void test_split_latency(void)
{
	struct pebs_record record;

	words[0] = 64ULL << 48 | PEBS_GROUP_MEMORY;
	words[6] = 200ULL << 32 | 230;
	g_assert_cmpuint(pebs_decode(4, words, 64, &record), ==, 64);
	g_assert_cmpuint(record.latency, ==, 200);
}

static void test_invalid_sizes(void)
{
	struct pebs_record record;

	words[0] = 32ULL << 48 | PEBS_GROUP_GPRS;
	g_assert_cmpuint(pebs_decode(4, words, sizeof(words), &record), ==, 0);
	words[0] = 64ULL << 48;
	g_assert_cmpuint(pebs_decode(4, words, 56, &record), ==, 0);
	words[0] = 0;
	g_assert_cmpuint(pebs_decode(4, words, sizeof(words), &record), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/pebs/formats-0-to-3", test_fixed_formats);
	g_test_add_func("/pebs/formats-4-to-6", test_adaptive_formats);
	g_test_add_func("/pebs/split-latency", test_split_latency);
	g_test_add_func("/pebs/sizes-that-lie", test_invalid_sizes);
	return g_test_run();
}
