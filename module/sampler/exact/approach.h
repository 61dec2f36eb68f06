/* SPDX-License-Identifier: GPL-2.0-only */
/* An approach: the stepping of a thread from an early interrupt to its target. */
#ifndef PMUSKID_EXACT_APPROACH_H
#define PMUSKID_EXACT_APPROACH_H

#include "state.h"

/* In the interrupted thread, before its next instruction and with interrupts disabled. */
void pmuskid_approach_handle_interrupt(const struct pmuskid_exact_interrupt *interrupt);

/* With PMUSKID_CONFIG_SKID: the current thread's instructions so far, or -1. Safe in NMI context. */
s64 pmuskid_approach_count_instructions(const struct pmuskid_source *source);

#endif
