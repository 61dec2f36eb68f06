// SPDX-License-Identifier: GPL-2.0-only
/* CPUID of real processors, and of invented ones, through the code that describes this one. */
#include "fake_cpu.h"

#define FIXED0 PMUSKID_INDEX_FIXED
#define NO_PDIR (-1)

struct expected_type {
	const char *name, *cpus, *uarch;
	uint32_t general, fixed;
	unsigned int max_precise;
	int pdir_counter; /* of instructions:ppp */
};

/* clang-format off */
static const struct dump {
	const char *file, *id;
	enum x86_pmu_kind kind;
	uint32_t version, width, ibs;
	struct expected_type types[3];
} dumps[] = {
	{ "core2-merom", "GenuineIntel,6,15,6", X86_PMU_INTEL, 2, 40, 0,
	  { { "", "", "Core 2", 0x3, 0x7, 2, NO_PDIR } } },
	{ "nehalem", "GenuineIntel,6,30,5", X86_PMU_INTEL, 3, 48, 0,
	  { { "", "", "Nehalem", 0xf, 0x7, 2, NO_PDIR } } },
	{ "sandybridge", "GenuineIntel,6,42,7", X86_PMU_INTEL, 3, 48, 0,
	  { { "", "", "Sandy Bridge", 0xf, 0x7, 2, NO_PDIR } } },
	{ "haswell", "GenuineIntel,6,60,3", X86_PMU_INTEL, 3, 48, 0,
	  { { "", "", "Haswell", 0xf, 0x7, 3, 1 } } },
	{ "skylake", "GenuineIntel,6,94,3", X86_PMU_INTEL, 4, 48, 0,
	  { { "", "", "Skylake", 0xf, 0x7, 3, 1 } } },
	{ "icelake", "GenuineIntel,6,126,5", X86_PMU_INTEL, 5, 48, 0,
	  { { "", "", "Sunny Cove", 0xff, 0xf, 3, FIXED0 } } },
	{ "gracemont-only", "GenuineIntel,6,190,0", X86_PMU_INTEL, 5, 48, 0,
	  { { "", "", "Gracemont", 0x3f, 0x7, 3, FIXED0 } } },
	{ "alderlake-hybrid", "GenuineIntel,6,151,2", X86_PMU_INTEL, 5, 48, 0,
	  { { "cpu_core", "0-15", "Golden Cove", 0xff, 0xf, 3, FIXED0 },
	    { "cpu_atom", "16-23", "Gracemont", 0x3f, 0x7, 3, FIXED0 } } },
	{ "meteorlake-hybrid", "GenuineIntel,6,170,4", X86_PMU_INTEL, 5, 48, 0,
	  { { "cpu_core", "0-1,10-19", "Redwood Cove", 0xff, 0xf, 3, FIXED0 },
	    { "cpu_atom", "2-9,20-21", "Crestmont", 0xff, 0x7, 3, FIXED0 } } },
	{ "lunarlake-hybrid", "GenuineIntel,6,189,1", X86_PMU_INTEL, 6, 48, 0,
	  { { "cpu_core", "0-3", "Lion Cove", 0x3ff, 0xf, 3, FIXED0 },
	    { "cpu_atom", "4-7", "Skymont", 0xff, 0x77, 3, FIXED0 } } },
	{ "arrowlake-h-hybrid", "GenuineIntel,6,197,2", X86_PMU_INTEL, 5, 48, 0,
	  { { "cpu_core", "0-1,10-13", "Lion Cove", 0x3ff, 0xf, 3, FIXED0 },
	    { "cpu_atom", "2-9", "Skymont", 0xff, 0x77, 3, FIXED0 },
	    { "cpu_lowpower", "14-15", "Crestmont", 0xff, 0x7, 3, FIXED0 } } },
	{ "zen2", "AuthenticAMD,23,113,0", X86_PMU_AMD_EXTENDED, 0, 48, 0x3ff,
	  { { "", "", "Zen 2", 0x3f, 0, 0, NO_PDIR } } },
	{ "zen3", "AuthenticAMD,25,33,2", X86_PMU_AMD_EXTENDED, 0, 48, 0x3ff,
	  { { "", "", "Zen 3", 0x3f, 0, 0, NO_PDIR } } },
	{ "zen4", "AuthenticAMD,25,97,2", X86_PMU_AMD_V2, 0, 48, 0xbff,
	  { { "", "", "Zen 4", 0x3f, 0, 0, NO_PDIR } } },
	{ "zen5", "AuthenticAMD,26,68,0", X86_PMU_AMD_V2, 0, 48, 0x81bff,
	  { { "", "", "Zen 5", 0x3f, 0, 0, NO_PDIR } } },
};

/* clang-format on */

