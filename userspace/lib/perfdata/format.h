/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The layout of perf.data, beyond what <linux/perf_event.h> declares. */
#ifndef PMUSKID_PERFDATA_FORMAT_H
#define PMUSKID_PERFDATA_FORMAT_H

#include "base/output_file.h"
#include "binary/dso.h"

#define PIPE_HEADER_SIZE 16
#define MAX_RECORD_SIZE (UINT16_MAX + 1)
#define KERNEL_NAME "[kernel.kallsyms]"
#define KERNEL_PID (-1)

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_AUXTRACE = 18,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_FILE_VERSIONS = 250, /* our own; perf ignores the features that it does not know */
	NR_FEATURES = 256,
};

#define RECORD_CALLCHAIN_DEFERRED 22 /* Linux 6.19 */

/* Records that perf adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_TYPE_LIMIT = 256,	 /* far above any of perf's */
	RECORD_SIMPLEPERF_FIRST = 32768, /* Android's profiler numbers its own from here */
};

struct file_section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	char magic[8] __attribute__((__nonstring__));
	uint64_t size;
	uint64_t attr_size; /* of an attribute and the file_section of its ids */
	struct file_section attrs;
	struct file_section data;
	struct file_section event_types;
	uint8_t features[NR_FEATURES / 8]; /* a bitmap; their file_sections follow the data */
};

/* Our note follows the file header. No section covers it, so perf never looks at it. */
#define NOTE_MAGIC "PMUSKID"
#define NOTE_VERSION 1

struct note_header {
	char magic[8];
	uint32_t version;
	uint32_t size; /* of the JSON that follows, padded with spaces */
};

/* The kernel's records end with a name, and then the fields that sample_id_all adds. */
struct record_mmap {
	struct perf_event_header header;
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t length;
	uint64_t offset;
};

struct record_mmap2 {
	struct record_mmap mmap;
	union {
		struct file_id file_id;
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size;
			uint8_t reserved[3];
			uint8_t build_id[BUILD_ID_MAX];
		};
	};
	uint32_t protection;
	uint32_t flags;
};

struct record_comm {
	struct perf_event_header header;
	int32_t pid;
	int32_t tid;
};

struct record_fork {
	struct perf_event_header header;
	int32_t pid;
	int32_t parent_pid;
	int32_t tid;
	int32_t parent_tid;
	uint64_t time;
};

struct record_ksymbol {
	struct perf_event_header header;
	uint64_t address;
	uint32_t length;
	uint16_t type;
	uint16_t flags;
};

struct record_callchain_deferred {
	struct perf_event_header header;
	uint64_t cookie;
	uint64_t count;
	uint64_t ips[];
};

struct record_lost {
	struct perf_event_header header;
	uint64_t id;
	uint64_t count;
};

#define MISC_LOST_TO_FILTER (1 << 15)

struct record_lost_samples {
	struct perf_event_header header;
	uint64_t count;
};

#define MISC_BUILD_ID_SIZE (1 << 15)

struct record_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t bytes[BUILD_ID_MAX];
	uint8_t size; /* with MISC_BUILD_ID_SIZE */
	uint8_t reserved[3];
};

/* An entry of FEATURE_FILE_VERSIONS: what the mappings of one inode held during an interval */
struct file_version {
	struct file_id file_id;
	uint64_t first_time;
	uint64_t last_time;
	uint8_t id[BUILD_ID_MAX];
	uint8_t id_size;
	uint8_t is_content_hash;
	uint8_t reserved[2];
};

#define EVENT_UPDATE_NAME 2

struct record_event_update {
	struct perf_event_header header;
	uint64_t type;
	uint64_t id;
};

/* What sample_id_all adds to a record, in this order; the last is PERF_SAMPLE_IDENTIFIER. */
#define TRAILER_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER_AFTER_TIME (PERF_SAMPLE_ID | TRAILER_AFTER_ID)
#define TRAILER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_AFTER_TIME)

/* The number of words that those of the one-word @fields take which @attr selects */
static inline size_t count_field_words(const struct perf_event_attr *attr, uint64_t fields)
{
	return __builtin_popcountll(attr->sample_type & fields);
}

static inline bool is_kernel_mode(uint16_t misc)
{
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static inline bool is_guest_mode(uint16_t misc)
{
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
}

#endif
