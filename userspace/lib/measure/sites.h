/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Groups a program's samples by function, and selects the worst functions. */
#ifndef PMUSKID_MEASURE_SITES_H
#define PMUSKID_MEASURE_SITES_H

#include <pmuskid/measure.h>

#include "binary/dso.h"

/* To g_hash_table_unref(). */
GHashTable *site_table_new(void);

/*
 * Counts a sample at @address of @dso, and returns its site. @value ranks the sample; the caller
 * adds it to the matching distribution. @dso must stay valid while samples are added.
 */
struct pmuskid_site *site_table_add(GHashTable *sites, struct dso *dso, uint64_t address,
				    int64_t value);

/* Adds @value to a site's *@dist, which it creates with the unit of @overall. */
void site_add_value(struct pmuskid_dist **dist, const struct pmuskid_dist *overall, int64_t value);

/* Moves the worst of @sites into the result. */
struct pmuskid_program *program_new(const char *name, int exit_status, GHashTable *sites);
void program_free(struct pmuskid_program *program);

/* The distribution by which @site is ranked */
static inline struct pmuskid_dist *get_ranked_dist(const struct pmuskid_site *site)
{
	return site->skid ?: site->overshoot ?: site->stop_lag;
}

#endif
