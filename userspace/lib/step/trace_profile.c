// SPDX-License-Identifier: LGPL-2.1-or-later
#include "trace_profile.h"

constexpr size_t RECENT_BLOCK_COUNT = 4096;

/* Bounds the cache, which keeps the blocks of exited processes and of replaced mappings. */
constexpr unsigned int MAX_CACHED_BLOCK_COUNT = 1 << 16;

/* Bounds the search for the frame of a return, which may have no matching call. */
constexpr int MAX_RETURN_SEARCH_DEPTH = 256;

/* Bounds the call stack of a program that leaves its functions without returning. */
constexpr unsigned int MAX_STACK_DEPTH = 1 << 20;

struct frame {
	struct trace_call *call;
	uint64_t return_address;
	bool is_tail_call; /* it was entered by a jump, and returns for its caller too */
	struct trace_sums entry_sums;
};

struct thread_state {
	struct trace_sums sums;
	struct pmuskid_stretch partial_record; /* the part of a block before an interrupt */
	uint64_t interrupt_count; /* in @partial_record, which is valid if this is not 0 */

	GArray *stack;
	struct trace_block *last_block;
	uint64_t last_end;
	uint64_t last_target;
	enum block_exit last_exit;
};

/* A block by its run-time address */
struct cached_block {
	uint64_t start;
	uint64_t end;
	uint64_t generation; /* of the address map */
	struct trace_block *block;
	/* Mutable code is decoded again once its thread has run, which @tid and @stop_count show. */
	bool is_mutable;
	pid_t tid;
	uint64_t stop_count;
};

struct trace_index {
	GHashTable *blocks;
	GHashTable *functions; /* by symbol, or by DSO for code without one */
	GHashTable *cached_blocks;
	struct cached_block *recent_blocks[RECENT_BLOCK_COUNT]; /* direct-mapped, for speed */
};

static guint hash_cached_block(gconstpointer key)
{
	const struct cached_block *entry = key;

	return (entry->start ^ entry->end << 5) + entry->generation;
}

static gboolean is_same_cached_block(gconstpointer first, gconstpointer second)
{
	const struct cached_block *a = first, *b = second;

	return a->start == b->start && a->end == b->end && a->generation == b->generation;
}

static guint hash_block(gconstpointer key)
{
	const struct trace_block *block = key;

	return block->location.address * 31 + block->size + block->location.dso->index;
}

static gboolean is_same_block(gconstpointer first, gconstpointer second)
{
	const struct trace_block *a = first, *b = second;

	return a->location.dso == b->location.dso && a->location.address == b->location.address &&
	       a->size == b->size && a->exit == b->exit &&
	       a->instruction_count == b->instruction_count &&
	       !memcmp(a->lengths, b->lengths, a->instruction_count);
}

static void free_block(gpointer data)
{
	struct trace_block *block = data;

	g_clear_pointer(&block->calls, g_ptr_array_unref);
	g_free(block);
}

static void free_function(void *data)
{
	struct trace_function *function = data;

	g_free(function->name);
	g_free(function->signature);
	g_free(function);
}

void trace_profile_init(struct trace_profile *profile, const struct step_cost *cost,
			const struct record_consumer *log)
{
	*profile = (struct trace_profile){
		.threads = g_array_new(false, false, sizeof(struct trace_thread_totals)),
		.cost = cost,
		.log = log,
		.blocks = g_ptr_array_new_with_free_func(free_block),
		.functions = g_ptr_array_new_with_free_func(free_function),
		.index = g_new0(struct trace_index, 1),
	};
	profile->index->blocks = g_hash_table_new(hash_block, is_same_block);
	profile->index->functions = g_hash_table_new(NULL, NULL);
	profile->index->cached_blocks =
		g_hash_table_new_full(hash_cached_block, is_same_cached_block, g_free, NULL);
}

