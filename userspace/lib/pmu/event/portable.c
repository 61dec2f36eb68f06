// SPDX-License-Identifier: LGPL-2.1-or-later
/* Event names with the same meaning on every CPU. A CPU that lacks the event refuses the name. */
#include "portable.h"
#include "terms.h"

#define NEHALEM_BRANCH_MISSES 0x7f89

/* The variable arguments are arm64's names. */
#define GENERIC(name, alias, cause, id, summary, ...) \
	{ name,                                       \
	  alias,                                      \
	  PMUSKID_CAUSE_##cause,                      \
	  PERF_TYPE_HARDWARE,                         \
	  PERF_COUNT_HW_##id,                         \
	  { __VA_ARGS__ },                            \
	  summary }
#define SPECIFIC(name, cause, summary, arm) \
	{ name, NULL, PMUSKID_CAUSE_##cause, PERF_TYPE_HARDWARE, -1, { arm }, summary }
#define SOFTWARE(name, alias, cause, id, summary)                                          \
	{ name,	    alias,  PMUSKID_CAUSE_##cause, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, \
	  { NULL }, summary }

const struct portable_event portable_events[] = {
	GENERIC("cycles", "cpu-cycles", CYCLES, CPU_CYCLES, "core clock cycles", "cpu_cycles",
		"cycles"),
	GENERIC("ref-cycles", NULL, CYCLES, REF_CPU_CYCLES, "cycles at a constant rate",
		"cnt_cycles"),
	GENERIC("bus-cycles", NULL, CYCLES, BUS_CYCLES, "bus or crystal clock cycles",
		"bus_cycles"),
	GENERIC("instructions", NULL, INSTRUCTION, INSTRUCTIONS, "instructions retired",
		"inst_retired", "instructions"),
	SPECIFIC("ops", OTHER, "macro-ops retired", "op_retired"),
	GENERIC("branches", "branch-instructions", BRANCH, BRANCH_INSTRUCTIONS, "branches retired",
		"br_retired"),
	SPECIFIC("cond-branches", COND_BRANCH, "conditional branches, taken or not", NULL),
	SPECIFIC("far-branches", FAR_BRANCH, "system calls, interrupts and their returns", NULL),
	GENERIC("branch-misses", NULL, BRANCH_MISS, BRANCH_MISSES, "mispredicted branches",
		"br_mis_pred_retired", "br_mis_pred"),
	GENERIC("cache-references", NULL, OTHER, CACHE_REFERENCES,
		"cache accesses, as perf counts them", "l1d_cache"),
	GENERIC("cache-misses", NULL, CACHE_MISS, CACHE_MISSES, "cache misses, as perf counts them",
		"l1d_cache_refill"),
	SPECIFIC("loads", LOAD, "loads", "ld_retired"),
	SPECIFIC("divides", DIVIDE, "divides", NULL),
	SPECIFIC("interrupts", INTERRUPT, "hardware interrupts", NULL),
	SOFTWARE("cpu-clock", NULL, CLOCK, CPU_CLOCK, "a timer, in nanoseconds"),
	SOFTWARE("task-clock", NULL, CLOCK, TASK_CLOCK, "a timer, in the task's nanoseconds"),
	SOFTWARE("page-faults", "faults", SOFTWARE, PAGE_FAULTS, "page faults"),
	SOFTWARE("minor-faults", NULL, SOFTWARE, PAGE_FAULTS_MIN, "page faults without I/O"),
	SOFTWARE("major-faults", NULL, SOFTWARE, PAGE_FAULTS_MAJ, "page faults with I/O"),
	SOFTWARE("context-switches", "cs", SOFTWARE, CONTEXT_SWITCHES, "context switches"),
	SOFTWARE("cpu-migrations", "migrations", SOFTWARE, CPU_MIGRATIONS, "moves to another CPU"),
	SOFTWARE("alignment-faults", NULL, SOFTWARE, ALIGNMENT_FAULTS,
		 "unaligned accesses that the kernel fixes up"),
	SOFTWARE("emulation-faults", NULL, SOFTWARE, EMULATION_FAULTS,
		 "instructions that the kernel emulates"),
	{},
};

static const struct {
	uint64_t intel;
	uint32_t absent; /* its bit in x86_pmu_caps.absent */
	uint64_t amd;
	uint64_t zen; /* Zen's code, if it differs from older AMD cores' */
} generic_codes[PERF_COUNT_HW_MAX] = {
	[PERF_COUNT_HW_CPU_CYCLES] = { .intel = INTEL_CYCLES, 1 << 0, AMD_CYCLES },
	[PERF_COUNT_HW_INSTRUCTIONS] = { .intel = INTEL_INSTRUCTIONS, 1 << 1, 0xc0 },
	[PERF_COUNT_HW_BUS_CYCLES] = { .intel = 0x013c, 1 << 2 },
	[PERF_COUNT_HW_CACHE_REFERENCES] = { .intel = 0x4f2e, 1 << 3, 0x077d, 0xff60 },
	[PERF_COUNT_HW_CACHE_MISSES] = { .intel = 0x412e, 1 << 4, 0x077e, 0x0964 },
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = { .intel = 0x00c4, 1 << 5, 0xc2 },
	[PERF_COUNT_HW_BRANCH_MISSES] = { .intel = 0x00c5, 1 << 6, 0xc3 },
	[PERF_COUNT_HW_REF_CPU_CYCLES] = { .intel = INTEL_REF_CYCLES },
};

const struct portable_event *portable_find(const char *name)
{
	for (const struct portable_event *event = portable_events; event->name; event++) {
		if (!strcmp(name, event->name) || !g_strcmp0(name, event->alias))
			return event;
	}
	return NULL;
}

static uint64_t get_generic_code(uint64_t id, enum uarch_id uarch)
{
	if (id >= PERF_COUNT_HW_MAX)
		return 0;
	if (uarch_is_intel(uarch))
		return generic_codes[id].intel;
	if (!uarch_is_amd(uarch))
		return 0;
	if (id == PERF_COUNT_HW_REF_CPU_CYCLES)
		return uarch >= UARCH_ZEN4 ? 0x100000120 : 0;
	if (!generic_codes[id].zen)
		return generic_codes[id].amd;
	if (uarch == UARCH_AMD)
		return 0;
	return uarch >= UARCH_ZEN1 ? generic_codes[id].zen : generic_codes[id].amd;
}

uint64_t portable_get_code(const struct portable_event *event, enum uarch_id uarch)
{
	if (event->type != PERF_TYPE_HARDWARE)
		return 0;
	if (event->id >= 0)
		return get_generic_code(event->id, uarch);
	switch (event->cause) {
	case PMUSKID_CAUSE_COND_BRANCH:
		return uarchs[uarch].cond_branches;
	case PMUSKID_CAUSE_FAR_BRANCH:
		return uarchs[uarch].far_branches;
	case PMUSKID_CAUSE_INTERRUPT:
		return uarchs[uarch].interrupts;
	case PMUSKID_CAUSE_LOAD:
		return uarchs[uarch].loads;
	case PMUSKID_CAUSE_DIVIDE:
		return uarchs[uarch].divides;
	default:
		return uarch_is_amd(uarch) ? AMD_OPS : 0;
	}
}

void select_generic(const struct core_type *core, uint32_t type, uint64_t id,
		    struct selection *selection)
{
	/*
	 * Without a PMU type in the upper half of config, the kernel counts on the big cores only.
	 */
	bool several = core->uarch == UARCH_ARM ? *core->name : strcmp(core->pmu, "cpu") != 0;

	*selection = (struct selection){
		{ .type = type, .config = id | (several ? (uint64_t)core->type << 32 : 0) },
		type == PERF_TYPE_HARDWARE ? get_generic_code(id, core->uarch) : 0,
	};
}

static bool select_x86_generic(const struct cpu *cpu, const struct core_type *core,
			       const struct portable_event *event, struct selection *selection)
{
	g_autofree char *alias = NULL;

	select_generic(core, PERF_TYPE_HARDWARE, event->id, selection);
	if (core->counters.absent & generic_codes[event->id].absent) {
		/* Early Nehalems miscount the retired ones, and the kernel counts executed ones. */
		selection->code = NEHALEM_BRANCH_MISSES;
		return core->uarch == UARCH_NEHALEM && event->id == PERF_COUNT_HW_BRANCH_MISSES;
	}
	if (event->id == PERF_COUNT_HW_REF_CPU_CYCLES && selection->code) {
		if (uarch_is_intel(core->uarch))
			return core->counters.fixed & 1U << 2;
		/* Linux 6.1 has no generic event for AMD's. */
		select_raw(core, selection->code, selection);
	}
	if (selection->code)
		return true;
	/* The kernel may support the event on a model that generic_codes does not cover. */
	alias = pmu_read(cpu, core->pmu, "events", event->alias ? event->alias : event->name);
	return alias;
}

static bool select_on_core(const struct cpu *cpu, const struct core_type *core,
			   const struct portable_event *event, struct selection *selection)
{
	g_autofree char *umask = NULL;

	/* arm64's driver lists just the events that the core says it has. */
	if (core->uarch == UARCH_ARM) {
		for (size_t i = 0; i < G_N_ELEMENTS(event->arm) && event->arm[i]; i++) {
			if (!select_alias(cpu, core, event->arm[i], selection))
				return true;
		}
		return false;
	}
	if (event->id >= 0)
		return select_x86_generic(cpu, core, event, selection);
	select_raw(core, portable_get_code(event, core->uarch), selection);
	if (!(selection->code & CODE_UMASK2))
		return selection->code;
	/* A kernel that does not know the second umask drops it, and counts something else. */
	umask = pmu_read(cpu, core->pmu, "format", "umask");
	return umask && strstr(umask, "40-47");
}

int select_portable(const struct cpu *cpu, const struct core_type *core, const char *name,
		    struct selection *selection)
{
	const struct portable_event *event = portable_find(name);
	g_autofree char *core_name = NULL;

	if (!event)
		return -ENOENT;
	if (event->type == PERF_TYPE_SOFTWARE) {
		*selection =
			(struct selection){ .perf = { .type = event->type, .config = event->id } };
		return 0;
	}
	if (!*core->pmu)
		return fail_no_pmu(cpu);
	if (select_on_core(cpu, core, event, selection))
		return 0;
	core_name = format_core_name(core);
	if (core->uarch == UARCH_INTEL || core->uarch == UARCH_AMD)
		return fail(-EOPNOTSUPP,
			    "no code for it is known on %s, model %s; give the vendor's as rNNN",
			    core_name, cpu->id);
	if (selection->code & CODE_UMASK2)
		return fail(
			-EOPNOTSUPP,
			"on %s it needs the second unit mask, which requires Linux 6.11 or later",
			core_name);
	return fail(-EOPNOTSUPP, "%s has no such event; 'pmuskid info --events' lists what it has",
		    core_name);
}
