// SPDX-License-Identifier: LGPL-2.1-or-later
#include "stacks.h"
#include "attribution.h"
#include "classify.h"
#include "filter.h"
#include "perfdata/sample_stream.h"
#include "prefix_key.h"

/* A longer run is a kernel loop or many entries, which must still be able to change significantly. */
#define MAX_BURST_SAMPLES 64

struct kernel_burst {
	const struct symbol *symbol;
	int32_t tid;
	unsigned int sample_count;
	uint64_t events;
};

/* Call chains form a tree, so that a chain costs one node more than the chain of its caller. */
struct chain_node {
	const struct chain_node *caller;
	struct location location;
	struct code_frame *frame;
};

DEFINE_PREFIX_KEY(record, offsetof(struct stack_record, samples))
DEFINE_PREFIX_KEY(chain_node, offsetof(struct chain_node, frame))
DEFINE_PREFIX_KEY(frame, sizeof(struct location))

static struct code_frame *get_frame(struct stack_table *table, struct location location)
{
	struct code_frame *frame = g_hash_table_lookup(table->frames, &location);

	if (!frame) {
		frame = g_new0(struct code_frame, 1);
		frame->location = location;
		frame->symbol = dso_find_symbol(location.dso, location.address);
		g_hash_table_add(table->frames, frame);
	}
	return frame;
}

static void free_frame(gpointer frame)
{
	g_free(((struct code_frame *)frame)->inlined);
	g_free(frame);
}

/* The callers of @leaf, which ran at or shortly before the landing of @sample. */
static const struct chain_node *intern_callers(struct stack_table *table,
					       const struct perfdata_sample *sample,
					       const struct profile_entry *leaf)
{
	struct chain_node *node = NULL;
	struct callchain chain;

	callchain_read(table->report->data, sample, &chain);
	/* Only the sign of the run-time address matters, and correction preserves it. */
	callchain_move_leaf(&chain, (struct stack_frame){ sample->sample.ip, leaf->location });
	table->has_callers |= chain.count > 1;
	for (size_t depth = chain.count; --depth;) {
		struct chain_node key = { .caller = node,
					  .location = chain.frames[depth].location };

		/* A return address follows its call. The address at which the kernel was entered is exact. */
		if (dso_is_kernel(chain.frames[depth - 1].location.dso) ==
		    dso_is_kernel(key.location.dso))
			key.location.address--;
		node = g_hash_table_lookup(table->chain_nodes, &key);
		if (!node) {
			key.frame = get_frame(table, key.location);
			node = g_memdup2(&key, sizeof(key));
			g_hash_table_add(table->chain_nodes, node);
		}
	}
	return node;
}

/*
 * One page fault or interrupt can take many periods, so successive samples of a thread in one kernel
 * function are not independent. Returns the events of those that directly precede @sample.
 */
static uint64_t extend_kernel_burst(struct kernel_burst *burst,
				    const struct perfdata_sample *sample)
{
	const struct location ip = sample->ip;
	const struct symbol *symbol =
		dso_is_kernel(ip.dso) ? dso_find_symbol(ip.dso, ip.address) : NULL;
	uint64_t earlier_events;

	if (!dso_is_kernel(ip.dso) || symbol != burst->symbol || sample->sample.tid != burst->tid ||
	    burst->sample_count == MAX_BURST_SAMPLES)
		*burst = (struct kernel_burst){ symbol, sample->sample.tid, 0, 0 };
	if (!dso_is_kernel(ip.dso))
		return 0;
	earlier_events = burst->events;
	burst->sample_count++;
	burst->events += get_sample_weight(sample);
	return earlier_events;
}

