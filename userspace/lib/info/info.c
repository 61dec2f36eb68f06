// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/sysfs.h"
#include "info.h"
#include "pmu/backend.h"
#include "pmu/event/parse.h"
#include "pmu/perf_open.h"

/* With NULL for @limits, any obstacle of that name. */
static const struct obstacle *find_obstacle(const struct system_info *info, const char *name,
					    const char *limits)
{
	for_each_element(const struct obstacle, obstacle, info->obstacles) {
		if (!strcmp(obstacle->name, name) && (!limits || !strcmp(obstacle->limits, limits)))
			return obstacle;
	}
	return NULL;
}

/* Adds an obstacle whose text is pmuskid_error(), unless it is listed already. */
static void add_obstacle(struct system_info *info, const char *name, const char *limits)
{
	if (!find_obstacle(info, name, limits))
		g_array_append_vals(info->obstacles,
				    (&(struct obstacle){ name, limits, g_strdup(pmuskid_error()) }),
				    1);
}

/* The reason is pmuskid_error(). */
static void set_unavailable(struct system_info *info, enum pmuskid_backend backend,
			    const char *obstacle)
{
	info->backends[backend] =
		(struct backend_info){ .obstacle = obstacle, .reason = g_strdup(pmuskid_error()) };
}

static bool has_ibs(const struct cpu *cpu)
{
	return cpu->ibs_type >= 0;
}

static bool has_precise(const struct cpu *cpu)
{
	return has_ibs(cpu) || cpu->types[0].max_precise;
}

static void explain_selftest(struct system_info *info, enum selftest_status status,
			     const char *event)
{
	const char *likely_cause =
		*info->cpu->hypervisor ?
			"the hypervisor does not really provide them; turn on its virtual PMU, or move to bare metal" :
			"firmware or a raw-MSR tool may hold them; look in dmesg and the BIOS's power monitoring";

	if (status == SELFTEST_DEAD) {
		pmuskid_set_error(
			"the counters exist but count nothing: %s, or use the event cpu-clock",
			likely_cause);
		add_obstacle(info, "dead-counters", "hardware events");
	} else if (status == SELFTEST_MISCOUNTS) {
		pmuskid_set_error(
			"the count of a known loop is wrong, so skid figures would be too; use another event, and report this with the file from 'make hwcheck'");
		add_obstacle(info, "miscounts", event);
	} else if (status == SELFTEST_NO_INTERRUPTS) {
		pmuskid_set_error(
			"it counts, but its overflow interrupt never came; look for PMU or NMI messages in dmesg, or use the event cpu-clock");
		add_obstacle(info, "no-interrupts", event);
	}
}

/* Returns whether any hardware event passed its self-test. */
static bool test_counters(struct system_info *info, enum pmuskid_backend backend)
{
	static const char *const events[] = { "instructions", "branches", "cycles" };
	const struct cpu *cpu = info->cpu;
	bool has_passed = false;

	for (const struct core_type *core = cpu->types; core < cpu->types + cpu->nr_types; core++) {
		for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
			enum selftest_status status =
				selftest_run(core, backend, events[i], info->selftests);

			if (status == SELFTEST_REFUSED)
				add_obstacle(info, "refused", pmuskid_backend_name(backend));
			explain_selftest(info, status, events[i]);
			has_passed |= status == SELFTEST_OK;
		}
	}
	return has_passed;
}

static void test_backend(struct system_info *info, enum pmuskid_backend backend)
{
	bool counters = cpu_has_pmu(info->cpu) && test_counters(info, backend);
	enum selftest_status timer_status = SELFTEST_OK;

	if (!counters)
		timer_status =
			selftest_run(info->cpu->types, backend, "cpu-clock", info->selftests);
	if (timer_status == SELFTEST_OK) {
		info->backends[backend].has_counters = counters;
		info->backends[backend].has_precise = counters && has_precise(info->cpu);
		return;
	}
	if (timer_status != SELFTEST_REFUSED)
		pmuskid_set_error(
			"not even the timer cpu-clock gives samples; try a stock kernel, outside any sandbox");
	add_obstacle(info, "refused", pmuskid_backend_name(backend));
	set_unavailable(info, backend, "refused");
}

