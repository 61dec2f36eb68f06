// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Names from perf's vendor event lists that libpfm4 lacks: those of Intel's fixed counters, Intel's
 * common events on models that are newer than libpfm4, and AMD's mnemonics, which it spells out.
 */
#include "perf_names.h"
#include "portable.h"

static const struct {
	const char *name;
	const char *portable_name;
} intel_events[] = {
	{ "br_inst_retired.all_branches", "branches" },
	{ "br_inst_retired.cond", "cond-branches" },
	{ "br_inst_retired.far_branch", "far-branches" },
	{ "br_misp_retired.all_branches", "branch-misses" },
	{ "cpu_clk_unhalted.core", "cycles" },
	{ "cpu_clk_unhalted.core_p", "cycles" },
	{ "cpu_clk_unhalted.ref_tsc", "ref-cycles" },
	{ "cpu_clk_unhalted.thread", "cycles" },
	{ "cpu_clk_unhalted.thread_p", "cycles" },
	{ "inst_retired.any", "instructions" },
	{ "inst_retired.any_p", "instructions" },
	{ "longest_lat_cache.miss", "cache-misses" },
	{ "longest_lat_cache.reference", "cache-references" },
	{ "mem_inst_retired.all_loads", "loads" },
	{ "mem_uops_retired.all_loads", "loads" },
};

/* Only events that have the same code on every Zen. */
static const struct {
	const char *name;
	uint64_t code;
} zen_events[] = {
	{ "ex_div_busy", 0xd3 },
	{ "ex_div_count", 0xd4 },
	{ "ex_ret_brn", 0xc2 },
	{ "ex_ret_brn_far", 0xc6 },
	{ "ex_ret_brn_ind_misp", 0xca },
	{ "ex_ret_brn_misp", 0xc3 },
	{ "ex_ret_brn_tkn", 0xc4 },
	{ "ex_ret_brn_tkn_misp", 0xc5 },
	{ "ex_ret_cond", 0xd1 },
	{ "ex_ret_cops", 0xc1 },
	{ "ex_ret_instr", 0xc0 },
	{ "ex_ret_near_ret", 0xc8 },
	{ "ex_ret_near_ret_mispred", 0xc9 },
	{ "ex_ret_ops", 0xc1 },
	{ "l2_cache_req_stat.ic_dc_miss_in_l2", 0x0964 },
	{ "l2_cache_req_stat.ls_rd_blk_c", 0x0864 },
	{ "ls_dispatch.ld_dispatch", 0x0129 },
	{ "ls_dispatch.store_dispatch", 0x0229 },
	{ "ls_l1_d_tlb_miss.all", 0xff45 },
	{ "ls_locks.bus_lock", 0x0125 },
	{ "ls_not_halted_cyc", 0x76 },
};

int select_perf_name(const struct cpu *cpu, const struct core_type *core, const char *name,
		     struct selection *selection)
{
	for (size_t i = 0; uarch_is_intel(core->uarch) && i < G_N_ELEMENTS(intel_events); i++) {
		if (!g_ascii_strcasecmp(name, intel_events[i].name))
			return select_portable(cpu, core, intel_events[i].portable_name, selection);
	}
	for (size_t i = 0; core->uarch >= UARCH_ZEN1 && i < G_N_ELEMENTS(zen_events); i++) {
		if (!g_ascii_strcasecmp(name, zen_events[i].name)) {
			select_raw(core, zen_events[i].code, selection);
			return *core->pmu ? 0 : fail_no_pmu(cpu);
		}
	}
	return -ENOENT;
}
