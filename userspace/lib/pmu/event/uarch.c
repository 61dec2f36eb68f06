// SPDX-License-Identifier: LGPL-2.1-or-later
/* The table of cores, from the vendors' event lists as Linux ships them. */
#include "uarch.h"

/* Most cores count only divider-busy cycles, so each rising edge is counted as one divide. */
#define RISING_EDGES(code) ((code) | CODE_EDGE | CODE_CMASK(1))

/* clang-format off */
const struct uarch uarchs[] = {
	[UARCH_OTHER] = { .name = NULL },
	[UARCH_ARM] = { .name = NULL },
	[UARCH_INTEL] = { .name = NULL, PEBS_EXTENDED },
	[UARCH_CORE2] = { .name = "Core 2", PEBS_RETIREMENT, PDIST_NONE, 0, 0, 0xc8, 0x01c0, 0x13 },
	[UARCH_NEHALEM] = { .name = "Nehalem", PEBS_RETIREMENT, PDIST_NONE,
		0x01c4, 0, 0, 0x010b, RISING_EDGES(0x0114) | CODE_INVERT },
	[UARCH_WESTMERE] = { .name = "Westmere", PEBS_RETIREMENT, PDIST_NONE,
		0x01c4, 0, 0, 0x010b, RISING_EDGES(0x0114) | CODE_INVERT },
	[UARCH_SANDY_BRIDGE] = { .name = "Sandy Bridge", PEBS_RETIREMENT, PDIST_NONE,
		0x01c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x0114) },
	[UARCH_IVY_BRIDGE] = { .name = "Ivy Bridge", PEBS_RETIREMENT, PDIST_PMC1,
		0x01c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x0414) },
	[UARCH_HASWELL] = { .name = "Haswell", PEBS_RETIREMENT, PDIST_PMC1,
		0x01c4, 0x40c4, 0, 0x81d0, 0 },
	[UARCH_BROADWELL] = { .name = "Broadwell", PEBS_RETIREMENT, PDIST_PMC1,
		0x01c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x0114) },
	[UARCH_SKYLAKE] = { .name = "Skylake", PEBS_RETIREMENT, PDIST_PMC1,
		0x01c4, 0x40c4, 0x01cb, 0x81d0, RISING_EDGES(0x0114) },
	[UARCH_SUNNY_COVE] = { .name = "Sunny Cove", PEBS_EXTENDED, PDIST_FIXED0,
		0x11c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x0914) },
	[UARCH_GOLDEN_COVE] = { .name = "Golden Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x11c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x09b0) },
	[UARCH_GOLDEN_COVE_SERVER] = { .name = "Golden Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x11c4, 0x40c4, 0x01cb, 0x81d0, RISING_EDGES(0x09b0) },
	[UARCH_REDWOOD_COVE] = { .name = "Redwood Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x11c4, 0x40c4, 0, 0x81d0, RISING_EDGES(0x09b0) },
	[UARCH_REDWOOD_COVE_SERVER] = { .name = "Redwood Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x11c4, 0x40c4, 0x01cb, 0x81d0, RISING_EDGES(0x09b0) },
	/* Branches taken forwards have a bit of their own, in the second umask. */
	[UARCH_LION_COVE] = { .name = "Lion Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x11c4 | 1ULL << 40, 0x40c4, 0, 0x81d0, RISING_EDGES(0x09b0) },
	[UARCH_COUGAR_COVE] = { .name = "Cougar Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x07c4, 0, 0, 0x81d0, RISING_EDGES(0x09b0) },
	[UARCH_COYOTE_COVE] = { .name = "Coyote Cove", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x07c4, 0, 0x01cb, 0x81d0, RISING_EDGES(0x09b0) },

	[UARCH_BONNELL] = { .name = "Bonnell", PEBS_PMC0, PDIST_NONE, 0, 0, 0xc8, 0, 0x0113 },
	[UARCH_SILVERMONT] = { .name = "Silvermont", PEBS_PMC0, PDIST_NONE,
		0x7ec4, 0xbfc4, 0, 0x4004, RISING_EDGES(0x01cd) },
	[UARCH_GOLDMONT] = { .name = "Goldmont", PEBS_PMC0, PDIST_PMC0,
		0x7ec4, 0xbfc4, 0x01cb, 0x81d0, RISING_EDGES(0x00cd) },
	[UARCH_GOLDMONT_PLUS] = { .name = "Goldmont Plus", PEBS_EXTENDED, PDIST_PMC0,
		0x7ec4, 0xbfc4, 0x01cb, 0x81d0, RISING_EDGES(0x00cd) },
	[UARCH_TREMONT] = { .name = "Tremont", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x7ec4, 0xbfc4, 0x01cb, 0x81d0, RISING_EDGES(0x00cd) },
	[UARCH_GRACEMONT] = { .name = "Gracemont", PEBS_EXTENDED, PDIST_FIXED0_PMC0,
		0x7ec4, 0xbfc4, 0, 0x81d0, RISING_EDGES(0x03cd) },
	[UARCH_CRESTMONT] = { .name = "Crestmont", PEBS_EXTENDED, PDIST_FIXED0_PMC01,
		0x7ec4, 0xbfc4, 0, 0x81d0, RISING_EDGES(0x03cd) },
	[UARCH_SKYMONT] = { .name = "Skymont", PEBS_EXTENDED, PDIST_FIXED0_PMC01,
		0x7ec4, 0xbfc4, 0, 0x81d0, RISING_EDGES(0x03cd) },
	[UARCH_DARKMONT] = { .name = "Darkmont", PEBS_EXTENDED, PDIST_FIXED0_PMC01,
		0x07c4, 0, 0, 0x81d0, RISING_EDGES(0x03cd) },
	[UARCH_ARCTIC_WOLF] = { .name = "Arctic Wolf", PEBS_EXTENDED, PDIST_FIXED0_PMC01 },

	[UARCH_AMD] = { .name = NULL },
	[UARCH_K10] = { .name = "K10", PEBS_NONE, PDIST_NONE, 0, 0xc6, 0xcf },
	[UARCH_BULLDOZER] = { .name = "Bulldozer or Jaguar", PEBS_NONE, PDIST_NONE, 0, 0xc6, 0xcf },
	[UARCH_ZEN1] = { .name = "Zen", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0, 0x0129, 0xd4 },
	[UARCH_ZEN2] = { .name = "Zen 2", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0x2c, 0x0129, 0xd4 },
	[UARCH_ZEN3] = { .name = "Zen 3", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0x2c, 0x0129, 0xd4 },
	[UARCH_ZEN4] = { .name = "Zen 4", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0x2c, 0x0129, 0xd4 },
	[UARCH_ZEN5] = { .name = "Zen 5", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0x2c, 0x0129, 0xd4 },
	[UARCH_ZEN6] = { .name = "Zen 6", PEBS_NONE, PDIST_NONE, 0xd1, 0xc6, 0x2c, 0x0129, 0xd4 },
};

static const struct {
	enum uarch_id core;
	enum uarch_id atom; /* of a hybrid part */
	uint16_t models[9]; /* family << 8 | model */
} intel_models[] = {
	{ UARCH_CORE2, 0, { 0x60f, 0x616, 0x617, 0x61d } },
	{ UARCH_NEHALEM, 0, { 0x61a, 0x61e, 0x61f, 0x62e } },
	{ UARCH_WESTMERE, 0, { 0x625, 0x62c, 0x62f } },
	{ UARCH_SANDY_BRIDGE, 0, { 0x62a, 0x62d } },
	{ UARCH_IVY_BRIDGE, 0, { 0x63a, 0x63e } },
	{ UARCH_HASWELL, 0, { 0x63c, 0x63f, 0x645, 0x646 } },
	{ UARCH_BROADWELL, 0, { 0x63d, 0x647, 0x64f, 0x656 } },
	{ UARCH_SKYLAKE, 0, { 0x64e, 0x655, 0x65e, 0x68e, 0x69e, 0x6a5, 0x6a6 } },
	{ UARCH_SUNNY_COVE, 0, { 0x66a, 0x66c, 0x67d, 0x67e, 0x68c, 0x68d, 0x6a7 } },
	{ UARCH_GOLDEN_COVE, UARCH_GRACEMONT, { 0x697, 0x69a, 0x6b7, 0x6ba, 0x6bf, 0x6d7 } },
	{ UARCH_GOLDEN_COVE_SERVER, 0, { 0x68f, 0x6cf } },
	{ UARCH_REDWOOD_COVE, UARCH_CRESTMONT, { 0x6aa, 0x6ac, 0x6b5 } },
	{ UARCH_REDWOOD_COVE_SERVER, 0, { 0x6ad, 0x6ae } },
	{ UARCH_LION_COVE, UARCH_SKYMONT, { 0x6bd, 0x6c5, 0x6c6 } },
	{ UARCH_COUGAR_COVE, UARCH_DARKMONT, { 0x6cc, 0x6d5, 0x6e5 } },
	{ UARCH_COYOTE_COVE, UARCH_ARCTIC_WOLF, { 0x1201, 0x1203 } },
	{ UARCH_BONNELL, 0, { 0x61c, 0x626, 0x627, 0x635, 0x636 } },
	{ UARCH_SILVERMONT, 0, { 0x637, 0x64a, 0x64c, 0x64d, 0x65a, 0x675, 0x657, 0x685 } },
	{ UARCH_GOLDMONT, 0, { 0x65c, 0x65f } },
	{ UARCH_GOLDMONT_PLUS, 0, { 0x67a } },
	{ UARCH_TREMONT, 0, { 0x686, 0x696, 0x69c } },
	{ UARCH_GRACEMONT, 0, { 0x6be } },
	{ UARCH_CRESTMONT, 0, { 0x6af, 0x6b6 } },
	{ UARCH_DARKMONT, 0, { 0x6dd } },
};

/* clang-format on */

static enum uarch_id find_intel(unsigned int family, unsigned int model, uint32_t core_id)
{
	for (size_t i = 0; i < G_N_ELEMENTS(intel_models); i++) {
		for (const uint16_t *entry = intel_models[i].models; *entry; entry++) {
			if (*entry >> 8 != family || (*entry & 0xff) != model)
				continue;
			if (!CORE_ID_IS_ATOM(core_id) || !intel_models[i].atom)
				return intel_models[i].core;
			/* Arrow Lake-H has two more E-cores, a generation older. */
			return core_id == CORE_ID_CRESTMONT ? UARCH_CRESTMONT :
							      intel_models[i].atom;
		}
	}
	return UARCH_INTEL;
}

static enum uarch_id find_amd(unsigned int family, unsigned int model)
{
	unsigned int model_group = model >> 4;

	switch (family) {
	case 0x10:
	case 0x12:
		return UARCH_K10;
	case 0x15:
	case 0x16:
		return UARCH_BULLDOZER;
	case 0x17:
		return model_group < 3 ? UARCH_ZEN1 : UARCH_ZEN2;
	case 0x18: /* Hygon */
		return UARCH_ZEN1;
	case 0x19:
		return model_group != 1 && model_group < 6 ? UARCH_ZEN3 : UARCH_ZEN4;
	case 0x1a:
		return model_group != 3 && model_group != 5 && model_group < 8 ? UARCH_ZEN5 :
										 UARCH_ZEN6;
	default:
		return UARCH_AMD;
	}
}

enum uarch_id uarch_find(const char *vendor, unsigned int family, unsigned int model,
			 uint32_t core_id)
{
	if (!strcmp(vendor, "GenuineIntel"))
		return find_intel(family, model, core_id);
	if (!strcmp(vendor, "AuthenticAMD") || !strcmp(vendor, "HygonGenuine"))
		return find_amd(family, model);
	return UARCH_OTHER;
}
