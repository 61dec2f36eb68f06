/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Decoding of a core's PMU capabilities from CPUID. The module and the library share this code, so
 * that they cannot disagree, and tests run it on CPUID dumps of other CPUs.
 */
#ifndef PMUSKID_SHARED_X86_PMU_H
#define PMUSKID_SHARED_X86_PMU_H

#include <linux/types.h>

struct x86_leaf {
	__u32 eax, ebx, ecx, edx;
};

typedef struct x86_leaf (*x86_cpuid_fn)(void *context, __u32 leaf, __u32 subleaf);

enum x86_pmu_kind {
	X86_PMU_NONE,
	X86_PMU_INTEL,
	X86_PMU_AMD_LEGACY,
	X86_PMU_AMD_EXTENDED,
	X86_PMU_AMD_V2,
};

struct x86_pmu_caps {
	enum x86_pmu_kind kind;
	__u32 version; /* Intel's perfmon version */
	__u32 general; /* bitmaps of the counters that exist */
	__u32 fixed;
	__u32 general_width;
	__u32 fixed_width;
	__u32 core_id; /* EAX of leaf 0x1A on a hybrid part, else 0 */
	__u32 ibs;     /* EAX of leaf 0x8000001B, or 0 without IBS */
	__u32 absent;  /* Intel: the architectural events that do not work, as in EBX of leaf 0xA */
	__u32 has_umask2; /* Intel: event selects have a second unit mask */
	/* Architectural PEBS: the counters that have it, and PDist; the fixed ones from bit 32. */
	__u64 arch_pebs;
	__u64 arch_pdist;
};

#define X86_CORE_ID_GOLDEN_COVE 0x40000001

static inline __u32 x86_make_low_mask(__u32 n)
{
	return n >= 32 ? ~0U : (1U << n) - 1;
}

/* Leaf 0xA reports what all core types have in common; leaf 0x23 describes this core's type. */
static inline void x86_pmu_decode_core_type(struct x86_pmu_caps *pmu, x86_cpuid_fn cpuid,
					    void *context)
{
	struct x86_leaf leaf = cpuid(context, 0x23, 0);
	__u32 subleaves = leaf.eax;

	pmu->has_umask2 = leaf.ebx & 1;
	leaf = cpuid(context, 0x23, 1);
	if (subleaves & 1U << 1 && leaf.eax) {
		pmu->general = leaf.eax;
		pmu->fixed = leaf.ebx;
	}
	if (subleaves & 1U << 5) {
		leaf = cpuid(context, 0x23, 5);
		pmu->arch_pebs = leaf.eax | (__u64)leaf.ecx << 32;
		pmu->arch_pdist = leaf.ebx | (__u64)leaf.edx << 32;
	}
}

static inline void x86_pmu_decode_intel(struct x86_pmu_caps *pmu, x86_cpuid_fn cpuid, void *context)
{
	__u32 max_leaf = cpuid(context, 0, 0).eax;
	struct x86_leaf leaf;

	if (max_leaf < 0xa)
		return;
	if (max_leaf >= 0x1a && cpuid(context, 7, 0).edx & 1U << 15)
		pmu->core_id = cpuid(context, 0x1a, 0).eax;

	leaf = cpuid(context, 0xa, 0);
	pmu->version = leaf.eax & 0xff;
	pmu->general = x86_make_low_mask(leaf.eax >> 8 & 0xff);
	if (!pmu->version || !pmu->general)
		return;
	pmu->kind = X86_PMU_INTEL;
	pmu->general_width = leaf.eax >> 16 & 0xff;
	pmu->absent = leaf.ebx | ~x86_make_low_mask(leaf.eax >> 24);
	if (pmu->version >= 2) {
		pmu->fixed = x86_make_low_mask(leaf.edx & 0x1f);
		pmu->fixed_width = leaf.edx >> 5 & 0xff;
	}
	/*
	 * Early Core 2 parts have three fixed counters but report none. A hypervisor's 0 is
	 * accurate.
	 */
	if (pmu->version == 2 && !leaf.edx && !(cpuid(context, 1, 0).ecx & 1U << 31)) {
		pmu->fixed = x86_make_low_mask(3);
		pmu->fixed_width = pmu->general_width;
	}
	if (pmu->version >= 5)
		pmu->fixed |= leaf.ecx;

	/* Alder and Raptor Lake predate leaf 0x23, and their leaf 0xA describes the E-cores. */
	if (pmu->core_id == X86_CORE_ID_GOLDEN_COVE && pmu->general == x86_make_low_mask(6)) {
		pmu->general = x86_make_low_mask(8);
		pmu->fixed = x86_make_low_mask(4);
	}
	if (max_leaf >= 0x23 && cpuid(context, 7, 1).eax & 1U << 8)
		x86_pmu_decode_core_type(pmu, cpuid, context);
}

/* The four legacy counters have no feature bit, so a hypervisor may lack them without saying so. */
static inline void x86_pmu_decode_amd(struct x86_pmu_caps *pmu, x86_cpuid_fn cpuid, void *context)
{
	__u32 max_leaf = cpuid(context, 0x80000000, 0).eax;
	__u32 features = cpuid(context, 0x80000001, 0).ecx;

	pmu->kind = X86_PMU_AMD_LEGACY;
	pmu->general = x86_make_low_mask(4);
	pmu->general_width = 48;
	if (features & 1U << 23) {
		pmu->kind = X86_PMU_AMD_EXTENDED;
		pmu->general = x86_make_low_mask(6);
	}
	if (max_leaf >= 0x80000022 && cpuid(context, 0x80000022, 0).eax & 1) {
		pmu->kind = X86_PMU_AMD_V2;
		pmu->general = x86_make_low_mask(cpuid(context, 0x80000022, 0).ebx & 0xf);
	}
	if (features & 1U << 10 && max_leaf >= 0x8000001b)
		pmu->ibs = cpuid(context, 0x8000001b, 0).eax;
}

static inline void x86_pmu_decode(struct x86_pmu_caps *pmu, x86_cpuid_fn cpuid, void *context)
{
	__u32 vendor = cpuid(context, 0, 0).ebx;

	*pmu = (struct x86_pmu_caps){ .kind = X86_PMU_NONE };
	if (vendor == 0x756e6547) /* "Genu" */
		x86_pmu_decode_intel(pmu, cpuid, context);
	else if (vendor == 0x68747541 || vendor == 0x6f677948) /* "Auth", "Hygo" */
		x86_pmu_decode_amd(pmu, cpuid, context);
}

#if defined(__KERNEL__) && defined(CONFIG_X86_64)
#include "core/compat.h"

static inline struct x86_leaf x86_read_cpuid(void *context, __u32 leaf, __u32 subleaf)
{
	struct x86_leaf result;

	cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
	return result;
}

/* Describes the PMU of the current CPU. */
#define x86_pmu_read_caps(pmu) x86_pmu_decode(pmu, x86_read_cpuid, NULL)
#endif

#endif
