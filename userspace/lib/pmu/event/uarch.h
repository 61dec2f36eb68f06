/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Properties of a core that CPUID does not report: its event codes and its PEBS constraints. */
#ifndef PMUSKID_EVENT_UARCH_H
#define PMUSKID_EVENT_UARCH_H

#include "base/common.h"

/* A "code" is an event as the event-select register takes it, without the control bits. */
#define CODE_EVENT 0xffULL
#define CODE_UMASK 0xff00ULL
#define CODE_EDGE (1ULL << 18)
#define CODE_INVERT (1ULL << 23)
#define CODE_CMASK(n) ((uint64_t)(n) << 24)
#define CODE_FILTERS (CODE_EDGE | CODE_INVERT | CODE_CMASK(0xff))
#define CODE_AMD_EVENT_HIGH (0xfULL << 32)
#define CODE_UMASK2 (0xffULL << 40)

/* The privilege, interrupt and enable bits of an event select, which the back end sets. */
#define X86_CONTROL_BITS 0x530000ULL

/* "Fewer than 16 events" holds in every cycle, so this makes a PEBS event count cycles. */
#define CODE_EVERY_CYCLE (CODE_INVERT | CODE_CMASK(16))

#define INTEL_CYCLES 0x003c
#define INTEL_INSTRUCTIONS 0x00c0
#define INTEL_PREC_DIST 0x01c0
#define INTEL_REF_CYCLES 0x0300 /* perf's pseudo-encoding of fixed counter 2 */
#define AMD_CYCLES 0x76
#define AMD_OPS 0xc1
#define IBS_COUNT_OPS (1ULL << 19)

/* Oldest first within each product line, so that uarch_between() can test a range. */
enum uarch_id {
	UARCH_OTHER,
	UARCH_ARM,
	UARCH_INTEL, /* a model that is not in the table: architectural events only */
	UARCH_CORE2,
	UARCH_NEHALEM,
	UARCH_WESTMERE,
	UARCH_SANDY_BRIDGE,
	UARCH_IVY_BRIDGE,
	UARCH_HASWELL,
	UARCH_BROADWELL,
	UARCH_SKYLAKE,
	UARCH_SUNNY_COVE,
	UARCH_GOLDEN_COVE,
	UARCH_GOLDEN_COVE_SERVER,
	UARCH_REDWOOD_COVE,
	UARCH_REDWOOD_COVE_SERVER,
	UARCH_LION_COVE,
	UARCH_COUGAR_COVE,
	UARCH_COYOTE_COVE,
	UARCH_BONNELL,
	UARCH_SILVERMONT,
	UARCH_GOLDMONT,
	UARCH_GOLDMONT_PLUS,
	UARCH_TREMONT,
	UARCH_GRACEMONT,
	UARCH_CRESTMONT,
	UARCH_SKYMONT,
	UARCH_DARKMONT,
	UARCH_ARCTIC_WOLF,
	UARCH_AMD, /* a model that is not in the table: common AMD events only */
	UARCH_K10,
	UARCH_BULLDOZER,
	UARCH_ZEN1,
	UARCH_ZEN2,
	UARCH_ZEN3,
	UARCH_ZEN4,
	UARCH_ZEN5,
	UARCH_ZEN6,
};

enum pebs_style {
	PEBS_NONE,
	PEBS_RETIREMENT, /* events at retirement, on the first four general counters */
	PEBS_PMC0,	 /* any event, on the first counter */
	PEBS_EXTENDED,	 /* any event on any counter, the fixed ones too */
};

/* Where precise_ip 3 is available, which records the overflowing event itself. */
enum pdist_style {
	PDIST_NONE,
	PDIST_PMC1,	   /* PDIR: instructions, as INTEL_PREC_DIST on counter 1 */
	PDIST_FIXED0,	   /* PDIR: instructions, on fixed counter 0 */
	PDIST_PMC0,	   /* any event on counter 0 */
	PDIST_FIXED0_PMC0, /* instructions on fixed counter 0, the rest on counter 0 */
	PDIST_FIXED0_PMC01,
};

struct uarch {
	const char *name;
	enum pebs_style pebs;
	enum pdist_style pdist;
	/* Codes; 0 where the vendor documents none. */
	uint64_t cond_branches;
	uint64_t far_branches;
	uint64_t interrupts;
	uint64_t loads;
	uint64_t divides;
};

extern const struct uarch uarchs[];

static inline bool uarch_between(enum uarch_id id, enum uarch_id first, enum uarch_id last)
{
	return id >= first && id <= last;
}

static inline bool uarch_is_intel(enum uarch_id id)
{
	return uarch_between(id, UARCH_INTEL, UARCH_ARCTIC_WOLF);
}

static inline bool uarch_is_amd(enum uarch_id id)
{
	return id >= UARCH_AMD;
}

/* Whether its PEBS records lack the eventing IP (formats 0 and 1). */
static inline bool uarch_pebs_reports_next(enum uarch_id id)
{
	return uarch_between(id, UARCH_CORE2, UARCH_IVY_BRIDGE) || id == UARCH_BONNELL;
}

/* The top byte of CPUID leaf 0x1A's EAX; the rest tells generations of one kind apart. */
#define CORE_ID_ATOM 0x20000000U
#define CORE_ID_IS_ATOM(id) (((id) & 0xff000000U) == CORE_ID_ATOM)
#define CORE_ID_CRESTMONT 0x20000002U

enum uarch_id uarch_find(const char *vendor, unsigned int family, unsigned int model,
			 uint32_t core_id);

#endif
