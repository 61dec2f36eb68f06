/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decoding the samples of a recording. */
#ifndef PMUSKID_PERFDATA_SAMPLES_H
#define PMUSKID_PERFDATA_SAMPLES_H

#include "recording.h"

/* Visits every sample in file order. A negative result ends the walk and is returned. */
typedef int (*perfdata_sample_fn)(const struct perfdata_sample *sample, void *context);
int perfdata_walk(struct perfdata *data, perfdata_sample_fn on_sample, void *context);

/* Translates any run-time @address of the process of @sample, such as a branch or a caller. */
struct location perfdata_locate(struct perfdata *data, const struct perfdata_sample *sample,
				uint64_t address);

/* The name of the sample's thread at that time, or NULL; not safe to print as it is. */
const char *perfdata_get_comm(struct perfdata *data, const struct perfdata_sample *sample);

/* The rest is private to this directory. */

/* The index of a sample's event. */
int find_sample_event(struct perfdata *data, const struct perf_event_header *record);

/* Decodes and locates the sample with the record index @position. */
int sample_decode(struct perfdata *data, const struct perf_event_header *record, uint64_t position,
		  struct perfdata_sample *sample);

int deliver_group_members(struct perfdata *data, const struct perf_event_header *record,
			  struct perfdata_sample *sample, perfdata_sample_fn on_sample,
			  void *context);

/* Passes the decoded @record to @on_sample, followed by a sample for each other member of its group. */
static inline int deliver_sample(struct perfdata *data, const struct perf_event_header *record,
				 struct perfdata_sample *sample, perfdata_sample_fn on_sample,
				 void *context)
{
	int ret = on_sample(sample, context);

	if (G_UNLIKELY(data->events[sample->event].reads_group) && ret >= 0)
		ret = deliver_group_members(data, record, sample, on_sample, context);
	return ret;
}

#endif
