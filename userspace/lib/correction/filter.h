/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Restricts a report to some tasks and DSOs. */
#ifndef PMUSKID_CORRECTION_FILTER_H
#define PMUSKID_CORRECTION_FILTER_H

#include "profile.h"

/* Sets report->filter from @options; it stays NULL if they have no filter. */
[[nodiscard]] int filter_parse(struct pmuskid_report *report,
			       const struct pmuskid_report_options *options);
void filter_free(struct sample_filter *filter);

bool filter_accepts_task(const struct pmuskid_report *report, const struct perfdata_sample *sample);
bool filter_accepts_dso(const struct pmuskid_report *report, const struct dso *dso);

/*
 * Fills sampled_entries, leaving out the entries of rejected DSOs, and updates the totals. It
 * follows correction, because skid crosses from one DSO into another.
 */
void filter_entries(struct pmuskid_report *report);

#endif
