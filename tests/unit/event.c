// SPDX-License-Identifier: GPL-2.0-only
/* Event names on machines of each kind. */
#include "fake_cpu.h"

enum {
	NHM,
	SNB,
	HSW,
	BDW,
	SKL,
	ICL,
	SPR,
	GLM,
	ADL,
	ARL,
	ZEN3,
	ZEN4,
	ARM,
	GUEST,
	NO_PMU,
	MACHINES
};

static fake *machines[MACHINES];

/*
 * A success reads "cause: encoding | encoding", each "perf's, msr's, precision, least period/step".
 * A refusal is part of the message.
 */
/* clang-format off */
static const struct {
	int machine;
	const char *text;
	int ret;
	const char *expected;
} cases[] = {
	{ SKL, "instructions", 0, "instruction: 0/1 fixed0/c0 none 2/1" },
	{ SKL, "cycles:u", 0, "cycles: 0/0 fixed1/3c none 2/1" },
	{ SKL, "ref-cycles", 0, "cycles: 0/9 fixed2/300 none 2/1" },
	{ SKL, "bus-cycles", 0, "cycles: 0/6 pmc0/13c none 2/1" },
	{ SKL, "cond-branches", 0, "cond-branch: 4/1c4 pmc0/1c4 none 2/1" },
	{ ICL, "cond-branches", 0, "cond-branch: 4/11c4 pmc0/11c4 none 2/1" },
	{ SKL, "interrupts", 0, "interrupt: 4/1cb pmc0/1cb none 2/1" },
	{ ICL, "interrupts", -EOPNOTSUPP, "Sunny Cove" },
	{ SKL, "divides", 0, "divide: 4/1040114 pmc0/1040114 none 2/1" },
	{ HSW, "divides", -EOPNOTSUPP, "no such event" },
	{ SKL, "loads:pp", 0, "load: 4/81d0:2 pmc0/81d0 pebs 2/1" },

	{ SKL, "instructions:pp", 0, "instruction: 0/1:2 pmc0/c0 pebs 2/1" },
	{ SKL, "instructions:ppp", 0, "instruction: 4/1c0:3 pmc1/1c0 pdir 2/1" },
	{ SKL, "cycles:pp", 0, "cycles: 0/0:2 pmc0/108000c0 pebs 2/1" },
	{ SKL, "cycles:P", 0, "cycles: 0/0:3 pmc1/108001c0 pdir 2/1" },
	{ SKL, "branches:ppp", 0, "branch: 0/4:3 pmc0/c4 pebs 2/1" },
	{ SKL, "cache-misses:p", -EOPNOTSUPP, "at retirement" },
	{ SKL, "cache-misses:P", 0, "cache-miss: 0/3 pmc0/412e none 2/1" },
	{ SKL, "ref-cycles:p", -EOPNOTSUPP, "at retirement" },
	{ SNB, "cycles:P", 0, "cycles: 0/0:2 pmc0/108001c2 pebs 2/1" },
	{ SNB, "cycles:ppp", -EOPNOTSUPP, "at most :pp;" },
	{ SNB, "mem-loads:p", 0, "load: 4/1cd:1 pmc3/1cd pebs 2/1" },
	{ ICL, "instructions:ppp", 0, "instruction: 0/1:3 fixed0/c0 pdir 2/1" },
	{ ICL, "cycles:ppp", 0, "cycles: 0/0:3 fixed1/3c pebs 2/1" },
	{ SPR, "cycles:ppp", 0, "cycles: 0/0:3 pmc0/3c pdir 128/1" },
	{ SPR, "mem-loads:ppp", -EOPNOTSUPP, "with :ppp" },
	{ SPR, "mem-loads:P", 0, "load: 4/1cd:2 pmc1/1cd pebs 2/1" },
	{ GLM, "instructions:P", 0, "instruction: 0/1:3 pmc0/c0 pdir 2/1" },
	{ GUEST, "cycles:p", -EOPNOTSUPP, "no working PEBS" },
	{ GUEST, "cycles:P", 0, "cycles: 0/0 fixed1/3c none 2/1" },

	{ NHM, "cycles", 0, "cycles: 0/0 fixed1/3c none 32/1" },
	{ NHM, "bus-cycles", -EOPNOTSUPP, "no such event" },
	{ NHM, "branch-misses", 0, "branch-miss: 0/5 pmc0/7f89 none 32/1" },
	{ HSW, "branches", 0, "branch: 0/4 pmc0/c4 none 32/1" },
	{ HSW, "instructions:ppp", 0, "instruction: 4/1c0:3 pmc1/1c0 pdir 128/1" },
	{ BDW, "instructions:ppp", 0, "instruction: 4/1c0:3 - pdir 128/64" },

	{ ADL, "instructions", 0,
	  "instruction: 0/400000001 fixed0/c0 none 2/1 | 0/a00000001 fixed0/c0 none 2/1" },
	{ ADL, "cond-branches:ppp", 0,
	  "cond-branch: 4/11c4:3 pmc0/11c4 pdir 128/1 | 10/7ec4:3 pmc0/7ec4 pdir 128/1" },
	{ ADL, "cpu_atom/far-branches/u", 0, "far-branch: 10/bfc4 pmc0/bfc4 none 2/1" },
	{ ADL, "r11c4", 0, "other: 4/11c4 pmc0/11c4 none 2/1 | 10/11c4 pmc0/11c4 none 2/1" },
	{ ADL, "cpu-clock", 0, "clock: 1/0 - none 10000/1 | 1/0 - none 10000/1" },
	{ ARL, "cond-branches", -EOPNOTSUPP, "cpu_atom/cond-branches/" },
	{ SKL, "cpu_atom/cycles/", -EOPNOTSUPP, "has no cpu_atom" },

	{ ZEN3, "instructions", 0, "instruction: 0/1 pmc0/c0 none 2/1" },
	{ ZEN3, "cond-branches", 0, "cond-branch: 4/d1 pmc0/d1 none 2/1" },
	{ ZEN3, "bus-cycles", -EOPNOTSUPP, "Zen 3" },
	{ ZEN3, "ref-cycles", -EOPNOTSUPP, "Zen 3" },
	{ ZEN4, "ref-cycles", 0, "cycles: 4/100000120 pmc0/100000120 none 2/1" },
	{ ZEN4, "cpu/event=0x120,umask=1/", 0, "cycles: 4/100000120 pmc0/100000120 none 2/1" },
	{ ZEN3, "cycles:pp", 0, "cycles: 11/0 ibs/0 ibs 144/16" },
	{ ZEN3, "rc1:p", 0, "other: 11/80000 ibs/80000 ibs 144/16" },
	{ ZEN3, "ibs_op//", 0, "cycles: 11/0 ibs/0 ibs 144/16" },
	{ ZEN3, "ibs_op/cnt_ctl=1/", 0, "other: 11/80000 ibs/80000 ibs 144/16" },
	{ ZEN3, "instructions:p", -EOPNOTSUPP, "ops:p" },
	{ ZEN3, "instructions:P", 0, "instruction: 0/1 pmc0/c0 none 2/1" },
	{ ZEN3, "rff03", 0, "other: 4/ff03 - none 2/1" },
	{ SKL, "ibs_op//", -EOPNOTSUPP, "no IBS" },

	{ ARM, "cycles:P", 0, "cycles: 8/11 - none 1/1 | 9/11 - none 1/1" },
	{ ARM, "INST_RETIRED", 0, "instruction: 8/8 - none 1/1 | 9/8 - none 1/1" },
	{ ARM, "branches", -EOPNOTSUPP, "armv8_cortex_a76/branches/" },
	{ ARM, "armv8_cortex_a76/event=0x21/", 0, "branch: 9/21 - none 1/1" },
	{ ARM, "cycles:p", -EOPNOTSUPP, "drop the :p" },
	{ ARM, "arm_dsu_0/event=1/", -EOPNOTSUPP, "no core PMU" },

	{ SKL, "r5301c4", 0, "cond-branch: 4/1c4 pmc0/1c4 none 2/1" },
	{ SKL, "r02c4", 0, "other: 4/2c4 pmc0/2c4 none 2/1" },
	{ SKL, "cpu/event=0xc4,umask=64,name=far/upp", 0, "far-branch: 4/40c4:2 pmc0/40c4 pebs 2/1" },
	{ SKL, "cpu/event=0xc0,inv,cmask=16/", 0, "cycles: 4/108000c0 pmc0/108000c0 none 2/1" },
	{ SKL, "cpu/mem-loads,ldlat=30/P", 0, "load: 4/1cd:3 pmc0/1cd pebs 2/1" },
	{ SKL, "cpu/config=0x1b7,config1=0x10001/", 0, "other: 4/1b7 - none 2/1" },
	{ SKL, "br_inst_retired.far_branch:u", 0, "far-branch: 4/40c4 pmc0/40c4 none 2/1" },
	{ SKL, "MEM_LOAD_RETIRED:L3_MISS:pp", 0, "cache-miss: 4/20d1:2 pmc0/20d1 pebs 2/1" },
	{ SKL, "INST_RETIRED.ANY:u", 0, "instruction: 0/1 fixed0/c0 none 2/1" },
	{ SKL, "cpu_clk_unhalted.thread", 0, "cycles: 0/0 fixed1/3c none 2/1" },
	{ SKL, "cpu_clk_unhalted.ref_tsc", 0, "cycles: 0/9 fixed2/300 none 2/1" },
	{ ADL, "cpu_atom/br_inst_retired.cond/", 0, "cond-branch: 10/7ec4 pmc0/7ec4 none 2/1" },
	{ ZEN3, "ex_ret_instr", 0, "instruction: 4/c0 pmc0/c0 none 2/1" },
	{ ZEN4, "ls_dispatch.ld_dispatch", 0, "load: 4/129 pmc0/129 none 2/1" },
	{ SKL, "ex_ret_instr", -EINVAL, "no event has this name" },
	{ SKL, "cycles/name=x/pp", 0, "cycles: 0/0:2 pmc0/108000c0 pebs 2/1" },
	{ SKL, "cpu/cycles,name=x/", 0, "cycles: 0/0 fixed1/3c none 2/1" },
	{ SKL, "cpu_clk_unhalted.thread//u", 0, "cycles: 0/0 fixed1/3c none 2/1" },
	{ SKL, "branches/cmask=2/", 0, "other: 4/20000c4 pmc0/20000c4 none 2/1" },
	{ SKL, "cycles/period=1000/", -EINVAL, "-c" },
	{ SKL, "cpu-clock/edge/", -EINVAL, "only the term 'name'" },
	{ SKL, "faults", 0, "software: 1/2 - none 1/1" },

	{ NO_PMU, "cycles", -ENODEV, "cpu-clock" },
	{ NO_PMU, "r1c4", -ENODEV, "cpu-clock" },
	{ NO_PMU, "cpu/event=0xc4/", -ENODEV, "cpu-clock" },
	{ NO_PMU, "task-clock:P", 0, "clock: 1/1 - none 10000/1" },
	{ NO_PMU, "cpu-clock:p", -EOPNOTSUPP, "software" },

	{ SKL, "", -EINVAL, "no name" },
	{ SKL, "instrutcions:u", -EINVAL, "did you mean 'instructions'" },
	{ SKL, "br_inst_retired.far_brnch", -EINVAL, "'br_inst_retired.far_branch'" },
	{ SKL, "zzzzzzzz", -EINVAL, "info --events" },
	{ SKL, "br_inst_retired.near_taken:mg=1", -EINVAL, "only the host" },
	{ SKL, "br_inst_retired.near_taken:mg=1:mh=1", -EINVAL, "only the host" },
	{ SKL, "mem_load_retired.l1_miss:precise=2", -EINVAL, "'precise=2' is not supported; use :p" },
	{ SKL, "MEM_LOAD_RETIRED:L1_MISS:period=5:c=1", -EINVAL, "'period=5' is not supported" },
	{ SKL, "BR_INST_RETIRED:FAR_BRNCH", -EINVAL, "'br_inst_retired.far_branch'" },
	{ SKL, "cycles:x", -EINVAL, "modifiers" },
	{ SKL, "cycles:pppp", -EINVAL, ":ppp" },
	{ SKL, "cycles,branches", -EINVAL, "one event" },
	{ SKL, "cpu/event=0xc4", -EINVAL, "closing slash" },
	{ SKL, "cpu//", -EINVAL, "no terms" },
	{ SKL, "cpu/evnt=1/", -EINVAL, "did you mean 'event'" },
	{ SKL, "cpu/event=0x1c4/", -EINVAL, "8 bits" },
	{ SKL, "cpu/event=c4/", -EINVAL, "takes a number" },
	{ SKL, "cpu/event=1,period=1000/", -EINVAL, "-c" },
	{ SKL, "cup/event=1/", -EINVAL, "did you mean 'cpu'" },
	{ SKL, "cycles\033[2J", -EINVAL, "\\033" },
};