void trace_profile_clear(struct trace_profile *profile)
{
	g_hash_table_unref(profile->index->blocks);
	g_hash_table_unref(profile->index->functions);
	g_hash_table_unref(profile->index->cached_blocks);
	g_array_unref(profile->threads);
	g_free(profile->index);
	g_ptr_array_unref(profile->blocks);
	g_ptr_array_unref(profile->functions);
}

static struct trace_function *get_function(struct trace_profile *profile,
					   const struct code_location *location)
{
	struct symbol *symbol = dso_find_symbol(location->dso, location->address);
	void *key = symbol ? (void *)symbol : location->dso;
	struct trace_function *function = g_hash_table_lookup(profile->index->functions, key);

	if (!function) {
		function = g_new0(struct trace_function, 1);
		function->dso = location->dso;
		function->symbol = symbol;
		g_hash_table_insert(profile->index->functions, key, function);
		g_ptr_array_add(profile->functions, function);
	}
	return function;
}

/* Returns the instruction's length, or 0. @code is followed by X86_LOOKAHEAD readable bytes. */
static unsigned int decode_instruction(const uint8_t *code, size_t size, enum block_exit *exit)
{
	struct insn insn;
#ifdef __x86_64__
	/* The stepper's decoder is 20 times faster than the full one, and knows nearly all code. */
	struct x86_insn flow = x86_decode_flow(code, size, true);

	if (flow.kind <= X86_INDIRECT_CALL) {
		*exit = x86_is_call(code, flow) ? EXIT_CALL :
			flow.kind == X86_RETURN ? EXIT_RETURN :
						  EXIT_JUMP;
		return flow.length;
	}
#endif
	if (!insn_decode(EM_NATIVE, code, size, 0, &insn))
		return 0;
	*exit = insn.flow == FLOW_CALL || insn.flow == FLOW_INDIRECT_CALL ? EXIT_CALL :
		insn.flow == FLOW_RETURN				  ? EXIT_RETURN :
									    EXIT_JUMP;
	return insn.length;
}

static void decode_block(struct trace_block *block, const uint8_t *code, size_t code_size)
{
	for (uint64_t offset = 0, length; offset < block->size; offset += length) {
		length = decode_instruction(code + offset, code_size - offset, &block->exit);
		if (!length) {
			block->exit = EXIT_JUMP;
			block->is_truncated = true;
			return;
		}
		block->lengths[block->instruction_count++] = length;
	}
}

/* Decodes from the file, which is cheaper and outlives the process, unless memory may differ. */
static void load_block(struct trace_profile *profile, struct address_map *map,
		       struct cached_block *entry)
{
	const struct code_mapping *mapping = address_map_find_mapping(map, entry->start);
	bool is_mapping_mutable = mapping && mapping->is_mutable;
	struct code_location location = address_map_resolve(map, entry->start);
	size_t size = entry->end - entry->start, file_size = 0, code_size = 0;
	const uint8_t *file_code = dso_get_code(location.dso, location.address, &file_size);
	g_autofree struct trace_block *block = g_malloc(sizeof(*block) + size);
	g_autofree uint8_t *code = g_malloc0(size + X86_LOOKAHEAD);

	entry->is_mutable = is_mapping_mutable || !file_code;
	if (entry->is_mutable || map->may_be_patched || file_size < size)
		code_size = tracee_read_memory(map->tid, entry->start, code, size);
	if (!code_size && file_code) {
		code_size = MIN(file_size, size);
		memcpy(code, file_code, code_size);
	}
	*block = (struct trace_block){ .location = location, .size = size };
	decode_block(block, code, code_size);

	entry->block = g_hash_table_lookup(profile->index->blocks, block);
	if (entry->block)
		return;
	block->function = get_function(profile, &location);
	entry->block = g_steal_pointer(&block);
	g_hash_table_add(profile->index->blocks, entry->block);
	g_ptr_array_add(profile->blocks, entry->block);
}

/* A new entry has no block. */
static struct cached_block *get_cache_entry(struct trace_index *index, struct cached_block key)
{
	struct cached_block *entry = g_hash_table_lookup(index->cached_blocks, &key);

