/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The data model of a corrected profile.
 *
 * A report has a profile for each event, and a profile has an entry for each instruction.
 * classify.c divides the samples of an entry into groups that carry the same evidence. Each
 * correction method takes the groups of its kind, and passes every sample to attribute_samples() or
 * mark_ambiguous().
 *
 * Counts are in samples. A member whose name ends in "events" is the sum of those samples' periods.
 */
#ifndef PMUSKID_CORRECTION_PROFILE_H
#define PMUSKID_CORRECTION_PROFILE_H

#include <pmuskid/report.h>

#include "correction/cfg/graph.h"

/* Past this many instructions or events, a walk over joins cannot single out an instruction. */
#define MAX_WALK 256

#define MAX_CANDIDATES 8

/* The source instruction is the one that caused the sampled event. */
enum group_kind {
	GROUP_LANDING_ONLY, /* the landing is the only evidence */
	GROUP_RESOLVED,	    /* the source is @via, or without it the entry itself */
	GROUP_PREDECESSOR,  /* @via ran just before the landing */
	GROUP_PEBS_NEXT,    /* the hardware named the instruction after the source */
	GROUP_OVERSHOOT, /* @event_distance events lie between the source and @via or the landing */
	GROUP_UNATTRIBUTABLE, /* the landing is unrelated to the source */
};

/* The evidence that the samples of a group share. */
struct attribution_key {
	struct profile_entry *entry; /* at the recorded address */
	struct node *via;
	uint32_t event_distance;
	uint16_t kind;	   /* enum group_kind */
	uint16_t evidence; /* enum pmuskid_evidence, for GROUP_RESOLVED */
};

/* @count samples of a group that were attributed to @entry. */
struct attribution {
	struct profile_entry *entry;
	uint64_t count;
};

struct sample_group {
	struct attribution_key key;
	uint64_t count;
	uint64_t events;
	struct sample_group *next; /* of the same entry */
	/* Samples attributed or marked ambiguous so far; then the position of group_get_next_target() */
	uint64_t assigned_count;
	uint32_t first_attribution; /* an index into the report's attributions */
	uint32_t nr_attributions;   /* samples that they do not cover are ambiguous */
};

/* What only a few entries of a large profile have. */
struct entry_details {
	uint64_t ambiguous; /* recorded here, and not attributed */
	uint64_t ambiguous_events;
	uint64_t kernel_entry_count; /* kernel samples whose call chain leaves user mode here */
	uint64_t evidence[PMUSKID_NR_EVIDENCE];	 /* private: use entry_get_evidence() */
	struct node *candidates[MAX_CANDIDATES]; /* for the ambiguous samples */
	unsigned int nr_candidates;
	struct gap_stats *gaps; /* or NULL */
};

/* One instruction, for one event. */
struct profile_entry {
	struct location location;
	struct profile *profile;
	struct node *node; /* NULL if the instruction is not decoded */
	uint64_t raw;	   /* recorded here */
	uint64_t raw_events;
	uint64_t corrected; /* attributed to this instruction */
	uint64_t corrected_events;
	struct sample_group *groups;	     /* a list; NULL if @raw is 0 */
	const struct entry_details *details; /* shared and zero until entry_edit_details() */
	uint32_t after_kernel_count; /* samples here whose thread had just been in the kernel */
	uint8_t first_evidence;	     /* private: use entry_get_evidence() */
};

/* Where an interrupt landed, relative to the instruction of its PEBS or IBS record. */
enum pair_kind {
	PAIR_FORWARD,
	PAIR_BACKWARD,
	PAIR_SAME,
	PAIR_USER_TO_KERNEL,
	PAIR_KERNEL_TO_USER,
	PAIR_ELSEWHERE, /* in another DSO or an unmapped address, with no known path between */
	PAIR_EARLY,	/* record --exact: the interrupt came first, so there is no gap */
	NR_PAIR_KINDS,
};

/* Record gaps. A distribution is NULL until it has a value. */
struct gap_stats {
	uint64_t count;
	uint64_t kinds[NR_PAIR_KINDS];
	struct pmuskid_dist *instructions; /* of forward pairs */
	struct pmuskid_dist *bytes;	   /* of forward pairs without a known path */
	struct pmuskid_dist *backward;	   /* in instructions */
};

/* The probability mass function of the skid, from 0 to @nr - 1 instructions. */
struct skid_pmf {
	double probability[MAX_WALK];
	int nr;
};

/* One event on one core type. */
struct profile {
	const struct perfdata_event *event;
	unsigned int index;  /* of @event in the recording */
	struct graph *graph; /* owns the memory of the entries */
	enum pmuskid_cause cause;
	bool selected;
	bool has_skip_note; /* a note already says why the event is not corrected */
	bool pebs;	    /* a sample without EXACT_IP names the instruction after the source */
	bool has_lbr;	    /* the branch stack records every taken branch */
	/* To subtract from each overshoot; PMUSKID_UNKNOWN if overshoots cannot be used. */
	int64_t overshoot_bias;
	struct calibration *calibration; /* count/calibration.h; or NULL */
	const char *landing_model;	 /* the name of the one that was used, or NULL */