/* clang-format on */

static char *format_event(const struct pmuskid_event *event)
{
	GString *text = g_string_new(pmuskid_cause_name(event->cause));

	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		const struct pmuskid_encoding *entry = &event->encodings[i];

		g_string_append_printf(text, "%s%u/%llx", i ? " | " : ": ", entry->perf.type,
				       entry->perf.config);
		if (entry->perf.precise)
			g_string_append_printf(text, ":%u", entry->perf.precise);
		if (!entry->has_msr)
			g_string_append(text, " -");
		else if (entry->msr.index == PMUSKID_INDEX_IBS)
			g_string_append_printf(text, " ibs/%llx", entry->msr.config);
		else
			g_string_append_printf(text, " %s%u/%llx",
					       entry->msr.index < 32 ? "pmc" : "fixed",
					       entry->msr.index % 32, entry->msr.config);
		g_string_append_printf(text, " %s %" PRIu64 "/%" PRIu64,
				       pmuskid_precision_name(entry->precision), entry->min_period,
				       entry->period_step);
	}
	return g_string_free(text, FALSE);
}

static void test_cases(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct pmuskid_event event;
		int ret = event_resolve(&machines[cases[i].machine]->cpu, cases[i].text, &event);
		g_autofree char *actual = ret ? g_strdup(pmuskid_error()) : format_event(&event);
		const char *expected = cases[i].expected;

		if (ret != cases[i].ret || !strstr(actual, expected) ||
		    (!ret && strlen(actual) > strlen(expected))) {
			g_test_message("%s on %s: %d, %s", cases[i].text,
				       machines[cases[i].machine]->cpu.id, ret, actual);
			g_test_fail();
		}
	}
}

