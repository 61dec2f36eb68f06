// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Perf gives each task a counter on each CPU, and no sample stands for the events after that
 * counter's last overflow. In frequency mode, older Intel drivers also put the next period in each
 * sample, and the last such period never completes. For a task that lasts a few periods, either
 * error is a large part of its weight. Both concern a counter's last sample alone, and their total
 * is the difference between the session's count and the sum of the periods.
 *
 * That holds in frequency mode, where a task's first periods are short. With a clock's constant
 * period it is the task's start that no sample covers, so the difference must stay a gap.
 */
#include <pmuskid/sample.h>

#include "periods.h"

constexpr int THREAD_ID_BITS = 22; /* PID_MAX_LIMIT */

struct last_sample {
	uint64_t period;
	uint64_t file_offset; /* of the period */
};

void periods_track_last_samples(struct periods *periods)
{
	periods->last_samples = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void periods_clear(struct periods *periods)
{
	g_clear_pointer(&periods->last_samples, g_hash_table_unref);
}

/* Headers and fields are aligned words, so none is split between the two parts of @iov. */
static const void *locate_word(const struct iovec *iov, size_t offset)
{
	return offset < iov[0].iov_len ? iov[0].iov_base + offset :
					 iov[1].iov_base + (offset - iov[0].iov_len);
}

static struct last_sample *get_last_sample(struct periods *periods, void *key)
{
	struct last_sample *sample = g_hash_table_lookup(periods->last_samples, key);

	if (!sample) {
		sample = g_new(struct last_sample, 1);
		g_hash_table_insert(periods->last_samples, key, sample);
	}
	return sample;
}

void periods_scan(struct periods *periods, uint64_t sample_type, const struct iovec *iov,
		  int iov_count, uint64_t file_offset)
{
	constexpr uint64_t before_tid = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
	constexpr uint64_t before_period = before_tid | PMUSKID_SAMPLE_ALWAYS | PERF_SAMPLE_ADDR;
	const size_t tid_offset = 8 + 8 * __builtin_popcountll(sample_type & before_tid);
	const size_t period_offset = 8 + 8 * __builtin_popcountll(sample_type & before_period);
	const size_t size = iov[0].iov_len + (iov_count > 1 ? iov[1].iov_len : 0);
	const struct perf_event_header *header;

	for (size_t offset = 0; offset < size; offset += header->size) {
		const uint32_t *pid_and_tid, *cpu;
		uint64_t period;

		header = locate_word(iov, offset);
		if (header->type != PERF_RECORD_SAMPLE)
			continue;
		period = *(const uint64_t *)locate_word(iov, offset + period_offset);
		periods->sum += period;
		if (!periods->last_samples)
			continue;
		periods->max = MAX(periods->max, period);
		pid_and_tid = locate_word(iov, offset + tid_offset);
		cpu = locate_word(iov, offset + period_offset - 8);
		*get_last_sample(periods, GSIZE_TO_POINTER((size_t)*cpu << THREAD_ID_BITS |
							   pid_and_tid[1])) =
			(struct last_sample){ period, file_offset + offset + period_offset };
	}
}

int periods_distribute_remainder(struct periods *periods, uint64_t event_count,
				 struct writer *writer)
{
	g_autoptr(GList) samples = g_hash_table_get_values(periods->last_samples);
	double remainder = (double)event_count - (double)periods->sum, last_sum = 0;
	int err = 0;

	for (GList *item = samples; item; item = item->next)
		last_sum += (double)((struct last_sample *)item->data)->period;
	/* A remainder above one period for each counter has another cause, and stays a gap. */
	remainder = MIN(remainder, (double)periods->max * g_hash_table_size(periods->last_samples));
	for (GList *item = samples; item && last_sum && !err; item = item->next) {
		const struct last_sample *sample = item->data;
		uint64_t period =
			(uint64_t)MAX((double)sample->period * (1 + remainder / last_sum), 1);

		periods->sum += period - sample->period;
		err = writer_overwrite(writer, &period, sizeof(period), (off_t)sample->file_offset);
	}
	return err;
}
