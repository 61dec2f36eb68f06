/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the feature sections say about the machine and the events. */
#ifndef PMUSKID_PERFDATA_FEATURE_READER_H
#define PMUSKID_PERFDATA_FEATURE_READER_H

#include "recording.h"

/* Fills in the names and the machine from the features and the note. */
void read_feature_sections(struct perfdata *data);

/* The "machine" of a result about one event: its origin from our note, or what the header says. */
json_t *perfdata_get_machine(const struct perfdata *data, unsigned int event);

#endif
