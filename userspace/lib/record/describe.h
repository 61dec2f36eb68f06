/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The header of a new recording. */
#ifndef PMUSKID_DESCRIBE_H
#define PMUSKID_DESCRIBE_H

#include <pmuskid/record.h>

#include "perfdata/writer.h"
#include "synthesize.h"

/* The attributes, ids and features. Returns the note. */
json_t *describe_session(struct writer *writer, const struct pmuskid_record_options *options,
			 const struct pmuskid_session *session);

json_t *describe_stats(const struct pmuskid_stats *stats, enum pmuskid_backend backend);

#endif