static void test_label(void)
{
	const struct cpu *cpu = &machines[NO_PMU]->cpu;
	struct pmuskid_event event;

	g_assert_cmpint(event_resolve(cpu, "cpu-clock/name='timer'/u", &event), ==, 0);
	g_assert_cmpstr(event.label, ==, "timer");
	g_assert_true(event.user && !event.kernel);
	g_assert_cmpint(event_resolve(cpu, "cpu-clock", &event), ==, 0);
	g_assert_cmpstr(event.label, ==, "");
}

static void test_privilege(void)
{
	const struct cpu *cpu = &machines[SKL]->cpu;
	struct pmuskid_event event;

	g_assert_cmpint(event_resolve(cpu, "cycles:pp", &event), ==, 0);
	g_assert_true(event.user && event.kernel && !event.privilege_given);
	g_assert_cmpint(event_resolve(cpu, "cycles:p:u", &event), ==, 0);
	g_assert_true(event.user && !event.kernel && event.privilege_given);
	g_assert_cmpint(event_resolve(cpu, "cpu/event=0x3c/k", &event), ==, 0);
	g_assert_true(!event.user && event.kernel && event.privilege_given);
	g_assert_cmpint(event_resolve(cpu, "r3c:uk", &event), ==, 0);
	g_assert_true(event.user && event.kernel && event.privilege_given);
}