static int try_perf_open(const char *name)
{
	struct perf_event_attr attr;
	struct pmuskid_event event;
	int fd = pmuskid_event_parse(name, &event);

	if (fd)
		return fd;
	perf_attr_init(&attr, &event, 0);
	fd = perf_open(&attr, 0, -1, -1, event.kernel ? "in the kernel" : "your own tasks");
	return fd < 0 ? fd : close(fd);
}

static void test_user_backend(struct system_info *info)
{
	if (try_perf_open("cpu-clock:u") == -EPERM) {
		add_obstacle(info, "permissions", "user");
		set_unavailable(info, PMUSKID_BACKEND_USER, "permissions");
		return;
	}
	if (try_perf_open("cpu-clock:k") == -EPERM)
		add_obstacle(info, "permissions", "user, in the kernel");
	test_backend(info, PMUSKID_BACKEND_USER);
	if (has_ibs(info->cpu) && ibs_try_task() == -EOPNOTSUPP) {
		pmuskid_set_error(
			"this kernel's IBS cannot follow a task; use -a or --backend msr, or Linux 6.2 or later");
		add_obstacle(info, "old-ibs", "perf and user, with :p");
	}
}

static bool is_watchdog_enabled(void)
{
	return read_number("/proc/sys/kernel/nmi_watchdog") == 1;
}

/* Returns the name of the obstacle for @reason, and sets pmuskid_error(). */
static const char *get_msr_obstacle(unsigned int reason, pid_t holder)
{
	fail_reason(reason, holder);
	if (reason == PMUSKID_REASON_HELD_BY_PERF && is_watchdog_enabled())
		return "watchdog";
	if (reason == PMUSKID_REASON_CAP_RAWIO || reason == PMUSKID_REASON_CAP_PERFMON)
		return "permissions";
	return get_reason_name(reason) ? get_reason_name(reason) : "refused";
}

static bool has_x86_counters(const struct cpu *cpu)
{
	return cpu_has_pmu(cpu) && cpu->types[0].counters.kind != X86_PMU_NONE;
}

static void query_msr_backend(struct system_info *info, const struct pmuskid_caps *caps)
{
	const char *name = NULL;
	const struct obstacle *dead = find_obstacle(info, "dead-counters", NULL);

	if (info->cpu->types[0].uarch == UARCH_ARM) {
		pmuskid_set_error("raw MSRs are x86's; use --backend perf");
		name = "architecture";
	} else if (!cpu_has_pmu(info->cpu)) {
		fail_no_pmu(info->cpu);
		name = "no-pmu";
	} else if (caps->msr_obstacle) {
		name = get_msr_obstacle(caps->msr_obstacle, caps->msr_holder);
		add_obstacle(info, name, "msr");
	} else if (caps->msr_precise_obstacle && has_precise(info->cpu)) {
		add_obstacle(info, get_msr_obstacle(caps->msr_precise_obstacle, 0), "msr, with :p");
	}
	/* msr would drive the same counters that the other back ends have just tried. */
	if (!name && dead && !info->backends[PMUSKID_BACKEND_PERF].has_counters &&
	    !info->backends[PMUSKID_BACKEND_USER].has_counters) {
		pmuskid_set_error("%s", dead->text);
		name = dead->name;
	}
	info->backends[PMUSKID_BACKEND_MSR].has_counters = true;
	info->backends[PMUSKID_BACKEND_MSR].has_precise =
		caps->features & PMUSKID_FEATURE_MSR_PRECISE && !caps->msr_precise_obstacle;
	if (name)
		set_unavailable(info, PMUSKID_BACKEND_MSR, name);
}

static void explain_missing_module(struct system_info *info, int err)
{
	const char *name = err == -EPERM	   ? "permissions" :
			   is_kernel_locked_down() ? "lockdown" :
						     "module";

	add_obstacle(info, name, "perf and msr");
	set_unavailable(info, PMUSKID_BACKEND_PERF, name);
	set_unavailable(info, PMUSKID_BACKEND_MSR, name);
	/* Report the watchdog now, and not only after the module has been loaded. */
	if (has_x86_counters(info->cpu) && is_watchdog_enabled())
		add_obstacle(info, get_msr_obstacle(PMUSKID_REASON_HELD_BY_PERF, 0), "msr");
}

