/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file header, and the sections that it points to. */
#ifndef PMUSKID_PERFDATA_HEADER_H
#define PMUSKID_PERFDATA_HEADER_H

#include "source.h"

/* Reads the attributes, the features and the note, and locates the data section. */
int header_read(struct perfdata *data);

/* Takes ownership of @attr and @ids. */
int header_add_event(struct perfdata *data, GBytes *attr, GBytes *ids);

#endif
