// SPDX-License-Identifier: LGPL-2.1-or-later
#include "sysfs.h"

int64_t read_number(const char *path)
{
	g_autofree char *text = NULL;
	gint64 value;

	if (!g_file_get_contents(path, &text, NULL, NULL) ||
	    !g_ascii_string_to_signed(g_strstrip(text), 10, INT64_MIN, INT64_MAX, &value, NULL))
		return PMUSKID_UNKNOWN;
	return value;
}

static bool add_range(char *range, cpu_set_t *cpus)
{
	char *dash = strchr(range, '-');
	guint64 first, last;

	if (dash)
		*dash = '\0';
	if (!g_ascii_string_to_unsigned(range, 10, 0, CPU_SETSIZE - 1, &first, NULL) ||
	    !g_ascii_string_to_unsigned(dash ? dash + 1 : range, 10, first, CPU_SETSIZE - 1, &last,
					NULL))
		return false;
	while (first <= last)
		CPU_SET(first++, cpus);
	return true;
}

int parse_cpu_list(const char *list, cpu_set_t *cpus)
{
	g_autofree char *online = NULL;
	g_auto(GStrv) ranges = NULL;

	if (!list || !*list) {
		if (!g_file_get_contents("/sys/devices/system/cpu/online", &online, NULL, NULL))
			return fail(-EIO, "cannot tell which CPUs are online; is /sys mounted?");
		list = online;
	}
	CPU_ZERO(cpus);
	ranges = g_strsplit(list, ",", -1);
	for (char **range = ranges; *range; range++) {
		if (!add_range(g_strstrip(*range), cpus))
			return fail(-EINVAL, "'%s' is not a list of CPUs below %d, such as 0-3,8",
				    list, CPU_SETSIZE);
	}
	return 0;
}

int bind_to_cpu(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return sched_setaffinity(0, sizeof(one), &one) ? fail_errno("cannot run on CPU %d", cpu) :
							 0;
}
