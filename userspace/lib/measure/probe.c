// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "binary/insn.h"
#include "fragment.h"
#include "probe.h"

#define SCRATCH_SIZE (1U << 16)

#ifdef __aarch64__
#define TAIL_STEPS 5
#else
#define TAIL_STEPS 4
#endif

/* The argument of the generated code */
struct probe_call {
	struct oneshot_request arming;
	uint64_t iterations;
	void *scratch;
	long result;
};

static_assert(offsetof(struct probe_call, arming.fd) == CALL_FD);
static_assert(offsetof(struct probe_call, arming.command) == CALL_COMMAND);
static_assert(offsetof(struct probe_call, arming.argument) == CALL_ARGUMENT);
static_assert(offsetof(struct probe_call, arming.head) == CALL_HEAD);
static_assert(offsetof(struct probe_call, iterations) == CALL_ITERATIONS);
static_assert(offsetof(struct probe_call, scratch) == CALL_SCRATCH);
static_assert(offsetof(struct probe_call, result) == CALL_RESULT);

DECLARE_FRAGMENT(enter);
DECLARE_FRAGMENT(arm);
DECLARE_FRAGMENT(start);
DECLARE_FRAGMENT(tail);
DECLARE_FRAGMENT(leave);

/* The last instruction of @code must be the conditional jump that closes the loop. */
static void set_last_jump_target(GByteArray *code, size_t target)
{
	uint8_t *last = code->data + code->len - sizeof(uint32_t);
	uint32_t word = target - code->len;

#ifdef __aarch64__
	memcpy(&word, last, sizeof(word));
	word |= ((target - (last - code->data)) / 4 & 0x7ffff) << 5;
#endif
	memcpy(last, &word, sizeof(word));
}

/* With a handler for its signal, INT3 comes back to the next instruction. */
static bool is_breakpoint(const uint8_t *code)
{
	return EM_NATIVE == EM_X86_64 && *code == 0xcc;
}

/*
 * Appends @fragment to @code and lists its steps. The order of execution is known past a jump to the
 * next instruction, a direct jump or call forwards, and the return from such a call. @trigger is an
 * offset in the body, or SIZE_MAX for the loop's own fragments, whose jumps are accounted for.
 */
static int add_fragment(struct probe *probe, GByteArray *code, struct code_fragment fragment,
			size_t trigger)
{
	size_t start = code->len, offset = start;
	bool has_call = false;
	struct insn insn;

	append_fragment(code, fragment, 1);
	while (offset < code->len) {
		struct probe_step step = { .offset = offset,
					   .is_trigger = offset - start == trigger };

		if (!insn_decode(EM_NATIVE, code->data + offset, code->len - offset, offset, &insn))
			return fail(-EINVAL, "the probe has no valid instruction at offset %zu",
				    offset - start);
		step.is_event = probe->has_static_events ? insn_can_cause(&insn, probe->cause) :
							   step.is_trigger;
		step.is_syscall = insn.flow == FLOW_SYSCALL;
		probe->has_syscall |= step.is_syscall;
		g_array_append_val(probe->steps, step);
		offset += insn.length;
		if (trigger == SIZE_MAX || is_breakpoint(code->data + step.offset) ||
		    insn.flow == FLOW_NEXT || insn.flow == FLOW_SYSCALL ||
		    (insn.flow == FLOW_COND && insn.target == offset) ||
		    (insn.flow == FLOW_RETURN && has_call))
			continue;
		if ((insn.flow == FLOW_JUMP || insn.flow == FLOW_CALL) && insn.target >= offset &&
		    insn.target <= code->len) {
			has_call |= insn.flow == FLOW_CALL;
			offset = insn.target;
		} else {
			probe->is_straight_line = false;
		}
	}
	return 0;
}

static void index_steps(struct probe *probe)
{
	uint32_t event_count = 0;

	for (guint i = 0; i < probe->steps->len; i++) {
		probe_get_step(probe, i)->prior_event_count = event_count;
		event_count += probe_get_step(probe, i)->is_event;
	}
	probe->loop_length = probe->steps->len - probe->loop_start;
	probe->loop_event_count =
		event_count - probe_get_step(probe, probe->loop_start)->prior_event_count;
	probe->poll_step = probe->steps->len - TAIL_STEPS;
	probe->decrement_step = probe->steps->len - 2;
}

