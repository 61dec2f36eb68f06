// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Classifies an encoding by what it counts. A subset of the instructions or branches, such as calls
 * alone, is PMUSKID_CAUSE_OTHER: probes and correction must know every instruction that counts.
 */
#include "cause.h"
#include "portable.h"

#define RULE(first, last, code, cause) { UARCH_##first, UARCH_##last, code, PMUSKID_CAUSE_##cause }

/* Other codes for what the portable names count. */
static const struct {
	enum uarch_id first, last;
	uint64_t code;
	enum pmuskid_cause cause;
} synonyms[] = {
	RULE(INTEL, ARCTIC_WOLF, 0x0100, INSTRUCTION),
	RULE(INTEL, ARCTIC_WOLF, 0x0200, CYCLES),
	RULE(NEHALEM, SUNNY_COVE, INTEL_PREC_DIST, INSTRUCTION),
	RULE(NEHALEM, SKYLAKE, 0x04c4, BRANCH),
	RULE(NEHALEM, WESTMERE, 0x7f89, BRANCH_MISS),
	RULE(NEHALEM, SKYLAKE, 0x01c5, BRANCH_MISS),
	RULE(NEHALEM, SKYLAKE, 0x04c5, BRANCH_MISS),
	RULE(SUNNY_COVE, REDWOOD_COVE_SERVER, 0x11c5, BRANCH_MISS),
	RULE(SILVERMONT, SKYMONT, 0x7ec5, BRANCH_MISS),
	RULE(NEHALEM, WESTMERE, 0x10cb, CACHE_MISS),
	RULE(IVY_BRIDGE, COYOTE_COVE, 0x08d1, CACHE_MISS),
	RULE(IVY_BRIDGE, COYOTE_COVE, 0x10d1, CACHE_MISS),
	RULE(IVY_BRIDGE, COUGAR_COVE, 0x20d1, CACHE_MISS),
	RULE(GOLDMONT, TREMONT, 0x08d1, CACHE_MISS),
	RULE(GOLDMONT, TREMONT, 0x10d1, CACHE_MISS),
	RULE(NEHALEM, WESTMERE, 0x100b, LOAD),
	RULE(SANDY_BRIDGE, COYOTE_COVE, 0x01cd, LOAD),
	RULE(GRACEMONT, ARCTIC_WOLF, 0x05d0, LOAD),
	RULE(ARM, ARM, 0x03, CACHE_MISS),
	RULE(ARM, ARM, 0x06, LOAD),
	RULE(ARM, ARM, 0x08, INSTRUCTION),
	RULE(ARM, ARM, 0x10, BRANCH_MISS),
	RULE(ARM, ARM, 0x11, CYCLES),
	RULE(ARM, ARM, 0x17, CACHE_MISS),
	RULE(ARM, ARM, 0x1d, CYCLES),
	RULE(ARM, ARM, 0x21, BRANCH),
	RULE(ARM, ARM, 0x22, BRANCH_MISS),
	RULE(ARM, ARM, 0x37, CACHE_MISS),
	RULE(ARM, ARM, 0x86, INTERRUPT),
	RULE(ARM, ARM, 0x4004, CYCLES),
};

static enum pmuskid_cause get_code_cause(enum uarch_id uarch, uint64_t code)
{
	/* Some tools leave the privilege, interrupt and enable bits in; the kernel ignores them. */
	if (uarch != UARCH_ARM)
		code &= ~X86_CONTROL_BITS;
	if (!code)
		return PMUSKID_CAUSE_OTHER;
	for (const struct portable_event *event = portable_events; event->name; event++) {
		if (portable_get_code(event, uarch) == code)
			return event->cause;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
		if (uarch_between(uarch, synonyms[i].first, synonyms[i].last) &&
		    synonyms[i].code == code)
			return synonyms[i].cause;
	}
	/*
	 * "Fewer than N retired", for N of 10 or more, is true in every cycle, so it counts cycles.
	 */
	if (uarch_is_intel(uarch) && code & CODE_INVERT && !(code & CODE_EDGE) &&
	    (code >> 24 & 0xff) >= 10 &&
	    ((code & CODE_EVENT) == 0xc0 || (code & CODE_EVENT) == 0xc2))
		return PMUSKID_CAUSE_CYCLES;
	return PMUSKID_CAUSE_OTHER;
}

static enum pmuskid_cause get_cache_event_cause(uint64_t config)
{
	unsigned int cache = config & 0xff, operation = config >> 8 & 0xff;
	bool miss = (config >> 16 & 0xff) == PERF_COUNT_HW_CACHE_RESULT_MISS;

