// SPDX-License-Identifier: LGPL-2.1-or-later
/* Only the innermost caller is read, so that the cost does not grow with the depth of the stack. */
#include "callers.h"
#include "correction/cfg/plt_stub.h"
#include "perfdata/callchain.h"

/* A call chain is a context marker, the sample's address, and then return addresses. */
#define CALLER_INDEX 2

struct sampled_call {
	struct location return_site;
	/* Its first address. Zero for a frame-pointer chain, which can omit the innermost caller. */
	struct location callee;
};

static guint hash_call(gconstpointer pointer)
{
	const struct sampled_call *call = pointer;

	return call->return_site.address * 31 + call->callee.address;
}

static gboolean are_calls_equal(gconstpointer left, gconstpointer right)
{
	return !memcmp(left, right, sizeof(struct sampled_call));
}

static bool has_user_mode_stack(const struct perfdata_sample *sample)
{
	return sample->has_user_stack &&
	       (sample->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

static bool unwind_caller(struct perfdata *data, const struct perfdata_sample *sample,
			  struct location *return_site)
{
	struct callchain chain;

	if (!sample_find_user_stack(data, sample))
		return false;
	callchain_read_innermost(data, sample, 2, &chain);
	if (chain.count > 1)
		*return_site = chain.frames[1].location;
	return chain.count > 1;
}

static bool read_call(struct caller_set *callers, struct perfdata *data,
		      const struct perfdata_sample *sample, struct sampled_call *call)
{
	const struct symbol *callee;
	uint64_t address, *recent;

	if (has_user_mode_stack(sample)) {
		callee = dso_find_symbol(sample->ip.dso, sample->ip.address);
		call->callee = (struct location){ sample->ip.dso, callee ? callee->start : 0 };
		return callee && unwind_caller(data, sample, &call->return_site);
	}
	if (sample->sample.nr_callchain <= CALLER_INDEX)
		return false;
	address = sample->sample.callchain[CALLER_INDEX];
	recent = &callers->recent[address % G_N_ELEMENTS(callers->recent)];
	if (*recent == address || address >= PERF_CONTEXT_MAX)
		return false;
	*recent = address;
	call->return_site = perfdata_locate(data, sample, address);
	/* Code without frame pointers yields arbitrary values. */
	return call->return_site.dso->kind != DSO_UNKNOWN;
}

void caller_set_add(struct caller_set *callers, struct perfdata *data,
		    const struct perfdata_sample *sample)
{
	struct sampled_call call = {};

	if (!read_call(callers, data, sample, &call))
		return;
	if (!callers->calls)
		callers->calls = g_hash_table_new_full(hash_call, are_calls_equal, g_free, NULL);
	if (!g_hash_table_contains(callers->calls, &call))
		g_hash_table_add(callers->calls, g_memdup2(&call, sizeof(call)));
}

/* The call in @function that returns to @address, or NULL. */
static struct node *find_call(const struct function *function, uint64_t address)
{
	struct node *node = function_find_node(function, address);

	if (node && node != function->nodes && node_get_end(node - 1) == address &&
	    (node[-1].insn.flow == FLOW_CALL || node[-1].insn.flow == FLOW_INDIRECT_CALL))
		return node - 1;
	return NULL;
}

static void mark_call(gpointer key, gpointer, gpointer context)
{
	const struct sampled_call *call = key;
	struct graph *graph = context;
	struct node *node =
		find_call(graph_find_function(graph, call->return_site), call->return_site.address);
	struct function *callee =
		call->callee.dso ? graph_find_function(graph, call->callee) : NULL;
	struct unwound_call *unwound;

	if (node)
		node->observed = true;
	if (!callee)
		return;
	unwound = graph_alloc(graph, sizeof(*unwound));
	*unwound = (struct unwound_call){ node, callee->unwound_calls };
	callee->unwound_calls = unwound;
}

void caller_set_flush(struct caller_set *callers, struct graph *graph)
{
	if (callers->calls)
		g_hash_table_foreach(callers->calls, mark_call, graph);
	g_clear_pointer(&callers->calls, g_hash_table_unref);
}

bool is_unwindable_entry(const struct perfdata_sample *sample)
{
	const struct symbol *symbol = has_user_mode_stack(sample) ?
					      dso_find_symbol(sample->ip.dso, sample->ip.address) :
					      NULL;

	return symbol && symbol->start == sample->ip.address;
}

/* The indirect jump of the PLT stub at @location, or NULL if there is no stub. */
static struct node *find_stub_jump(struct graph *graph, struct location location)
{
	const struct function *stub =
		graph_find_function(graph, location) ?: graph_get_function(graph, location);

	for (uint32_t i = 0; stub && function_is_plt_stub(stub) && i < stub->nr_nodes; i++) {
		if (stub->nodes[i].insn.flow == FLOW_INDIRECT_JUMP)
			return &stub->nodes[i];
	}
	return NULL;
}

struct node *find_entering_branch(struct graph *graph, struct perfdata *data,
				  const struct perfdata_sample *sample)
{
	struct location site;
	struct node *call;

	if (!unwind_caller(data, sample, &site))
		return NULL;
	call = find_call(graph_find_function(graph, site) ?: graph_get_function(graph, site),
			 site.address);
	if (!call)
		return NULL;
	call->observed = true;
	if (call->insn.flow == FLOW_CALL &&
	    (site.dso != sample->ip.dso || call->insn.target != sample->ip.address))
		return find_stub_jump(graph, (struct location){ site.dso, call->insn.target });
	return call;
}
