// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * This is expectation maximisation over paths. Each edge is scaled by gain / cost, averaged over
 * the paths through it, and a sweep in address order then restores conservation. Evidence therefore
 * crosses a long run of blocks without landings in one step, and not one block at a time.
 */
#include <math.h>

#include "balance.h"

/* Each block further along a path counts this much less, which keeps the sums over loops finite. */
constexpr double DISCOUNT = 0.85;
/* A path from or to unknown code costs as much as this many instructions without a landing. */
constexpr double OUTSIDE_EXPOSURE = 300;
constexpr double MAX_GROWTH = 4; /* of a rate in one step */
constexpr double MIN_RATE = 1e-9;
constexpr int RETURN_SCALING_STEPS = 20;

static struct block_flow *get_flow(const struct flow_network *network, const struct block *block)
{
	return &network->block_flows[block->index];
}

static bool is_fitted(const struct edge *edge)
{
	return edge->kind != EDGE_RETURN && edge->from->passable && edge->to->passable;
}

static bool is_call(const struct edge *edge)
{
	return block_ends_in_call(edge->from) && edge->kind != EDGE_OVER;
}

static bool is_recursive(const struct flow_network *network, const struct edge *edge)
{
	return (is_call(edge) || edge->from->function != edge->to->function) &&
	       get_flow(network, edge->to)->postorder >= get_flow(network, edge->from)->postorder;
}

static struct gradient add_scaled(struct gradient sum, struct gradient term, double factor)
{
	return (struct gradient){ sum.gain + factor * term.gain, sum.cost + factor * term.cost };
}

/* The gradient of the paths from the start of a block on. */
static struct gradient get_suffix(const struct block_flow *flow)
{
	return add_scaled(add_scaled(flow->own, flow->callee, 1), flow->after, 1);
}

/* The gradient of the paths through @edge, without the part that @edge leads to. */
static struct gradient get_prefix(const struct flow_network *network, const struct edge *edge)
{
	const struct block_flow *flow = get_flow(network, edge->from);

	return add_scaled(add_scaled(flow->before, flow->own, 1),
			  is_call(edge) ? flow->after : flow->callee, 1);
}

/* Without any gain, MIN_RATE still favours the cheaper path, which makes a recursion terminate. */
static void scale_rate(double *rate, struct gradient prefix, struct gradient suffix)
{
	double ratio =
		(prefix.gain + suffix.gain + MIN_RATE) / (prefix.cost + suffix.cost + MIN_RATE);

	if (*rate > 0)
		*rate = MAX(*rate * MIN(ratio, MAX_GROWTH), MIN_RATE);
}

static void sum_suffixes(struct flow_network *network, const struct block *block)
{
	struct block_flow *flow = get_flow(network, block);
	struct gradient callee = {}, after = {};

	if (block->flow != FLOW_RETURN)
		after.cost = OUTSIDE_EXPOSURE * flow->sink_rate / flow->rate;
	for (const struct edge *edge = block->out; edge; edge = edge->next_out) {
		struct gradient *sum = is_call(edge) ? &callee : &after;

		if (is_fitted(edge))
			*sum = add_scaled(
				*sum, get_suffix(get_flow(network, edge->to)),
				DISCOUNT * MIN(network->edge_rates[edge->index] / flow->rate, 1));
	}
	flow->own = (struct gradient){ flow->landings / flow->rate, flow->exposure };
	flow->callee = callee;
	flow->after = after;
}

static void sum_prefixes(struct flow_network *network, const struct block *block)
{
	struct block_flow *flow = get_flow(network, block);
	struct gradient sum = { 0, OUTSIDE_EXPOSURE * flow->source_rate };
	double total = flow->source_rate;

	for (const struct edge *edge = block->in; edge; edge = edge->next_in) {
		if (!is_fitted(edge))
			continue;
		sum = add_scaled(sum, get_prefix(network, edge),
				 DISCOUNT * network->edge_rates[edge->index]);
		total += network->edge_rates[edge->index];
	}
	flow->before = add_scaled((struct gradient){}, sum, 1 / total);
}

static void scale_edges(struct flow_network *network, const struct block *block)
{
	struct block_flow *flow = get_flow(network, block);
	const struct gradient outside = { 0, OUTSIDE_EXPOSURE };

	scale_rate(&flow->source_rate, outside, get_suffix(flow));
	scale_rate(&flow->sink_rate,
		   add_scaled(add_scaled(flow->before, flow->own, 1), flow->callee, 1), outside);
	for (const struct edge *edge = block->out; edge; edge = edge->next_out) {
		if (is_fitted(edge))
			scale_rate(&network->edge_rates[edge->index], get_prefix(network, edge),
				   get_suffix(get_flow(network, edge->to)));
	}
}

