/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the code that the user asks to annotate. */
#ifndef PMUSKID_CORRECTION_TARGET_H
#define PMUSKID_CORRECTION_TARGET_H

#include "listing.h"

/* Adds to @listings the functions that match @target, as pmuskid_report_annotate() takes it. */
[[nodiscard]] int listings_add_target(GPtrArray *listings, struct pmuskid_report *report,
				      const char *target);

#endif
