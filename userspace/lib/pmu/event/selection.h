/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Each syntax for an event name produces a selection for one core type. The precision, counter and
 * cause then follow from the selection alone. A select_*() function returns -ENOENT, and sets no
 * error message, for a name that is not in its syntax.
 */
#ifndef PMUSKID_EVENT_SELECTION_H
#define PMUSKID_EVENT_SELECTION_H

#include <pmuskid/event.h>

#include "cpu.h"

/* The precision level of the modifier :P, which requests the highest that is available. */
#define PRECISE_MAX 4

struct selection {
	struct pmuskid_counter perf;
	uint64_t code; /* the event-select value; 0 if only the kernel knows it */
};

static inline void select_raw(const struct core_type *core, uint64_t code,
			      struct selection *selection)
{
	if (core->uarch != UARCH_ARM)
		code &= ~X86_CONTROL_BITS;
	*selection = (struct selection){ { .type = core->type, .config = code }, code };
}

#endif
