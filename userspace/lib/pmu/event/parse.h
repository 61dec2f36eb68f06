/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_PARSE_H
#define PMUSKID_EVENT_PARSE_H

#include "selection.h"

/* pmuskid_event_parse() for the machine that @cpu describes. */
int event_resolve(const struct cpu *cpu, const char *text, struct pmuskid_event *event);

/* Opens IBS for this task. Returns -EPERM if not permitted, and -EOPNOTSUPP before Linux 6.2. */
int ibs_try_task(void);

#endif
