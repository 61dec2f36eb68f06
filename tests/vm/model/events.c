// SPDX-License-Identifier: GPL-2.0-only
/* What each event code and unit mask counts. A code that is not listed counts nothing. */
#include "qemu/osdep.h"
#include "pmu.h"

#define ANY_UMASK (-1)

/* A row applies when all bits of its unit mask are selected; rows that apply add up. */
static const struct event_row {
	enum pmu_generation generations;
	unsigned int code;
	int umask;
	uint32_t events;
	enum pmu_clock clock;
} rows[] = {
	{ GEN_INTEL, 0x3c, 0x00, .clock = CLOCK_CORE },
	{ GEN_INTEL & ~GEN_GOLDENCOVE, 0x3c, 0x01, .clock = CLOCK_BUS },
	{ GEN_GOLDENCOVE, 0x3c, 0x01, .clock = CLOCK_REFERENCE },
	{ GEN_FROM_ICELAKE, 0xa4, 0x01, .clock = CLOCK_SLOTS },
	{ GEN_BEFORE_ICELAKE, 0x14, 0x01, .clock = CLOCK_DIVIDER },
	{ GEN_ICELAKE, 0x14, 0x09, .clock = CLOCK_DIVIDER },
	{ GEN_GOLDENCOVE, 0xb0, 0x09, .clock = CLOCK_DIVIDER },
	{ GEN_INTEL, 0x2e, 0x41, EV_LLC_MISS },
	{ GEN_INTEL, 0x2e, 0x4f, EV_L1_MISS },
	{ GEN_INTEL, 0xc0, 0x00, EV_INSTRUCTION },
	{ GEN_BEFORE_ICELAKE, 0xc0, 0x01, EV_INSTRUCTION },
	/* Every instruction is one micro-operation. */
	{ GEN_BEFORE_ICELAKE, 0xc2, 0x01, EV_INSTRUCTION },
	{ GEN_INTEL, 0xc2, 0x02, EV_INSTRUCTION },
	{ GEN_INTEL, 0xc4, 0x00, EV_BRANCH },
	{ GEN_BEFORE_ICELAKE, 0xc4, 0x01, EV_COND },
	{ GEN_FROM_ICELAKE, 0xc4, 0x01, EV_COND_TAKEN },
	{ GEN_INTEL, 0xc4, 0x02, EV_CALL },
	{ GEN_BEFORE_ICELAKE, 0xc4, 0x04, EV_BRANCH },
	{ GEN_INTEL, 0xc4, 0x08, EV_RETURN },
	{ GEN_INTEL, 0xc4, 0x10, EV_COND_NOT_TAKEN },
	{ GEN_INTEL, 0xc4, 0x20, EV_NEAR_TAKEN },
	{ GEN_INTEL, 0xc4, 0x40, EV_FAR | EV_VECTORING },
	{ GEN_FROM_ICELAKE, 0xc4, 0x80, EV_INDIRECT },
	{ GEN_INTEL, 0xc5, 0x00, EV_BRANCH_MISS },
	{ GEN_BEFORE_ICELAKE, 0xc5, 0x01, EV_COND_MISS },
	{ GEN_BEFORE_ICELAKE, 0xc5, 0x04, EV_BRANCH_MISS },
	{ GEN_FROM_ICELAKE, 0xc5, 0x08, EV_RETURN_MISS },
	{ GEN_FROM_ICELAKE, 0xc5, 0x11, EV_COND_MISS },
	{ GEN_FROM_ICELAKE, 0xc5, 0x80, EV_INDIRECT_MISS },
	{ GEN_SKYLAKE | GEN_GOLDENCOVE, 0xcb, 0x01, EV_INTERRUPT },
	{ GEN_INTEL, 0xcd, 0x01, EV_SLOW_LOAD },
	{ GEN_SANDYBRIDGE | GEN_GOLDENCOVE, 0xcd, 0x02, EV_STORE },
	{ GEN_INTEL, 0xd0, 0x81, EV_LOAD },
	{ GEN_INTEL, 0xd0, 0x82, EV_STORE },
	{ GEN_INTEL, 0xd1, 0x01, EV_LOAD_L1_HIT },
	{ GEN_INTEL, 0xd1, 0x08, EV_LOAD_L1_MISS },
	{ GEN_INTEL, 0xd1, 0x10, EV_LOAD_LLC_MISS },
	{ GEN_INTEL, 0xd1, 0x20, EV_LOAD_LLC_MISS },

	{ GEN_GRACEMONT, 0x2e, 0x41, EV_LLC_MISS },
	{ GEN_GRACEMONT, 0x2e, 0x4f, EV_L1_MISS },
	{ GEN_GRACEMONT, 0x3c, 0x00, .clock = CLOCK_CORE },
	{ GEN_GRACEMONT, 0xc0, 0x00, EV_INSTRUCTION },
	{ GEN_GRACEMONT, 0xc4, 0x00, EV_BRANCH },
	{ GEN_GRACEMONT, 0xc4, 0x7e, EV_COND },
	{ GEN_GRACEMONT, 0xc4, 0xbf, EV_FAR | EV_VECTORING },
	{ GEN_GRACEMONT, 0xc5, 0x00, EV_BRANCH_MISS },
	{ GEN_GRACEMONT, 0xcd, 0x03, .clock = CLOCK_DIVIDER },
	{ GEN_GRACEMONT, 0xd0, 0x81, EV_LOAD },

	{ GEN_AMD, 0x076, ANY_UMASK, .clock = CLOCK_CORE },
	{ GEN_ZEN4, 0x120, 0x01, .clock = CLOCK_REFERENCE },
	{ GEN_AMD, 0x0d3, ANY_UMASK, .clock = CLOCK_DIVIDER },
	{ GEN_AMD, 0x025, 0x08, EV_SPECULATIVE_LOCK },
	{ GEN_AMD, 0x029, 0x01, EV_LOAD },
	{ GEN_AMD, 0x029, 0x02, EV_STORE },
	{ GEN_AMD, 0x02c, ANY_UMASK, EV_INTERRUPT },
	{ GEN_AMD, 0x043, 0x08, EV_LLC_MISS },
	{ GEN_AMD, 0x060, 0x80, EV_L1_MISS },
	{ GEN_AMD, 0x064, 0x08, EV_LLC_MISS },
	{ GEN_AMD, 0x0c0, ANY_UMASK, EV_INSTRUCTION },
	{ GEN_AMD, 0x0c1, ANY_UMASK, EV_INSTRUCTION },
	{ GEN_AMD, 0x0c2, ANY_UMASK, EV_BRANCH },
	{ GEN_AMD, 0x0c3, ANY_UMASK, EV_BRANCH_MISS },
	{ GEN_AMD, 0x0c4, ANY_UMASK, EV_TAKEN },
	{ GEN_AMD, 0x0c6, ANY_UMASK, EV_FAR | EV_VECTORING },
	{ GEN_AMD, 0x0c8, ANY_UMASK, EV_RETURN },
	{ GEN_AMD, 0x0c9, ANY_UMASK, EV_RETURN_MISS },
	{ GEN_AMD, 0x0ca, ANY_UMASK, EV_INDIRECT_MISS },
	{ GEN_AMD, 0x0d1, ANY_UMASK, EV_COND },
	{ GEN_AMD, 0x0d4, ANY_UMASK, EV_DIVIDE },
};

static bool matches_umask(const struct event_row *row, int umask)
{
	if (row->umask == ANY_UMASK)
		return true;
	return row->umask ? (umask & row->umask) == row->umask : !umask;
}

void events_decode(const struct pmu *pmu, struct pmu_counter *counter, uint64_t select)
{
	unsigned int code = extract64(select, 0, 8);

	if (pmu_part.generation & GEN_AMD)
		code |= extract64(select, 32, 4) << 8;

	counter->events = 0;
	counter->clock = CLOCK_NONE;
	for (const struct event_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->code != code || !(row->generations & pmu->part->generation) ||
		    !matches_umask(row, extract64(select, 8, 8)))
			continue;
		counter->events |= row->events;
		counter->clock = row->clock;
	}
}
