// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "diff.h"
#include "attribution.h"
#include "base/stats.h"
#include "names.h"

/* The inference from one landing can move this many samples, which are then not independent. */
#define INFERRED_CLUSTER_SIZE 4

/* The length of an event's @name without its modifiers, such as ":u". */
static size_t get_base_name_length(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && !colon[1 + strspn(colon + 1, "ukhpPIGHSDWeb")] ? (size_t)(colon - name) :
									 strlen(name);
}

static bool is_same_base_event(const char *a, const char *b)
{
	return get_base_name_length(a) == get_base_name_length(b) &&
	       !strncmp(a, b, get_base_name_length(a));
}

const struct profile *find_matching_profile(const struct pmuskid_report *report,
					    const struct profile *profile)
{
	const struct profile *match = NULL;

	for_each_profile(other, report) {
		if (other->samples && !strcmp(other->event->name, profile->event->name))
			return other;
		if (other->samples && !match &&
		    is_same_base_event(other->event->name, profile->event->name))
			match = other;
	}
	return match;
}

struct comparison {
	GHashTable *row_by_key;
	GPtrArray *rows;
	GHashTable *dso_by_name[NR_DIFF_SIDES];
	bool by_line;
};

/* If one side of a DSO has no names, each function of the other side would appear to be new. */
static bool lacks_symbols(struct dso *dso)
{
	size_t count;

	dso_get_symbols(dso, &count);
	return !count;
}

/*
 * The key must survive a rebuild. So it has names and no addresses, a line is relative to the
 * declaration of its function, and the DSO counts only if both recordings have one of that name.
 */
static struct diff_row *get_row(struct comparison *comparison, enum diff_side side,
				const struct profile *profile, const struct call_stack *stack)
{
	size_t index = 0;
	const struct inline_frame *position =
		comparison->by_line ? call_stack_find_user_frame(stack, &index) : NULL;
	struct code_frame *frame = stack->frames[index];
	struct dso *dso = frame->location.dso;
	struct dso *counterpart = g_hash_table_lookup(comparison->dso_by_name[!side], dso->name);
	bool is_divisible = !counterpart || !lacks_symbols(counterpart);
	const char *name = is_divisible && frame->symbol ? symbol_get_name(frame->symbol) : NULL;
	g_autofree char *function = NULL;
	g_autofree char *key = NULL;
	struct diff_row *row;
	size_t count;

	if (!is_divisible) {
		position = NULL;
	} else if (!position && comparison->by_line && !is_system_dso(dso)) {
		const struct inline_frame *inlined = code_frame_get_inlined(frame, &count);

		position = count && inlined->file ? inlined : NULL;
	}
	if (position && position->function)
		name = position->function;
	function = strip_clone_suffix(name ?: get_function_label(profile, dso, NULL));
	key = g_strdup_printf("%s/%s/%d/%s", counterpart ? dso->name : "",
			      position ? basename(position->file) : "",
			      position ? position->line - position->decl_line : 0, function);
	row = g_hash_table_lookup(comparison->row_by_key, key);
	if (!row) {
		row = g_new0(struct diff_row, 1);
		row->symbol = profile_intern_string(profile, function);
		g_hash_table_insert(comparison->row_by_key, g_steal_pointer(&key), row);
		g_ptr_array_add(comparison->rows, row);
	}
	row->dso = dso->name;
	row->file = position ? position->file : NULL;
	row->sides[side].line = position ? position->line : 0;
	return row;
}

/* The factor by which correction raises the variance of the samples at @target, which may be NULL. */
static double get_variance_factor(const struct profile_entry *target)
{
	const struct evidence_counts evidence = entry_get_evidence(target);
	uint64_t inferred = evidence.samples[PMUSKID_EVIDENCE_INFERRED] +
			    evidence.samples[PMUSKID_EVIDENCE_RESTART];

	return inferred ? 1 + (INFERRED_CLUSTER_SIZE - 1.0) * (double)inferred /
					  (double)target->corrected :
			  1;
}

static void add_side(struct comparison *comparison, enum diff_side side,
		     const struct profile *profile, struct stack_table *table)
{
	struct call_stack stack;

	for_each_pointer(const struct stack_record, record, table->records) {
		struct diff_measurement *measurement;

		if (!stack_record_expand(table, record, profile, stack_record_get_leaf(record),
					 &stack))
			continue;
		measurement = &get_row(comparison, side, profile, &stack)->sides[side];
		measurement->samples += record->samples;
		measurement->events += record->events;
		measurement->squared_events +=
			record->squared_events * get_variance_factor(record->target);
	}
}

/*
 * The score test for two Poisson sums. If both sides have the same mean, the variance of each is
 * that mean times its effective period. That is at least its profile's mean period, since
 * a few samples, such as the first ones in frequency mode, say little about it.
 */
static double compute_p_value(const struct diff_row *row, const struct profile *const *profiles)
{
	double period_sum = 0, weighted_events = 0, weight_sum = 0, change, variance;

	for (int side = 0; side < NR_DIFF_SIDES; side++) {
		const struct diff_measurement *measurement = &row->sides[side];
		double period =
			MAX(measurement->squared_events / (double)MAX(measurement->events, 1),
			    (double)profiles[side]->events / (double)profiles[side]->samples);

		period_sum += period;
		weighted_events += (double)measurement->events / period;
		weight_sum += 1 / period;
	}
	/* That estimate discounts a side that has bursts, so the observed variance is its minimum. */
	variance = MAX(weighted_events / weight_sum * period_sum,
		       row->sides[DIFF_OLD].squared_events + row->sides[DIFF_NEW].squared_events);
	/* The continuity correction, without which a few samples would look more decisive than they are */
	change = fabs((double)row->sides[DIFF_NEW].events - (double)row->sides[DIFF_OLD].events) -
		 period_sum / 2;
	return erfc(MAX(change, 0) / sqrt(2 * variance));
}

static uint64_t get_absolute_change(const struct diff_row *row)
{
	uint64_t old_events = row->sides[DIFF_OLD].events, new_events = row->sides[DIFF_NEW].events;

	return MAX(old_events, new_events) - MIN(old_events, new_events);
}

static int compare_changes(gconstpointer left, gconstpointer right)
{
	uint64_t a = get_absolute_change(*(struct diff_row *const *)left);
	uint64_t b = get_absolute_change(*(struct diff_row *const *)right);

	return COMPARE(b, a);
}

static GHashTable *index_dsos_by_name(const GPtrArray *dsos)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	for_each_pointer(struct dso, dso, dsos)
		g_hash_table_insert(names, (char *)dso->name, dso);
	return names;
}

GPtrArray *compute_diff(const struct profile *const *profiles, struct stack_table *const *tables,
			bool by_line)
{
	g_autoptr(GHashTable) row_by_key =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) old_names = index_dsos_by_name(tables[DIFF_OLD]->report->data->dsos);
	g_autoptr(GHashTable) new_names = index_dsos_by_name(tables[DIFF_NEW]->report->data->dsos);
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	struct comparison comparison = { row_by_key, rows, { old_names, new_names }, by_line };

	for (int side = 0; side < NR_DIFF_SIDES; side++)
		add_side(&comparison, side, profiles[side], tables[side]);
	/* Bonferroni's correction: SIGNIFICANCE bounds the probability of any false positive. */
	for_each_pointer(struct diff_row, row, rows)
		row->is_significant = compute_p_value(row, profiles) < SIGNIFICANCE / rows->len;
	g_ptr_array_sort(rows, compare_changes);
	return rows;
}
