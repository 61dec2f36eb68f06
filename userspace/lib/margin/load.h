/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Background load. One thread keeps waking on the tracee's CPU, which causes timer interrupts and
 * context switches between an overflow and its stop. The others, on the sibling hardware thread
 * first, compete for the core and the caches.
 */
#ifndef PMUSKID_MARGIN_LOAD_H
#define PMUSKID_MARGIN_LOAD_H

#include "base/sysfs.h"

/* Starts threads on @cpu and on a few others of @allowed. They sleep until made active. */
struct load *load_new(int cpu, const cpu_set_t *allowed);
void load_set_active(struct load *load, bool is_active);
void load_free(struct load *load);

#endif
