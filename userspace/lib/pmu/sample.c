// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decoding PERF_RECORD_SAMPLE. This runs once for every sample of a recording. */
#include <pmuskid/sample.h>

#include "base/common.h"

/* Newer than the oldest <linux/perf_event.h> that we build with. */
#define BRANCH_COUNTERS (1ULL << 19)
#define REGS_ABI_SIMD (1ULL << 2)

#define EXTRA_FLAGS (PMUSKID_EXTRA_THROTTLED | PMUSKID_EXTRA_LATE | PMUSKID_EXTRA_HIDDEN)

#define HEAD_FIELDS                                                                     \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

/* A read past the end gives 0 and leaves @position beyond @size, so that one check at the end will do. */
struct cursor {
	const uint64_t *words;
	size_t size;
	size_t position;
};

static inline uint64_t read_word(struct cursor *cursor)
{
	return cursor->position++ < cursor->size ? cursor->words[cursor->position - 1] : 0;
}

static inline uint64_t read_word_if(struct cursor *cursor, uint64_t present)
{
	return present ? read_word(cursor) : 0;
}

/* @count items of @words words each. The result is only to be read if the cursor stays in bounds. */
static inline const uint64_t *read_array(struct cursor *cursor, uint64_t count, size_t words)
{
	const uint64_t *array = cursor->words + MIN(cursor->position, cursor->size);

	cursor->position += MIN(count, cursor->size + 1) * words;
	return array;
}

static uint64_t read_count(struct cursor *cursor, uint64_t format)
{
	size_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
		       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t tags = !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
	uint64_t first = read_word(cursor), members = first;

	cursor->position += times;
	if (format & PERF_FORMAT_GROUP) {
		if (!members)
			return 0;
		first = read_word(cursor);
		read_array(cursor, members - 1, 1 + tags);
	}
	cursor->position += tags;
	return first;
}

static void read_regs(struct cursor *cursor, uint64_t mask, struct pmuskid_regs *regs)
{
	uint64_t abi = read_word(cursor), sizes[4];

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	regs->mask = mask;
	regs->values = read_array(cursor, __builtin_popcountll(mask), 1);
	if (!(abi & REGS_ABI_SIMD))
		return;
	/* The number and width of the vector registers, then of the predicate registers. */
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
		sizes[i] = read_word(cursor);
	read_array(cursor, sizes[0] * sizes[1] + sizes[2] * sizes[3], 1);
}

/* The fields after the period, in the order of the kernel's perf_output_sample(). */
static void read_trailing_fields(struct cursor *cursor, const struct perf_event_attr *attr,
				 struct pmuskid_sample *sample)
{
	uint64_t type = attr->sample_type, word;

