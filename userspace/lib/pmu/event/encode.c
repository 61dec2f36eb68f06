// SPDX-License-Identifier: LGPL-2.1-or-later
/* Hardware constraints on an event: its precision, its counters and its period. */
#include "encode.h"

/* Sets of counters, numbered as pmuskid_counter.index is. */
#define GENERAL_COUNTERS 0xffffffffULL
#define FIXED_COUNTER(n) (1ULL << (PMUSKID_INDEX_FIXED + (n)))

#define IBS_OP_SAMPLING (1U << 2)
#define IBS_OP_COUNTING (1U << 4)
#define IBS_LONG_PERIODS (1U << 6)

#define MIN_LOAD_LATENCY 3

#define CODE_NAME (CODE_EVENT | CODE_UMASK)

/* Only events that counter 0 cannot take are listed, since an msr session has the PMU to itself. */
static const struct {
	enum uarch_id first, last;
	uint64_t mask, code, counters;
} constraints[] = {
	{ UARCH_CORE2, UARCH_CORE2, CODE_EVENT, 0x11, 0x2 },
	{ UARCH_CORE2, UARCH_CORE2, CODE_EVENT, 0x12, 0x2 },
	{ UARCH_CORE2, UARCH_CORE2, CODE_EVENT, 0x13, 0x2 },
	{ UARCH_CORE2, UARCH_CORE2, CODE_EVENT, 0x19, 0x2 },
	{ UARCH_SANDY_BRIDGE, UARCH_SANDY_BRIDGE, 0x02ff, 0x02a3, 0x4 },
	{ UARCH_SANDY_BRIDGE, UARCH_BROADWELL, CODE_EVENT, 0x48, 0x4 },
	{ UARCH_SANDY_BRIDGE, UARCH_BROADWELL, CODE_EVENT, 0xcd, 0x8 },
	{ UARCH_SANDY_BRIDGE, UARCH_SKYLAKE, CODE_NAME, INTEL_PREC_DIST, 0x2 },
	{ UARCH_IVY_BRIDGE, UARCH_BROADWELL, 0x08ff, 0x08a3, 0x4 },
	{ UARCH_GOLDEN_COVE, UARCH_REDWOOD_COVE_SERVER, CODE_NAME, 0x01cd, 0xfe },
	{ UARCH_LION_COVE, UARCH_COYOTE_COVE, CODE_NAME, 0x01cd, 0x3fc },
	{ UARCH_LION_COVE, UARCH_LION_COVE, CODE_NAME, 0x0148, 0x4 },
	{ UARCH_LION_COVE, UARCH_LION_COVE, CODE_NAME, 0x0175, 0x4 },
	{ UARCH_LION_COVE, UARCH_LION_COVE, 0xfbff, 0x08a3, 0x4 },
	{ UARCH_LION_COVE, UARCH_LION_COVE, CODE_NAME, 0x10a4, 0x8 },
	{ UARCH_LION_COVE, UARCH_LION_COVE, CODE_NAME, 0x01b1, 0x8 },
};

static bool counts_instructions(const struct core_type *core, uint64_t code)
{
	return code == INTEL_INSTRUCTIONS || code == 0x0100 ||
	       (code == INTEL_PREC_DIST && core->uarch == UARCH_SUNNY_COVE);
}

static uint64_t get_intel_counters(const struct core_type *core, uint64_t code)
{
	uint64_t present = core->counters.general | (uint64_t)core->counters.fixed << 32;
	uint64_t fixed = code >> 8;

	/*
	 * Event code 0 is a pseudo-encoding, whose unit mask is the fixed counter's number plus 1.
	 */
	if (!(code & CODE_EVENT))
		return fixed && fixed <= 16 ? present & FIXED_COUNTER(fixed - 1) : 0;
	if (counts_instructions(core, code))
		return present & (GENERAL_COUNTERS | FIXED_COUNTER(0));
	if (code == INTEL_CYCLES)
		return present & (GENERAL_COUNTERS | FIXED_COUNTER(1));
	for (size_t i = 0; i < G_N_ELEMENTS(constraints); i++) {
		if (uarch_between(core->uarch, constraints[i].first, constraints[i].last) &&
		    (code & constraints[i].mask) == constraints[i].code)
			return present & constraints[i].counters;
	}
	return present & GENERAL_COUNTERS;
}

