/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Numbers and CPU lists in the kernel's text formats. */
#ifndef PMUSKID_BASE_SYSFS_H
#define PMUSKID_BASE_SYSFS_H

#include <sched.h>

#include "common.h"

/* The integer in a sysfs or procfs file, or PMUSKID_UNKNOWN. */
int64_t read_number(const char *path);

/* Parses a list such as "0-3,8". NULL or "" gives the CPUs that are online. */
int parse_cpu_list(const char *list, cpu_set_t *cpus);

/* Restricts the calling thread to @cpu. */
int bind_to_cpu(int cpu);

#endif
