/* SPDX-License-Identifier: GPL-2.0-only */
/* Other machines, for the library to describe: CPUID from a table, and a sysfs of plain files. */
#ifndef PMUSKID_TESTS_FAKE_CPU_H
#define PMUSKID_TESTS_FAKE_CPU_H

#include <ftw.h>

#include "pmu/event/cause.h"
#include "pmu/event/parse.h"
#include "pmu/event/portable.h"

#define FAKE_IBS_TYPE 11

struct fake_leaf {
	int cpu; /* -1 for all */
	uint32_t leaf, subleaf;
	struct x86_leaf result;
};

typedef struct fake {
	GArray *leaves;
	int current;
	char *sysfs;
	struct cpu cpu;
} fake;

static inline fake *fake_new(void)
{
	fake *machine = g_new0(fake, 1);

	machine->leaves = g_array_new(FALSE, FALSE, sizeof(struct fake_leaf));
	machine->sysfs = g_dir_make_tmp("pmuskid-sysfs-XXXXXX", NULL);
	return machine;
}

static inline int fake_remove(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

static inline void fake_free(fake *machine)
{
	nftw(machine->sysfs, fake_remove, 8, FTW_DEPTH | FTW_PHYS);
	g_array_unref(machine->leaves);
	g_free(machine->sysfs);
	g_free(machine);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(fake, fake_free)

/* A later call for the same leaf overrides an earlier one. */
#define fake_set_leaf(machine, cpu, leaf, subleaf, ...) \
	g_array_prepend_vals((machine)->leaves,         \
			     &(struct fake_leaf){ cpu, leaf, subleaf, { .eax = __VA_ARGS__ } }, 1)

static inline struct x86_leaf fake_read_cpuid(void *context, uint32_t leaf, uint32_t subleaf)
{
	const fake *machine = context;

	for (unsigned int i = 0; i < machine->leaves->len; i++) {
		const struct fake_leaf *entry =
			&g_array_index(machine->leaves, struct fake_leaf, i);

		if ((entry->cpu < 0 || entry->cpu == machine->current) && entry->leaf == leaf &&
		    entry->subleaf == subleaf)
			return entry->result;
	}
	return (struct x86_leaf){ 0 };
}

static inline bool fake_select_cpu(void *context, int cpu)
{
	((fake *)context)->current = cpu;
	return true;
}

static inline void fake_write_file(const fake *machine, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(machine->sysfs, name, NULL);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	g_mkdir_with_parents(directory, 0700);
	g_assert_true(g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					       NULL));
}

static inline void fake_write_pmu_file(const fake *machine, const char *pmu, const char *name,
				       const char *text)
{
	g_autofree char *path = g_build_filename("bus/event_source/devices", pmu, name, NULL);

	fake_write_file(machine, path, text);
}

/* An x86 core PMU, as Linux shows it. */
static inline void fake_add_pmu(const fake *machine, const char *pmu, const char *type,
				const char *cpus)
{
	fake_write_pmu_file(machine, pmu, "type", type);
	if (cpus && *cpus)
		fake_write_pmu_file(machine, pmu, "cpus", cpus);
	fake_write_pmu_file(machine, pmu, "format/event", "config:0-7");
	fake_write_pmu_file(machine, pmu, "format/umask", "config:8-15");
	fake_write_pmu_file(machine, pmu, "format/edge", "config:18");
	fake_write_pmu_file(machine, pmu, "format/inv", "config:23");
	fake_write_pmu_file(machine, pmu, "format/cmask", "config:24-31");
	fake_write_pmu_file(machine, pmu, "format/ldlat", "config1:0-15");
	fake_write_pmu_file(machine, pmu, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
}

static inline void fake_add_ibs(const fake *machine)
{
	fake_write_pmu_file(machine, "ibs_op", "type", G_STRINGIFY(FAKE_IBS_TYPE));
	fake_write_pmu_file(machine, "ibs_op", "format/cnt_ctl", "config:19");
}

/* Without any CPUID, it is an arm64. */
static inline fake *fake_describe(fake *machine)
{
	struct cpu_source source = { machine->sysfs, machine->leaves->len ? fake_read_cpuid : NULL,
				     fake_select_cpu, machine };

	machine->current = 0;
	cpu_describe(&machine->cpu, &source);
	return machine;
}

/* @signature is EAX of leaf 1. Four general and three fixed counters, and a debug store. */
static inline fake *fake_new_intel(uint32_t signature)
{
	fake *machine = fake_new();

	fake_set_leaf(machine, -1, 0, 0, 0x23, 0x756e6547, 0x6c65746e, 0x49656e69);
	fake_set_leaf(machine, -1, 1, 0, signature, 0, 0, 1 << 21);
	fake_set_leaf(machine, -1, 0xa, 0, 0x07300404, 0, 0, 0x603);
	return machine;
}

static inline fake *fake_new_intel_with_pmu(uint32_t signature)
{
	fake *machine = fake_new_intel(signature);

	fake_add_pmu(machine, "cpu", "4", NULL);
	return fake_describe(machine);
}

/* Two of each: Golden Cove and Gracemont, if @signature is Alder Lake's. */
static inline fake *fake_new_hybrid(uint32_t signature, uint32_t generation)
{
	fake *machine = fake_new_intel(signature);

	fake_set_leaf(machine, -1, 7, 0, 1, 0, 0, 1 << 15);
	for (int cpu = 0; cpu < 4; cpu++)
		fake_set_leaf(machine, cpu, 0x1a, 0,
			      (cpu < 2 ? 0x40000000 : 0x20000000) | generation);
	fake_write_file(machine, "devices/system/cpu/online", "0-3");
	fake_add_pmu(machine, "cpu_core", "4", "0-1");
	fake_add_pmu(machine, "cpu_atom", "10", "2-3");
	return fake_describe(machine);
}

static inline fake *fake_new_amd(uint32_t signature)
{
	fake *machine = fake_new();

	fake_set_leaf(machine, -1, 0, 0, 0x10, 0x68747541, 0x444d4163, 0x69746e65);
	fake_set_leaf(machine, -1, 1, 0, signature);
	fake_set_leaf(machine, -1, 0x80000000, 0, 0x80000021);
	fake_set_leaf(machine, -1, 0x80000001, 0, 0, 0, 1 << 23 | 1 << 10);
	fake_set_leaf(machine, -1, 0x8000001b, 0, 0x3ff);
	fake_add_pmu(machine, "cpu", "4", NULL);
	fake_write_pmu_file(machine, "cpu", "format/event", "config:0-7,32-35");
	fake_add_ibs(machine);
	return fake_describe(machine);
}

/* big.LITTLE, where only the big cores count branches. */
static inline fake *fake_new_arm(void)
{
	static const char *const pmus[] = { "armv8_cortex_a53", "armv8_cortex_a76" };
	fake *machine = fake_new();

	fake_write_file(machine, "devices/system/cpu/cpu0/regs/identification/midr_el1",
			"0x00000000410fd034");
	for (int i = 0; i < 2; i++) {
		fake_write_pmu_file(machine, pmus[i], "type", i ? "9" : "8");
		fake_write_pmu_file(machine, pmus[i], "cpus", i ? "4-5" : "0-3");
		fake_write_pmu_file(machine, pmus[i], "format/event", "config:0-15");
		fake_write_pmu_file(machine, pmus[i], "events/cpu_cycles", "event=0x0011");
		fake_write_pmu_file(machine, pmus[i], "events/inst_retired", "event=0x0008");
	}
	fake_write_pmu_file(machine, pmus[1], "events/br_retired", "event=0x0021");
	fake_write_pmu_file(machine, "arm_dsu_0", "type", "12");
	return fake_describe(machine);
}

/* Asserts the invariants of event_resolve() for any @text. Returns whether @text resolved. */
static inline bool check_any_name(const struct cpu *cpu, const char *text)
{
	struct pmuskid_event event;
	int ret;

	pmuskid_set_error("stale");
	ret = event_resolve(cpu, text, &event);
	if (ret) {
		g_assert_true(ret == -EINVAL || ret == -EOPNOTSUPP || ret == -ENODEV);
		g_assert_false(g_str_has_suffix(pmuskid_error(), "stale") &&
			       !strstr(text, "stale"));
		for (const char *c = pmuskid_error(); *c; c++)
			g_assert_true(g_ascii_isprint(*c));
		return false;
	}
	g_assert_cmpstr(event.name, ==, text);
	g_assert_true(event.user || event.kernel);
	g_assert_true(event.nr_encodings >= 1 && event.nr_encodings <= cpu->nr_types);
	for (unsigned int i = 0; i < event.nr_encodings; i++) {
		const struct pmuskid_encoding *encoding = &event.encodings[i];
		const struct x86_pmu_caps *counters = &cpu->types[0].counters;
		uint64_t present = counters->general | (uint64_t)counters->fixed << 32;

		g_assert_cmpuint(encoding->min_period % encoding->period_step, ==, 0);
		g_assert_cmpuint(encoding->min_period, <, encoding->max_period);
		g_assert_cmpint(encoding->has_msr, ==, !encoding->msr_obstacle);
		if (!encoding->has_msr || encoding->precision == PMUSKID_PRECISION_IBS)
			continue;
		g_assert_true(present >> encoding->msr.index & 1);
		g_assert_cmphex(encoding->msr.config & X86_CONTROL_BITS, ==, 0);
		g_assert_cmpint(!encoding->msr.precise, ==, !encoding->precision);
	}
	return true;
}

#endif
