/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the calls of a function that is selected by name begin and end. */
#ifndef PMUSKID_STEP_FUNCTION_FILTER_H
#define PMUSKID_STEP_FUNCTION_FILTER_H

#include "trace_backend.h"

struct function_filter {
	const char *name;
	bool was_found;
	GHashTable *matches; /* for each DSO, the symbols with this name, and the jump functions */
	/* For each IFUNC resolver that has run, a struct code_location */
	GHashTable *implementations;
};

void function_filter_init(struct function_filter *filter, const char *name);
void function_filter_clear(struct function_filter *filter);

/* Finds every mapped function of that name. Fails if there are more than TRACEE_MAX_BREAKPOINTS. */
[[nodiscard]] int find_function_entries(struct function_filter *filter, struct address_map *map,
					struct breakpoint_set *entries);

/* Records that the IFUNC @resolver has returned @implementation. */
void set_ifunc_implementation(struct function_filter *filter, struct symbol *resolver,
			      struct code_location implementation);

/* Returns the state of the call whose first instruction is next at @regs. */
struct traced_call begin_call(const struct user_regs_struct *regs, struct symbol *resolver);

/* The span that ends when control may have left @call, or has come back from another stack. */
struct pmuskid_trace_sp_limits get_call_span(const struct traced_call *call);

enum span_end_reason {
	SPAN_CALL_ENDED,     /* by a return, longjmp() or an exception */
	SPAN_CALL_SUSPENDED, /* or ended: by a longjmp() that a coroutine switch would make too */
	SPAN_STACK_SWITCH,   /* to a coroutine at a higher address */
	SPAN_SIGNAL_STACK,   /* to an alternate signal stack at a higher address */
	SPAN_STACK_RETURN,   /* back from either */
};

enum span_end_reason classify_span_end(struct traced_thread *thread,
				       const struct user_regs_struct *regs);

#endif
