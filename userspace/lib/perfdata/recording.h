/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An open recording, and one of its samples. */
#ifndef PMUSKID_PERFDATA_RECORDING_H
#define PMUSKID_PERFDATA_RECORDING_H

#include <pmuskid/sample.h>

#include "binary/dso.h"
#include "result/json.h"

struct perfdata_event {
	struct perf_event_attr attr; /* truncated or zero-filled to the size of our struct */
	char *name;		     /* never NULL; not safe to print as it is */
	char *pmu;	      /* such as "cpu_atom" or "ibs_op"; NULL if the file does not say */
	bool reads_group;     /* its samples hold the counts and ids of its whole group */
	bool is_group_member; /* it never overflows, and has a sample wherever its leader has one */
};

struct perfdata {
	char *name;		 /* for messages */
	struct stat file_status; /* of the recording, or of the private copy of a pipe */
	struct perfdata_event *events;
	unsigned int nr_events;

	/* From the header, or else from our note; NULL if unknown. */
	char *cpuid;
	char *cpu; /* the brand */
	char *arch;
	char *kernel;
	char *hostname;

	/*
	 * NULL unless pmuskid wrote the file. "origins" has an event_machine_to_json() for each event, "stats"
	 * the fields of struct pmuskid_stats if the recording was finished, and "corrected" what
	 * perfdata_rewrite() was given. docs/formats.md has the details.
	 */
	json_t *note;

	uint64_t samples;
	uint64_t dropped; /* PERF_RECORD_LOST: records dropped because a ring was full */
	uint64_t lost;	  /* PERF_RECORD_LOST_SAMPLES: samples that the hardware did not deliver */
	uint64_t throttled; /* times that sampling was paused */
	bool truncated;	    /* the file ends early; the records before that can be read */

	GPtrArray *dsos; /* struct dso *, by index; complete once the file is open */

	struct perfdata_source *source;
	struct tasks *tasks;
};

/* A total from the statistics that pmuskid record saved; 0 if there is none. */
static inline uint64_t perfdata_get_total(const struct perfdata *data, const char *key)
{
	return MAX(json_integer_value(json_object_get(json_object_get(data->note, "stats"), key)),
		   0);
}

struct location {
	struct dso *dso; /* never NULL */
	uint64_t address;
};

/* Valid during the callback only. */
struct perfdata_sample {
	struct pmuskid_sample sample;
	unsigned int event;
	bool has_user_stack; /* the record has PERF_SAMPLE_STACK_USER */
	uint64_t when;	     /* the timestamp, or the record's index in a file without timestamps */
	struct location ip;
	struct location landing; /* if sample.has_landing */
};

#endif
