// SPDX-License-Identifier: LGPL-2.1-or-later
/* Describing a processor, from CPUID or arm64's ID register, and from sysfs. */
#include <pthread.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/array.h"
#include "base/sysfs.h"
#include "cpu.h"

#define PMU_DIRECTORY "bus/event_source/devices"

static const char *const hybrid_pmus[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };

/* Returns the stripped contents of the file @name under sysfs, or NULL. */
static char *sysfs_read(const struct cpu *cpu, const char *name)
{
	g_autofree char *path = g_build_filename(cpu->sysfs, name, NULL);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *pmu_read(const struct cpu *cpu, const char *pmu, const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(PMU_DIRECTORY, pmu, directory, name, NULL);

	return *pmu ? sysfs_read(cpu, path) : NULL;
}

static int64_t pmu_read_number(const struct cpu *cpu, const char *pmu, const char *name)
{
	g_autofree char *path = g_build_filename(cpu->sysfs, PMU_DIRECTORY, pmu, name, NULL);

	return read_number(path);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char **pmu_list(const struct cpu *cpu, const char *pmu, const char *directory)
{
	g_autofree char *path = g_build_filename(cpu->sysfs, PMU_DIRECTORY, pmu, directory, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	GPtrArray *names = g_ptr_array_new();
	const char *name;

	/* Files such as "mem-loads.scale" only describe another. */
	while (dir && (name = g_dir_read_name(dir))) {
		if (!strchr(name, '.'))
			g_ptr_array_add(names, g_strdup(name));
	}
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_free(names, FALSE);
}

static void format_cpu_list(const cpu_set_t *cpus, char *list, size_t size)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		last = first;
		if (!CPU_ISSET(first, cpus))
			continue;
		while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus))
			last++;
		g_string_append_printf(text, "%s%d", text->len ? "," : "", first);
		if (last > first)
			g_string_append_printf(text, "-%d", last);
	}
	g_strlcpy(list, text->str, size);
}

static bool assign_pmu(const struct cpu *cpu, struct core_type *core, const char *pmu)
{
	int64_t type = pmu_read_number(cpu, pmu, "type");

	if (type < 0)
		return false;
	core->type = type;
	g_strlcpy(core->pmu, pmu, sizeof(core->pmu));
	return true;
}

/*
 * A kernel that predates a hybrid part has one "cpu" PMU, or none. @member_cpu is -1 for any CPU.
 */
static void find_x86_pmu(const struct cpu *cpu, struct core_type *core, int member_cpu)
{
	int64_t precise;

	for (size_t i = 0; !assign_pmu(cpu, core, "cpu") && i < G_N_ELEMENTS(hybrid_pmus); i++) {
		g_autofree char *list = pmu_read(cpu, hybrid_pmus[i], "", "cpus");
		cpu_set_t cpus;

		if (list && *list && !parse_cpu_list(list, &cpus) &&
		    (member_cpu < 0 || CPU_ISSET(member_cpu, &cpus)) &&
		    assign_pmu(cpu, core, hybrid_pmus[i]))
			break;
	}
	/*
	 * Prefer the kernel's value, which accounts for errata and for hypervisors that hide PEBS.
	 */
	precise =
		*core->pmu ? pmu_read_number(cpu, core->pmu, "caps/max_precise") : PMUSKID_UNKNOWN;
	if (precise >= 0 && uarch_is_intel(core->uarch))
		core->max_precise = MIN(precise, 3);
}

static unsigned int get_cpuid_max_precise(const struct core_type *core, bool debug_store)
{
	if (core->counters.arch_pebs)
		return core->counters.arch_pdist ? 3 : 2;
	if (core->counters.kind != X86_PMU_INTEL || !debug_store)
		return 0;
	return uarchs[core->uarch].pdist ? 3 : 2;
}

/* Big cores first, then newer before older. */
static int compare_types(const void *a, const void *b)
{
	const struct core_type *first = a, *second = b;

	return COMPARE(second->counters.core_id, first->counters.core_id);
}