static int add_sample(const struct perfdata_sample *sample, void *context)
{
	struct stack_table *table = context;
	struct sample_group *group = find_sample_group(table->report, sample);
	const struct perf_event_attr *attr = &table->report->data->events[sample->event].attr;
	uint64_t events = get_sample_weight(sample);
	struct stack_record key, *record;

	if (!group)
		return 0;
	key = (struct stack_record){
		.entry = group->key.entry,
		.target = group_get_next_target(table->report, group),
		.comm = perfdata_get_comm(table->report->data, sample),
		.pid = sample->sample.pid,
		.tid = sample->sample.tid,
	};
	if (table->detail != STACK_LEAF && has_call_chains(attr)) {
		key.callers = intern_callers(table, sample, stack_record_get_leaf(&key));
		if (table->detail == STACK_RAW_AND_CORRECTED &&
		    key.entry != stack_record_get_leaf(&key))
			key.raw_callers = intern_callers(table, sample, key.entry);
	}
	record = intern_key(table->record_set, &key, sizeof(key), table->records);
	record->samples++;
	record->events += events;
	/* The increase of the square of the burst's events */
	record->squared_events +=
		(double)events *
		(double)(events + 2 * extend_kernel_burst(&table->bursts[sample->event], sample));
	return 0;
}

uint64_t report_get_stack_fields(const struct pmuskid_report *report)
{
	uint64_t fields = 0;

	for_each_profile(profile, report) {
		if (has_call_chains(&profile->event->attr))
			fields |= profile->event->attr.sample_type &
				  (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	}
	return fields;
}

int stack_table_build(struct pmuskid_report *report, enum stack_detail detail,
		      struct stack_table **result)
{
	g_autoptr(stack_table) table = g_new0(struct stack_table, 1);
	g_autofree struct kernel_burst *bursts =
		g_new0(struct kernel_burst, report->data->nr_events);
	int err;

	table->bursts = bursts;
	table->report = report;
	table->detail = detail;
	table->records = g_ptr_array_new_with_free_func(g_free);
	table->record_set = g_hash_table_new(hash_record, are_equal_record);
	table->chain_nodes =
		g_hash_table_new_full(hash_chain_node, are_equal_chain_node, g_free, NULL);
	table->frames = g_hash_table_new_full(hash_frame, are_equal_frame, free_frame, NULL);
	err = perfdata_walk(report->data, add_sample, table);
	if (!err)
		*result = g_steal_pointer(&table);
	return err;
}

void stack_table_free(struct stack_table *table)
{
	g_hash_table_unref(table->record_set);
	g_hash_table_unref(table->chain_nodes);
	g_hash_table_unref(table->frames);
	g_ptr_array_unref(table->records);
	g_free(table);
}

bool stack_record_expand(struct stack_table *table, const struct stack_record *record,
			 const struct profile *profile, const struct profile_entry *leaf,
			 struct call_stack *stack)
{
	const struct chain_node *node =
		leaf == stack_record_get_leaf(record) ? record->callers : record->raw_callers;

	if (leaf->profile != profile || !filter_accepts_dso(table->report, leaf->location.dso))
		return false;
	stack->frames[0] = get_frame(table, leaf->location);
	for (stack->depth = 1; node; node = node->caller)
		stack->frames[stack->depth++] = node->frame;
	return true;
}

const struct inline_frame *code_frame_get_inlined(struct code_frame *frame, size_t *count)
{
	if (!frame->has_read_inlined) {
		struct inline_stack stack;

		read_inline_stack(frame->location, &stack);
		frame->inlined = g_memdup2(stack.frames, stack.count * sizeof(*stack.frames));
		frame->nr_inlined = stack.count;
		frame->has_read_inlined = true;
	}
	*count = frame->nr_inlined;
	return frame->inlined;
}

const struct inline_frame *call_stack_find_user_frame(const struct call_stack *stack, size_t *index)
{
	for (size_t i = *index; i < stack->depth; i++) {
		const struct inline_frame *frame;
		size_t count;

		if (is_system_dso(stack->frames[i]->location.dso))
			continue;
		frame = code_frame_get_inlined(stack->frames[i], &count);
		frame = find_user_frame(frame, count);
		if (frame) {
			*index = i;
			return frame;
		}
	}
	return NULL;
}
