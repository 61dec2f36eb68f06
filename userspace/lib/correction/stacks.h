/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The samples of a corrected report, by task and call stack. */
#ifndef PMUSKID_CORRECTION_STACKS_H
#define PMUSKID_CORRECTION_STACKS_H

#include "frames.h"
#include "perfdata/callchain.h"
#include "profile.h"

/* Which callers to read. */
enum stack_detail {
	STACK_LEAF,
	STACK_CORRECTED,
	STACK_RAW_AND_CORRECTED,
};

/* An instruction in a stack: the leaf, or a call. There is one for each location. */
struct code_frame {
	struct location location;
	struct symbol *symbol; /* or NULL */
	/* Private: use code_frame_get_inlined(). */
	struct inline_frame *inlined;
	size_t nr_inlined;
	bool has_read_inlined;
};

/* The samples that have all the members up to @samples in common. */
struct stack_record {
	const struct profile_entry *entry;  /* at the recorded address */
	const struct profile_entry *target; /* the attributed instruction; NULL if ambiguous */
	const struct chain_node *callers, *raw_callers; /* private */
	const char *comm;				/* or NULL */
	int32_t pid, tid;
	uint64_t samples;
	uint64_t events;
	double squared_events; /* summed over independent bursts: the variance of @events */
};

struct stack_table {
	struct pmuskid_report *report;
	GPtrArray *records; /* struct stack_record *, of all selected events */
	bool has_callers;   /* call chains were requested, and a sample has a caller */
	/* Private */
	enum stack_detail detail;
	struct kernel_burst *bursts; /* by event, while the samples are read */
	GHashTable *record_set, *chain_nodes, *frames;
};

/* The PERF_SAMPLE_* bits that give callers to the selected events of @report; 0 without call chains. */
uint64_t report_get_stack_fields(const struct pmuskid_report *report);

/* Reads the samples again. */
[[nodiscard]] int stack_table_build(struct pmuskid_report *report, enum stack_detail detail,
				    struct stack_table **table);
void stack_table_free(struct stack_table *table);

typedef struct stack_table stack_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stack_table, stack_table_free)

/* Leaf first. */
struct call_stack {
	size_t depth;
	struct code_frame *frames[MAX_CALLCHAIN_DEPTH];
};

/*
 * The stack of @record with @leaf, its entry or its target, as the innermost frame. Returns false if
 * @leaf is not of @profile, or is in a DSO that the report's filter rejects.
 */
bool stack_record_expand(struct stack_table *table, const struct stack_record *record,
			 const struct profile *profile, const struct profile_entry *leaf,
			 struct call_stack *stack);

/* The leaf of the corrected stack. Ambiguous samples stay at their recorded address. */
static inline const struct profile_entry *stack_record_get_leaf(const struct stack_record *record)
{
	return record->target ?: record->entry;
}

/* As struct inline_stack has them. */
const struct inline_frame *code_frame_get_inlined(struct code_frame *frame, size_t *count);

/*
 * The innermost position in the user's own code, from frame *@index of @stack outwards, or NULL. If
 * there is one, *@index is advanced to its frame.
 */
const struct inline_frame *call_stack_find_user_frame(const struct call_stack *stack,
						      size_t *index);

#endif
