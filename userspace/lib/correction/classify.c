// SPDX-License-Identifier: LGPL-2.1-or-later
#include "prefix_key.h"
#include "classify.h"
#include "address_histogram.h"
#include "filter.h"
#include "lbr.h"
#include "pairs.h"
#include "perfdata/format.h"
#include "time/callers.h"
#include "time/kernel_time.h"
#include "time/sparse.h"

/* Bounds the groups of one entry. No branch-free run of code is this long. */
#define MAX_OVERSHOOT 0x20000

#define ENTRY_CACHE_SIZE 0x8000

struct classifier {
	GHashTable *groups;		      /* all but the first group of each entry */
	struct address_histogram *histograms; /* by event, while the samples are read */
	struct kernel_time_tracker kernel_time;
	struct caller_set callers;
	/* A direct-mapped cache. Without it, the profile's index takes a third of the time. */
	struct profile_entry *entry_cache[ENTRY_CACHE_SIZE];
};

DEFINE_PREFIX_KEY(key, sizeof(struct attribution_key))

static bool has_usable_overshoot(const struct profile *profile, const struct pmuskid_sample *sample)
{
	return sample->overshoot != PMUSKID_UNKNOWN && profile->overshoot_bias != PMUSKID_UNKNOWN;
}

static void resolve_key(struct attribution_key *key, enum pmuskid_evidence evidence)
{
	key->kind = GROUP_RESOLVED;
	key->evidence = evidence;
}

/* For a sample that is not precise, of an event that some method can correct. */
static void fill_imprecise_key(struct pmuskid_report *report, const struct perfdata_sample *sample,
			       struct attribution_key *key)
{
	const struct profile *profile = key->entry->profile;
	const struct pmuskid_sample *fields = &sample->sample;
	bool has_overshoot = has_usable_overshoot(profile, fields);

	if ((is_kernel_mode(sample->sample.misc) && profile->event->attr.exclude_kernel) ||
	    (has_overshoot && fields->overshoot > MAX_OVERSHOOT)) {
		key->kind = GROUP_UNATTRIBUTABLE;
		return;
	}
	if (!key->entry->node)
		return;
	if (has_overshoot) {
		key->kind = GROUP_OVERSHOOT;
		key->event_distance = MAX(fields->overshoot - profile->overshoot_bias, 0);
	}
	if (!profile->has_lbr && is_time_cause(profile->cause) && is_unwindable_entry(sample)) {
		key->via = find_entering_branch(report->graph, report->data, sample);
		key->kind = key->via ? GROUP_PREDECESSOR : key->kind;
	}
	if (!profile->has_lbr || !fields->nr_branches)
		return;
	if (has_overshoot)
		lbr_count_back(report, sample, key);
	else if (is_time_cause(profile->cause))
		lbr_attribute_time(report, sample, key);
	else if (is_countable_cause(profile->cause))
		lbr_draw_source(report, sample, key);
}

static void fill_key(struct pmuskid_report *report, const struct perfdata_sample *sample,
		     struct attribution_key *key)
{
	const struct profile *profile = key->entry->profile;
	const struct pmuskid_sample *fields = &sample->sample;
	bool lbr = profile->has_lbr && fields->nr_branches;

	if (report->is_already_corrected || profile->event->is_group_member) {
		resolve_key(key, PMUSKID_EVIDENCE_NONE);
	} else if (fields->misc & PERF_RECORD_MISC_EXACT_IP) {
		resolve_key(key, PMUSKID_EVIDENCE_PRECISE);
	} else if (profile->cause == PMUSKID_CAUSE_SOFTWARE) {
		resolve_key(key, PMUSKID_EVIDENCE_SYNCHRONOUS);
	} else if (profile->pebs) {
		key->kind = GROUP_PEBS_NEXT;
		if (lbr && key->entry->node)
			lbr_count_back(report, sample, key);
	} else if (is_time_cause(profile->cause) || profile->calibration ||
		   has_usable_overshoot(profile, fields)) {
		fill_imprecise_key(report, sample, key);
	}
}

static struct profile_entry *get_cached_entry(struct pmuskid_report *report,
					      const struct perfdata_sample *sample)
{
	struct profile *profile = &report->profiles[sample->event];
	const struct location location = sample->ip;
	size_t index = location.address ^ location.address >> 15 ^ (uintptr_t)profile >> 3;
	struct profile_entry **slot = &report->classifier->entry_cache[index % ENTRY_CACHE_SIZE];

	if (!*slot || (*slot)->location.address != location.address ||
	    (*slot)->location.dso != location.dso || (*slot)->profile != profile)
		*slot = profile_get_entry(profile, location);
	return *slot;
}

static struct sample_group *get_group(struct pmuskid_report *report, struct profile_entry *entry,
				      const struct perfdata_sample *sample)
{
	struct attribution_key key = { .entry = entry, .kind = GROUP_LANDING_ONLY };
	struct sample_group *group;

	if (!entry->raw)
		entry->node = graph_mark_observed(report->graph, sample->ip);
	fill_key(report, sample, &key);
	entry->profile->group_kinds |= 1U << key.kind;

	if (entry->groups && are_equal_key(&entry->groups->key, &key))
		return entry->groups;
	group = entry->groups ? g_hash_table_lookup(report->classifier->groups, &key) : NULL;
	if (group)
		return group;
	group = graph_alloc(report->graph, sizeof(*group));
	*group = (struct sample_group){ .key = key };
	if (entry->groups) {
		group->next = entry->groups->next;
		entry->groups->next = group;
		g_hash_table_add(report->classifier->groups, group);
	} else {
		entry->groups = group;
	}
	return group;
}

