/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One sample. Rings and perf.data hold the same records, so one decoder serves both. */
#ifndef PMUSKID_SAMPLE_H
#define PMUSKID_SAMPLE_H

#include <pmuskid/base.h>

struct pmuskid_regs {
	uint64_t mask; /* which registers, as <asm/perf_regs.h> numbers them; 0 for none */
	const uint64_t *values;
};

/* Pointers lead into the record. Fields that the attribute does not ask for are 0. */
struct pmuskid_sample {
	uint16_t misc;	/* PERF_RECORD_MISC_*: the privilege level of ip, and EXACT_IP */
	uint32_t flags; /* PMUSKID_EXTRA_THROTTLED, _LATE and _HIDDEN */
	uint64_t id;
	uint64_t ip;	  /* the precise address if there is one, else the landing */
	uint64_t landing; /* valid if has_landing */
	bool has_landing; /* false for a precise sample without a call chain to pair it with */
	bool landing_in_kernel;
	int64_t overshoot; /* or PMUSKID_UNKNOWN */
	int32_t pid;
	int32_t tid;
	uint32_t cpu;
	uint64_t time;
	uint64_t period; /* the attribute's if the record has none */
	uint64_t count;	 /* PERF_SAMPLE_READ: the first value */
	uint64_t data_address;
	uint64_t latency;
	uint64_t nr_callchain;
	const uint64_t *callchain; /* with perf's context markers */
	uint64_t nr_branches;
	const struct perf_branch_entry *branches;
	uint32_t raw_size;
	const void *raw;
	struct pmuskid_regs regs; /* PERF_SAMPLE_REGS_INTR */
	struct pmuskid_regs user_regs;
	uint64_t data_source; /* union perf_mem_data_src */
	uint64_t physical_address;
	uint64_t transaction;
	uint16_t instruction_latency; /* PERF_SAMPLE_WEIGHT_STRUCT's second and third parts */
	uint16_t retire_latency;
	/*
	 * With pmuskid_session_options.measures_skid: the instructions between @ip and @landing.
	 * Otherwise PMUSKID_UNKNOWN, and the landing of an exact session's sample precedes @ip.
	 */
	int64_t skid;
	uint64_t reserved[3];
};

/* perf_event_attr.sig_data of an exact session, whose raw data is a struct pmuskid_exact_data. */
#define PMUSKID_EXACT_ATTR_TAG 0x6578616374ULL

/*
 * Decodes a PERF_RECORD_SAMPLE of record->size bytes, at an address that is a multiple of 8.
 * -EBADMSG if its fields do not fit.
 */
PMUSKID_API int pmuskid_sample_parse(const struct perf_event_attr *attr,
				     const struct perf_event_header *record,
				     struct pmuskid_sample *sample);

/* Register @number of <asm/perf_regs.h>; false if it was not sampled. */
PMUSKID_API bool pmuskid_regs_get(const struct pmuskid_regs *regs, unsigned int number,
				  uint64_t *value);

#endif