/* Spelled as its raw code, or read back from a recording, an event keeps its cause. */
static void test_cause_round_trip(void)
{
	for (int i = 0; i < ADL; i++) {
		const struct cpu *cpu = &machines[i]->cpu;

		for (const struct portable_event *entry = portable_events; entry->name; entry++) {
			g_autofree char *name = g_strconcat(entry->name, ":P", NULL);
			struct perf_event_attr attr = { 0 };
			struct pmuskid_event event;
			g_autofree char *raw = NULL;

			if (event_resolve(cpu, name, &event) || !event.encodings[0].has_msr)
				continue;
			attr.type = event.encodings[0].perf.type;
			attr.config = event.encodings[0].perf.config;
			g_assert_cmpint(get_recorded_event_cause(&attr, cpu->id, NULL), ==,
					entry->cause);
			raw = g_strdup_printf("r%llx", event.encodings[0].msr.config);
			g_assert_cmpint(event_resolve(cpu, raw, &event), ==, 0);
			g_assert_cmpint(event.cause, ==, entry->cause);
		}
	}
}

static enum pmuskid_cause get_recorded_cause(uint32_t type, uint64_t config, const char *cpuid,
					     const char *pmu)
{
	return get_recorded_event_cause(&(struct perf_event_attr){ .type = type, .config = config },
					cpuid, pmu);
}