	if (operation != PERF_COUNT_HW_CACHE_OP_READ)
		return PMUSKID_CAUSE_OTHER;
	if (cache == PERF_COUNT_HW_CACHE_BPU)
		return miss ? PMUSKID_CAUSE_BRANCH_MISS : PMUSKID_CAUSE_OTHER;
	if (cache == PERF_COUNT_HW_CACHE_L1D)
		return miss ? PMUSKID_CAUSE_CACHE_MISS : PMUSKID_CAUSE_LOAD;
	return cache == PERF_COUNT_HW_CACHE_LL && miss ? PMUSKID_CAUSE_CACHE_MISS :
							 PMUSKID_CAUSE_OTHER;
}

enum pmuskid_cause get_event_cause(enum uarch_id uarch, uint32_t type, uint64_t config)
{
	switch (type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_SOFTWARE:
		for (const struct portable_event *event = portable_events; event->name; event++) {
			if (event->type == type && event->id >= 0 &&
			    (uint32_t)event->id == (uint32_t)config)
				return event->cause;
		}
		return type == PERF_TYPE_SOFTWARE ? PMUSKID_CAUSE_SOFTWARE : PMUSKID_CAUSE_OTHER;
	case PERF_TYPE_TRACEPOINT:
		return PMUSKID_CAUSE_SOFTWARE;
	case PERF_TYPE_BREAKPOINT:
		return PMUSKID_CAUSE_OTHER;
	case PERF_TYPE_HW_CACHE:
		return get_cache_event_cause(config);
	default:
		return get_code_cause(uarch, config);
	}
}

enum pmuskid_cause get_ibs_cause(uint64_t config)
{
	return config & IBS_COUNT_OPS ? PMUSKID_CAUSE_OTHER : PMUSKID_CAUSE_CYCLES;
}

static enum uarch_id find_recorded_uarch(const char *cpuid, const char *pmu)
{
	g_auto(GStrv) fields = g_strsplit_set(cpuid ? cpuid : "", ",", 4);
	uint32_t core_id = 0;

	if (pmu && g_str_has_prefix(pmu, "armv"))
		return UARCH_ARM;
	if (cpuid && g_str_has_prefix(cpuid, "0x"))
		return pmu ? UARCH_OTHER : UARCH_ARM;
	if (g_strv_length(fields) < 3 ||
	    (pmu && strcmp(pmu, "cpu") != 0 && !g_str_has_prefix(pmu, "cpu_")))
		return UARCH_OTHER;
	if (!g_strcmp0(pmu, "cpu_atom"))
		core_id = CORE_ID_ATOM;
	else if (!g_strcmp0(pmu, "cpu_lowpower"))
		core_id = CORE_ID_CRESTMONT;
	return uarch_find(fields[0], strtoul(fields[1], NULL, 10), strtoul(fields[2], NULL, 10),
			  core_id);
}

enum pmuskid_cause get_recorded_event_cause(const struct perf_event_attr *attr, const char *cpuid,
					    const char *pmu)
{
	enum uarch_id uarch = find_recorded_uarch(cpuid, pmu);

	if (!g_strcmp0(pmu, "ibs_op"))
		return get_ibs_cause(attr->config);
	/* On x86, a dynamic PMU type that the recording does not name cannot be classified. */
	if (attr->type >= PERF_TYPE_MAX && !pmu && uarch != UARCH_ARM)
		return PMUSKID_CAUSE_OTHER;
	return get_event_cause(uarch, attr->type, attr->config);
}

bool recorded_pebs_reports_next(const struct perf_event_attr *attr, const char *cpuid)
{
	enum uarch_id uarch = find_recorded_uarch(cpuid, NULL);

	return attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE && uarch_is_intel(uarch) &&
	       (attr->precise_ip == 1 || uarch_pebs_reports_next(uarch));
}

const char *pmuskid_cause_name(enum pmuskid_cause cause)
{
	static const char *const names[] = { "other",	    "clock",	   "cycles",
					     "instruction", "branch",	   "cond-branch",
					     "far-branch",  "branch-miss", "cache-miss",
					     "load",	    "divide",	   "interrupt",
					     "software" };

	static_assert(G_N_ELEMENTS(names) == PMUSKID_CAUSE_SOFTWARE + 1);
	return cause < G_N_ELEMENTS(names) ? names[cause] : "unknown";
}

const char *pmuskid_precision_name(enum pmuskid_precision precision)
{
	static const char *const names[] = { "none", "pebs", "pdir", "ibs" };

	return precision < G_N_ELEMENTS(names) ? names[precision] : "unknown";
}
