// SPDX-License-Identifier: LGPL-2.1-or-later
#include "accumulator.h"
#include "base/array.h"
#include "base/stats.h"
#include "result/core_type.h"
#include "sites.h"

/* Tukey's far fence. The minimum keeps a constant skid from making outliers of its neighbours. */
constexpr int64_t FENCE_IQR_FACTOR = 3;
constexpr int64_t MIN_FENCE_DISTANCE = 16;

static struct pmuskid_dist *create_dist_if(bool is_applicable, const char *unit)
{
	return is_applicable ? pmuskid_dist_new(unit) : NULL;
}

void accumulator_init_from(struct accumulator *accumulator, const struct pmuskid_measurement *empty)
{
	*accumulator = (struct accumulator){ .measurement = g_memdup2(empty, sizeof(*empty)),
					     .landings = pmuskid_dist_new("") };
	for (int i = 0; i < PMUSKID_NR_LABELS; i++)
		accumulator->values_by_label[i] = pmuskid_dist_new("");
}

void accumulator_init(struct accumulator *accumulator, const struct harness *harness)
{
	const struct probe *probe = &harness->probe;
	enum pmuskid_precision precision = harness->event.encodings[0].precision;
	bool has_stall =
		!probe->has_static_events && !probe->has_trigger_events && probe->is_straight_line;
	bool has_skid = is_skid_measurable(probe, &harness->event);
	const struct pmuskid_measurement empty = {
		.event = harness->event,
		.backend = harness->backend,
		.probe = g_strdup(probe->name),
		.cpu = harness->cpu,
		.period = harness->period,
		.reach = harness->reach,
		.skid = create_dist_if(has_skid, "instructions"),
		.overshoot = create_dist_if(precision != PMUSKID_PRECISION_IBS,
					    get_count_unit(harness->event.cause)),
		.record_gap = create_dist_if(precision, "instructions"),
		.excess = create_dist_if(has_skid && probe->has_static_events, "events"),
		.after_stall = create_dist_if(has_stall, "instructions"),
		.record_after_stall = create_dist_if(has_stall && precision, "instructions"),
	};

	accumulator_init_from(accumulator, &empty);
	accumulator->probe = probe;
}

static void add_if_known(struct pmuskid_dist *dist, int64_t value)
{
	if (dist && value != PMUSKID_UNKNOWN)
		pmuskid_dist_add(dist, value, 1);
}

void accumulator_add(struct accumulator *accumulator, const struct trial *trial)
{
	struct pmuskid_measurement *measurement = accumulator->measurement;
	const struct pmuskid_shot *result = &trial->result;
	int64_t value = measurement->skid      ? result->skid :
			measurement->overshoot ? result->overshoot :
						 result->record_gap;

	measurement->samples++;
	measurement->labels[result->label]++;
	measurement->exact += trial->is_exact;
	add_if_known(measurement->skid, result->skid);
	add_if_known(measurement->overshoot, result->overshoot);
	add_if_known(measurement->record_gap, result->record_gap);
	add_if_known(measurement->excess, result->excess);
	add_if_known(measurement->after_stall, result->after_stall);
	add_if_known(measurement->record_after_stall, trial->record_after_stall);
	add_if_known(accumulator->values_by_label[result->label],
		     value == PMUSKID_UNKNOWN ? INT64_MAX : value);
	if (result->landed && accumulator->probe)
		add_if_known(accumulator->landings,
			     (int64_t)probe_normalize_address(accumulator->probe, result->landing));
}

static int64_t get_outlier_fence(const struct pmuskid_measurement *measurement)
{
	struct pmuskid_dist *values = measurement->skid		     ?:
					      measurement->overshoot ?:
								       measurement->record_gap;
	int64_t low = pmuskid_dist_quantile(values, 0.25),
		high = pmuskid_dist_quantile(values, 0.75);

	if (high == PMUSKID_UNKNOWN)
		return INT64_MAX - 1;
	return high + MAX(FENCE_IQR_FACTOR * (high - low), MIN_FENCE_DISTANCE);
}

static int compare_landings(const void *left, const void *right)
{
	const struct pmuskid_landing *a = left, *b = right;

	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return COMPARE(a->address, b->address);
}

void measurement_sort_landings(struct pmuskid_measurement *measurement)
{
	qsort(measurement->landings, measurement->nr_landings, sizeof(*measurement->landings),
	      compare_landings);
}

struct pmuskid_measurement *accumulator_finish(struct accumulator *accumulator)
{
	struct pmuskid_measurement *result = accumulator->measurement;
	const struct pmuskid_bin *bins =
		pmuskid_dist_bins(accumulator->landings, &result->nr_landings);

	result->landings = g_new0(struct pmuskid_landing, result->nr_landings + 1);
	for (size_t i = 0; i < result->nr_landings; i++) {
		result->landings[i].address = bins[i].value;
		result->landings[i].count = bins[i].count;
		probe_describe_landing(accumulator->probe, &result->landings[i]);
	}
	measurement_sort_landings(result);
	pmuskid_dist_free(accumulator->landings);
	for (int label = 0; label < PMUSKID_NR_LABELS; label++) {
		result->outliers[label] = dist_count_above(accumulator->values_by_label[label],
							   get_outlier_fence(result));
		pmuskid_dist_free(accumulator->values_by_label[label]);
	}
	return result;
}

void pmuskid_measurement_free(struct pmuskid_measurement *result)
{
	while (result) {
		struct pmuskid_measurement *next = result->next;

		for (size_t i = 0; i < result->nr_landings; i++) {
			g_free(result->landings[i].symbol);
			g_free(result->landings[i].instruction);
		}
		g_free(result->landings);
		pmuskid_dist_free(result->skid);
		pmuskid_dist_free(result->overshoot);
		pmuskid_dist_free(result->record_gap);
		pmuskid_dist_free(result->excess);
		pmuskid_dist_free(result->after_stall);
		pmuskid_dist_free(result->record_after_stall);
		program_free(result->program);
		g_free(result->probe);
		g_free(result);
		result = next;
	}
}
