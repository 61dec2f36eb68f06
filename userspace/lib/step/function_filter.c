// SPDX-License-Identifier: LGPL-2.1-or-later
#include "function_filter.h"

/* How far a return raises the stack pointer above its value at the function's entry */
#ifdef __x86_64__
constexpr uint64_t RETURN_SP_OFFSET = 8;
#else
constexpr uint64_t RETURN_SP_OFFSET = 0;
#endif

/* A stack pointer less than this above the entry's is taken to be in the same stack. */
constexpr uint64_t MIN_STACK_DISTANCE = 256;

/* One more than this above it is taken to be in another stack. */
constexpr uint64_t MAX_STACK_DISTANCE = 64 << 20;

/* The symbols of one DSO that the filter looks for */
struct dso_matches {
	GPtrArray *functions;
	uint64_t jump_addresses[JUMP_FUNCTION_COUNT]; /* 0 for a function that the DSO lacks */
};

static void free_matches(void *matches)
{
	g_ptr_array_unref(((struct dso_matches *)matches)->functions);
	g_free(matches);
}

void function_filter_init(struct function_filter *filter, const char *name)
{
	*filter = (struct function_filter){
		.name = name,
		.matches = g_hash_table_new_full(NULL, NULL, NULL, free_matches),
		.implementations = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
}

void function_filter_clear(struct function_filter *filter)
{
	g_hash_table_unref(filter->matches);
	g_hash_table_unref(filter->implementations);
}

/* @name is demangled, with or without the parameter types. */
static bool has_demangled_name(struct symbol *symbol, const char *name)
{
	g_autofree char *signature = NULL;

	/* Demangling is slow. Only a name that begins with "_" is mangled, and any other is a prefix. */
	if (!symbol->raw_name || (*symbol->raw_name != '_' && *symbol->raw_name != *name))
		return false;
	if (strchr(name, '('))
		signature = symbol_format_signature(symbol);
	return !strcmp(symbol_get_name(symbol), name) || !g_strcmp0(signature, name);
}

static const struct dso_matches *get_matches(struct function_filter *filter, struct dso *dso)
{
	static const char *const jump_names[JUMP_FUNCTION_COUNT] = { "__sigsetjmp", "_setjmp",
								     "siglongjmp", "__longjmp_chk",
								     "_Unwind_RaiseException" };
	struct dso_matches *matches = g_hash_table_lookup(filter->matches, dso);
	struct symbol *symbols;
	size_t symbol_count;

	if (matches)
		return matches;
	matches = g_new0(struct dso_matches, 1);
	/* A symbol may be added twice, which add_entry() ignores. */
	matches->functions = dso_find_symbols(dso, filter->name);
	symbols = dso_get_symbols(dso, &symbol_count);
	for (size_t i = 0; i < symbol_count; i++) {
		if (has_demangled_name(&symbols[i], filter->name))
			g_ptr_array_add(matches->functions, &symbols[i]);
	}
	for (size_t i = 0; i < JUMP_FUNCTION_COUNT; i++) {
		g_autoptr(GPtrArray) found = dso_find_symbols(dso, jump_names[i]);

		if (found->len)
			matches->jump_addresses[i] = ((struct symbol *)found->pdata[0])->start;
	}
	g_hash_table_insert(filter->matches, dso, matches);
	return matches;
}

/* Does nothing if @address is 0 or is there already. Returns false if @entries is full. */
static bool add_entry(struct breakpoint_set *entries, uint64_t address, struct symbol *resolver)
{
	for (unsigned int i = 0; i < entries->count; i++) {
		if (entries->addresses[i] == address)
			return true;
	}
	if (!address || entries->count == TRACEE_MAX_BREAKPOINTS)
		return !address;
	entries->addresses[entries->count] = address;
	entries->resolvers[entries->count++] = resolver;
	return true;
}

static bool add_mapping_entries(struct function_filter *filter, const struct code_mapping *mapping,
				struct breakpoint_set *entries)
{
	const struct dso_matches *matches = get_matches(filter, mapping->dso);
	GHashTableIter iterator;
	void *implementation;
	bool fits = true;

	/* The dynamic linker has private copies of setjmp(), and is mapped above the C library. */
	for (size_t i = 0; i < JUMP_FUNCTION_COUNT; i++) {
		struct code_location location = { mapping->dso, matches->jump_addresses[i] };

		if (location.address && !entries->jump_addresses[i])
			entries->jump_addresses[i] = get_runtime_address(mapping, location);
	}
	for (unsigned int i = 0; i < matches->functions->len; i++) {
		struct symbol *symbol = matches->functions->pdata[i];
		struct code_location location = { mapping->dso, symbol->start };

		if (!g_hash_table_contains(filter->implementations, symbol))
			fits &= add_entry(entries, get_runtime_address(mapping, location),
					  symbol->is_ifunc ? symbol : NULL);
	}
	/* An implementation can be in another DSO than its resolver, such as the vDSO. */
	g_hash_table_iter_init(&iterator, filter->implementations);
	while (g_hash_table_iter_next(&iterator, NULL, &implementation))
		fits &= add_entry(
			entries,
			get_runtime_address(mapping, *(struct code_location *)implementation),
			NULL);
	return fits;
}

int find_function_entries(struct function_filter *filter, struct address_map *map,
			  struct breakpoint_set *entries)
{
	const GArray *mappings = address_map_get_mappings(map);

	*entries = (struct breakpoint_set){};
	for (unsigned int i = 0; i < mappings->len; i++) {
		if (!add_mapping_entries(filter, &g_array_index(mappings, struct code_mapping, i),
					 entries))
			return fail(
				-EINVAL,
				"more than %d functions are named %s, and each needs a hardware breakpoint; give the parameter types or the mangled name",
				TRACEE_MAX_BREAKPOINTS, filter->name);
	}
	filter->was_found |= entries->count > 0;
	return 0;
}

void set_ifunc_implementation(struct function_filter *filter, struct symbol *resolver,
			      struct code_location implementation)
{
	g_hash_table_insert(filter->implementations, resolver,
			    g_memdup2(&implementation, sizeof(implementation)));
}

struct traced_call begin_call(const struct user_regs_struct *regs, struct symbol *resolver)
{
	return (struct traced_call){
		.entry_sp = REG_SP(regs),
#ifdef __aarch64__
		.return_address = regs->regs[30],
#endif
		.resolver = resolver,
	};
}

struct pmuskid_trace_sp_limits get_call_span(const struct traced_call *call)
{
	if (call->is_on_other_stack)
		return (struct pmuskid_trace_sp_limits){ .below_sp = call->entry_sp +
								     RETURN_SP_OFFSET };
	return (struct pmuskid_trace_sp_limits){ .above_sp = call->entry_sp };
}

/*
 * For a branch that has raised the stack pointer past the traced function's frame. A coroutine
 * switch enters the other stack as a return does: its target is the word just below the new stack
 * pointer. longjmp() leaves another return address there. An unwinder writes its target there too,
 * and so is recognised by its name, as is swapcontext() on arm64, where nothing is on the stack.
 *
 * Whether a longjmp() ends the call depends on what the program does later. It can come back only to
 * a context that the call has saved; without a symbol for setjmp(), a change of stack suggests one.
 */
static enum span_end_reason classify_jump(struct traced_thread *thread,
					  const struct user_regs_struct *regs)
{
	struct code_location source =
		address_map_resolve(thread->process->address_map, thread->last_source);
	struct symbol *symbol = dso_find_symbol(source.dso, source.address);
	const char *name = symbol && symbol->raw_name ? symbol->raw_name : "";
	uint64_t word = 0;

	if (REG_SP(regs) < thread->call.entry_sp + MIN_STACK_DISTANCE || strcasestr(name, "unwind"))
		return SPAN_CALL_ENDED;
	tracee_read_memory(thread->tid, REG_SP(regs) - sizeof(word), &word, sizeof(word));
	if (word == REG_IP(regs) || g_str_has_suffix(name, "swapcontext"))
		return SPAN_STACK_SWITCH;
	if (thread->call.has_called_setjmp ||
	    REG_SP(regs) > thread->call.entry_sp + MAX_STACK_DISTANCE)
		return SPAN_CALL_SUSPENDED;
	return SPAN_CALL_ENDED;
}

enum span_end_reason classify_span_end(struct traced_thread *thread,
				       const struct user_regs_struct *regs)
{
	const struct traced_call *call = &thread->call;

	if (REG_SP(regs) == call->entry_sp + RETURN_SP_OFFSET &&
	    (RETURN_SP_OFFSET || REG_IP(regs) == call->return_address))
		return SPAN_CALL_ENDED;
	if (call->is_on_other_stack)
		return SPAN_STACK_RETURN;
	if (thread->last_transfer == PMUSKID_TRANSFER_DIVERTED)
		return SPAN_SIGNAL_STACK;
	return classify_jump(thread, regs);
}
