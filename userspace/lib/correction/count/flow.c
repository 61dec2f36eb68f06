// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The landings on an instruction are its execution rate times its exposure, which is the probability
 * that an event happened one skid before it. Exposure depends on the edges' rates, and those are
 * fitted using the exposure, so the two are estimated in alternation.
 *
 * On silicon the skid is a time, so an instruction's landings also grow with the duration of the one
 * before it. That is detected from the recording; no table of instruction costs is used.
 */
#include <math.h>

#include "flow.h"

constexpr int INITIAL_ROUNDS = 2;
constexpr int ROUNDS = 4;
constexpr int OVERDISPERSED_ROUNDS = 4;
constexpr int RARE_EVENT_ROUNDS = 12;
constexpr int BALANCE_STEPS = 25;
constexpr int RATE_MATCHING_STEPS = 3;

/* The initial miss rate of a branch that always goes the same way */
constexpr double MIN_MISS_RATE = 0.005;

/* Variance beyond Poisson over squared mean: near 0 for a skid in instructions, over 1 for a time */
constexpr double MIN_TIME_SKID_DISPERSION = 0.5;

/* Shrinks the dispersion of a recording with only a few samples towards 0. */
constexpr double MIN_SQUARED_MEANS = 100;

/* The instructions after a branch on which the stall of a misprediction puts its landings */
constexpr uint32_t REFILL_LENGTH = 2;
constexpr double REFILL_WEIGHT = 0.05;

/* Priors. The first keeps the rate of a block that ran above 0; the others are in instructions. */
constexpr double EXECUTED_BLOCK_LANDINGS = 0.02;
constexpr double UNOBSERVED_BLOCK_EXPOSURE = 2;
constexpr double MIN_EXPOSURE = 0.02;

struct live_node {
	uint32_t index;
	uint32_t block_index;
};

#define for_each_live_node(node, flow) \
	for_each_element(const struct live_node, node, (flow)->live_nodes)

static double get_rate(const struct flow *flow, uint32_t block_index)
{
	return flow->network.block_flows[block_index].rate;
}

static double estimate_dispersion(const struct flow *flow)
{
	double excess_variance = 0, squared_means = 0;

	for_each_pointer(const struct block, block, flow->network.blocks) {
		const double *landings = flow->sample_counts + block->first->index,
			     *exposure = flow->exposure + block->first->index;
		double total_landings = 0, total_exposure = 1e-9;

		for (int n = 0; n < block_get_length(block); n++) {
			total_landings += landings[n];
			total_exposure += exposure[n];
		}
		for (int n = 0; n < block_get_length(block); n++) {
			double mean = total_landings * exposure[n] / total_exposure;

			excess_variance += (landings[n] - mean) * (landings[n] - mean) - mean;
			squared_means += mean * mean;
		}
	}
	return excess_variance / (squared_means + MIN_SQUARED_MEANS);
}

static void compute_shares(struct flow *flow)
{
	balance_returns(&flow->network);
	for_each_pointer(const struct block, block, flow->network.blocks) {
		double known_rate = 0, total_rate;

		for_each_in(edge, block)
			known_rate +=
				edge->from->passable ? flow->network.edge_rates[edge->index] : 0;
		total_rate = block->open_in || known_rate <= 0 ?
				     MAX(known_rate, get_rate(flow, block->index) / 2) :
				     known_rate;
		flow->unknown_shares[block->index] = 1 - known_rate / total_rate;
		for_each_in(edge, block)
			flow->edge_shares[edge->index] =
				edge->from->passable ?
					flow->network.edge_rates[edge->index] / total_rate :
					0;
	}
}

