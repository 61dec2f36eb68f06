/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The registers of AMD's op sampler, as they come in PERF_SAMPLE_RAW. */
#ifndef PMUSKID_IBS_H
#define PMUSKID_IBS_H

#include "base/common.h"

struct ibs_op {
	bool ip_valid;
	bool microcode;
	uint16_t tag_to_retire; /* cycles */
	uint16_t completion_to_retire;

	bool branch;
	bool taken;
	bool mispredicted;
	bool is_return;
	bool has_target;
	uint64_t target;

	bool load;
	bool store;
	bool locked;
	bool cache_miss; /* in the first-level data cache */
	bool tlb_miss;	 /* in the first-level TLB */
	bool has_address;
	bool has_physical_address;
	uint64_t address;
	uint64_t physical_address;
	int64_t miss_latency; /* cycles; PMUSKID_UNKNOWN unless a load missed */
};

/* False, with @op cleared, if @raw is too short to be such a record. It need not be aligned. */
bool ibs_op_decode(const void *raw, size_t size, struct ibs_op *op);

#endif