	if (entry)
		return entry;
	if (g_hash_table_size(index->cached_blocks) == MAX_CACHED_BLOCK_COUNT) {
		g_hash_table_remove_all(index->cached_blocks);
		memset(index->recent_blocks, 0, sizeof(index->recent_blocks));
	}
	entry = g_memdup2(&key, sizeof(key));
	g_hash_table_add(index->cached_blocks, entry);
	return entry;
}

static const struct cached_block *look_up_block(struct trace_profile *profile,
						const struct traced_thread *thread, uint64_t start,
						uint64_t end)
{
	struct address_map *map = thread->process->address_map;
	const struct cached_block key = { start, end, .generation = map->generation };
	size_t slot = hash_cached_block(&key) % RECENT_BLOCK_COUNT;
	struct cached_block *entry = profile->index->recent_blocks[slot];

	if (!entry || !is_same_cached_block(entry, &key)) {
		entry = get_cache_entry(profile->index, key);
		profile->index->recent_blocks[slot] = entry;
	}
	if (!entry->block || (entry->is_mutable && (entry->tid != thread->tid ||
						    entry->stop_count != thread->stop_count))) {
		entry->tid = thread->tid;
		entry->stop_count = thread->stop_count;
		load_block(profile, map, entry);
	}
	return entry;
}

static void add_sums(struct trace_sums *to, const struct trace_sums *sums)
{
	to->instructions += sums->instructions;
	to->ticks += sums->ticks;
	for (int i = 0; i < PMUSKID_TRACE_MAX_EVENTS; i++)
		to->counts[i] += sums->counts[i];
}

static struct frame *get_frame(const struct thread_state *state, unsigned int depth)
{
	return &g_array_index(state->stack, struct frame, depth);
}

/* Pops all frames from @depth on, and adds what has run since their entry to their calls. */
static void unwind_stack(struct thread_state *state, unsigned int depth)
{
	for (unsigned int i = depth; i < state->stack->len; i++) {
		const struct frame *frame = get_frame(state, i);
		struct trace_sums *inclusive = &frame->call->inclusive;

		add_sums(inclusive, &state->sums);
		inclusive->instructions -= frame->entry_sums.instructions;
		inclusive->ticks -= frame->entry_sums.ticks;
		for (int j = 0; j < PMUSKID_TRACE_MAX_EVENTS; j++)
			inclusive->counts[j] -= frame->entry_sums.counts[j];
	}
	g_array_set_size(state->stack, depth);
}

static struct trace_call *get_call(struct trace_block *caller, const struct trace_block *entry)
{
	struct trace_call *call;

	if (!caller->calls)
		caller->calls = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < caller->calls->len; i++) {
		call = caller->calls->pdata[i];
		if (call->callee == entry->function)
			return call;
	}
	call = g_new(struct trace_call, 1);
	*call = (struct trace_call){ .callee = entry->function,
				     .address = entry->location.address };
	g_ptr_array_add(caller->calls, call);
	return call;
}

static void push_frame(struct thread_state *state, const struct trace_block *entry,
		       bool is_tail_call)
{
	struct frame frame = { get_call(state->last_block, entry), state->last_end, is_tail_call,
			       state->sums };

	frame.call->count++;
	entry->function->call_count++;
	if (state->stack->len == MAX_STACK_DEPTH)
		unwind_stack(state, 0);
	g_array_append_val(state->stack, frame);
}

static bool pop_to_address(struct thread_state *state, uint64_t return_address)
{
	unsigned int depth = state->stack->len;

	for (int i = 0; depth-- && i < MAX_RETURN_SEARCH_DEPTH; i++) {
		const struct frame *frame = get_frame(state, depth);

		if (!frame->is_tail_call && frame->return_address == return_address) {
			unwind_stack(state, depth);
			return true;
		}
	}
	return false;
}