/* Each instruction gets the mean of @values over its predecessors, or the density if unknown. */
static void step_forward(const struct flow *flow, const double *values, double *next)
{
	for_each_pointer(const struct block, block, flow->network.blocks) {
		uint32_t first = block->first->index;

		next[first] = flow->unknown_shares[block->index] * flow->density;
		memcpy(next + first + 1, values + first,
		       (block_get_length(block) - 1) * sizeof(double));
	}
	for_each_pointer(const struct edge, edge, flow->live_edges)
		next[edge->to->first->index] +=
			flow->edge_shares[edge->index] * values[edge->from->last->index];
}

/* Each instruction passes its value on to its predecessors. */
static void step_back(const struct flow *flow, const double *values, double *next)
{
	for_each_pointer(const struct block, block, flow->network.blocks) {
		uint32_t first = block->first->index;

		memcpy(next + first, values + first + 1,
		       (block_get_length(block) - 1) * sizeof(double));
		next[block->last->index] = 0;
	}
	for_each_pointer(const struct edge, edge, flow->live_edges)
		next[edge->from->last->index] +=
			flow->edge_shares[edge->index] * values[edge->to->first->index];
}

/* Sets @result to the mean of @values after a number of steps that is distributed as the skid. */
static void convolve_with_skid(const struct flow *flow, const double *values, double *result,
			       void (*step)(const struct flow *, const double *, double *))
{
	g_autofree double *buffers = g_new0(double, 2 * (size_t)flow->graph->nr_nodes);

	for_each_live_node(node, flow)
		result[node->index] = 0;
	for (int skid = 0; skid < flow->pmf.nr; skid++) {
		double *next = buffers + (size_t)(skid % 2) * flow->graph->nr_nodes;
		double probability = flow->pmf.probability[skid];

		step(flow, values, next);
		values = next;
		if (probability <= 0)
			continue;
		for_each_live_node(node, flow)
			result[node->index] += probability * values[node->index];
	}
}

static void compute_exposure(struct flow *flow)
{
	double event_rate = 0, total_rate = 0;

	for_each_live_node(node, flow) {
		event_rate +=
			get_rate(flow, node->block_index) * flow->event_probability[node->index];
		total_rate += get_rate(flow, node->block_index);
	}
	flow->density = MAX(event_rate / total_rate, 1e-9);
	convolve_with_skid(flow, flow->event_probability, flow->exposure, step_forward);
	for_each_live_node(node, flow)
		flow->exposure[node->index] /= flow->density;
}

static bool follows_predicted_branch(const struct block *block)
{
	for_each_in(edge, block) {
		if (edge->from->flow != FLOW_NEXT && edge->from->flow != FLOW_JUMP &&
		    edge->from->flow != FLOW_CALL)
			return true;
	}
	return false;
}

/*
 * Gives the fit each block's landings and exposure. With a time skid, one misprediction collects the
 * samples of every event in flight, and a rare edge is mispredicted each time. The landings just
 * after a branch would therefore make cold code look hot, and are almost ignored.
 *
 * With @is_overdispersed, the variance of a count is taken to grow as its mean to the power 1.5, as
 * that of a sum of clusters does. A hot function that happens to get too many landings then cannot
 * pull flow through a cold caller that has none.
 */
static void set_fit_inputs(struct flow *flow, bool is_overdispersed)
{
	for_each_pointer(const struct block, block, flow->network.blocks) {
		struct block_flow *fit = &flow->network.block_flows[block->index];
		const double dispersion = is_overdispersed ? fit->rate : 0;
		uint32_t refill_end = block->first->index;

		if (flow->has_time_skid && follows_predicted_branch(block))
			refill_end += REFILL_LENGTH;
		fit->landings = block->ran ? EXECUTED_BLOCK_LANDINGS : 0;
		fit->exposure = block->ran ? 0 : UNOBSERVED_BLOCK_EXPOSURE / sqrt(1 + dispersion);
		for (uint32_t node = block->first->index; node <= block->last->index; node++) {
			double weight =
				node < refill_end && flow->landings[node] > 0 ? REFILL_WEIGHT : 1;

			if (is_overdispersed)
				weight /= sqrt(1 + dispersion * flow->exposure[node]);
			fit->landings += weight * flow->landings[node];
			fit->exposure += weight * (flow->exposure[node] + MIN_EXPOSURE);
		}
	}
}