/* The msr back end's counters also run in KVM guests, although its event excludes them. */
static bool is_excluded_guest_sample(const struct pmuskid_report *report,
				     const struct perfdata_sample *sample)
{
	return G_UNLIKELY(is_guest_mode(sample->sample.misc)) &&
	       report->profiles[sample->event].event->attr.exclude_guest;
}

static bool is_selected(const struct pmuskid_report *report, const struct perfdata_sample *sample)
{
	return report->profiles[sample->event].selected &&
	       !is_excluded_guest_sample(report, sample) &&
	       (!report->filter || filter_accepts_task(report, sample));
}

struct sample_group *find_sample_group(struct pmuskid_report *report,
				       const struct perfdata_sample *sample)
{
	return is_selected(report, sample) ?
		       get_group(report, get_cached_entry(report, sample), sample) :
		       NULL;
}

static void add_to_group(struct pmuskid_report *report, struct profile_entry *entry,
			 const struct perfdata_sample *sample, const struct address_bin *counts)
{
	struct sample_group *group = get_group(report, entry, sample);

	group->count += counts->count;
	group->events += counts->events;
	entry->raw += counts->count;
	entry->raw_events += counts->events;
	entry->after_kernel_count += counts->after_kernel_count;
}

static int classify_sample(const struct perfdata_sample *sample, void *context)
{
	struct pmuskid_report *report = context;
	struct profile *profile = &report->profiles[sample->event];
	const struct pmuskid_sample *fields = &sample->sample;
	const bool is_exact = fields->misc & PERF_RECORD_MISC_EXACT_IP;
	const uint64_t events = get_sample_weight(sample);
	bool follows_kernel = false;
	struct profile_entry *entry;
	bool is_pair;

	if (!is_selected(report, sample)) {
		report->guest_sample_count += is_excluded_guest_sample(report, sample);
		return 0;
	}
	profile->samples++;
	profile->events += events;
	profile->kernel_samples += is_kernel_mode(sample->sample.misc);
	if (is_time_cause(profile->cause)) {
		follows_kernel = track_kernel_time(&report->classifier->kernel_time, profile,
						   report->data, sample);
		if (fields->nr_callchain || sample->has_user_stack)
			caller_set_add(&report->classifier->callers, report->data, sample);
	}
	if (fields->overshoot != PMUSKID_UNKNOWN)
		pmuskid_dist_add(profile->overshoot, fields->overshoot, 1);

	is_pair = fields->has_landing && !report->is_already_corrected &&
		  !profile->event->is_group_member && (profile->pebs || is_exact);
	if (!is_pair && !fields->nr_branches && !has_usable_overshoot(profile, fields) &&
	    !(sample->has_user_stack && is_unwindable_entry(sample))) {
		address_histogram_add(
			&report->classifier->histograms[sample->event], sample->ip.address,
			sample->ip.dso->index << BIN_DSO_SHIFT | (is_exact ? BIN_IS_EXACT : 0) |
				(fields->misc & BIN_CPU_MODE_MASK),
			events, follows_kernel);
		return 0;
	}
	entry = get_cached_entry(report, sample);
	add_to_group(report, entry, sample,
		     &(struct address_bin){
			     .after_kernel_count = follows_kernel, .count = 1, .events = events });
	if (is_pair)
		pairs_add_sample(report, entry, sample);
	return 0;
}

/*
 * Entries and functions are created in address order, so every later pass finds their neighbours in
 * the CPU cache. On a compiler's profile, cache misses would otherwise be most of the time.
 */
static void classify_histogram(struct pmuskid_report *report, unsigned int event)
{
	struct address_histogram *histogram = &report->classifier->histograms[event];
	struct perfdata_sample sample = { .sample.overshoot = PMUSKID_UNKNOWN, .event = event };
	struct profile *profile = &report->profiles[event];

	address_histogram_sort(histogram);
	decode_sparse_functions(report, profile, histogram);
	for_each_item(bin, histogram->bins, histogram->nr_bins) {
		sample.ip = (struct location){ report->data->dsos->pdata[bin_get_dso_index(bin)],
					       bin->address };
		sample.sample.misc = (bin->context & BIN_CPU_MODE_MASK) |
				     (bin->context & BIN_IS_EXACT ? PERF_RECORD_MISC_EXACT_IP : 0);
		add_to_group(report, profile_get_next_entry(profile, sample.ip), &sample, bin);
	}
	huge_page_free(histogram->bins);
}

int classify_samples(struct pmuskid_report *report)
{
	struct classifier *classifier = g_new0(struct classifier, 1);
	int err;

	static_assert(offsetof(struct sample_group, key) == 0);

	report->classifier = classifier;
	classifier->groups = g_hash_table_new(hash_key, are_equal_key);
	classifier->histograms = g_new0(struct address_histogram, report->data->nr_events);
	err = perfdata_walk(report->data, classify_sample, report);
	for (unsigned int event = 0; event < report->data->nr_events; event++)
		classify_histogram(report, event);
	caller_set_flush(&classifier->callers, report->graph);
	g_clear_pointer(&classifier->histograms, g_free);
	return err;
}

void classifier_free(struct classifier *classifier)
{
	g_hash_table_unref(classifier->groups);
	g_free(classifier);
}