/* A jump back to a function that jumped here, as from its cold part, is not a new call. */
static bool pop_to_function(struct thread_state *state, const struct trace_function *function)
{
	for (unsigned int depth = state->stack->len; depth--;) {
		const struct frame *frame = get_frame(state, depth);

		if (frame->call->callee == function) {
			unwind_stack(state, depth + 1);
			return true;
		}
		if (!frame->is_tail_call)
			break;
	}
	return false;
}

/* Applies the previous block's exit, now that @block, at run-time address @start, is known. */
static void update_call_stack(struct thread_state *state, const struct trace_block *block,
			      uint64_t start)
{
	if (!state->last_block || start != state->last_target) {
		unwind_stack(state, 0);
		block->function->call_count++;
	} else if (state->last_exit == EXIT_CALL) {
		push_frame(state, block, false);
	} else if (state->last_exit == EXIT_RETURN) {
		pop_to_address(state, start);
	} else if (state->last_exit == EXIT_DIVERSION) {
		if (!pop_to_address(state, start) && block->function != state->last_block->function)
			push_frame(state, block, false);
	} else if (block->function != state->last_block->function &&
		   !pop_to_function(state, block->function)) {
		push_frame(state, block, true);
	}
}

static void add_block(struct trace_profile *profile, const struct traced_thread *thread,
		      const struct pmuskid_stretch *record)
{
	const struct cached_block *entry =
		look_up_block(profile, thread, record->start, record->end);
	bool is_branch = record->header.type == PMUSKID_TRANSFER_BRANCH;
	/* The step into a system call ends without a debug trap. */
	uint32_t trap_count = record->steps - (record->header.type == PMUSKID_TRANSFER_SYSCALL);
	struct thread_state *state = thread->consumer_data;
	struct trace_block *block = entry->block;
	struct trace_sums sums = { .instructions = block->instruction_count };

	update_call_stack(state, block, record->start);
	if (is_branch && !state->interrupt_count && record->tsc) {
		sums.ticks = (double)record->ticks - profile->cost->ticks * record->steps;
		block->timed_count++;
		block->function->timed_count++;
	} else if (block->timed_count) {
		sums.ticks = block->sums.ticks / (double)block->count;
	}
	for (unsigned int i = 0; i < thread->setup->event_count; i++)
		sums.counts[i] = (double)record->counts[i] - profile->cost->counts[i] * trap_count;
	block->count++;
	block->interrupt_count += state->interrupt_count;
	profile->totals.undecoded += block->is_truncated;
	profile->totals.generated += entry->is_mutable;
	add_sums(&block->sums, &sums);
	add_sums(&block->function->self, &sums);
	add_sums(&state->sums, &sums);

	state->last_block = block;
	state->last_end = record->end;
	state->last_target = record->to;
	state->last_exit = is_branch ? block->exit : EXIT_JUMP;
}

static void append_record(struct pmuskid_stretch *partial_record,
			  const struct pmuskid_stretch *record)
{
	partial_record->header = record->header;
	partial_record->end = record->end;
	partial_record->to = record->to;
	partial_record->steps += record->steps;
	for (int i = 0; i < PMUSKID_TRACE_MAX_EVENTS; i++)
		partial_record->counts[i] += record->counts[i];
}

static void add_record(struct trace_profile *profile, struct traced_thread *thread,
		       const struct pmuskid_stretch *record)
{
	struct thread_state *state = thread->consumer_data;
	struct trace_totals *totals = &profile->totals;
	unsigned int transfer = record->header.type;

	if (!state) {
		state = g_new0(struct thread_state, 1);
		state->stack = g_array_new(false, false, sizeof(struct frame));
		thread->consumer_data = state;
	}
	totals->steps += record->steps;
	totals->unexplained += record->header.misc & PMUSKID_STRETCH_UNEXPLAINED;
	totals->branches += transfer == PMUSKID_TRANSFER_BRANCH;
	totals->syscalls += transfer == PMUSKID_TRANSFER_SYSCALL;
	if (state->interrupt_count) {
		append_record(&state->partial_record, record);
		record = &state->partial_record;
	}
	if (transfer == PMUSKID_TRANSFER_INTERRUPT) {
		state->partial_record = *record;
		state->interrupt_count++;
		totals->interrupts++;
		return;
	}

	if (record->end != record->start)
		add_block(profile, thread, record);
	state->interrupt_count = 0;
	if (transfer == PMUSKID_TRANSFER_DIVERTED) {
		totals->diversions++;
		state->last_end = record->end;
		state->last_target = record->to;
		state->last_exit = EXIT_DIVERSION;
	}
}