/*
 * A wide skid says little about which of two nearby branches was mispredicted, so start from the
 * edges: a branch is hard to predict only if it has several targets. Returns use the return stack.
 */
static void guess_miss_rates(struct flow *flow)
{
	for_each_pointer(const struct block, block, flow->network.blocks) {
		double total = 0, sum_of_squares = 0;

		if (!insn_can_cause(&block->last->insn, PMUSKID_CAUSE_BRANCH_MISS))
			continue;
		for_each_out(edge, block) {
			double rate = flow->network.edge_rates[edge->index];

			total += rate;
			sum_of_squares += rate * rate;
		}
		flow->event_probability[block->last->index] = MIN_MISS_RATE;
		if (total > 0 && block->flow != FLOW_RETURN)
			flow->event_probability[block->last->index] +=
				1 - sum_of_squares / (total * total);
	}
}

/* Sets @traced to the landings that are traced back to each instruction, per event probability. */
static void trace_landings(struct flow *flow, double *traced)
{
	g_autofree double *ratios = g_new0(double, flow->graph->nr_nodes);

	for_each_live_node(node, flow)
		ratios[node->index] =
			flow->landings[node->index] / MAX(flow->exposure[node->index], 1e-9);
	convolve_with_skid(flow, ratios, traced, step_back);
}

/* One Richardson-Lucy step: the events traced back to an instruction, over those expected of it. */
static void refine_event_probabilities(struct flow *flow)
{
	g_autofree double *traced = g_new0(double, flow->graph->nr_nodes);

	trace_landings(flow, traced);
	for_each_live_node(node, flow)
		flow->event_probability[node->index] *=
			(traced[node->index] + 1) / (get_rate(flow, node->block_index) + 1);
	compute_exposure(flow);
}

void flow_match_rates(struct flow *flow)
{
	g_autofree double *traced = g_new0(double, flow->graph->nr_nodes);

	for (int round = 0; round < RATE_MATCHING_STEPS; round++) {
		trace_landings(flow, traced);
		for_each_live_node(node, flow) {
			if (flow->event_probability[node->index] > 0)
				flow->event_probability[node->index] =
					(get_rate(flow, node->block_index) + 1) /
					(traced[node->index] + 1);
		}
		compute_exposure(flow);
	}
}

/*
 * When the skid is a time, landings gather after stalls, and much code that runs has none. So any
 * block is passable from which a block that ran can be reached.
 */
static void mark_passable_blocks(const struct graph *graph)
{
	g_autoptr(GPtrArray) work = g_ptr_array_new();

	for_each_pointer(struct block, block, graph->blocks) {
		block->passable = block->ran;
		if (block->ran)
			g_ptr_array_add(work, block);
	}
	while (work->len) {
		const struct block *block = g_ptr_array_steal_index_fast(work, work->len - 1);

		for (struct edge *edge = block->in; edge; edge = edge->next_in) {
			if (!edge->from->passable)
				g_ptr_array_add(work, edge->from);
			edge->from->passable = true;
		}
	}
}

static void add_block(struct flow *flow, struct block *block, enum pmuskid_cause cause)
{
	g_ptr_array_add(flow->network.blocks, block);
	for (const struct node *node = block->first; node <= block->last; node++) {
		struct live_node live = { node->index, block->index };

		g_array_append_val(flow->live_nodes, live);
		flow->event_probability[node->index] = insn_can_cause(&node->insn, cause);
		flow->exposure[node->index] = 1;
	}
	for_each_in(edge, block) {
		if (edge->from->passable)
			g_ptr_array_add(flow->live_edges, edge);
	}
}

