/* SPDX-License-Identifier: GPL-2.0-only */
/* PEBS records, formats 0 to 6. Nothing here needs the kernel, so that tests can fuzz it. */
#ifndef PMUSKID_PEBS_FORMAT_H
#define PMUSKID_PEBS_FORMAT_H

#include <linux/types.h>

#define PEBS_LAST_FORMAT 6
#define PEBS_FIRST_ADAPTIVE 4
#define PEBS_NR_REGS 18

/* The groups of an adaptive record, as its header and MSR_PEBS_DATA_CFG have them. */
#define PEBS_GROUP_MEMORY 1U
#define PEBS_GROUP_GPRS 2U

/* Offsets and lengths, in 64-bit words. */
enum {
	PEBS_FLAGS = 0, /* these three also begin the GPR group */
	PEBS_RIP = 1,
	PEBS_GPRS = 2,
	PEBS_DATA_ADDRESS = 19,
	PEBS_LATENCY = 21,
	PEBS_EVENTING_IP = 22,
	PEBS_TSC = 24,

	PEBS_BASIC_IP = 1,
	PEBS_BASIC_TSC = 3,
	PEBS_BASIC_WORDS = 4,
	PEBS_MEMORY_LATENCY = 2,
	PEBS_MEMORY_WORDS = 4,
};

struct pebs_record {
	__u64 ip;
	__u64 tsc; /* 0 before format 3 */
	__u64 data_address;
	__u64 latency;
	const __u64 *gprs; /* flags, RIP and the general registers, or NULL */
	int exact;	   /* ip is the instruction itself, not the one after it */
};

static inline unsigned int pebs_get_record_size(unsigned int format, unsigned int groups)
{
	static const unsigned char fixed[PEBS_FIRST_ADAPTIVE] = { 144, 176, 192, 200 };

	if (format < PEBS_FIRST_ADAPTIVE)
		return fixed[format];
	return 8 * (PEBS_BASIC_WORDS + (groups & PEBS_GROUP_MEMORY ? PEBS_MEMORY_WORDS : 0) +
		    (groups & PEBS_GROUP_GPRS ? PEBS_NR_REGS : 0));
}

static __always_inline void pebs_decode_adaptive(const __u64 *words, struct pebs_record *record)
{
	const __u64 *group = words + PEBS_BASIC_WORDS;

	*record = (struct pebs_record){ words[PEBS_BASIC_IP], words[PEBS_BASIC_TSC], .exact = 1 };
	if (words[0] & PEBS_GROUP_MEMORY) {
		__u64 latency = group[PEBS_MEMORY_LATENCY];

		record->data_address = group[0];
		/* From Golden Cove the cache's share is in bits 47:32, and the instruction's below. */
		record->latency = latency >> 32 ? latency >> 32 & 0xffff : latency;
		group += PEBS_MEMORY_WORDS;
	}
	if (words[0] & PEBS_GROUP_GPRS)
		record->gprs = group;
}

/* Returns the record's size, or 0 if the @capacity bytes at @words do not hold a whole one. */
static __always_inline unsigned int pebs_decode(unsigned int format, const __u64 *words,
						unsigned long capacity, struct pebs_record *record)
{
	unsigned int size = pebs_get_record_size(format, 0);

	if (capacity < size)
		return 0;
	if (format >= PEBS_FIRST_ADAPTIVE) {
		size = words[0] >> 48;
		if (size > capacity || size % 8 || size < pebs_get_record_size(format, words[0]))
			return 0;
		pebs_decode_adaptive(words, record);
		return size;
	}
	*record = (struct pebs_record){
		.ip = words[format >= 2 ? PEBS_EVENTING_IP : PEBS_RIP],
		.tsc = format >= 3 ? words[PEBS_TSC] : 0,
		.data_address = format >= 1 ? words[PEBS_DATA_ADDRESS] : 0,
		.latency = format >= 1 ? words[PEBS_LATENCY] : 0,
		.gprs = words,
		.exact = format >= 2,
	};
	return size;
}

/* In perf's order: AX BX CX DX SI DI BP SP IP FLAGS R8-R15, with the record's ip for IP. */
static inline void pebs_copy_registers(unsigned int format, const struct pebs_record *record,
				       __u64 *values)
{
	/* Adaptive records have the encoding's order, AX CX DX BX SP BP SI DI. */
	static const unsigned char adaptive[8] = { 0, 3, 1, 2, 6, 7, 5, 4 };
	const __u64 *gprs = record->gprs + PEBS_GPRS;
	unsigned int i;

	for (i = 0; i < 8; i++) {
		values[i] = gprs[format >= PEBS_FIRST_ADAPTIVE ? adaptive[i] : i];
		values[10 + i] = gprs[8 + i];
	}
	values[8] = record->ip;
	values[9] = record->gprs[PEBS_FLAGS];
}

#endif
