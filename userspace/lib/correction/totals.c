// SPDX-License-Identifier: LGPL-2.1-or-later
#include "totals.h"
#include "base/text.h"
#include "prefix_key.h"

struct aggregation {
	const struct profile *profile;
	unsigned int keys;
	GHashTable *row_set;
	GPtrArray *rows;
};

DEFINE_PREFIX_KEY(row, sizeof(struct row_key))

int parse_sort_keys(const char *text, unsigned int *keys)
{
	/* In the order of enum sort_key */
	static const char *const names[] = { "comm", "pid",	"tid",	    "dso",
					     "sym",  "srcline", "userline", NULL };
	g_auto(GStrv) words = g_strsplit(text, ",", 0);

	*keys = 0;
	for (char **word = words; *word; word++) {
		const char *name = strcmp(*word, "symbol") ? *word : "sym";
		size_t index = 0;

		while (names[index] && strcmp(names[index], name) != 0)
			index++;
		if (!names[index])
			return pmuskid_fail_unknown("sort key", *word, names);
		*keys |= 1U << index;
	}
	if ((*keys & SORT_ANY_LINE) == SORT_ANY_LINE)
		return fail(-EINVAL, "sort by srcline or by userline, not both");
	return *keys ? 0 : pmuskid_fail_unknown("sort key", text, names);
}

int build_stacks_for_totals(struct pmuskid_report *report, const struct totals_request *request,
			    struct stack_table **table)
{
	if (request->keys & SORT_APPLICATION_LINE)
		return stack_table_build(report, STACK_RAW_AND_CORRECTED, table);
	if (request->children || request->callers)
		return stack_table_build(report, STACK_CORRECTED, table);
	if (request->keys & (SORT_COMM | SORT_PID | SORT_TID))
		return stack_table_build(report, STACK_LEAF, table);
	return 0;
}

static void free_row(gpointer pointer)
{
	struct totals_row *row = pointer;

	g_clear_pointer(&row->callers, g_ptr_array_unref);
	g_free(row);
}

/* The row of code in @frame, at @position if that is known, in the task of @record if there is one. */
static struct totals_row *get_code_row(struct aggregation *aggregation,
				       const struct stack_record *record,
				       const struct code_frame *frame,
				       const struct inline_frame *position, bool is_inlined)
{
	unsigned int keys = aggregation->keys;
	struct row_key key = {};
	struct totals_row *row;

	if ((keys & SORT_ANY_LINE) && position && position->file) {
		key.file = profile_intern_string(aggregation->profile, position->file);
		key.line = position->line;
	} else if (keys & SORT_ANY_LINE) {
		keys |= SORT_SYMBOL;
	}
	if (keys & (SORT_DSO | SORT_SYMBOL))
		key.dso = frame->location.dso;
	if ((keys & SORT_SYMBOL) && is_inlined && position && position->function)
		key.inlined_function =
			profile_intern_string(aggregation->profile, position->function);
	else if (keys & SORT_SYMBOL)
		key.symbol = frame->symbol;
	if (record) {
		key.comm = keys & SORT_COMM ?
				   profile_intern_string(aggregation->profile, record->comm) :
				   NULL;
		key.pid = keys & (SORT_PID | SORT_TID) ? record->pid : 0;
		key.tid = keys & SORT_TID ? record->tid : 0;
	}
	row = intern_key(aggregation->row_set, &(struct totals_row){ .key = key }, sizeof(*row),
			 aggregation->rows);
	row->source_dso = row->source_dso ?: frame->location.dso;
	return row;
}

static struct totals_row *get_leaf_row(struct aggregation *aggregation,
				       const struct stack_record *record,
				       const struct code_frame *leaf,
				       const struct inline_frame *user_frame)
{
	struct inline_frame position = {};

	if (!user_frame && (aggregation->keys & SORT_ANY_LINE))
		dso_find_line(leaf->location.dso, leaf->location.address, &position.file,
			      &position.line);
	return get_code_row(aggregation, record, leaf, user_frame ?: &position, false);
}

/* Successive entries are mostly in the same function, and then share a row unless lines are keys. */
static void add_entries(struct aggregation *aggregation)
{
	const struct profile *profile = aggregation->profile;
	struct totals_row *row = NULL;
	struct code_frame leaf = {};

	for_each_pointer(const struct profile_entry, entry, profile->sampled_entries) {
		const struct location location = entry->location;
		struct symbol *symbol = dso_find_symbol(location.dso, location.address);
		bool is_same_function = symbol && symbol == leaf.symbol;

		leaf.location = location;
		leaf.symbol = symbol;
		if (!is_same_function || (aggregation->keys & SORT_ANY_LINE))
			row = get_leaf_row(aggregation, NULL, &leaf, NULL);
		counts_add_entry(&row->counts, entry);
	}
}

/* With SORT_APPLICATION_LINE, the position that determines a stack's row; otherwise NULL. */
static const struct inline_frame *find_row_position(const struct aggregation *aggregation,
						    const struct call_stack *stack, size_t *index)
{
	return aggregation->keys & SORT_APPLICATION_LINE ?
		       call_stack_find_user_frame(stack, index) :
		       NULL;
}

