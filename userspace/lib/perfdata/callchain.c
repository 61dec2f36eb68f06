// SPDX-License-Identifier: LGPL-2.1-or-later
#include "binary/search.h"
#include "binary/call_sites.h"
#include "binary/unwind.h"
#include "callchain.h"

/* The most frames that a skid is assumed to have entered */
#define MAX_ENTERED_FRAMES 4

/* The numbers of <asm/perf_regs.h>, which is there only for the host's architecture */
struct register_layout {
	int machine;
	uint8_t ip;
	uint8_t stack_pointer;
	uint8_t by_dwarf_number[UNWIND_REGISTER_COUNT];
};

static const struct register_layout *get_register_layout(const struct perfdata *data,
							 const struct perfdata_sample *sample)
{
	static const struct register_layout x86_64 = {
		EM_X86_64, 8, 7, { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 }
	};
	static const struct register_layout x86_32 = { EM_386, 8, 7, { 0, 2, 3, 1, 7, 6, 4, 5 } };
	static const struct register_layout arm64 = { EM_AARCH64, 32, 31, {} };

	if (!g_strcmp0(data->arch, "aarch64"))
		return &arm64;
	/* The ABI field precedes the values. */
	return sample->sample.user_regs.values[-1] == PERF_SAMPLE_REGS_ABI_32 ? &x86_32 : &x86_64;
}

const uint64_t *sample_find_user_stack(const struct perfdata *data,
				       const struct perfdata_sample *sample)
{
	const struct pmuskid_regs *regs = &sample->sample.user_regs;
	const uint64_t *size;

	if (!sample->has_user_stack || !regs->mask || regs->values[-1] > PERF_SAMPLE_REGS_ABI_64 ||
	    !(regs->mask >> get_register_layout(data, sample)->ip & 1))
		return NULL;
	size = regs->values + __builtin_popcountll(regs->mask);
	return *size ? size : NULL;
}

const uint64_t *sample_find_user_ip(const struct perfdata *data,
				    const struct perfdata_sample *sample)
{
	const struct pmuskid_regs *regs = &sample->sample.user_regs;
	uint64_t lower_registers = (1ULL << get_register_layout(data, sample)->ip) - 1;

	return regs->values + __builtin_popcountll(regs->mask & lower_registers);
}

static const struct stack_frame *append_frame(struct perfdata *data,
					      const struct perfdata_sample *sample, uint64_t ip,
					      struct callchain *chain)
{
	if (chain->count == MAX_CALLCHAIN_DEPTH)
		return NULL;
	chain->frames[chain->count] = (struct stack_frame){ ip, perfdata_locate(data, sample, ip) };
	return &chain->frames[chain->count++];
}

/* @stack is the requested size, that many bytes, and the number of them that the kernel filled. */
static void unwind_user_stack(struct perfdata *data, const struct perfdata_sample *sample,
			      const uint64_t *stack, size_t max_count, struct callchain *chain)
{
	const struct register_layout *layout = get_register_layout(data, sample);
	const struct pmuskid_regs *regs = &sample->sample.user_regs;
	struct unwind_state state = {
		.machine = layout->machine,
		.ip = *sample_find_user_ip(data, sample),
		.stack = (const uint8_t *)(stack + 1),
		.stack_size = MIN(*stack / 8 * 8, stack[1 + *stack / 8]),
	};
	const struct stack_frame *frame;

	for (unsigned int i = 0; i < UNWIND_REGISTER_COUNT; i++)
		pmuskid_regs_get(regs,
				 layout->machine == EM_AARCH64 ? i : layout->by_dwarf_number[i],
				 &state.registers[i]);
	pmuskid_regs_get(regs, layout->stack_pointer, &state.stack_address);
	while ((frame = append_frame(data, sample, state.ip, chain))) {
		/* An unmapped caller is a stack word that was taken for a return address. */
		if (state.is_return_address && frame->location.dso->kind == DSO_UNKNOWN) {
			chain->count--;
			break;
		}
		if (chain->count >= max_count ||
		    !unwind_frame(frame->location.dso, frame->location.address, &state))
			break;
	}
}

void callchain_read_innermost(struct perfdata *data, const struct perfdata_sample *sample,
			      size_t max_count, struct callchain *chain)
{
	const uint64_t *user_stack = sample_find_user_stack(data, sample);

	chain->count = 0;
	/* --fix has repaired the chains of its output, and may have unwound them. */
	chain->has_every_caller = user_stack || json_object_get(data->note, "corrected");
	for (uint64_t i = 0; i < sample->sample.nr_callchain; i++) {
		uint64_t entry = sample->sample.callchain[i];

		if (entry == CONTEXT_USER_DEFERRED || (entry == PERF_CONTEXT_USER && user_stack))
			break;
		if (entry < PERF_CONTEXT_MAX)
			append_frame(data, sample, entry, chain);
	}
	if (user_stack)
		unwind_user_stack(data, sample, user_stack, max_count, chain);
	if (!chain->count)
		append_frame(data, sample, sample->sample.ip, chain);
}

void callchain_read(struct perfdata *data, const struct perfdata_sample *sample,
		    struct callchain *chain)
{
	callchain_read_innermost(data, sample, MAX_CALLCHAIN_DEPTH, chain);
}

static bool is_kernel_frame(const struct stack_frame *frame)
{
	return (int64_t)frame->ip < 0;
}

static const struct symbol *get_function(const struct stack_frame *frame, bool is_return_address)
{
	return dso_find_symbol(frame->location.dso, frame->location.address - is_return_address);
}

