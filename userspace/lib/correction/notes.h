/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The notes that tell the user what a report lacks, and why. */
#ifndef PMUSKID_CORRECTION_NOTES_H
#define PMUSKID_CORRECTION_NOTES_H

#include "correction/profile.h"

/* Why the instruction at @location is not decoded, as a clause whose subject is its DSO. */
const char *describe_missing_code(struct graph *graph, struct location location);

/* What was lost or could not be sampled while recording. */
void add_recording_notes(struct pmuskid_report *report);

/* Why no correction method applies to @profile, if none does. */
void add_skip_note(struct pmuskid_report *report, const struct profile *profile);

/* The DSOs in which a notable share of @profile's events has no decoded instruction. */
void add_missing_code_notes(struct pmuskid_report *report, const struct profile *profile);

/* Whether a notable share of the events is at instructions of which only the length is known. */
void add_opaque_instruction_note(struct pmuskid_report *report, const struct profile *profile);

#endif
