/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording, with a typed description of the fields that its samples have. */
#ifndef PMUSKID_PERFDATA_SAMPLE_STREAM_H
#define PMUSKID_PERFDATA_SAMPLE_STREAM_H

#include "perfdata.h"

/* perfdata_walk_sorted() on @data delivers the samples. */
struct sample_stream {
	struct perfdata *data;
	uint64_t sample_types; /* the PERF_SAMPLE_* of all events together */
	bool has_module_flags; /* the module took the samples, and set their PMUSKID_EXTRA_* flags */
	bool has_precise_event;
	bool has_ibs_data;
	bool has_raw_data; /* other than IBS registers */
	bool is_emulated;
	bool *is_ibs_event; /* by event index: its raw data holds IBS registers */
};

/* A chain that is limited to one entry holds only the landing of a precise sample. */
static inline bool has_call_chains(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && attr->sample_max_stack != 1;
}

[[nodiscard]] int sample_stream_open(const char *path, struct sample_stream *stream);
void sample_stream_close(struct sample_stream *stream);

#endif
