/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attribution along the branch records of a sample. */
#ifndef PMUSKID_CORRECTION_LBR_H
#define PMUSKID_CORRECTION_LBR_H

#include "correction/profile.h"

/* Each refines @key if the branch records of @sample allow. */
void lbr_attribute_time(struct pmuskid_report *report, const struct perfdata_sample *sample,
			struct attribution_key *key);
void lbr_count_back(struct pmuskid_report *report, const struct perfdata_sample *sample,
		    struct attribution_key *key);
void lbr_draw_source(struct pmuskid_report *report, const struct perfdata_sample *sample,
		     struct attribution_key *key);

#endif