/* CPUID describes only the core that executes it, so query every CPU of a hybrid part. */
static void find_hybrid_types(struct cpu *cpu, const struct cpu_source *source)
{
	g_autofree char *list = sysfs_read(cpu, "devices/system/cpu/online");
	cpu_set_t online, members[PMUSKID_MAX_COUNTERS] = { 0 };
	unsigned int count = 0;

	if (parse_cpu_list(list, &online))
		return;
	for (int n = 0; n < CPU_SETSIZE; n++) {
		struct x86_pmu_caps counters;
		unsigned int i = 0;

		if (!CPU_ISSET(n, &online) || !source->select_cpu(source->context, n))
			continue;
		x86_pmu_decode(&counters, source->cpuid, source->context);
		while (i < count && cpu->types[i].counters.core_id != counters.core_id)
			i++;
		if (i == PMUSKID_MAX_COUNTERS)
			continue;
		count = MAX(count, i + 1);
		cpu->types[i].counters = counters;
		CPU_SET(n, &members[i]);
	}
	for (unsigned int i = 0; i < count; i++)
		format_cpu_list(&members[i], cpu->types[i].cpus, sizeof(cpu->types[i].cpus));
	cpu->nr_types = MAX(count, 1);
	qsort(cpu->types, count, sizeof(*cpu->types), compare_types);
}

static void name_hybrid_types(struct cpu *cpu)
{
	unsigned int type_counts[2] = { 0 };

	for (unsigned int i = 0; i < cpu->nr_types; i++) {
		struct core_type *core = &cpu->types[i];
		bool atom = CORE_ID_IS_ATOM(core->counters.core_id);
		unsigned int rank = type_counts[atom]++;

		if (rank <= atom)
			g_strlcpy(core->name, hybrid_pmus[atom + rank], sizeof(core->name));
		else
			snprintf(core->name, sizeof(core->name), "cpu_%x", core->counters.core_id);
	}
}

static void read_x86_names(struct cpu *cpu, const struct cpu_source *source)
{
	struct x86_leaf leaf;

	if (source->cpuid(source->context, 0x80000000, 0).eax >= 0x80000004) {
		for (size_t i = 0; i < 3; i++) {
			leaf = source->cpuid(source->context, 0x80000002 + i, 0);
			memcpy(cpu->brand + i * sizeof(leaf), &leaf, sizeof(leaf));
		}
		g_strstrip(cpu->brand);
	}
	if (source->cpuid(source->context, 1, 0).ecx & 1U << 31) {
		leaf = source->cpuid(source->context, 0x40000000, 0);
		memcpy(cpu->hypervisor, (uint32_t[]){ leaf.ebx, leaf.ecx, leaf.edx }, 12);
		if (!*g_strstrip(cpu->hypervisor))
			g_strlcpy(cpu->hypervisor, "unnamed", sizeof(cpu->hypervisor));
		cpu->emulated = !strcmp(cpu->hypervisor, "TCGTCGTCGTCG");
	}
}

static void describe_x86(struct cpu *cpu, const struct cpu_source *source)
{
	struct x86_leaf vendor_leaf = source->cpuid(source->context, 0, 0);
	struct x86_leaf version = source->cpuid(source->context, 1, 0);
	unsigned int family = version.eax >> 8 & 0xf, model = version.eax >> 4 & 0xf;
	char vendor[13] = { 0 };

	if (family == 0xf)
		family += version.eax >> 20 & 0xff;
	if (family >= 6)
		model |= version.eax >> 12 & 0xf0;
	memcpy(vendor, (uint32_t[]){ vendor_leaf.ebx, vendor_leaf.edx, vendor_leaf.ecx }, 12);
	snprintf(cpu->id, sizeof(cpu->id), "%s,%u,%u,%u", vendor, family, model, version.eax & 0xf);
	read_x86_names(cpu, source);

	x86_pmu_decode(&cpu->types[0].counters, source->cpuid, source->context);
	if (cpu->types[0].counters.core_id) {
		find_hybrid_types(cpu, source);
		name_hybrid_types(cpu);
	}
	for (unsigned int i = 0; i < cpu->nr_types; i++) {
		struct core_type *core = &cpu->types[i];

		core->uarch = uarch_find(vendor, family, model, core->counters.core_id);
		core->max_precise = get_cpuid_max_precise(core, version.edx & 1U << 21);
		find_x86_pmu(cpu, core, *core->cpus ? (int)strtol(core->cpus, NULL, 10) : -1);
	}
	if (cpu->types[0].counters.ibs)
		cpu->ibs_type = pmu_read_number(cpu, "ibs_op", "type");
}