/* Before Ice Lake, a counter takes PEBS for any event but writes records only for these. */
static bool is_retirement_event(enum uarch_id uarch, uint64_t code)
{
	uint64_t event = code & CODE_EVENT;

	if (uarch == UARCH_CORE2)
		return (code & CODE_NAME) == INTEL_INSTRUCTIONS || code == 0xfec1 || code == 0xc5 ||
		       code == 0x1fc7 || event == 0xcb;
	if (uarch <= UARCH_WESTMERE)
		return event && strchr("\x0b\x0c\x0f\xc0\xc2\xc4\xc5\xc7\xcb\xf7", (int)event);
	return event &&
	       strchr("\xc0\xc1\xc2\xc4\xc5\xc6\xc8\xc9\xcd\xd0\xd1\xd2\xd3\xd4", (int)event);
}

static uint64_t get_pebs_counters(const struct core_type *core, uint64_t code)
{
	if (core->counters.arch_pebs)
		return core->counters.arch_pebs;
	switch (uarchs[core->uarch].pebs) {
	case PEBS_RETIREMENT:
		if (!is_retirement_event(core->uarch, code))
			return 0;
		return core->uarch == UARCH_CORE2 ? 0x1 : 0xf;
	case PEBS_PMC0:
		return 0x1;
	default:
		/* Erratum of Golden Cove: counter 0 cannot record this event. */
		if (uarch_between(core->uarch, UARCH_GOLDEN_COVE, UARCH_REDWOOD_COVE_SERVER) &&
		    (code & CODE_EVENT) == INTEL_INSTRUCTIONS)
			return ~1ULL;
		return ~0ULL;
	}
}

/* The counters that precise_ip 3 confines an event to; 0 where it is no better than 2. */
static uint64_t get_pdist_counters(const struct core_type *core, uint64_t code)
{
	uint64_t fixed = counts_instructions(core, code) ? FIXED_COUNTER(0) : 0;

	if (core->counters.arch_pebs)
		return core->counters.arch_pdist;
	switch (uarchs[core->uarch].pdist) {
	case PDIST_PMC1:
		return (code & CODE_NAME) == INTEL_PREC_DIST ? 0x2 : 0;
	case PDIST_FIXED0:
		return fixed;
	case PDIST_PMC0:
		return 0x1;
	case PDIST_FIXED0_PMC0:
		return fixed | 0x1;
	case PDIST_FIXED0_PMC01:
		return fixed | 0x3;
	default:
		return 0;
	}
}

/*
 * Substitutes codes as the kernel does: older cores lack PEBS for cycles, and PDIR has its own
 * code.
 */
static uint64_t get_precise_code(enum uarch_id uarch, uint64_t code, unsigned int precise)
{
	bool pdir = precise == 3 && uarchs[uarch].pdist == PDIST_PMC1;

	if (code == INTEL_INSTRUCTIONS && pdir)
		return INTEL_PREC_DIST;
	if (code != INTEL_CYCLES ||
	    (uarchs[uarch].pebs != PEBS_RETIREMENT && uarch != UARCH_BONNELL))
		return code;
	if (pdir)
		return INTEL_PREC_DIST | CODE_EVERY_CYCLE;
	if (uarch_between(uarch, UARCH_SANDY_BRIDGE, UARCH_BROADWELL))
		return 0x01c2 | CODE_EVERY_CYCLE;
	return INTEL_INSTRUCTIONS | CODE_EVERY_CYCLE;
}

static void limit_intel_period(enum uarch_id uarch, uint64_t code, unsigned int precise,
			       struct pmuskid_encoding *encoding)
{
	if (uarch == UARCH_NEHALEM || uarch == UARCH_HASWELL)
		encoding->min_period = 32;
	/* Errata HSW11 and BDM11; BDM55 also wants the low six bits clear. */
	if (uarch_between(uarch, UARCH_HASWELL, UARCH_BROADWELL) &&
	    (code & CODE_NAME) == INTEL_PREC_DIST) {
		encoding->min_period = 128;
		encoding->period_step = uarch == UARCH_BROADWELL ? 64 : 1;
	}
	/* PDist predicts the overflow, which requires a period of at least 128. */
	if (precise == 3 && (uarch_between(uarch, UARCH_GOLDEN_COVE, UARCH_COYOTE_COVE) ||
			     uarch >= UARCH_GRACEMONT || uarch == UARCH_INTEL))
		encoding->min_period = 128;
}

