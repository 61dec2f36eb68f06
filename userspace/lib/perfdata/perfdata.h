/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Reading perf.data, ours or perf's.
 *
 * Opening reads the file once for everything but the samples, and keeps each process's mappings with
 * the intervals in which they were valid. A walk then visits the samples in file order, without
 * sorting or storing any, and may be repeated.
 */
#ifndef PMUSKID_PERFDATA_H
#define PMUSKID_PERFDATA_H

#include "feature_reader.h"
#include "samples.h"
#include "sorted.h"

/* @path may be "-". A malformed file gives -EBADMSG, and the offset in the message. */
int perfdata_open(const char *path, struct perfdata **data);
int perfdata_open_fd(int fd, const char *name, struct perfdata **data); /* takes over @fd */
void perfdata_close(struct perfdata *data);

typedef struct perfdata perfdata;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perfdata, perfdata_close)

#endif
