/* SPDX-License-Identifier: GPL-2.0-only */
/* Which processor is modelled, and which faults are injected. Fixed before the first instruction. */
#ifndef PMU_CONFIG_H
#define PMU_CONFIG_H

/* Generations differ in their event codes. */
enum pmu_generation {
	GEN_NONE = 0,
	GEN_SANDYBRIDGE = 1 << 0,
	GEN_SKYLAKE = 1 << 1,
	GEN_ICELAKE = 1 << 2,
	GEN_GOLDENCOVE = 1 << 3,
	GEN_ZEN = 1 << 4,
	GEN_ZEN4 = 1 << 5,
	/* Only the E-cores of a hybrid part, which has the registers of its P-cores. */
	GEN_GRACEMONT = 1 << 6,

	GEN_BEFORE_ICELAKE = GEN_SANDYBRIDGE | GEN_SKYLAKE,
	GEN_FROM_ICELAKE = GEN_ICELAKE | GEN_GOLDENCOVE,
	GEN_INTEL = GEN_BEFORE_ICELAKE | GEN_FROM_ICELAKE,
	GEN_AMD = GEN_ZEN | GEN_ZEN4,
};

#define PEBS_NONE (-1)
#define PEBS_FIRST_ADAPTIVE 4

/* Values of IA32_PERF_CAPABILITIES bits 5:0. */
enum pmu_lbr_format {
	LBR_FLAGS = 3,
	LBR_FLAGS_TSX = 4,
	LBR_INFO = 5,
};

struct pmu_part {
	const char *name;
	enum pmu_generation generation;
	/* Intel: architectural perfmon version. AMD: 0 legacy, 1 PerfCtrExt, 2 PerfMonV2. */
	unsigned int version;
	unsigned int general;
	unsigned int fixed;
	int pebs_format;
	unsigned int lbr_depth;
	enum pmu_lbr_format lbr_format;
	/* CPUID 0x8000001b EAX, or 0 without IBS. */
	uint32_t ibs;
	bool serialize;
	/* CPUID 0x1a EAX on a hybrid part: the core type and native model. */
	uint32_t core_id;
	/* On a hybrid part, the type of the odd-numbered CPUs. */
	const struct pmu_part *efficiency_core;
};

enum pmu_skid_kind {
	SKID_UNIFORM,
	SKID_CYCLES,
	SKID_TAIL,
};

enum pmu_overcount {
	OVERCOUNT_OFF,
	OVERCOUNT_INTERRUPTS,
	OVERCOUNT_ALL,
	OVERCOUNT_RANDOM,
};

struct pmu_config {
	enum pmu_skid_kind skid;
	uint64_t skid_low;
	uint64_t skid_high;
	uint64_t seed;
	uint64_t late_every;
	uint64_t late_by;
	bool late_until_disarmed;
	uint64_t lost_every;
	uint64_t smi_every;
	enum pmu_overcount overcount;
	bool nmi_masked;
	bool delivery_masks_lvt;
	bool outlives_counter;
	bool speculative_locks;
	uint64_t self_ipi_delay;
	uint64_t auto_reload;
	bool dead;
	bool btf;
	uint64_t pebs_shadow;

	bool paced;
	uint64_t halve_at_ms;
	uint64_t halve_at_pmi;
	uint64_t width;
	uint64_t divide_cycles;
	uint64_t miss_cycles;
	uint64_t serialize_cycles;
	bool dependencies;

	const char *log;
	const char *stats;
};

extern struct pmu_part pmu_part;
extern struct pmu_config pmu_config;

void config_load(void);
const struct pmu_part *part_find(const char *name);

#endif