static bool is_load_latency(enum uarch_id uarch, uint64_t code)
{
	if (uarch >= UARCH_BONNELL)
		return code == 0x05d0;
	return code == (uarch_between(uarch, UARCH_NEHALEM, UARCH_WESTMERE) ? 0x100b : 0x01cd);
}

static void encode_for_msr(const struct core_type *core, uint64_t code, uint64_t counters,
			   struct pmuskid_encoding *encoding)
{
	const struct pmuskid_counter *perf = &encoding->perf;
	bool amd = uarch_is_amd(core->uarch);
	uint64_t supported_bits = CODE_NAME | CODE_FILTERS | (amd ? CODE_AMD_EVENT_HIGH : 0) |
				  (core->counters.has_umask2 ? CODE_UMASK2 : 0);

	encoding->msr_obstacle = PMUSKID_REASON_EVENT;
	if (perf->precise && core->counters.arch_pebs) {
		encoding->msr_obstacle = PMUSKID_REASON_NEW_PMU;
		return;
	}
	/* Offcore and front-end events have registers of their own, which only perf programs. */
	if (!code || !counters || code & ~supported_bits || perf->config2 ||
	    (perf->config1 && (amd || !is_load_latency(core->uarch, code))))
		return;
	/*
	 * msr also lacks Sandy Bridge's precise stores, and Broadwell's reloads in multiples of 64.
	 */
	if (!amd && ((perf->precise && (code & CODE_NAME) == 0x02cd) || encoding->period_step > 1))
		return;
	encoding->msr = (struct pmuskid_counter){
		.type = PERF_TYPE_RAW,
		.precise = perf->precise,
		.config = code,
		.config1 = perf->config1,
		.index = __builtin_ctzll(
			counters > GENERAL_COUNTERS ? counters & ~GENERAL_COUNTERS : counters),
		.core_id = core->counters.core_id,
	};
	/* A threshold makes the module enable load latency, without which there are no records. */
	if (!amd && perf->precise && !perf->config1 && is_load_latency(core->uarch, code))
		encoding->msr.config1 = MIN_LOAD_LATENCY;
	encoding->has_msr = true;
	encoding->msr_obstacle = PMUSKID_REASON_NONE;
}

static int fail_pebs(const struct cpu *cpu, const struct core_type *core, unsigned int precise)
{
	g_autofree char *core_name = format_core_name(core);

	if (!core->max_precise)
		return fail(
			-EOPNOTSUPP,
			"%s; drop the :p modifiers, or use :P for the highest available precision",
			*cpu->hypervisor ? "this virtual machine has no PEBS" :
					   "the kernel finds no working PEBS");
	if (precise > core->max_precise)
		return fail(-EOPNOTSUPP, "%s supports at most :%.*s; use that, or :P", core_name,
			    (int)core->max_precise, "ppp");
	if (precise == 3)
		return fail(-EOPNOTSUPP, "%s cannot sample this event with :ppp; use :P",
			    core_name);
	return fail(
		-EOPNOTSUPP,
		"on %s only events at retirement have PEBS; drop the :p modifiers, or choose one such as loads or a mem_load event",
		core_name);
}

static bool encode_intel(const struct core_type *core, const struct selection *selection,
			 unsigned int precise, struct pmuskid_encoding *encoding)
{
	uint64_t code =
		precise ? get_precise_code(core->uarch, selection->code, precise) : selection->code;
	uint64_t pdist = precise == 3 ? get_pdist_counters(core, code) : 0;
	uint64_t counters = get_intel_counters(core, code);

	if (precise > core->max_precise)
		return false;
	if (precise && code) {
		counters &= get_pebs_counters(core, code) & (pdist ? pdist : ~0ULL);
		if (!counters)
			return false;
	}
	if (code != selection->code && selection->code == INTEL_INSTRUCTIONS) {
		encoding->perf.type = core->type;
		encoding->perf.config = code;
	}
	encoding->perf.precise = precise;
	if (precise)
		encoding->precision = pdist ? PMUSKID_PRECISION_PDIR : PMUSKID_PRECISION_PEBS;
	limit_intel_period(core->uarch, code, precise, encoding);
	encode_for_msr(core, code, counters, encoding);
	return true;
}

