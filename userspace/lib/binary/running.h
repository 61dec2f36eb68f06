/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel that is running now. */
#ifndef PMUSKID_RUNNING_H
#define PMUSKID_RUNNING_H

#include "dso_info.h"

/* Reads the build id of the loaded @module, or of the kernel itself if @module is NULL. */
bool kernel_read_running_build_id(const char *module, struct build_id *id);

/* Compares build ids, or releases if @kernel has no build id. */
bool kernel_is_running(const struct kernel_image *kernel);

/* The address of the kernel symbol @name; 0 if there is none or kptr_restrict hides it. */
uint64_t kernel_find_running_symbol(const char *name);

/* The ELF image of this process's vDSO, or NULL. Also sets its @size and its build @id. */
const void *kernel_get_running_vdso(size_t *size, struct build_id *id);

#endif
