// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Out-of-order execution hides the latency of most instructions behind older ones. After a pipeline
 * flush there are no older ones, so each instruction in a window after the flush can be the oldest
 * for its whole latency, once for each flush.
 */
#include <math.h>

#include "restart.h"

#define WINDOW_INSTRUCTIONS 40
#define MAX_WINDOW_BLOCKS 128

/* The longest that a restart takes, as a multiple of the refill. */
#define MAX_RESTART_REFILLS 3

/* How many standard deviations are subtracted from the samples that show a branch's flushes. */
#define MISS_MARGIN_DEVIATIONS 4

/* Instructions in a cycle. An instruction keeps the stall that it has at this throughput. */
#define ISSUE_WIDTH 4

/* @cause flushed the pipeline @misses times, in units of frequency. */
struct flush {
	struct node *cause;
	double misses;
	guint end; /* of its range in the array of exposed states, which follows the previous one's */
};

struct window {
	struct {
		struct node *start;
		int distance;
	} runs[MAX_WINDOW_BLOCKS];
	int run_count;
	uint32_t visit;
};

/* The samples of such a callee may be those of another caller, whose stacks exclude the flush. */
static bool enters_shared_function(const struct edge *edge)
{
	if (edge->kind == EDGE_RETURN || edge->from->function == edge->to->function)
		return false;
	for_each_in(other, edge->to) {
		if (other->from->ran && other->from->function != edge->from->function)
			return true;
	}
	return false;
}

static void add_successors(struct window *window, const struct block *block, int distance)
{
	for_each_out(edge, block) {
		if (window->run_count == MAX_WINDOW_BLOCKS || distance >= WINDOW_INSTRUCTIONS)
			return;
		if (edge->to->visit == window->visit || (edge->kind == EDGE_GUESS && distance) ||
		    (!edge->to->ran && block_get_length(edge->to) > 1))
			continue;
		if (distance && enters_shared_function(edge))
			continue;
		edge->to->visit = window->visit;
		window->runs[window->run_count].start = edge->to->first;
		window->runs[window->run_count++].distance = distance;
	}
}

static void expose_window(struct time_model *model, struct node *cause, double misses,
			  GArray *flushes, GPtrArray *exposed)
{
	struct window window = { .visit = graph_new_visit_mark(model->graph) };

	if (cause == cause->block->last)
		add_successors(&window, cause->block, 0);
	else
		window.runs[window.run_count++].start = cause + 1;
	for (int i = 0; i < window.run_count; i++) {
		const struct block *block = window.runs[i].start->block;
		int distance = window.runs[i].distance;

		for (struct node *node = window.runs[i].start;
		     node <= block->last && distance < WINDOW_INSTRUCTIONS; node++, distance++) {
			struct node_state *state;

			if (!model_get_stall(model, node))
				continue;
			state = model_edit_state(model, node);
			state->exposed_misses += misses;
			g_ptr_array_add(exposed, state);
		}
		add_successors(&window, block, distance);
	}
	g_array_append_vals(flushes, &(struct flush){ cause, misses, exposed->len }, 1);
}

/* The samples of @state's stall that all the flushes before it explain. */
static double get_exposed_stall(struct time_model *model, const struct node_state *state)
{
	double cycles = model_get_cycles(model, state->node) / (1 - state->producer_fraction);

	/* These are seldom hidden, with or without a flush. */
	if (model_get_timing(model, state->node)->latency_class >= LATENCY_DIVIDE)
		return 0;
	return MIN(LATENCY_TOLERANCE * cycles * state->exposed_misses,
		   model_get_stall(model, state->node) - state->transferred -
			   state->exposed_misses / ISSUE_WIDTH);
}

/*
 * The window covers every path from the flush, but execution takes one. Its exposed latencies are
 * therefore limited to a multiple of the refill.
 */
static void transfer_window(struct time_model *model, const struct flush *flush,
			    struct node_state **first, struct node_state **end)
{
	double limit = MAX_RESTART_REFILLS * model->cpu.refill_cycles * flush->misses, total = 0;

	for (struct node_state **state = first; state < end; state++)
		total += (*state)->exposed_stall * flush->misses / (*state)->exposed_misses;
	for (struct node_state **state = first; state < end; state++) {
		double samples = (*state)->exposed_stall * flush->misses / (*state)->exposed_misses;

		model_add_transfer(model, *state, flush->cause,
				   total > limit ? samples * limit / total : samples,
				   PMUSKID_EVIDENCE_RESTART);
	}
}

/*
 * A restart multiplies the samples that were inferred for a branch, and their noise with them. A lower
 * bound keeps a few landings from moving many samples in one run and none in the next.
 */
static double get_min_misses(const struct time_model *model, double misses)
{
	return misses - MISS_MARGIN_DEVIATIONS * sqrt(misses / model->cpu.refill_cycles);
}

void transfer_restarts(struct time_model *model)
{
	g_autoptr(GArray) flushes = g_array_new(FALSE, FALSE, sizeof(struct flush));
	g_autoptr(GPtrArray) exposed = g_ptr_array_sized_new(model->graph->nr_nodes);
	const GPtrArray *blocks = model->graph->blocks;

	for (guint i = 0; i < blocks->len; i++) {
		double misses = model->blocks[i].misses;

		if (misses && get_min_misses(model, misses) > 0)
			expose_window(model, ((struct block *)blocks->pdata[i])->last,
				      get_min_misses(model, misses), flushes, exposed);
	}
	for_each_pointer(struct node, node, model->significant_nodes) {
		if (node->insn.flow == FLOW_SYSCALL)
			expose_window(model, node,
				      model_get_stall(model, node) / class_cycles[LATENCY_OTHER],
				      flushes, exposed);
	}
	/* Windows overlap, so every exposed stall is computed before any is transferred. */
	for_each_item(state, model->states, model->state_count) {
		if (state->exposed_misses)
			state->exposed_stall = MAX(get_exposed_stall(model, state), 0);
	}
	for (guint i = 0, start = 0; exposed->len && i < flushes->len; i++) {
		const struct flush *flush = &g_array_index(flushes, struct flush, i);
		struct node_state **states = (struct node_state **)exposed->pdata;

		transfer_window(model, flush, states + start, states + flush->end);
		start = flush->end;
	}
}
