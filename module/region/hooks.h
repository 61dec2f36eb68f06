/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoint probes and NMI handlers that measure interrupts and context switches. */
#ifndef PMUSKID_HOOKS_H
#define PMUSKID_HOOKS_H

/* The caller serialises these two. */
int hooks_attach(void);
void hooks_detach(void);

/*
 * These enclose each change to a span's or an account's breakdown, with interrupts disabled. An
 * NMI between them leaves its cost for end_cost_update() to add, so there is only one writer.
 */
void begin_cost_update(void);
void end_cost_update(void);

#endif
