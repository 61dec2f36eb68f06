// SPDX-License-Identifier: GPL-2.0-only
/* The processors that the model can be, and how CPUID describes them. */
#include "qemu/osdep.h"
#include "pmu.h"

/* Op sampling, a readable count of 27 bits, op counting, branch targets, RIP validity, fusion. */
#define IBS_ZEN3 0x1fd
#define IBS_ZEN4 (IBS_ZEN3 | BIT(11))

#define CPUID_7_0_EDX_HYBRID BIT(15)
#define CPUID_7_1_EAX_PERFMON_LEAF BIT(8)

static const struct pmu_part efficiency_cores[] = {
	{ "gracemont", GEN_GRACEMONT, 5, 6, 3, .core_id = 0x20000001 },
	{ "skymont", GEN_GRACEMONT, 6, 8, 3, .core_id = 0x20000003 },
};

static const struct pmu_part parts[] = {
	/* name, generation, version, general, fixed, PEBS, LBR depth and format, IBS, SERIALIZE */
	{ "nopmu", GEN_NONE, 0, 0, 0, PEBS_NONE },
	{ "sandybridge", GEN_SANDYBRIDGE, 3, 4, 3, 1, 16, LBR_FLAGS },
	{ "haswell", GEN_SANDYBRIDGE, 3, 4, 3, 2, 16, LBR_FLAGS_TSX },
	{ "skylake", GEN_SKYLAKE, 4, 4, 3, 3, 32, LBR_INFO },
	{ "icelake", GEN_ICELAKE, 5, 8, 4, 4, 32, LBR_INFO },
	{ "sapphirerapids", GEN_GOLDENCOVE, 5, 8, 4, 4, .serialize = true },
	{ "alderlake", GEN_GOLDENCOVE, 5, 8, 4, 4, .serialize = true, .core_id = 0x40000001,
	  .efficiency_core = &efficiency_cores[0] },
	{ "arrowlake", GEN_GOLDENCOVE, 6, 10, 4, 6, .serialize = true, .core_id = 0x40000003,
	  .efficiency_core = &efficiency_cores[1] },
	{ "amd-legacy", GEN_ZEN, 0, 4, 0, PEBS_NONE },
	{ "zen3", GEN_ZEN, 1, 6, 0, PEBS_NONE, .ibs = IBS_ZEN3 },
	{ "zen4", GEN_ZEN4, 2, 6, 0, PEBS_NONE, .ibs = IBS_ZEN4 },
};

const struct pmu_part *part_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!strcmp(name, parts[i].name))
			return &parts[i];
	return NULL;
}

bool x86_pmu_has_serialize(void)
{
	return pmu_part.serialize;
}

bool x86_pmu_has_speculative_locks(void)
{
	return pmu_config.speculative_locks;
}

static const struct pmu_part *get_current_core_type(void)
{
	return X86_CPU(current_cpu)->env.pmu.state->part;
}

static void intel_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx,
			uint32_t *ecx, uint32_t *edx)
{
	/* On a hybrid part, leaf 0xa has only the counters that both core types have. */
	const struct pmu_part *common = pmu_part.efficiency_core ?: &pmu_part;
	bool v5 = pmu_part.version >= 5;

	if (leaf == 1) {
		*ecx |= CPUID_EXT_PDCM | CPUID_EXT_DTES64;
		*edx |= CPUID_DTS;
	} else if (leaf == 7 && !subleaf && pmu_part.serialize) {
		*eax = MAX(*eax, pmu_part.version >= 6);
		*edx |= CPUID_7_0_EDX_SERIALIZE |
			(pmu_part.efficiency_core ? CPUID_7_0_EDX_HYBRID : 0);
	} else if (leaf == 7 && subleaf == 1 && pmu_part.version >= 6) {
		*eax |= CPUID_7_1_EAX_PERFMON_LEAF;
	} else if (leaf == 0x1a && pmu_part.efficiency_core) {
		*eax = get_current_core_type()->core_id;
	} else if (leaf == 0x23 && !subleaf && pmu_part.version >= 6) {
		/* Subleaves 0 and 1 are valid; event selects have a second unit mask and EQ. */
		*eax = 0x3;
		*ebx = 0x3;
	} else if (leaf == 0x23 && subleaf == 1 && pmu_part.version >= 6) {
		*eax = BIT(get_current_core_type()->general) - 1;
		*ebx = BIT(get_current_core_type()->fixed) - 1;
	} else if (leaf == 0xa) {
		/* Version 5 adds the slots event, a mask of fixed counters, and retires AnyThread. */
		*eax = pmu_part.version | common->general << 8 | COUNTER_BITS << 16 |
		       (7 + v5) << 24;
		*ebx = 0;
		*ecx = v5 ? BIT(common->fixed) - 1 : 0;
		*edx = common->fixed | COUNTER_BITS << 5 | v5 << 15;
	}
}

static void amd_cpuid(uint32_t leaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx)
{
	if (leaf == 0x80000001) {
		*ecx |= pmu_part.version >= 1 ? CPUID_EXT3_PERFCORE : 0;
		*ecx |= pmu_part.ibs ? CPUID_EXT3_IBS | CPUID_EXT3_EXTAPIC : 0;
	} else if (leaf == 0x8000001b) {
		*eax = pmu_part.ibs;
	} else if (leaf == 0x80000022 && pmu_part.version >= 2) {
		*eax = CPUID_8000_0022_EAX_PERFMON_V2;
		*ebx = pmu_part.general;
	}
}

/* Amend the answer that QEMU has prepared. */
void x86_pmu_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
		   uint32_t *edx)
{
	if (pmu_part.generation & GEN_INTEL)
		intel_cpuid(leaf, subleaf, eax, ebx, ecx, edx);
	else if (pmu_part.generation & GEN_AMD)
		amd_cpuid(leaf, eax, ebx, ecx);
}