/* AIDA64's format and libcpuid's. Each CPU begins with leaf 0. */
static void load_dump(fake *machine, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autofree char *online = NULL;
	int cpu = -1;

	for (char **line = lines; *line; line++) {
		uint32_t leaf, subleaf = 0, r[4];
		char *entry = *line;

		if (g_str_has_prefix(entry, "CPUID "))
			leaf = strtoul(entry + 6, &entry, 16);
		else if (g_str_has_prefix(entry, "basic_cpuid["))
			leaf = strtoul(entry + 12, &entry, 10);
		else if (g_str_has_prefix(entry, "ext_cpuid["))
			leaf = 0x80000000 + strtoul(entry + 10, &entry, 10);
		else
			continue;
		entry++;
		for (int i = 0; i < 4; i++)
			r[i] = strtoul(entry + 1, &entry, 16);
		if (strstr(entry, "[SL "))
			subleaf = strtoul(strstr(entry, "[SL ") + 4, NULL, 16);
		cpu += !leaf;
		fake_set_leaf(machine, cpu, leaf, subleaf, r[0], r[1], r[2], r[3]);
	}
	online = g_strdup_printf("0-%d", cpu);
	fake_write_file(machine, "devices/system/cpu/online", online);
}

static void check_type(const struct dump *dump, const struct cpu *cpu, unsigned int i)
{
	const struct expected_type *expected = &dump->types[i];
	const struct core_type *core = &cpu->types[i];
	struct pmuskid_event event;
	const struct pmuskid_encoding *encoding = &event.encodings[i];
	int ret;

	g_assert_cmpstr(core->name, ==, expected->name);
	g_assert_cmpstr(core->cpus, ==, expected->cpus);
	g_assert_cmpstr(uarchs[core->uarch].name, ==, expected->uarch);
	g_assert_cmpint(core->counters.kind, ==, dump->kind);
	g_assert_cmpuint(core->counters.version, ==, dump->version);
	g_assert_cmphex(core->counters.general, ==, expected->general);
	g_assert_cmphex(core->counters.fixed, ==, expected->fixed);
	g_assert_cmpuint(core->counters.general_width, ==, dump->width);
	g_assert_cmphex(core->counters.ibs, ==, dump->ibs);
	g_assert_cmpuint(core->max_precise, ==, expected->max_precise);

	g_assert_cmpint(event_resolve(cpu, "cycles:P", &event), ==, 0);
	g_assert_cmpuint(event.nr_encodings, ==, cpu->nr_types);
	g_assert_cmpstr(encoding->cpus, ==, expected->cpus);
	g_assert_cmpint(encoding->precision, !=, PMUSKID_PRECISION_NONE);
	g_assert_cmpint(encoding->precision == PMUSKID_PRECISION_IBS, ==, dump->ibs != 0);

	ret = event_resolve(cpu, "instructions:ppp", &event);
	g_assert_cmpint(ret, ==, expected->pdir_counter == NO_PDIR ? -EOPNOTSUPP : 0);
	if (ret)
		return;
	g_assert_cmpint(encoding->precision, ==, PMUSKID_PRECISION_PDIR);
	g_assert_true(encoding->has_msr);
	g_assert_cmpint(encoding->msr.index, ==, expected->pdir_counter);
	g_assert_cmpint(encoding->msr.core_id != 0, ==, cpu->nr_types > 1);
}

static void test_dump(const void *data)
{
	static const char *const types[] = { "4", "10", "12" };
	const struct dump *dump = data;
	g_autofree char *path = g_strdup_printf("../shared/data/cpuid/%s.txt", dump->file);
	g_autoptr(fake) machine = fake_new();
	g_autofree char *text = NULL;
	unsigned int type_count = 0;

	if (!g_file_get_contents(path, &text, NULL, NULL)) {
		g_test_skip_printf("%s is not there", path);
		return;
	}
	load_dump(machine, text);
	for (; type_count < G_N_ELEMENTS(types) && dump->types[type_count].name; type_count++)
		fake_add_pmu(machine,
			     *dump->types[type_count].name ? dump->types[type_count].name : "cpu",
			     types[type_count], dump->types[type_count].cpus);
	fake_add_ibs(machine);
	fake_describe(machine);

	g_assert_cmpstr(machine->cpu.id, ==, dump->id);
	g_assert_nonnull(strstr(machine->cpu.brand, dump->ibs ? "Ryzen" : "Intel"));
	g_assert_false(machine->cpu.emulated);
	g_assert_cmpuint(machine->cpu.nr_types, ==, type_count);
	for (unsigned int i = 0; i < type_count; i++)
		check_type(dump, &machine->cpu, i);
}