int encode_ibs(const struct cpu *cpu, uint64_t config, struct pmuskid_encoding *encoding)
{
	uint32_t caps = cpu->types[0].counters.ibs;

	if (cpu->ibs_type < 0 || !(caps & IBS_OP_SAMPLING))
		return fail(
			-EOPNOTSUPP,
			"%s; drop the :p modifiers, or use :P for the highest available precision",
			*cpu->hypervisor ?
				"this virtual machine has no IBS" :
				"there is no IBS here (the firmware may have turned it off)");
	if (config & IBS_COUNT_OPS && !(caps & IBS_OP_COUNTING))
		return fail(-EOPNOTSUPP, "this CPU's IBS cannot count ops; use cycles:p");
	*encoding = (struct pmuskid_encoding){
		.perf = { .type = cpu->ibs_type, .config = config },
		.msr = { .type = PERF_TYPE_RAW,
			 .precise = 1,
			 .config = config,
			 .index = PMUSKID_INDEX_IBS },
		.has_msr = !(config & ~IBS_COUNT_OPS),
		.msr_obstacle =
			config & ~IBS_COUNT_OPS ? PMUSKID_REASON_EVENT : PMUSKID_REASON_NONE,
		.precision = PMUSKID_PRECISION_IBS,
		/* The hardware ignores the low four bits, and AMD's documented minimum is 0x90. */
		.min_period = 0x90,
		.max_period = caps & IBS_LONG_PERIODS ? 0x7fffff0 : 0xffff0,
		.period_step = 16,
	};
	return 0;
}

/* Returns the counters on which the msr back end can count @code. */
static uint64_t get_amd_counters(const struct core_type *core, uint64_t code)
{
	uint64_t event = (code & CODE_AMD_EVENT_HIGH) >> 24 | (code & CODE_EVENT);

	/* Zen's retired FLOPs take a pair of counters, which only perf sets up. */
	if (core->uarch != UARCH_K10 && core->uarch != UARCH_BULLDOZER)
		return event == 0x003 ? 0 : core->counters.general;
	/* Family 15h counts its floating-point unit's events, and two more, on counter 3 but not on 0. */
	if (core->counters.kind == X86_PMU_AMD_EXTENDED &&
	    ((event & 0xff) < 0x20 || event == 0x02d || event == 0x1c0))
		return 1U << 3;
	return core->counters.general;
}

static int encode_amd(const struct cpu *cpu, const struct core_type *core, uint64_t code,
		      unsigned int precise, struct pmuskid_encoding *encoding)
{
	int ret = 0;

	if (precise && (code == AMD_CYCLES || code == AMD_OPS)) {
		ret = encode_ibs(cpu, code == AMD_OPS ? IBS_COUNT_OPS : 0, encoding);
		if (!ret)
			return 0;
	} else if (precise) {
		ret = fail(
			-EOPNOTSUPP,
			"AMD's IBS samples only cycles and ops; use cycles:p or ops:p, or drop the :p modifiers");
	}
	if (ret && precise != PRECISE_MAX)
		return ret;
	encode_for_msr(core, code, get_amd_counters(core, code), encoding);
	return 0;
}

int encode_selection(const struct cpu *cpu, const struct core_type *core,
		     const struct selection *selection, unsigned int precise,
		     struct pmuskid_encoding *encoding)
{
	bool software = selection->perf.type == PERF_TYPE_SOFTWARE;

	*encoding = (struct pmuskid_encoding){
		.perf = selection->perf,
		.msr_obstacle = software ? PMUSKID_REASON_EVENT : PMUSKID_REASON_NO_PMU,
		.min_period = 1,
		.max_period = PMUSKID_MAX_PERIOD,
		.period_step = 1,
	};
	if (software || (!uarch_is_intel(core->uarch) && !uarch_is_amd(core->uarch))) {
		/* The kernel's minimum period for clock events, in nanoseconds. */
		if (software && selection->perf.config <= PERF_COUNT_SW_TASK_CLOCK)
			encoding->min_period = 10000;
		if (precise && precise != PRECISE_MAX)
			return fail(-EOPNOTSUPP, "%s no PEBS or IBS; drop the :p modifiers",
				    software ? "software events have" : "this CPU has");
		return 0;
	}

	/* Some x86 counters raise no interrupt when loaded with -1. */
	encoding->min_period = 2;
	if (uarch_is_amd(core->uarch))
		return encode_amd(cpu, core, selection->code, precise, encoding);
	for (unsigned int level = MIN(precise, 3); !encode_intel(core, selection, level, encoding);
	     level--) {
		if (precise != PRECISE_MAX)
			return fail_pebs(cpu, core, precise);
	}
	return 0;
}
