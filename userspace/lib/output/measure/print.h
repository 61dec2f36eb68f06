/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a measurement's output that sweeps and experiments use too. */
#ifndef PMUSKID_OUTPUT_MEASURE_PRINT_H
#define PMUSKID_OUTPUT_MEASURE_PRINT_H

#include <pmuskid/measure.h>

#include "result/json.h"

/* These take one core type's measurement, and ignore its @next. */
json_t *measurement_to_json(const struct pmuskid_measurement *measurement);
json_t *landings_to_json(const struct pmuskid_measurement *measurement);

/* A flat object without histograms or landings: one row of CSV. */
json_t *summarize_measurement(const struct pmuskid_measurement *measurement);

/* A table of the @max_count most frequent landings. @name, for its heading, may be NULL. */
void print_landings(const struct pmuskid_measurement *measurement, const char *name,
		    size_t max_count, FILE *out);

#endif
