/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of source files. */
#ifndef PMUSKID_CORRECTION_SOURCE_FILE_H
#define PMUSKID_CORRECTION_SOURCE_FILE_H

#include "binary/dso.h"

/* A cache of the files read so far. Release it with g_hash_table_unref(). */
GHashTable *source_cache_new(void);

/*
 * The text of that line of @dso's source, with its tabs expanded, to g_free(). It is empty if @file
 * cannot be read, or is newer than @dso, which is logged.
 */
char *read_source_line(GHashTable *cache, struct dso *dso, const char *file, int line);

#endif