/* Replaces @old_count frames from @index on by @new_frame, or by nothing if that is NULL. */
static void replace_frames(struct callchain *chain, size_t index, size_t old_count,
			   const struct stack_frame *new_frame)
{
	size_t new_end = index + !!new_frame;
	size_t kept_count = MIN(chain->count - index - old_count, MAX_CALLCHAIN_DEPTH - new_end);

	memmove(&chain->frames[new_end], &chain->frames[index + old_count],
		kept_count * sizeof(*chain->frames));
	if (new_frame)
		chain->frames[index] = *new_frame;
	chain->count = new_end + kept_count;
}

/* The frame that @call pushes. @reference is any frame in the same DSO. */
static struct stack_frame make_return_frame(struct stack_frame reference, const struct insn *call)
{
	reference.ip += call->address + call->length - reference.location.address;
	reference.location.address = call->address + call->length;
	return reference;
}

/* In @function, the last call that begins before @address, or the first that does not; or NULL. */
static const struct insn *find_adjacent_call(struct dso *dso, const struct symbol *function,
					     uint64_t address, bool is_before)
{
	size_t count;
	const struct insn *calls = dso_get_call_sites(dso, function, &count);
	size_t index = (address ? count_keys_up_to(calls, count, sizeof(*calls), address - 1) : 0) -
		       is_before;

	return index < count ? &calls[index] : NULL;
}

static bool is_direct_call_to(struct dso *dso, const struct insn *call, const struct symbol *callee)
{
	return call && call->flow == FLOW_CALL && dso_find_symbol(dso, call->target) == callee;
}

static const struct insn *find_direct_call(struct dso *dso, const struct symbol *caller,
					   const struct symbol *callee)
{
	size_t count;
	const struct insn *calls = dso_get_call_sites(dso, caller, &count);

	for (size_t i = 0; i < count; i++) {
		if (calls[i].flow == FLOW_CALL && calls[i].target == callee->start &&
		    dso_find_symbol(dso, callee->start) == callee)
			return &calls[i];
	}
	return NULL;
}

/*
 * In a prologue or an epilogue, a walk over frame pointers skips the leaf's caller. The call at the
 * next return address names that function. Returns false if the caller is still missing.
 */
static bool insert_skipped_caller(struct callchain *chain, const struct symbol *leaf_function)
{
	const struct stack_frame *outer = &chain->frames[1];
	const struct symbol *function = chain->count > 1 ? get_function(outer, true) : NULL;
	struct dso *dso = chain->frames->location.dso;
	const struct insn *call;
	struct stack_frame frame;

	if (!function || outer->location.dso != dso)
		return false;
	call = find_adjacent_call(dso, function, outer->location.address, true);
	function = call && call->flow == FLOW_CALL ? dso_find_symbol(dso, call->target) : NULL;
	call = function ? find_direct_call(dso, function, leaf_function) : NULL;
	if (!call)
		return false;
	frame = make_return_frame(*outer, call);
	replace_frames(chain, 1, 0, &frame);
	return true;
}

/* If @function is among the innermost callers, the index of its frame; otherwise 0. */
static size_t find_caller_frame(const struct callchain *chain, const struct symbol *function)
{
	for (size_t i = 1; i < MIN(chain->count, MAX_ENTERED_FRAMES + 1); i++) {
		if (get_function(&chain->frames[i], true) == function)
			return i;
	}
	return 0;
}

/* Moves the leaf of @chain, which lies in @landing_function, to @target in another function. */
static void move_leaf_across_call(struct callchain *chain, const struct symbol *landing_function,
				  bool lacks_caller, const struct stack_frame *target,
				  const struct symbol *target_function)
{
	const struct location landing = chain->frames->location;
	const struct insn *call =
		find_adjacent_call(landing.dso, landing_function, landing.address, true);
	bool has_returned = is_direct_call_to(landing.dso, call, target_function);
	size_t caller_index = has_returned ? 0 : find_caller_frame(chain, target_function);
	struct stack_frame frame;

	/* If the target's function is the caller that was skipped, the other frames are its own. */
	if (!has_returned && lacks_caller && !call)
		caller_index = 0;
	if (!caller_index && !has_returned &&
	    !(call && call->address + call->length == landing.address)) {
		const struct insn *direct =
			find_direct_call(landing.dso, landing_function, target_function);
		const struct insn *exit = find_adjacent_call(target->location.dso, target_function,
							     target->location.address, false);

		/* Without a call to leave by, the target's function returned or made a tail call. */
		if (direct || exit)
			call = direct;
	}
	if (!caller_index && call) {
		frame = make_return_frame(*chain->frames, call);
		replace_frames(chain, 1, 0, &frame);
	}
	replace_frames(chain, 0, caller_index + 1, target);
}

void callchain_move_leaf(struct callchain *chain, struct stack_frame target)
{
	const struct symbol *landing_function, *target_function;
	size_t kernel_count = 0;
	bool lacks_caller;

	while (!is_kernel_frame(&target) && kernel_count < chain->count &&
	       is_kernel_frame(&chain->frames[kernel_count]))
		kernel_count++;
	replace_frames(chain, 0, kernel_count, NULL);
	if (!chain->count || is_kernel_frame(&target) != is_kernel_frame(chain->frames)) {
		replace_frames(chain, 0, 0, &target);
		return;
	}
	landing_function = chain->count > 1 ? get_function(chain->frames, false) : NULL;
	target_function = get_function(&target, false);
	/* The kernel's own unwinder, like DWARF, finds every caller. */
	lacks_caller = landing_function && !chain->has_every_caller && !is_kernel_frame(&target) &&
		       unwind_lacks_frame_record(chain->frames->location.dso,
						 chain->frames->location.address) &&
		       !insert_skipped_caller(chain, landing_function);
	if (landing_function && target_function && landing_function != target_function)
		move_leaf_across_call(chain, landing_function, lacks_caller, &target,
				      target_function);
	else
		chain->frames[0] = target;
}