static struct totals_row *get_stack_row(struct aggregation *aggregation,
					const struct stack_record *record,
					const struct call_stack *stack)
{
	size_t index = 0;
	const struct inline_frame *position = find_row_position(aggregation, stack, &index);
	struct totals_row *row = get_leaf_row(aggregation, record, stack->frames[0], position);

	if (position)
		row->source_dso = stack->frames[index]->location.dso;
	if (!row->main_record || record->events > row->main_record->events)
		row->main_record = record;
	return row;
}

/* A recursive function is in a stack several times, and gets its events once. */
static void add_total_once(struct totals_row *row, const struct stack_record *record)
{
	if (row->last_record != record)
		row->total_events += record->events;
	row->last_record = record;
	row->main_record = row->main_record ?: record;
}

static void add_children(struct aggregation *aggregation, const struct stack_record *record,
			 const struct call_stack *stack)
{
	bool is_user_only = aggregation->keys & SORT_APPLICATION_LINE;

	for (size_t i = 0; i < stack->depth; i++) {
		struct code_frame *frame = stack->frames[i];
		const struct inline_frame *inlined = NULL;
		size_t count = 0;

		if (is_user_only && is_system_dso(frame->location.dso))
			continue;
		if (aggregation->keys & (SORT_SYMBOL | SORT_ANY_LINE))
			inlined = code_frame_get_inlined(frame, &count);
		if (!count && !is_user_only)
			add_total_once(get_code_row(aggregation, record, frame, NULL, false),
				       record);
		for (size_t j = 0; j < count; j++) {
			if (!is_user_only || find_user_frame(&inlined[j], 1))
				add_total_once(get_code_row(aggregation, record, frame, &inlined[j],
							    j + 1 < count),
					       record);
		}
	}
}

/*
 * A caller is the function that called the row's code, or into which that was inlined, with the
 * nearest line of the user's own code that led to it.
 */
static void add_caller(struct aggregation *aggregation, struct totals_row *row,
		       const struct stack_record *record, const struct call_stack *stack)
{
	struct row_key key = { .callee = row };
	size_t index = 0, count;
	const struct inline_frame *position = find_row_position(aggregation, stack, &index);

	if (position) {
		const struct inline_frame *inlined =
			code_frame_get_inlined(stack->frames[index], &count);

		position = find_user_frame(position + 1, inlined + count - (position + 1));
	}
	if (!position && ++index == stack->depth)
		return;
	key.dso = stack->frames[index]->location.dso;
	key.symbol = stack->frames[index]->symbol;
	position = position ?: call_stack_find_user_frame(stack, &index);
	if (position) {
		key.file = profile_intern_string(aggregation->profile, position->file);
		key.line = position->line;
	}
	if (!row->callers)
		row->callers = g_ptr_array_new_with_free_func(free_row);
	add_total_once(intern_key(aggregation->row_set, &(struct totals_row){ .key = key },
				  sizeof(*row), row->callers),
		       record);
}

static void add_record(struct aggregation *aggregation, struct stack_table *table,
		       const struct stack_record *record, const struct totals_request *request)
{
	struct call_stack stack;
	struct totals_row *row;

	if (stack_record_expand(table, record, aggregation->profile, record->entry, &stack)) {
		row = get_stack_row(aggregation, record, &stack);
		row->counts.raw += record->samples;
		row->counts.raw_events += record->events;
	}
	if (!stack_record_expand(table, record, aggregation->profile, stack_record_get_leaf(record),
				 &stack))
		return;
	row = get_stack_row(aggregation, record, &stack);
	*(record->target ? &row->counts.corrected : &row->counts.ambiguous) += record->samples;
	*(record->target ? &row->counts.corrected_events : &row->counts.ambiguous_events) +=
		record->events;
	if (request->callers)
		add_caller(aggregation, row, record, &stack);
	if (request->children) {
		add_total_once(row, record);
		add_children(aggregation, record, &stack);
	}
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
	const struct totals_row *a = *(struct totals_row *const *)left,
				*b = *(struct totals_row *const *)right;

	if (a->total_events != b->total_events)
		return a->total_events < b->total_events ? 1 : -1;
	if (a->counts.corrected_events != b->counts.corrected_events)
		return a->counts.corrected_events < b->counts.corrected_events ? 1 : -1;
	return COMPARE(b->counts.raw_events, a->counts.raw_events);
}

GPtrArray *compute_totals(const struct profile *profile, struct stack_table *table,
			  const struct totals_request *request)
{
	g_autoptr(GHashTable) row_set = g_hash_table_new(hash_row, are_equal_row);
	GPtrArray *rows = g_ptr_array_new_with_free_func(free_row);
	struct aggregation aggregation = { profile, request->keys, row_set, rows };

	if (!table)
		add_entries(&aggregation);
	for (guint i = 0; table && i < table->records->len; i++)
		add_record(&aggregation, table, table->records->pdata[i], request);
	g_ptr_array_sort(rows, compare_rows);
	for_each_pointer(struct totals_row, row, rows) {
		if (row->callers)
			g_ptr_array_sort(row->callers, compare_rows);
	}
	return rows;
}