	GPtrArray *entries;	    /* mostly in address order; see also ranking.h */
	GPtrArray *sampled_entries; /* those that have samples that are reported */
	GHashTable *entry_index;    /* by location, of the first @nr_indexed_entries */
	guint nr_indexed_entries;
	struct profile_entry **entry_by_node; /* by node index, during correction */
	GPtrArray *ranking;		      /* private to ranking.c */
	unsigned int group_kinds;	      /* a bit for each enum group_kind that occurs */
	uint64_t samples;
	uint64_t events;
	uint64_t kernel_samples;
	uint64_t ambiguous;
	uint64_t ambiguous_events;
	uint64_t evidence[PMUSKID_NR_EVIDENCE];
	GStringChunk *strings; /* for profile_intern_string() */
	struct pmuskid_dist *overshoot;
	struct gap_stats gaps;
};

struct pmuskid_report {
	struct perfdata *data;
	struct graph *graph;
	struct profile *profiles; /* one for each event of @data */
	json_t *machine;	  /* on which it was recorded */
	bool is_already_corrected;
	struct sample_filter *filter;  /* private to filter.c; NULL if there is none */
	struct classifier *classifier; /* private to classify.c */
	GPtrArray *pairs;	       /* private to pairs.c; NULL if there are none */
	GHashTable *pair_set;
	uint64_t samples;
	uint64_t ambiguous;
	uint64_t guest_sample_count; /* these are not in @samples */
	GArray *attributions;
	GPtrArray *notes; /* sentences for the user */
	struct gap_stats gaps;
};

/* The first selected profile from @profile on, or NULL. */
static inline struct profile *find_selected_profile(const struct pmuskid_report *report,
						    struct profile *profile)
{
	for (; profile < report->profiles + report->data->nr_events; profile++) {
		if (profile->selected)
			return profile;
	}
	return NULL;
}

#define for_each_profile(p, report)                                                    \
	for (struct profile *p = find_selected_profile(report, (report)->profiles); p; \
	     p = find_selected_profile(report, p + 1))

static inline bool is_time_cause(enum pmuskid_cause cause)
{
	return cause == PMUSKID_CAUSE_CLOCK || cause == PMUSKID_CAUSE_CYCLES;
}

static inline struct profile_entry *get_entry_at(const GPtrArray *entries, size_t index)
{
	return entries->pdata[index];
}

/* How many of @count rows to show under the limit @top, where 0 is no limit. */
static inline size_t limit_count(size_t count, size_t top)
{
	return top ? MIN(top, count) : count;
}

/* Whether every instruction that can cause the event does so exactly once. */
static inline bool is_countable_cause(enum pmuskid_cause cause)
{
	return cause == PMUSKID_CAUSE_INSTRUCTION || cause == PMUSKID_CAUSE_BRANCH ||
	       cause == PMUSKID_CAUSE_COND_BRANCH || cause == PMUSKID_CAUSE_LOAD ||
	       cause == PMUSKID_CAUSE_DIVIDE;
}

/* A pseudo-random number in [0, 1) that is the same on every pass over the samples. */
static inline double hash_sample(const struct perfdata_sample *sample)
{
	uint64_t bits = sample->when * 0x9e3779b97f4a7c15;

	return (double)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
}

/* The events that @sample stands for. A recording without periods has one for each sample. */
static inline uint64_t get_sample_weight(const struct perfdata_sample *sample)
{
	return sample->sample.period ?: 1;
}

/*
 * The raw events of @entry, in units of its profile's mean period. This equals @entry->raw if the
 * period is fixed. Use it to estimate rates, and @entry->raw to test significance.
 */
static inline double entry_get_weighted_raw(const struct profile_entry *entry)
{
	return (double)entry->raw_events * (double)entry->profile->samples /
	       (double)entry->profile->events;
}

/* The counts of an entry, or their sum over a function, a source line or another set of entries. */
struct sample_counts {
	uint64_t raw, corrected, ambiguous;
	uint64_t raw_events, corrected_events, ambiguous_events;
};

/* The details of @entry, which are allocated on the first call. */
struct entry_details *entry_edit_details(struct profile_entry *entry);

/* @entry may be NULL. */
void counts_add_entry(struct sample_counts *counts, const struct profile_entry *entry);

/* The name of the function around @location, or NULL. It is not safe to print as it is. */
const char *get_symbol_name(struct location location);

/* A copy of @text that lasts as long as @profile. Equal strings get one address; NULL stays NULL. */
const char *profile_intern_string(const struct profile *profile, const char *text);

/* The name of @symbol; "DSO:0xSTART" if it has none, and "[DSO]" if it is NULL. */
const char *get_function_label(const struct profile *profile, const struct dso *dso,
			       struct symbol *symbol);

/* The entry at @location, or NULL. profile_get_entry() creates it if there is none. */
struct profile_entry *profile_find_entry(const struct profile *profile, struct location location);
struct profile_entry *profile_get_entry(struct profile *profile, struct location location);

/* As profile_get_entry(), but faster, for one pass over the locations in ascending order. */
struct profile_entry *profile_get_next_entry(struct profile *profile, struct location location);

/* As profile_get_entry(), but faster, once profile_index_nodes() has been called on a linked graph. */
struct profile_entry *profile_get_node_entry(struct profile *profile, const struct node *node);
void profile_index_nodes(struct profile *profile);

/* The groups of @kind whose entries are decoded. Release with g_ptr_array_unref(). */
GPtrArray *profile_collect_groups(const struct profile *profile, enum group_kind kind);

void report_add_note(struct pmuskid_report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