static void read_arm_names(struct cpu *cpu)
{
	g_autofree char *text =
		sysfs_read(cpu, "devices/system/cpu/cpu0/regs/identification/midr_el1");
	g_autofree char *board = sysfs_read(cpu, "firmware/devicetree/base/compatible");
	g_autofree char *core = sysfs_read(cpu, "firmware/devicetree/base/cpus/cpu@0/compatible");
	bool named = core && strcmp(core, "arm,arm-v8") != 0 && strcmp(core, "arm,armv8") != 0;
	uint64_t midr = text ? g_ascii_strtoull(text, NULL, 16) : 0;

	if (text) {
		snprintf(cpu->id, sizeof(cpu->id), "0x%016" PRIx64, midr);
		snprintf(cpu->brand, sizeof(cpu->brand), "implementer 0x%02x, part 0x%03x",
			 (unsigned int)(midr >> 24 & 0xff), (unsigned int)(midr >> 4 & 0xfff));
	}
	if (named)
		g_strlcpy(cpu->brand, core, sizeof(cpu->brand));
	/*
	 * QEMU's board is the same with KVM, but KVM can only pass the host's core through, which
	 * the device tree leaves unnamed. Implementer 0 is reserved for software.
	 */
	if (!g_strcmp0(board, "linux,dummy-virt"))
		g_strlcpy(cpu->hypervisor, "QEMU", sizeof(cpu->hypervisor));
	cpu->emulated = (*cpu->hypervisor && named) || (text && !(midr >> 24 & 0xff));
}

/* Core PMUs list their CPUs in "cpus"; the others have "cpumask". */
static void describe_arm(struct cpu *cpu)
{
	g_auto(GStrv) pmus = pmu_list(cpu, "", "");
	unsigned int count = 0;

	read_arm_names(cpu);
	for (char **pmu = pmus; *pmu && count < PMUSKID_MAX_COUNTERS; pmu++) {
		g_autofree char *cpus = pmu_read(cpu, *pmu, "", "cpus");
		struct core_type *core = &cpu->types[count];

		if (!cpus || !*cpus || !assign_pmu(cpu, core, *pmu))
			continue;
		g_strlcpy(core->name, *pmu, sizeof(core->name));
		g_strlcpy(core->cpus, cpus, sizeof(core->cpus));
		count++;
	}
	if (count == 1)
		cpu->types[0].name[0] = cpu->types[0].cpus[0] = '\0';
	cpu->nr_types = MAX(count, 1);
	for (unsigned int i = 0; i < cpu->nr_types; i++)
		cpu->types[i].uarch = UARCH_ARM;
}

void cpu_describe(struct cpu *cpu, const struct cpu_source *source)
{
	*cpu = (struct cpu){ .sysfs = source->sysfs, .ibs_type = PMUSKID_UNKNOWN, .nr_types = 1 };
	if (source->cpuid)
		describe_x86(cpu, source);
	else
		describe_arm(cpu);
}

#ifdef __x86_64__
static struct x86_leaf read_native_cpuid(void *, uint32_t leaf, uint32_t subleaf)
{
	struct x86_leaf result;

	__cpuid_count(leaf, subleaf, result.eax, result.ebx, result.ecx, result.edx);
	return result;
}
#else
#define read_native_cpuid NULL
#endif

static bool select_native_cpu(void *, int cpu)
{
	return !bind_to_cpu(cpu);
}

static struct cpu native;

static void describe_native(void)
{
	struct cpu_source source = { "/sys", read_native_cpuid, select_native_cpu, NULL };
	cpu_set_t saved_affinity;
	bool saved = !sched_getaffinity(0, sizeof(saved_affinity), &saved_affinity);

	cpu_describe(&native, &source);
	if (saved && native.types[0].counters.core_id)
		sched_setaffinity(0, sizeof(saved_affinity), &saved_affinity);
}

const struct cpu *cpu_get_native(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_native);
	return &native;
}

bool cpu_has_pmu(const struct cpu *cpu)
{
	for (unsigned int i = 0; i < cpu->nr_types; i++) {
		if (*cpu->types[i].pmu)
			return true;
	}
	return false;
}

int fail_no_pmu(const struct cpu *cpu)
{
	g_auto(GStrv) pmus = pmu_list(cpu, "", "");

	if (!*pmus)
		return fail(
			-ENODEV,
			"no PMU is visible: %s/%s is empty, so mount sysfs or use a kernel with CONFIG_PERF_EVENTS",
			cpu->sysfs, PMU_DIRECTORY);
	if (*cpu->hypervisor)
		return fail(
			-ENODEV,
			"this virtual machine has no PMU; turn on its virtual one (QEMU: -cpu host,pmu=on) or move to bare metal; measure and record also work with -e cpu-clock");
	return fail(
		-ENODEV,
		"the kernel drives no PMU on this CPU; 'dmesg | grep -i -e pmu -e perf' says why, and -e cpu-clock works without one");
}

char *format_core_name(const struct core_type *core)
{
	const char *which = *core->name ? core->name : "this CPU";
	const char *uarch = uarchs[core->uarch].name;

	return uarch ? g_strdup_printf("%s (%s)", which, uarch) : g_strdup(which);
}
