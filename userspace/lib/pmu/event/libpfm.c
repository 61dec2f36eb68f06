// SPDX-License-Identifier: LGPL-2.1-or-later
/* Vendor event names. libpfm4 is loaded only for a name that no other syntax matches. */
#include "base/lazy_library.h"
#include "libpfm.h"
#include "portable.h"

/* Suppress libpfm4's copy of <linux/perf_event.h>, which conflicts with the one included above. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

/* libpfm4 initialises its tables lazily, and is not thread-safe. Public functions hold this. */
static GMutex libpfm_lock;

#define LIBPFM(function) LOAD_FUNCTION("libpfm.so.4", function)

/* No other function of libpfm4 may be called unless this has succeeded. */
static int initialize_libpfm(void)
{
	return LIBPFM(pfm_initialize) ? LIBPFM(pfm_initialize)() : PFM_ERR_NOINIT;
}

static int encode_name(const char *name, struct perf_event_attr *attr, pfm_event_info_t *info)
{
	pfm_perf_encode_arg_t arg = { .attr = attr, .size = sizeof(arg) };
	int ret = initialize_libpfm();

	if (ret == PFM_SUCCESS)
		ret = LIBPFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3,
							PFM_OS_PERF_EVENT, &arg);
	if (ret == PFM_SUCCESS)
		ret = LIBPFM(pfm_get_event_info)(arg.idx, PFM_OS_NONE, info);
	return ret;
}

static bool is_core_pmu(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return LIBPFM(pfm_get_pmu_info)(pmu, info) == PFM_SUCCESS && info->is_present &&
	       info->type == PFM_PMU_TYPE_CORE;
}

/*
 * libpfm4 returns PFM_ERR_ATTR without naming the attribute, so find the longest prefix of @name
 * that it accepts. Returns -ENOENT if the field after that prefix may be a misspelled unit mask.
 */
static int fail_attribute(const char *name)
{
	g_autofree char *prefix = g_strdup(name);
	char *attribute;

	while ((attribute = strrchr(prefix, ':'))) {
		pfm_event_info_t info = { .size = sizeof(info) };
		struct perf_event_attr attr = { 0 };

		*attribute++ = '\0';
		if (encode_name(prefix, &attr, &info) != PFM_SUCCESS)
			continue;
		if (!strpbrk(prefix, ".:") && !strchr(attribute, '='))
			break;
		return fail(-EINVAL, "the attribute '%s' is not supported%s", attribute,
			    g_str_has_prefix(attribute, "precise") ? "; use :p, :pp or :ppp" : "");
	}
	return -ENOENT;
}

int select_libpfm(const struct cpu *cpu, const struct core_type *core, const char *name,
		  struct selection *selection)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&libpfm_lock);
	pfm_event_info_t info = { .size = sizeof(info) };
	struct perf_event_attr attr = { 0 };
	int ret = encode_name(name, &attr, &info);
	pfm_pmu_info_t pmu;
	bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;

	if (ret == PFM_ERR_NOINIT)
		return -ELIBACC;
	if (ret == PFM_ERR_UMASK || ret == PFM_ERR_ATTR_VAL || ret == PFM_ERR_ATTR_SET ||
	    ret == PFM_ERR_FEATCOMB)
		return fail(-EINVAL, "libpfm4 rejects the event: %s", LIBPFM(pfm_strerror)(ret));
	if (ret != PFM_SUCCESS)
		return ret == PFM_ERR_ATTR ? fail_attribute(name) : -ENOENT;
	if (attr.exclude_host || !attr.exclude_guest)
		return fail(-EINVAL, "only the host is sampled, so :mg and :mh are not supported");
	if (attr.exclude_user || attr.exclude_kernel)
		return fail(-EINVAL, "give the privilege level as :u or :k");
	if (attr.type == PERF_TYPE_SOFTWARE) {
		*selection =
			(struct selection){ .perf = { .type = attr.type, .config = attr.config } };
		return 0;
	}
	if (!generic && !is_core_pmu(info.pmu, &pmu))
		return fail(-EOPNOTSUPP,
			    "skid is defined only for core PMU events, and this is not one");
	if (!*core->pmu)
		return fail_no_pmu(cpu);
	if (generic) {
		select_generic(core, attr.type, attr.config, selection);
		return 0;
	}
	/* A libpfm4 table describes one core type, and its codes mean other events on another. */
	if (*core->name && attr.type != core->type)
		return -ENOENT;
	select_raw(core, attr.config, selection);
	selection->perf.config1 = attr.config1;
	return 0;
}

static void add_names(int event, GPtrArray *names)
{
	pfm_event_info_t info = { .size = sizeof(info) };
	unsigned int initial_count = names->len;

	if (LIBPFM(pfm_get_event_info)(event, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return;
	for (int i = 0; i < info.nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };
		g_autofree char *name = NULL;

		if (LIBPFM(pfm_get_event_attr_info)(event, i, PFM_OS_NONE, &attr) != PFM_SUCCESS ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		name = g_strconcat(info.name, ".", attr.name, NULL);
		g_ptr_array_add(names, g_ascii_strdown(name, -1));
	}
	if (names->len == initial_count)
		g_ptr_array_add(names, g_ascii_strdown(info.name, -1));
}

bool append_libpfm_names(GPtrArray *names)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&libpfm_lock);
	bool supports_cpu = false;
	pfm_pmu_info_t info;

	if (initialize_libpfm() != PFM_SUCCESS)
		return false;
	for (int pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
		if (!is_core_pmu(pmu, &info))
			continue;
		/* Intel's architectural table is the fallback for a model that libpfm4 lacks. */
		supports_cpu |= pmu != PFM_PMU_INTEL_X86_ARCH;
		for (int event = info.first_event; event != -1;
		     event = LIBPFM(pfm_get_event_next)(event))
			add_names(event, names);
	}
	return supports_cpu;
}