/* CPUs 1 and 2 of a Core Ultra 5 245K, from InstLatx64's dump GenuineIntel00C0662_ArrowLake_07. */
static void test_desktop_arrow_lake(void)
{
	static const struct dump expected = {
		.kind = X86_PMU_INTEL,
		.version = 6,
		.width = 48,
		.types = { { "cpu_core", "0", "Lion Cove", 0x3ff, 0xf, 3, FIXED0 },
			   { "cpu_atom", "1", "Skymont", 0xff, 0x77, 3, FIXED0 } },
	};
	g_autoptr(fake) machine = fake_new_intel(0x000c0662);
	struct pmuskid_event event;

	fake_set_leaf(machine, -1, 1, 0, 0x000c0662, 0x08800800, 0x7ffafbff, 0xbfebfbff);
	fake_set_leaf(machine, -1, 7, 0, 0x2, 0x239ca7eb, 0x994027ac, 0xfc18c430);
	fake_set_leaf(machine, -1, 7, 1, 0x44c009d7, 0x1, 0, 0x00040430);
	fake_set_leaf(machine, -1, 0xa, 0, 0x0d300806, 0x280, 0x7, 0x8603);
	fake_set_leaf(machine, 0, 0x1a, 0, 0x40000003);
	fake_set_leaf(machine, 0, 0x23, 0, 0xb, 0x3);
	fake_set_leaf(machine, 0, 0x23, 1, 0x3ff, 0xf);
	fake_set_leaf(machine, 1, 0x1a, 0, 0x20000003);
	fake_set_leaf(machine, 1, 0x23, 0, 0xf, 0x3, 0x8);
	fake_set_leaf(machine, 1, 0x23, 1, 0xff, 0x77);
	fake_write_file(machine, "devices/system/cpu/online", "0-1");
	fake_add_pmu(machine, "cpu_core", "4", "0");
	fake_add_pmu(machine, "cpu_atom", "10", "1");
	fake_write_pmu_file(machine, "cpu_core", "format/umask", "config:8-15,40-47");
	fake_describe(machine);

	g_assert_cmpuint(machine->cpu.nr_types, ==, 2);
	check_type(&expected, &machine->cpu, 0);
	check_type(&expected, &machine->cpu, 1);
	/* Lion Cove's code for conditional branches has a bit in the second unit mask. */
	g_assert_cmpint(event_resolve(&machine->cpu, "cond-branches", &event), ==, 0);
	g_assert_cmphex(event.encodings[0].msr.config, ==, 0x100000011c4);
}

/* Family 23, perfmon v7, counters with a hole in them, and architectural PEBS on the big cores. */
static void test_future_intel(void)
{
	g_autoptr(fake) machine = fake_new_hybrid(0x00870f40, 9);
	const struct core_type *types = machine->cpu.types;
	struct pmuskid_event event;

	fake_set_leaf(machine, -1, 1, 0, 0x00870f40);
	fake_set_leaf(machine, -1, 7, 1, 1 << 8);
	fake_set_leaf(machine, -1, 0xa, 0, 0x0d400807, 0, 7, 0x803);
	fake_set_leaf(machine, -1, 0x23, 0, 0x0b);
	fake_set_leaf(machine, -1, 0x23, 1, 0xff, 0x77);
	for (int cpu = 0; cpu < 2; cpu++) {
		fake_set_leaf(machine, cpu, 0x23, 0, 0x3b);
		fake_set_leaf(machine, cpu, 0x23, 1, 0xff7f, 0x1f);
		fake_set_leaf(machine, cpu, 0x23, 5, 0xff7f, 0x30, 0x7, 0x1);
	}
	fake_describe(machine);

	g_assert_cmpstr(machine->cpu.id, ==, "GenuineIntel,23,116,0");
	g_assert_cmpuint(machine->cpu.nr_types, ==, 2);
	g_assert_cmpint(types[0].uarch, ==, UARCH_INTEL);
	g_assert_cmphex(types[0].counters.general, ==, 0xff7f);
	g_assert_cmphex(types[0].counters.arch_pdist, ==, 0x100000030);
	g_assert_cmpuint(types[0].counters.general_width, ==, 64);
	g_assert_cmpuint(types[0].max_precise, ==, 3);
	g_assert_cmphex(types[1].counters.fixed, ==, 0x77);
	g_assert_cmpuint(types[1].max_precise, ==, 0);

	g_assert_cmpint(event_resolve(&machine->cpu, "branches:P", &event), ==, 0);
	g_assert_cmpint(event.encodings[0].precision, ==, PMUSKID_PRECISION_PDIR);
	g_assert_cmpuint(event.encodings[0].min_period, ==, 128);
	g_assert_cmpint(event.encodings[0].msr_obstacle, ==, PMUSKID_REASON_NEW_PMU);
	g_assert_cmpint(event.encodings[1].precision, ==, PMUSKID_PRECISION_NONE);
	g_assert_true(event.encodings[1].has_msr);
	g_assert_cmpint(event_resolve(&machine->cpu, "cond-branches", &event), ==, -EOPNOTSUPP);
	g_assert_nonnull(strstr(pmuskid_error(), "rNNN"));
}

