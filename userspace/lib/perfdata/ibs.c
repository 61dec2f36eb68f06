// SPDX-License-Identifier: LGPL-2.1-or-later
/* A record is CPUID's 32-bit IBS capabilities, then the MSRs from IbsOpCtl on. */
#include "ibs.h"

enum {
	CTL,
	RIP,
	DATA,
	DATA2,
	DATA3,
	LINEAR,
	PHYSICAL,
	TARGET,
	NR_REGISTERS
};

#define CAPS_BRANCH_TARGET (1U << 5)
#define CAPS_RIP_INVALID (1U << 7)

#define DATA_RETURN (1ULL << 34)
#define DATA_TAKEN (1ULL << 35)
#define DATA_MISPREDICTED (1ULL << 36)
#define DATA_BRANCH (1ULL << 37)
#define DATA_RIP_INVALID (1ULL << 38)
#define DATA_MICROCODE (1ULL << 40)

#define DATA3_LOAD (1ULL << 0)
#define DATA3_STORE (1ULL << 1)
#define DATA3_TLB_MISS (1ULL << 2)
#define DATA3_CACHE_MISS (1ULL << 7)
#define DATA3_LOCKED (1ULL << 15)
#define DATA3_LINEAR_VALID (1ULL << 17)
#define DATA3_PHYSICAL_VALID (1ULL << 18)
#define DATA3_PREFETCH (1ULL << 21)

bool ibs_op_decode(const void *raw, size_t size, struct ibs_op *op)
{
	uint64_t msr[NR_REGISTERS] = { 0 }, data, memory;
	uint32_t caps;

	*op = (struct ibs_op){ .miss_latency = PMUSKID_UNKNOWN };
	if (size < sizeof(caps) + TARGET * sizeof(*msr))
		return false;
	memcpy(&caps, raw, sizeof(caps));
	size -= sizeof(caps);
	memcpy(msr, (const char *)raw + sizeof(caps), MIN(size, sizeof(msr)));

	data = msr[DATA];
	op->ip_valid = !(caps & CAPS_RIP_INVALID && data & DATA_RIP_INVALID);
	op->microcode = data & DATA_MICROCODE;
	op->completion_to_retire = (uint16_t)data;
	op->tag_to_retire = (uint16_t)(data >> 16);

	/* The other bits and registers keep stale values unless the op is of their kind. */
	op->branch = data & DATA_BRANCH;
	if (op->branch) {
		op->taken = data & DATA_TAKEN;
		op->mispredicted = data & DATA_MISPREDICTED;
		op->is_return = data & DATA_RETURN;
		op->has_target = caps & CAPS_BRANCH_TARGET && size >= sizeof(msr) && msr[TARGET];
		op->target = op->has_target ? msr[TARGET] : 0;
	}
	memory = msr[DATA3] & (DATA3_LOAD | DATA3_STORE) ? msr[DATA3] : 0;
	op->load = memory & DATA3_LOAD;
	op->store = memory & DATA3_STORE;
	op->locked = memory & DATA3_LOCKED;
	op->cache_miss = memory & DATA3_CACHE_MISS;
	op->tlb_miss = memory & DATA3_TLB_MISS;
	op->has_address = memory & DATA3_LINEAR_VALID;
	op->address = op->has_address ? msr[LINEAR] : 0;
	op->has_physical_address = memory & DATA3_PHYSICAL_VALID;
	op->physical_address = op->has_physical_address ? msr[PHYSICAL] : 0;
	if (op->load && op->cache_miss && !(memory & DATA3_PREFETCH))
		op->miss_latency = (uint16_t)(memory >> 32);
	return true;
}
