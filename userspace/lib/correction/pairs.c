// SPDX-License-Identifier: LGPL-2.1-or-later
#include "pairs.h"
#include "prefix_key.h"

#define MAX_GAP 4096

/* If this many addresses all land on themselves, the call chains hold no landings. */
#define MIN_IDENTICAL_PAIRS 4

const char *const pair_kind_names[NR_PAIR_KINDS] = {
	"forward", "backward", "same", "user_to_kernel", "kernel_to_user", "elsewhere", "early",
};

struct pair {
	struct profile_entry *entry;
	struct location landing;
	int16_t counted_gap; /* the gap, if the event counts instructions and has an overshoot; or -1 */
	uint16_t exact;	     /* or else the record names the instruction after its own */
	uint16_t from_kernel;
	uint16_t to_kernel;
	uint64_t count;
};

DEFINE_PREFIX_KEY(pair, offsetof(struct pair, count))

/* PEBS reloads the counter at the record, so an overshoot in instructions is the record gap. */
static int16_t get_counted_gap(const struct profile *profile, int64_t overshoot)
{
	if (profile->cause != PMUSKID_CAUSE_INSTRUCTION ||
	    profile->overshoot_bias == PMUSKID_UNKNOWN || overshoot == PMUSKID_UNKNOWN ||
	    overshoot > MAX_GAP)
		return -1;
	return (int16_t)MAX(overshoot - profile->overshoot_bias, 0);
}

void pairs_add_sample(struct pmuskid_report *report, struct profile_entry *entry,
		      const struct perfdata_sample *sample)
{
	uint16_t misc = sample->sample.misc;
	struct pair *pair, key = {
		.entry = entry,
		.landing = sample->landing,
		.counted_gap = get_counted_gap(entry->profile, sample->sample.overshoot),
		.exact = !!(misc & PERF_RECORD_MISC_EXACT_IP),
		.from_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
		.to_kernel = sample->sample.landing_in_kernel,
	};

	if (!report->pairs) {
		report->pairs = g_ptr_array_new();
		report->pair_set = g_hash_table_new_full(hash_pair, are_equal_pair, g_free, NULL);
	}
	pair = intern_key(report->pair_set, &key, sizeof(key), report->pairs);
	if (!pair->count++)
		graph_mark_observed(report->graph, pair->landing);
}

/* Sets @gap in instructions, from the overshoot or else the shortest path; -1 if unknown. */
static enum pair_kind classify_pair(struct graph *graph, const struct pair *pair, int *gap)
{
	struct location from = pair->entry->location, to = pair->landing;
	int steps;

	*gap = -1;
	if (pair->entry->profile->event->attr.sig_data == PMUSKID_EXACT_ATTR_TAG)
		return PAIR_EARLY;
	if (pair->from_kernel != pair->to_kernel)
		return pair->to_kernel ? PAIR_USER_TO_KERNEL : PAIR_KERNEL_TO_USER;
	if (pair->counted_gap >= 0) {
		*gap = pair->counted_gap;
		return from.dso == to.dso && to.address < from.address ? PAIR_BACKWARD :
									 PAIR_FORWARD;
	}
	if (from.dso == to.dso && from.address == to.address) {
		*gap = pair->exact ? -1 : 0;
		return pair->exact ? PAIR_SAME : PAIR_FORWARD;
	}
	steps = graph_compute_distance(graph, pair->entry->node, graph_get_node(graph, to),
				       MAX_GAP);
	if (steps > 0)
		*gap = steps - pair->exact;
	if (from.dso != to.dso)
		return steps > 0 ? PAIR_FORWARD : PAIR_ELSEWHERE;
	return to.address > from.address ? PAIR_FORWARD : PAIR_BACKWARD;
}

static void add_to_distribution(struct pmuskid_dist **dist, const char *unit, int64_t value,
				uint64_t count)
{
	if (!*dist)
		*dist = pmuskid_dist_new(unit);
	pmuskid_dist_add(*dist, value, count);
}

static void add_pair(struct gap_stats *gaps, const struct pair *pair, enum pair_kind kind, int gap)
{
	gaps->count += pair->count;
	gaps->kinds[kind] += pair->count;
	if (gap >= 0)
		add_to_distribution(kind == PAIR_FORWARD ? &gaps->instructions : &gaps->backward,
				    "instructions", gap, pair->count);
	else if (kind == PAIR_FORWARD)
		add_to_distribution(
			&gaps->bytes, "bytes",
			(int64_t)MIN(pair->landing.address - pair->entry->location.address,
				     INT64_MAX),
			pair->count);
}

/*
 * On older kernels, such as 4.15, the call chain of a PEBS sample starts at the record's own address. An
 * exact record has its real landing there only in a one-instruction loop or a string instruction.
 */
static bool chains_lack_landings(const GPtrArray *pairs)
{
	for_each_pointer(const struct pair, pair, pairs) {
		if (!pair->exact || pair->counted_gap >= 0 ||
		    pair->landing.dso != pair->entry->location.dso ||
		    pair->landing.address != pair->entry->location.address)
			return false;
	}
	return pairs->len >= MIN_IDENTICAL_PAIRS;
}

void pairs_measure(struct pmuskid_report *report)
{
	bool has_lower_bounds = false;

	if (!report->pairs)
		return;
	if (chains_lack_landings(report->pairs)) {
		report_add_note(
			report,
			"Every call chain starts at the precise address instead of the landing, so record gaps are unknown.");
		return;
	}
	for_each_pointer(const struct pair, pair, report->pairs) {
		struct profile_entry *entry = pair->entry;
		int gap;
		enum pair_kind kind = classify_pair(report->graph, pair, &gap);

		if (!entry->details->gaps)
			entry_edit_details(entry)->gaps =
				graph_alloc(report->graph, sizeof(struct gap_stats));
		add_pair(entry->details->gaps, pair, kind, gap);
		add_pair(&entry->profile->gaps, pair, kind, gap);
		add_pair(&report->gaps, pair, kind, gap);
		has_lower_bounds |= gap > 0 && pair->counted_gap < 0;
	}
	if (has_lower_bounds)
		report_add_note(
			report,
			"Record gaps follow the shortest path through the code, so past a branch they are lower bounds.");
}

void gap_stats_clear(struct gap_stats *gaps)
{
	pmuskid_dist_free(gaps->instructions);
	pmuskid_dist_free(gaps->bytes);
	pmuskid_dist_free(gaps->backward);
}
