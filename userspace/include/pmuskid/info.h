/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What this machine can do, and what is in the way. Each call prints text or JSON. */
#ifndef PMUSKID_INFO_H
#define PMUSKID_INFO_H

#include <pmuskid/base.h>

/*
 * The counters, a self-test of them, the back ends, and each obstacle (a reason why
 * something is unavailable) with its remedy. Obstacles are its result, not an error.
 * The self-test briefly moves the calling thread between CPUs.
 */
PMUSKID_API int pmuskid_info(enum pmuskid_format format, FILE *out);

/* The portable events and the kernel's aliases; with @vendor, libpfm4's names too. */
PMUSKID_API int pmuskid_info_events(bool vendor, enum pmuskid_format format, FILE *out);

/* How one event is encoded; fails as pmuskid_event_parse() does. */
PMUSKID_API int pmuskid_info_event(const char *name, enum pmuskid_format format, FILE *out);

#endif