static struct flow *flow_new(const struct graph *graph, const struct profile *profile,
			     const struct skid_pmf *pmf)
{
	struct flow *flow = g_new(struct flow, 1);

	*flow = (struct flow){
		.graph = graph,
		.cause = profile->cause,
		.pmf = *pmf,
		.network.blocks = g_ptr_array_new(),
		.network.block_flows = g_new0(struct block_flow, graph->blocks->len),
		.network.edge_rates = g_new0(double, graph->nr_edges),
		.network.max_rate = 1,
		.live_nodes = g_array_new(FALSE, FALSE, sizeof(struct live_node)),
		.live_edges = g_ptr_array_new(),
		.landings = g_new0(double, graph->nr_nodes),
		.event_probability = g_new0(double, graph->nr_nodes),
		.exposure = g_new0(double, graph->nr_nodes),
		.sample_counts = g_new0(double, graph->nr_nodes),
		.unknown_shares = g_new0(double, graph->blocks->len),
		.edge_shares = g_new0(double, graph->nr_edges),
	};
	for_each_pointer(const struct profile_entry, entry, profile->entries) {
		if (!entry->node || !entry->raw)
			continue;
		flow->landings[entry->node->index] = entry_get_weighted_raw(entry);
		flow->sample_counts[entry->node->index] = (double)entry->raw;
		flow->network.max_rate =
			MAX(flow->network.max_rate, flow->landings[entry->node->index]);
	}
	mark_passable_blocks(graph);
	for_each_pointer(struct block, block, graph->blocks) {
		if (block->passable)
			add_block(flow, block, profile->cause);
	}
	return flow;
}

static void fit_round(struct flow *flow, int round, bool is_last)
{
	const bool is_countable = is_countable_cause(flow->cause);
	const bool is_guessing = flow->cause == PMUSKID_CAUSE_BRANCH_MISS && round < ROUNDS;

	set_fit_inputs(flow, is_countable && round >= ROUNDS);
	/* Round 0 cannot know of a time skid yet, and its rates would be a poor start. */
	if (!round || (round == 1 && flow->has_time_skid))
		balance_init(&flow->network);
	for (int step = 0; step < BALANCE_STEPS; step++)
		balance_step(&flow->network);
	compute_shares(flow);
	if (is_guessing)
		guess_miss_rates(flow);
	compute_exposure(flow);
	if (!is_countable && !is_guessing && !is_last)
		refine_event_probabilities(flow);
	flow->has_time_skid = estimate_dispersion(flow) > MIN_TIME_SKID_DISPERSION;
}

struct flow *flow_begin(const struct graph *graph, const struct profile *profile,
			const struct skid_pmf *pmf)
{
	struct flow *flow = flow_new(graph, profile, pmf);

	for (int round = 0; round < INITIAL_ROUNDS; round++)
		fit_round(flow, round, false);
	return flow;
}

struct flow *flow_finish(struct flow *flow)
{
	const bool is_countable = is_countable_cause(flow->cause);
	const int round_count = is_countable ? ROUNDS : RARE_EVENT_ROUNDS;

	for (int round = INITIAL_ROUNDS; round < round_count; round++)
		fit_round(flow, round, round + 1 == round_count);
	/* This likelihood has many maxima, so its fit starts from the result of the Poisson one. */
	for (int i = 0; is_countable && flow->has_time_skid && i < OVERDISPERSED_ROUNDS; i++)
		fit_round(flow, ROUNDS + i, false);
	return flow;
}

void flow_free(struct flow *flow)
{
	g_ptr_array_unref(flow->network.blocks);
	g_free(flow->network.block_flows);
	g_free(flow->network.edge_rates);
	g_array_unref(flow->live_nodes);
	g_ptr_array_unref(flow->live_edges);
	g_free(flow->landings);
	g_free(flow->event_probability);
	g_free(flow->exposure);
	g_free(flow->sample_counts);
	g_free(flow->unknown_shares);
	g_free(flow->edge_shares);
	g_free(flow);
}