static void describe_core(const struct cpu *cpu, const struct core_type *type,
			  const struct pmuskid_caps *caps, struct core_info *core)
{
	static const char *const amd_interfaces[] = {
		[X86_PMU_AMD_LEGACY] = "legacy",
		[X86_PMU_AMD_EXTENDED] = "PerfCtrExt",
		[X86_PMU_AMD_V2] = "PerfMonV2",
	};
	const struct x86_pmu_caps *counters = &type->counters;
	g_autofree char *lbr_entries = pmu_read(cpu, type->pmu, "caps", "branches");
	bool has_pdist = counters->arch_pebs || uarchs[type->uarch].pdist >= PDIST_PMC0;
	bool is_described = *type->pmu && counters->kind != X86_PMU_NONE;

	*core = (struct core_info){
		.type = type,
		.general_counters =
			is_described ? __builtin_popcount(counters->general) : PMUSKID_UNKNOWN,
		.fixed_counters =
			is_described ? __builtin_popcount(counters->fixed) : PMUSKID_UNKNOWN,
		.counter_bits = is_described ? counters->general_width : PMUSKID_UNKNOWN,
		.pebs_format =
			caps->pebs_format == PMUSKID_NO_PEBS ? PMUSKID_UNKNOWN : caps->pebs_format,
		.lbr_entries = lbr_entries ? strtol(lbr_entries, NULL, 10) : PMUSKID_UNKNOWN,
	};
	if (is_described && counters->version)
		snprintf(core->interface, sizeof(core->interface), "perfmon v%u",
			 (uint8_t)counters->version);
	else if (is_described)
		g_strlcpy(core->interface, amd_interfaces[counters->kind], sizeof(core->interface));
	if (!*type->pmu)
		return;
	core->has_precise[counters->arch_pebs ? PRECISE_ARCH_PEBS : PRECISE_PEBS] =
		type->max_precise;
	core->has_precise[has_pdist ? PRECISE_PDIST : PRECISE_PDIR] = type->max_precise == 3;
	core->has_precise[PRECISE_IBS] = has_ibs(cpu);
}

void system_info_collect(struct system_info *info)
{
	struct pmuskid_caps caps = { .pebs_format = PMUSKID_NO_PEBS };
	int fd;

	*info = (struct system_info){
		.cpu = cpu_get_native(),
		.selftests = g_array_new(FALSE, FALSE, sizeof(struct selftest)),
		.obstacles = g_array_new(FALSE, FALSE, sizeof(struct obstacle)),
	};
	if (!cpu_has_pmu(info->cpu)) {
		fail_no_pmu(info->cpu);
		add_obstacle(info, "no-pmu", "hardware events");
	}
	/* Before the self-tests, whose events would look like another holder of the PMU. */
	fd = device_open(&caps);
	if (fd < 0) {
		explain_missing_module(info, fd);
	} else {
		close(fd);
		test_backend(info, PMUSKID_BACKEND_PERF);
	}
	test_user_backend(info);
	if (fd >= 0)
		query_msr_backend(info, &caps);
	if (has_speculative_locks(info->cpu->types)) {
		pmuskid_set_error(
			"SpecLockMap is on: this CPU can roll a locked instruction back without rolling its counters back, so counts differ between runs; to turn it off, set bit 54 of MSR 0xc0011020 on every CPU, as rr's zen_workaround.py does");
		add_obstacle(info, "spec-lock-map", "repeatable counts, for stop and replay tools");
	}
	for (unsigned int i = 0; i < info->cpu->nr_types; i++)
		describe_core(info->cpu, &info->cpu->types[i], &caps, &info->cores[i]);
}

void system_info_destroy(struct system_info *info)
{
	for (size_t i = 0; i < G_N_ELEMENTS(info->backends); i++)
		g_free(info->backends[i].reason);
	for_each_element(struct obstacle, obstacle, info->obstacles)
		g_free(obstacle->text);
	g_array_unref(info->obstacles);
	g_array_unref(info->selftests);
}