static int emit_code(struct probe *probe, GByteArray *code, const struct pmuskid_probe_code *source,
		     uint64_t min_step_count)
{
	struct code_fragment body = { source->body,
				      (const uint8_t *)source->body + source->body_size };
	int err;

	append_fragment(code, FRAGMENT(enter), 1);
	g_byte_array_append(code, source->setup, source->setup_size);
	append_fragment(code, FRAGMENT(arm), 1);
	err = add_fragment(probe, code, FRAGMENT(start), SIZE_MAX);
	probe->loop_start = probe->steps->len;
	probe->body_offset = code->len;
	probe->body_size = source->body_size;
	while (!err && (!probe->copy_count ||
			(probe->steps->len < min_step_count &&
			 (probe->copy_count + 1) * source->body_size <= MAX_PROBE_CODE_SIZE))) {
		err = add_fragment(probe, code, body, source->trigger);
		probe->copy_count++;
	}
	if (!err)
		err = add_fragment(probe, code, FRAGMENT(tail), SIZE_MAX);
	if (err)
		return err;
	set_last_jump_target(code, probe->body_offset);
	append_fragment(code, FRAGMENT(leave), 1);
	index_steps(probe);
	return 0;
}

static void *map_memory(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		    -1, 0);
}

int probe_build(struct probe *probe, const struct pmuskid_probe_code *source,
		enum pmuskid_cause cause, uint64_t min_step_count)
{
	g_autoptr(GByteArray) code = g_byte_array_new();
	int err;

	*probe = (struct probe){
		.name = g_strdup(source->name ?: "custom"),
		.code = MAP_FAILED,
		.scratch = MAP_FAILED,
		.steps = g_array_new(FALSE, FALSE, sizeof(struct probe_step)),
		.cause = cause,
		.is_straight_line = true,
		.has_static_events =
			cause == PMUSKID_CAUSE_INSTRUCTION || cause == PMUSKID_CAUSE_BRANCH ||
			cause == PMUSKID_CAUSE_COND_BRANCH || cause == PMUSKID_CAUSE_LOAD,
		.has_trigger_events =
			cause == PMUSKID_CAUSE_FAR_BRANCH || cause == PMUSKID_CAUSE_BRANCH_MISS ||
			cause == PMUSKID_CAUSE_CACHE_MISS || cause == PMUSKID_CAUSE_DIVIDE,
	};
	if (!source->body_size || source->body_size > MAX_PROBE_CODE_SIZE ||
	    source->setup_size > MAX_PROBE_CODE_SIZE || source->trigger >= source->body_size)
		return fail(-EINVAL, "a probe's body takes 1 to %u bytes, with its trigger inside",
			    MAX_PROBE_CODE_SIZE);
	err = emit_code(probe, code, source, min_step_count);
	if (err)
		return err;

	probe->size = code->len;
	probe->code = map_memory(probe->size);
	probe->scratch = map_memory(SCRATCH_SIZE);
	if (probe->code == MAP_FAILED || probe->scratch == MAP_FAILED)
		return fail_errno("cannot allocate memory for the probe");
	memcpy(probe->code, code->data, probe->size);
	__builtin___clear_cache((char *)probe->code, (char *)probe->code + probe->size);
	if (mprotect(probe->code, probe->size, PROT_READ | PROT_EXEC))
		return fail_errno("cannot make the probe executable");
	return 0;
}

void probe_destroy(struct probe *probe)
{
	if (!probe->steps)
		return;
	if (probe->code != MAP_FAILED)
		munmap(probe->code, probe->size);
	if (probe->scratch != MAP_FAILED)
		munmap(probe->scratch, SCRATCH_SIZE);
	g_array_unref(probe->steps);
	g_free(probe->name);
	probe->steps = NULL;
}

long probe_run(const struct probe *probe, const struct oneshot_request *arming,
	       uint64_t max_iterations, uint64_t *iteration_count)
{
	struct probe_call call = { *arming, max_iterations, probe->scratch, 0 };

	((void (*)(struct probe_call *))probe->code)(&call);
	*iteration_count = max_iterations - call.iterations;
	return call.result;
}

const struct probe_step *probe_find_trigger(const struct probe *probe)
{
	const struct probe_step *step = probe_get_step(probe, 0);

	while (!step->is_trigger)
		step++;
	return step;
}

uint64_t probe_normalize_address(const struct probe *probe, uint64_t address)
{
	uint64_t body = (uintptr_t)probe->code + probe->body_offset;

	if (address - body >= (uint64_t)probe->copy_count * probe->body_size)
		return address;
	return body + (address - body) % probe->body_size;
}

void probe_describe_landing(const struct probe *probe, struct pmuskid_landing *landing)
{
	uint64_t offset = landing->address - (uintptr_t)probe->code;

	if (offset >= probe->size) {
		landing->symbol =
			g_strdup((int64_t)landing->address <= 0 ? "[kernel]" : "[after the probe]");
		return;
	}
	if (offset < probe->body_offset)
		landing->symbol =
			g_strdup_printf("%s-0x%" PRIx64, probe->name, probe->body_offset - offset);
	else
		landing->symbol =
			g_strdup_printf("%s+0x%" PRIx64, probe->name, offset - probe->body_offset);
	landing->instruction = insn_format(EM_NATIVE, probe->code + offset, probe->size - offset,
					   landing->address);
}