static void test_amd_counters(void)
{
	g_autoptr(fake) bulldozer = fake_new_amd(0x00600f20);
	g_autoptr(fake) zen = fake_new_amd(0x00a20f12);
	struct pmuskid_event event;

	g_assert_cmpint(event_resolve(&bulldozer->cpu, "rff03", &event), ==, 0);
	g_assert_cmpuint(event.encodings[0].msr.index, ==, 3);
	g_assert_cmpint(event_resolve(&bulldozer->cpu, "instructions", &event), ==, 0);
	g_assert_cmpuint(event.encodings[0].msr.index, ==, 0);
	g_assert_cmpint(event_resolve(&zen->cpu, "rff03", &event), ==, 0);
	g_assert_false(event.encodings[0].has_msr);
}

static void test_future_amd(void)
{
	g_autoptr(fake) machine = fake_new_amd(0x01100f00);
	struct pmuskid_event event;

	fake_set_leaf(machine, -1, 0x80000000, 0, 0x80000030);
	fake_set_leaf(machine, -1, 0x80000022, 0, 1, 12);
	fake_describe(machine);
	g_assert_cmpint(machine->cpu.types[0].counters.kind, ==, X86_PMU_AMD_V2);
	g_assert_cmphex(machine->cpu.types[0].counters.general, ==, 0xfff);
	g_assert_cmpint(event_resolve(&machine->cpu, "cycles:p", &event), ==, 0);
	g_assert_cmpint(event.encodings[0].precision, ==, PMUSKID_PRECISION_IBS);
	g_assert_cmpint(event_resolve(&machine->cpu, "divides", &event), ==, -EOPNOTSUPP);
}

static void test_hybrid_on_old_kernel(void)
{
	g_autoptr(fake) machine = fake_new_hybrid(0x000c0652, 3);
	struct pmuskid_event event;

	fake_add_pmu(machine, "cpu", "4", NULL);
	fake_describe(machine);
	g_assert_cmpint(event_resolve(&machine->cpu, "far-branches", &event), ==, 0);
	g_assert_cmpstr(event.encodings[1].cpus, ==, "2-3");
	g_assert_cmpuint(event.encodings[1].perf.type, ==, PERF_TYPE_RAW);
	g_assert_cmphex(event.encodings[1].perf.config, ==, 0xbfc4);
}

static void test_emulated(void)
{
	g_autoptr(fake) x86 = fake_new_intel(0x000506e3);
	g_autoptr(fake) arm = fake_new_arm();

	fake_set_leaf(x86, -1, 1, 0, 0x000506e3, 0, 1U << 31);
	fake_set_leaf(x86, -1, 0x40000000, 0, 0, 0x4b4d564b, 0x564b4d56, 0x4d);
	g_assert_false(fake_describe(x86)->cpu.emulated);
	g_assert_cmpstr(x86->cpu.hypervisor, ==, "KVMKVMKVM");
	fake_set_leaf(x86, -1, 0x40000000, 0, 0, 0x54474354, 0x43544743, 0x47435447);
	g_assert_true(fake_describe(x86)->cpu.emulated);

	fake_write_file(arm, "firmware/devicetree/base/cpus/cpu@0/compatible", "arm,cortex-a53");
	g_assert_false(fake_describe(arm)->cpu.emulated);
	fake_write_file(arm, "firmware/devicetree/base/compatible", "linux,dummy-virt");
	g_assert_true(fake_describe(arm)->cpu.emulated);
	fake_write_file(arm, "firmware/devicetree/base/cpus/cpu@0/compatible", "arm,arm-v8");
	g_assert_false(fake_describe(arm)->cpu.emulated);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
		g_autofree char *name = g_strconcat("/cpu/dump/", dumps[i].file, NULL);

		g_test_add_data_func(name, &dumps[i], test_dump);
	}
	g_test_add_func("/cpu/desktop-arrow-lake", test_desktop_arrow_lake);
	g_test_add_func("/cpu/future/intel", test_future_intel);
	g_test_add_func("/cpu/amd/counters", test_amd_counters);
	g_test_add_func("/cpu/future/amd", test_future_amd);
	g_test_add_func("/cpu/hybrid-on-old-kernel", test_hybrid_on_old_kernel);
	g_test_add_func("/cpu/emulated", test_emulated);
	return g_test_run();
}
