// SPDX-License-Identifier: LGPL-2.1-or-later
/* Walks backwards along the path that a sample's branch records describe. */
#include "lbr.h"
#include "count/calibration.h"
#include "time/timing.h"

struct lbr_cursor {
	struct pmuskid_report *report;
	const struct perfdata_sample *sample;
	const struct perf_branch_entry *branch; /* the last one taken before @node */
	struct node *node;
	const struct function *function; /* of @node */
	struct node *run_start; /* its target; NULL if the records end or contradict the code */
};

static bool is_kernel_address(uint64_t address)
{
	return !address || (int64_t)address < 0;
}

/* Finds the target of the first record, from @branch on, that is in the program's own flow. */
static void find_run_start(struct lbr_cursor *cursor, const struct perf_branch_entry *branch)
{
	const struct pmuskid_sample *fields = &cursor->sample->sample;
	const struct perf_branch_entry *end = fields->branches + fields->nr_branches;
	struct pmuskid_report *report = cursor->report;
	struct location to;
	struct function *function;

	/* System calls and interrupts return to the interrupted code. */
	while (branch < end && !is_kernel_address(fields->ip) &&
	       (is_kernel_address(branch->from) || is_kernel_address(branch->to)))
		branch++;
	cursor->branch = branch;
	cursor->run_start = NULL;
	if (branch == end)
		return;
	to = perfdata_locate(report->data, cursor->sample, branch->to);
	function = graph_get_function(report->graph, to);
	if (!function || function_find_node(function, cursor->node->insn.address) != cursor->node ||
	    to.address > cursor->node->insn.address)
		return;
	cursor->function = function;
	cursor->run_start = function_find_node(function, to.address);
	for (const struct node *node = cursor->run_start; node && node < cursor->node; node++) {
		int flow = node->insn.flow;

		if (flow != FLOW_NEXT && flow != FLOW_COND && flow != FLOW_SYSCALL) {
			cursor->run_start = NULL;
			return;
		}
	}
}

static struct lbr_cursor create_cursor(struct pmuskid_report *report,
				       const struct perfdata_sample *sample, struct node *landing)
{
	struct lbr_cursor cursor = { .report = report, .sample = sample, .node = landing };

	find_run_start(&cursor, sample->sample.branches);
	return cursor;
}

/* Moves to the instruction that ran before, and returns it; NULL if that is unknown. */
static struct node *step_back(struct lbr_cursor *cursor)
{
	struct node *from;

	if (!cursor->run_start)
		return NULL;
	if (cursor->node > cursor->run_start) {
		cursor->node--;
		cursor->node->observed = true;
		return cursor->node;
	}
	from = graph_mark_observed(
		cursor->report->graph,
		perfdata_locate(cursor->report->data, cursor->sample, cursor->branch->from));
	/* A record from a sequential instruction is of an interrupt that came before it ran. */
	if (!from || from->insn.flow == FLOW_NEXT)
		return NULL;
	cursor->node = from;
	find_run_start(cursor, cursor->branch + 1);
	return from;
}

static void resolve_key(struct attribution_key *key, struct node *source)
{
	key->kind = GROUP_RESOLVED;
	key->evidence = PMUSKID_EVIDENCE_LBR;
	key->via = source;
	key->event_distance = 0;
}

/* Finds the oldest instruction. If that is a branch target, the record says why it waited. */
void lbr_attribute_time(struct pmuskid_report *report, const struct perfdata_sample *sample,
			struct attribution_key *key)
{
	struct lbr_cursor cursor = create_cursor(report, sample, key->entry->node);
	struct node *oldest, *branch;

	if (key->entry->node->insn.traits & INSN_REP)
		return;
	oldest = step_back(&cursor);
	if (!oldest)
		return;
	key->kind = GROUP_PREDECESSOR;
	key->via = oldest;
	if (oldest != cursor.run_start || !node_is_sequential(oldest))
		return;

	if (cursor.branch->mispred) {
		/* Anything but a simple instruction may have been slow by itself. */
		if (!(oldest->insn.traits & INSN_SIMPLE) || node_may_miss(oldest, cursor.function))
			return;
		branch = step_back(&cursor);
		if (branch)
			resolve_key(key, branch);
	} else if (cursor.branch->predicted) {
		resolve_key(key, oldest);
	}
}

void lbr_count_back(struct pmuskid_report *report, const struct perfdata_sample *sample,
		    struct attribution_key *key)
{
	struct lbr_cursor cursor = create_cursor(report, sample, key->entry->node);
	enum pmuskid_cause cause = key->entry->profile->cause;

	for (struct node *node; (node = step_back(&cursor));) {
		if (key->kind == GROUP_OVERSHOOT && !insn_can_cause(&node->insn, cause)) {
			key->via = node;
			continue;
		}
		if (!key->event_distance) {
			resolve_key(key, node);
			return;
		}
		key->event_distance--;
		key->via = node;
	}
}

/* With the path known but not the skid, draws one of the possible sources by the calibration. */
void lbr_draw_source(struct pmuskid_report *report, const struct perfdata_sample *sample,
		     struct attribution_key *key)
{
	const struct profile *profile = key->entry->profile;
	const struct skid_pmf *pmf = &profile->calibration->pmf;
	struct lbr_cursor cursor = create_cursor(report, sample, key->entry->node);
	double covered = 0, total = 0, sums[MAX_WALK];
	struct node *path[MAX_WALK];
	int length = 0;

	for (; length < pmf->nr && (path[length] = step_back(&cursor)); length++) {
		covered += pmf->probability[length];
		if (insn_can_cause(&path[length]->insn, profile->cause))
			total += pmf->probability[length];
		sums[length] = total;
	}
	if (covered < 0.95 || total <= 0)
		return;
	total *= hash_sample(sample);
	for (int i = 0; i < length; i++) {
		if (sums[i] > total) {
			resolve_key(key, path[i]);
			return;
		}
	}
}