int trace_profile_add(struct traced_thread *thread, const struct pmuskid_stretch *record,
		      void *context)
{
	struct trace_profile *profile = context;

	if (record->header.misc & PMUSKID_STRETCH_UNCOUNTED)
		return fail(-EBUSY, COUNTER_EVICTED_MESSAGE);
	add_record(profile, thread, record);
	return profile->log ? profile->log->on_record(thread, record, profile->log->context) : 0;
}

void trace_profile_end_thread(struct traced_thread *thread, void *context)
{
	struct trace_profile *profile = context;
	struct thread_state *state = thread->consumer_data;
	struct trace_thread_totals totals = { .pid = thread->process->pid, .tid = thread->tid };

	if (!state)
		return;
	if (state->interrupt_count && state->partial_record.end != state->partial_record.start)
		add_block(profile, thread, &state->partial_record);
	unwind_stack(state, 0);
	add_sums(&profile->totals.sums, &state->sums);
	totals.instructions = state->sums.instructions;
	g_array_append_val(profile->threads, totals);
	g_array_unref(state->stack);
	g_clear_pointer(&thread->consumer_data, g_free);
}

static gint compare_blocks(gconstpointer a, gconstpointer b)
{
	return COMPARE((*(struct trace_block *const *)b)->sums.instructions,
		       (*(struct trace_block *const *)a)->sums.instructions);
}

static gint compare_functions(gconstpointer a, gconstpointer b)
{
	return COMPARE((*(struct trace_function *const *)b)->self.instructions,
		       (*(struct trace_function *const *)a)->self.instructions);
}

static char *format_function_name(const struct trace_function *function)
{
	if (!function->symbol)
		return g_strdup("[no symbol]");
	return format_location(&(struct code_location){ function->dso, function->symbol->start },
			       NULL);
}

/* Counts the uses of @name in @dso: adds @increment, and returns the sum. */
static unsigned int count_name(GHashTable *counts, const struct dso *dso, const char *name,
			       unsigned int increment)
{
	char *key = g_strconcat(dso->path, " ", name, NULL);
	unsigned int count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + increment;

	g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
	return count;
}

/* Overloads share a name, and static functions of different source files also a signature. */
static void assign_unique_names(GPtrArray *functions)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) signatures =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned int i = 0; i < functions->len; i++) {
		struct trace_function *function = functions->pdata[i];

		function->name = format_function_name(function);
		function->signature = function->symbol && function->symbol->raw_name ?
					      symbol_format_signature(function->symbol) :
					      g_strdup(function->name);
		count_name(names, function->dso, function->name, 1);
		count_name(signatures, function->dso, function->signature, 1);
	}
	for (unsigned int i = 0; i < functions->len; i++) {
		struct trace_function *function = functions->pdata[i];

		if (count_name(signatures, function->dso, function->signature, 0) > 1) {
			g_autofree char *signature = function->signature;

			function->signature =
				g_strdup_printf("%s@%#" PRIx64, signature, function->symbol->start);
		}
		if (count_name(names, function->dso, function->name, 0) > 1) {
			g_free(function->name);
			function->name = g_strdup(function->signature);
		}
	}
}

void trace_profile_finish(struct trace_profile *profile)
{
	assign_unique_names(profile->functions);
	g_ptr_array_sort(profile->blocks, compare_blocks);
	g_ptr_array_sort(profile->functions, compare_functions);
}