/* Sets the rate of @block to its inflow, and scales its outflow and its calls to match. */
static void conserve_flow(struct flow_network *network, const struct block *block)
{
	struct block_flow *flow = get_flow(network, block);
	double totals[2] = { flow->sink_rate, 0 }; /* by is_call() */

	flow->rate = flow->source_rate;
	for (const struct edge *edge = block->in; edge; edge = edge->next_in)
		flow->rate += is_fitted(edge) ? network->edge_rates[edge->index] : 0;
	flow->rate = MIN(flow->rate, network->max_rate);
	for (const struct edge *edge = block->out; edge; edge = edge->next_out)
		totals[is_call(edge)] += is_fitted(edge) ? network->edge_rates[edge->index] : 0;
	if (flow->sink_rate > 0)
		flow->sink_rate = MAX(flow->sink_rate * flow->rate / totals[0], MIN_RATE);
	for (const struct edge *edge = block->out; edge; edge = edge->next_out) {
		double factor = flow->rate / totals[is_call(edge)];

		/*
		 * An indirect call may also reach code that the graph lacks. A recursive call must not
		 * be forced up either: error paths that never return look like endless recursion.
		 */
		if ((is_call(edge) && block->open_out) || is_recursive(network, edge))
			factor = MIN(factor, 1);
		/* Without damping, a cycle with two edges against the sweep would oscillate. */
		if (is_fitted(edge))
			network->edge_rates[edge->index] *=
				edge->to->index <= block->index ? sqrt(factor) : factor;
	}
}

void balance_step(struct flow_network *network)
{
	for (guint i = network->blocks->len; i--;)
		sum_suffixes(network, network->blocks->pdata[i]);
	for_each_pointer(const struct block, block, network->blocks)
		sum_prefixes(network, block);
	for_each_pointer(const struct block, block, network->blocks)
		scale_edges(network, block);
	for_each_pointer(const struct block, block, network->blocks)
		conserve_flow(network, block);
}

static double get_start_rate(const struct flow_network *network, const struct block *block)
{
	const struct block_flow *flow = get_flow(network, block);

	return (flow->landings + 0.1) / block_get_length(block);
}

/* Numbers the blocks in the postorder of a depth-first search, in which cycles have a back edge. */
static void number_blocks(struct flow_network *network)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	uint32_t finished_count = 0;

	for_each_pointer(struct block, block, network->blocks) {
		struct edge start = { .from = block, .to = block }, *edge = &start;

		while (edge || path->len) {
			if (!edge) {
				edge = g_ptr_array_steal_index(path, path->len - 1);
				get_flow(network, edge->to)->postorder = ++finished_count;
			} else if (is_fitted(edge) && !get_flow(network, edge->to)->postorder) {
				get_flow(network, edge->to)->postorder = UINT32_MAX;
				g_ptr_array_add(path, edge);
				edge = edge->to->out;
				continue;
			}
			edge = edge->next_out;
		}
	}
}

void balance_init(struct flow_network *network)
{
	number_blocks(network);
	for_each_pointer(const struct block, block, network->blocks) {
		struct block_flow *flow = get_flow(network, block);
		bool has_source = block->open_in || block_is_entry(block), has_in = false;
		bool has_sink = block->open_out && !block_ends_in_call(block), has_out = false;

		flow->rate = get_start_rate(network, block);
		for (const struct edge *edge = block->in; edge; edge = edge->next_in)
			has_in |= is_fitted(edge);
		for (const struct edge *edge = block->out; edge; edge = edge->next_out) {
			if (is_fitted(edge))
				network->edge_rates[edge->index] =
					sqrt(flow->rate * get_start_rate(network, edge->to));
			has_out |= !is_call(edge) && is_fitted(edge);
			has_sink |= !is_call(edge) && !is_fitted(edge);
		}
		/* These need only be positive where such flow is possible; the steps scale them. */
		flow->source_rate = !has_in ? flow->rate : has_source ? flow->rate * 0.1 : 0;
		flow->sink_rate = !has_out ? flow->rate : has_sink ? flow->rate * 0.01 : 0;
	}
}

static bool is_live_return(const struct edge *edge)
{
	return edge->kind == EDGE_RETURN && edge->from->passable && edge->to->passable;
}

/* Scales the return edges out of @block to its rate, or those into it to the rate of its call. */
static void scale_returns(struct flow_network *network, const struct block *block, bool is_outgoing)
{
	const struct edge *first = is_outgoing ? block->out : block->in, *edge;
	double target = is_outgoing ? get_flow(network, block)->rate : MIN_RATE, total = 0;

	for (edge = first; edge; edge = is_outgoing ? edge->next_out : edge->next_in) {
		if (is_live_return(edge))
			total += network->edge_rates[edge->index];
		else if (edge->kind == EDGE_OVER && is_fitted(edge))
			target = network->edge_rates[edge->index];
	}
	if (block->open_in && !is_outgoing)
		target = MIN(target, total);
	for (edge = first; edge && total > 0; edge = is_outgoing ? edge->next_out : edge->next_in) {
		if (is_live_return(edge))
			network->edge_rates[edge->index] =
				MAX(network->edge_rates[edge->index] * target / total, MIN_RATE);
	}
}

/* Iterative proportional fitting, between the rates of the returns and those of the calls. */
void balance_returns(struct flow_network *network)
{
	for (int step = 0; step < 2 * RETURN_SCALING_STEPS; step++) {
		for_each_pointer(const struct block, block, network->blocks) {
			for_each_out(edge, block) {
				if (!step && is_live_return(edge))
					network->edge_rates[edge->index] =
						get_flow(network, edge->to)->rate;
			}
			scale_returns(network, block, step % 2 == 0);
		}
	}
}