static void test_recorded(void)
{
	const char *raptor_lake = "GenuineIntel,6,186,3";
	struct perf_event_attr attr = { .precise_ip = 2 };

	g_assert_cmpint(get_recorded_cause(4, 0xc4, raptor_lake, NULL), ==, PMUSKID_CAUSE_BRANCH);
	g_assert_cmpint(get_recorded_cause(4, 0xc4, "AuthenticAMD,25,17,0", NULL), ==,
			PMUSKID_CAUSE_OTHER);
	g_assert_cmpint(get_recorded_cause(7, 0x7ec4, raptor_lake, "cpu_atom"), ==,
			PMUSKID_CAUSE_COND_BRANCH);
	g_assert_cmpint(get_recorded_cause(7, 0xc4, raptor_lake, "uncore_cbox"), ==,
			PMUSKID_CAUSE_OTHER);
	g_assert_cmpint(get_recorded_cause(0, 7ULL << 32, NULL, NULL), ==, PMUSKID_CAUSE_CYCLES);
	g_assert_cmpint(get_recorded_cause(3, 0x10002, "", NULL), ==, PMUSKID_CAUSE_CACHE_MISS);
	g_assert_cmpint(get_recorded_cause(9, 0, NULL, "ibs_op"), ==, PMUSKID_CAUSE_CYCLES);
	g_assert_cmpint(get_recorded_cause(8, 8, "0x00000000410fd070", NULL), ==,
			PMUSKID_CAUSE_INSTRUCTION);
	g_assert_cmpint(get_recorded_cause(4, 0xc4, "junk,,", NULL), ==, PMUSKID_CAUSE_OTHER);

	g_assert_true(recorded_pebs_reports_next(&attr, "GenuineIntel,6,42,7"));
	g_assert_false(recorded_pebs_reports_next(&attr, raptor_lake));
	attr.precise_ip = 1;
	g_assert_true(recorded_pebs_reports_next(&attr, raptor_lake));
	g_assert_false(recorded_pebs_reports_next(&attr, "AuthenticAMD,25,17,0"));
}

static int random_below(int n)
{
	return g_test_rand_int_range(0, n);
}

/* Names from the table, damaged or given other modifiers, on any machine. */
static void test_random_names(void)
{
	static const char *const suffixes[] = { "", ":u", ":k", ":p", ":ppp", ":P", "u", "/" };
	static const char alphabet[] = "/:=,.upkP0xc4r- \t\xff";
	unsigned int accepted = 0;

	for (int iteration = 0; iteration < 3000; iteration++) {
		g_autoptr(GString) text =
			g_string_new(cases[random_below(G_N_ELEMENTS(cases))].text);

		if (text->len && !random_below(4))
			g_string_erase(text, random_below((int)text->len), 1);
		if (!random_below(4))
			g_string_insert_c(text, random_below((int)text->len + 1),
					  alphabet[random_below(sizeof(alphabet) - 1)]);
		g_string_append(text, suffixes[random_below(G_N_ELEMENTS(suffixes))]);
		accepted += check_any_name(&machines[random_below(MACHINES)]->cpu, text->str);
	}
	g_assert_cmpuint(accepted, >, 200);
}

