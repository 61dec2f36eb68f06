// SPDX-License-Identifier: LGPL-2.1-or-later
#include "pmu/event/cpu.h"
#include "rr.h"

#define ARM_IMPLEMENTER 0x41

static const struct {
	enum uarch_id first;
	enum uarch_id last;
	int64_t margin;
} x86_margins[] = {
	{ UARCH_NEHALEM, UARCH_SUNNY_COVE, 100 },  { UARCH_GOLDEN_COVE, UARCH_REDWOOD_COVE, 125 },
	{ UARCH_LION_COVE, UARCH_LION_COVE, 125 }, { UARCH_SILVERMONT, UARCH_GOLDMONT, 100 },
	{ UARCH_TREMONT, UARCH_TREMONT, 100 },	   { UARCH_ZEN1, UARCH_ZEN5, 10000 },
};

static int64_t get_arm_margin(uint64_t midr)
{
	if ((midr >> 24 & 0xff) != ARM_IMPLEMENTER)
		return PMUSKID_UNKNOWN;
	switch (midr >> 4 & 0xfff) {
	case 0xd0c: /* Neoverse N1, N2 and N3 */
	case 0xd49:
	case 0xd8e:
	case 0xd40: /* Neoverse V1, V2, V3AE and V3 */
	case 0xd4f:
	case 0xd83:
	case 0xd84:
		return 1000;
	case 0xd0b: /* Cortex A76, A77, A78 and X1 */
	case 0xd0d:
	case 0xd41:
	case 0xd44:
		return 10000;
	default:
		return PMUSKID_UNKNOWN;
	}
}

int64_t get_rr_margin(const struct pmuskid_event *event)
{
	const struct cpu *cpu = cpu_get_native();
	enum uarch_id uarch = UARCH_OTHER;

	for (unsigned int i = 0; i < cpu->nr_types; i++) {
		if (!strcmp(cpu->types[i].name, event->encodings[0].core_type))
			uarch = cpu->types[i].uarch;
	}
	/* cpu->id is the first core's MIDR, so it cannot be used if there are several core types. */
	if (uarch == UARCH_ARM && cpu->nr_types == 1 && event->cause == PMUSKID_CAUSE_BRANCH)
		return get_arm_margin(g_ascii_strtoull(cpu->id, NULL, 16));
	for (size_t i = 0; i < G_N_ELEMENTS(x86_margins); i++) {
		if (event->cause == PMUSKID_CAUSE_COND_BRANCH &&
		    uarch_between(uarch, x86_margins[i].first, x86_margins[i].last))
			return x86_margins[i].margin;
	}
	return PMUSKID_UNKNOWN;
}
