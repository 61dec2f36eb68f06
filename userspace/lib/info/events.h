/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The events that this CPU has, found by resolving each name as any command would. */
#ifndef PMUSKID_INFO_EVENTS_H
#define PMUSKID_INFO_EVENTS_H

#include <pmuskid/event.h>

#include "base/common.h"

struct event_info {
	char *name;
	const char *kind;    /* "portable", "software", "kernel" or "vendor" */
	const char *summary; /* or NULL */
	char *reason;	     /* why some core type lacks it; NULL if none does */
	enum pmuskid_cause cause;
	unsigned int core_count; /* of the core types that have it */
	struct event_core {
		const char *name;		  /* empty unless there are several types */
		enum pmuskid_precision precision; /* the best that it can have */
	} cores[PMUSKID_MAX_COUNTERS];
};

/* An array of struct event_info, to g_array_unref(). */
GArray *list_events(bool includes_vendor_names);

#endif