	if (type & PERF_SAMPLE_READ)
		sample->count = read_count(cursor, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_callchain = read_word(cursor);
		sample->callchain = read_array(cursor, sample->nr_callchain, 1);
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw = (const char *)read_array(cursor, 0, 0) + sizeof(uint32_t);
		sample->raw_size = (uint32_t)read_word(cursor);
		read_array(cursor, ((uint64_t)sample->raw_size + 3) / 8, 1);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		sample->nr_branches = read_word(cursor);
		read_word_if(cursor, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->branches = (const void *)read_array(cursor, sample->nr_branches, 3);
		if (attr->branch_sample_type & BRANCH_COUNTERS)
			read_array(cursor, sample->nr_branches, 1);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		read_regs(cursor, attr->sample_regs_user, &sample->user_regs);
	if (type & PERF_SAMPLE_STACK_USER) {
		word = read_word(cursor);
		read_array(cursor, word / 8, 1);
		read_word_if(cursor, word);
	}
	sample->latency = read_word_if(cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->instruction_latency = (uint16_t)(sample->latency >> 32);
		sample->retire_latency = (uint16_t)(sample->latency >> 48);
		sample->latency &= UINT32_MAX;
	}
	sample->data_source = read_word_if(cursor, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = read_word_if(cursor, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		read_regs(cursor, attr->sample_regs_intr, &sample->regs);
	sample->physical_address = read_word_if(cursor, type & PERF_SAMPLE_PHYS_ADDR);
	read_word_if(cursor, type & PERF_SAMPLE_CGROUP);
	read_word_if(cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	read_word_if(cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		read_array(cursor, read_word(cursor) / 8, 1);
}

static void read_exact_data(struct pmuskid_sample *sample)
{
	const struct pmuskid_exact_data *data = sample->raw;

	sample->has_landing = data->landing;
	sample->landing = data->landing;
	sample->landing_in_kernel = (int64_t)data->landing < 0;
	sample->skid = data->skid < 0 ? PMUSKID_UNKNOWN : data->skid;
	sample->raw = NULL;
	sample->raw_size = 0;
}

/* The kernel unwinds from the interrupted registers even when the IP is a PEBS or IBS record's. */
static void find_landing(const struct perf_event_attr *attr, struct pmuskid_sample *sample)
{
	bool in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	const uint64_t *chain = sample->callchain;

	if (!attr->precise_ip && !(sample->misc & PERF_RECORD_MISC_EXACT_IP)) {
		sample->has_landing = attr->sample_type & PERF_SAMPLE_IP;
		sample->landing = sample->ip;
		sample->landing_in_kernel = in_kernel;
		return;
	}
	sample->has_landing = false;
	sample->landing = 0;
	sample->landing_in_kernel = false;
	if (sample->nr_callchain < 2 || chain[1] >= PERF_CONTEXT_MAX)
		return;
	/* Without its kernel part, a chain starts where the task entered the kernel. */
	if (chain[0] != PERF_CONTEXT_KERNEL &&
	    (chain[0] != PERF_CONTEXT_USER || (in_kernel && attr->exclude_callchain_kernel)))
		return;
	sample->has_landing = true;
	sample->landing = chain[1];
	sample->landing_in_kernel = chain[0] == PERF_CONTEXT_KERNEL;
}

/* Field by field: for the whole structure compilers choose REP STOS, which doubles our time. */
static inline void clear_trailing_fields(struct pmuskid_sample *sample)
{
	sample->count = 0;
	sample->latency = 0;
	sample->nr_callchain = 0;
	sample->callchain = NULL;
	sample->nr_branches = 0;
	sample->branches = NULL;
	sample->raw_size = 0;
	sample->raw = NULL;
	sample->regs = (struct pmuskid_regs){ 0 };
	sample->user_regs = (struct pmuskid_regs){ 0 };
	sample->data_source = 0;
	sample->physical_address = 0;
	sample->transaction = 0;
	sample->instruction_latency = 0;
	sample->retire_latency = 0;
	sample->skid = PMUSKID_UNKNOWN;
}

int pmuskid_sample_parse(const struct perf_event_attr *attr, const struct perf_event_header *record,
			 struct pmuskid_sample *sample)
{
	struct cursor cursor = { (const uint64_t *)record, record->size / 8, 1 };
	uint64_t type = attr->sample_type, word;
	uint32_t overshoot;

	sample->misc = record->misc;
	sample->id = read_word_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = read_word_if(&cursor, type & PERF_SAMPLE_IP);
	word = read_word_if(&cursor, type & PERF_SAMPLE_TID);
	sample->pid = (int32_t)word;
	sample->tid = (int32_t)(word >> 32);
	sample->time = read_word_if(&cursor, type & PERF_SAMPLE_TIME);
	sample->data_address = read_word_if(&cursor, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		sample->id = read_word(&cursor);
	read_word_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
	word = read_word_if(&cursor, type & PERF_SAMPLE_CPU);
	sample->cpu = (uint32_t)word;
	sample->flags = (word >> 32) & EXTRA_FLAGS;
	overshoot = (word >> 32) & PMUSKID_EXTRA_OVERSHOOT;
	sample->overshoot = overshoot ? (int64_t)overshoot - 1 : PMUSKID_UNKNOWN;
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = read_word(&cursor);
	else
		sample->period = attr->freq ? 0 : attr->sample_period;

	clear_trailing_fields(sample);
	if (type & ~(uint64_t)HEAD_FIELDS) {
		/* A copy, so that the cursor above can live in registers. */
		struct cursor tail = cursor;

		read_trailing_fields(&tail, attr, sample);
		cursor.position = tail.position;
	}
	if (G_UNLIKELY(cursor.position > cursor.size))
		return fail(-EBADMSG, "a sample's fields do not fit in its %u bytes", record->size);
	if (G_UNLIKELY(sample->raw_size >= sizeof(struct pmuskid_exact_data)) &&
	    attr->sig_data == PMUSKID_EXACT_ATTR_TAG)
		read_exact_data(sample);
	else
		find_landing(attr, sample);
	return 0;
}

bool pmuskid_regs_get(const struct pmuskid_regs *regs, unsigned int number, uint64_t *value)
{
	if (number >= 64 || !(regs->mask >> number & 1))
		return false;
	*value = regs->values[__builtin_popcountll(regs->mask & ((1ULL << number) - 1))];
	return true;
}
