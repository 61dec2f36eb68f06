/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copying a recording with other IPs in its samples. */
#ifndef PMUSKID_PERFDATA_REWRITE_H
#define PMUSKID_PERFDATA_REWRITE_H

#include "perfdata.h"

/*
 * Copies the recording to @path, in file form and uncompressed. @fix returns each sample's new
 * run-time IP, which becomes the leaf of its stack (see callchain_move_leaf()). @mark (borrowed) becomes
 * "corrected" in the note. @path is replaced only on success, and only by another
 * such copy if it is a recording.
 */
typedef uint64_t (*perfdata_fix_fn)(const struct perfdata_sample *sample, void *context);
int perfdata_rewrite(struct perfdata *data, const char *path, json_t *mark, perfdata_fix_fn fix,
		     void *context);

#endif