static void test_random_codes(void)
{
	static const char *const modifiers[] = { "", "p", "pp", "ppp", "P" };

	for (int iteration = 0; iteration < 3000; iteration++) {
		const struct cpu *cpu = &machines[random_below(ARM)]->cpu;
		unsigned int number = random_below(256), umask = random_below(4),
			     cmask = random_below(2) * 16;
		const char *modifier = modifiers[random_below(G_N_ELEMENTS(modifiers))];
		g_autofree char *raw =
			g_strdup_printf("r%x:u%s", cmask << 24 | umask << 8 | number, modifier);
		g_autofree char *terms = g_strdup_printf("cpu/cmask=%u,event=0x%x,umask=%u/u%s",
							 cmask, number, umask, modifier);
		struct pmuskid_event first, second;
		int ret = event_resolve(cpu, raw, &first);

		g_assert_cmpint(check_any_name(cpu, raw), ==, !ret);
		g_assert_cmpint(event_resolve(cpu, terms, &second), ==, ret);
		g_assert_true(!ret || (*modifier && *modifier != 'P'));
		if (!ret) {
			g_autofree char *raw_encoding = format_event(&first);
			g_autofree char *terms_encoding = format_event(&second);

			g_assert_cmpstr(raw_encoding, ==, terms_encoding);
		}
	}
}

/* libpfm4 reads LIBPFM_FORCE_PMU once, so this runs in a process of its own. */
static void test_cpu_unknown_to_libpfm(void)
{
	struct pmuskid_event event;

	if (!g_test_subprocess()) {
		g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
		g_test_trap_assert_passed();
		return;
	}
	g_setenv("LIBPFM_FORCE_PMU", "ix86arch", TRUE);
	g_assert_cmpint(event_resolve(&machines[ZEN4]->cpu, "retired_ucode_ops", &event), ==,
			-EINVAL);
	g_assert_nonnull(
		strstr(pmuskid_error(), "no event names for this CPU (AuthenticAMD,25,97"));
	g_assert_nonnull(strstr(pmuskid_error(), "LIBPFM_FORCE_PMU=amd64_fam19h_zen4"));
}

static void make_machines(void)
{
	static const uint32_t signatures[] = {
		[NHM] = 0x106e5, [SNB] = 0x206a7, [HSW] = 0x306c3, [BDW] = 0x306d4,
		[SKL] = 0x506e3, [ICL] = 0x706e5, [SPR] = 0x806f8, [GLM] = 0x506c9,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
		machines[i] = fake_new_intel_with_pmu(signatures[i]);
	fake_set_leaf(machines[NHM], -1, 0xa, 0, 0x07300403, 0x44, 0, 0x603);
	fake_describe(machines[NHM]);
	machines[ADL] = fake_new_hybrid(0x90672, 1);
	machines[ARL] = fake_new_hybrid(0xc0662, 3);
	machines[ZEN3] = fake_new_amd(0xa20f12);
	machines[ZEN4] = fake_new_amd(0xa60f12);
	machines[ARM] = fake_new_arm();
	machines[GUEST] = fake_new_intel_with_pmu(signatures[SKL]);
	fake_write_pmu_file(machines[GUEST], "cpu", "caps/max_precise", "0");
	fake_describe(machines[GUEST]);
	machines[NO_PMU] = fake_new_intel(signatures[SKL]);
	fake_write_pmu_file(machines[NO_PMU], "software", "type", "1");
	fake_describe(machines[NO_PMU]);
}

int main(int argc, char **argv)
{
	int ret;

	g_test_init(&argc, &argv, NULL);
	/* libpfm4 asks the real CPU otherwise. */
	g_setenv("LIBPFM_FORCE_PMU", "skl", TRUE);
	make_machines();
	g_test_add_func("/event/cases", test_cases);
	g_test_add_func("/event/cpu-unknown-to-libpfm", test_cpu_unknown_to_libpfm);
	g_test_add_func("/event/label", test_label);
	g_test_add_func("/event/privilege", test_privilege);
	g_test_add_func("/event/cause-survives", test_cause_round_trip);
	g_test_add_func("/event/recorded", test_recorded);
	g_test_add_func("/event/random-names", test_random_names);
	g_test_add_func("/event/random-codes", test_random_codes);
	ret = g_test_run();
	for (int i = 0; i < MACHINES; i++)
		fake_free(machines[i]);
	return ret;
}
