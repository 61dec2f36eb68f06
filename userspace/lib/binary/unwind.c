// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * libdw interprets the call frame information, and this file applies its rules. libdwfl's own
 * unwinder needs a Dwfl for each state of each address space, and parses the rules for every frame.
 */
#include <dwarf.h>

#include "image.h"
#include "unwind.h"

#define MAX_EXPRESSION_DEPTH 16
/* Pointer authentication signs a return address in its upper bits. */
#define ARM64_ADDRESS_MASK (UINT64_MAX >> 16)

struct abi {
	unsigned int word_size;
	unsigned int register_count;
	unsigned int stack_pointer;
	unsigned int frame_pointer;
	unsigned int instruction_pointer; /* which the rule for a PLT reads; arm64 has none */
};

static struct abi get_abi(int machine)
{
	if (machine == EM_AARCH64)
		return (struct abi){ 8, 32, 31, 29, UINT_MAX };
	return machine == EM_386 ? (struct abi){ 4, 8, 4, 5, 8 } : (struct abi){ 8, 16, 7, 6, 16 };
}

/* The rules at @address, or NULL. */
static Dwarf_Frame *get_frame_rules(struct dso *dso, uint64_t address)
{
	struct dso_image *image = dso_get_image(dso);
	struct elf_file *file = image->file;
	Dwarf_Frame *rules = NULL;
	Dwarf_Addr bias;

	if (!file)
		return NULL;
	if (!image->frame_rules)
		image->frame_rules = g_hash_table_new_full(NULL, NULL, NULL, free);
	if (g_hash_table_lookup_extended(image->frame_rules, GSIZE_TO_POINTER(address), NULL,
					 (void **)&rules))
		return rules;
	dwarf_cfi_addrframe(dwfl_module_eh_cfi(file->module, &bias), address, &rules);
	file = rules ? NULL : image_find_file_with_section(dso, ".debug_frame");
	if (file)
		dwarf_cfi_addrframe(dwarf_getcfi(elf_file_get_dwarf(file)), address, &rules);
	g_hash_table_insert(image->frame_rules, GSIZE_TO_POINTER(address), rules);
	return rules;
}

static bool read_stack(const struct unwind_state *state, uint64_t address, uint64_t *value)
{
	size_t word_size = get_abi(state->machine).word_size;
	uint64_t offset = address - state->stack_address;

	if (offset > state->stack_size || state->stack_size - offset < word_size)
		return false;
	*value = 0;
	memcpy(value, state->stack + offset, word_size);
	return true;
}

static bool read_register(const struct unwind_state *state, uint64_t number, uint64_t *value)
{
	struct abi abi = get_abi(state->machine);

	*value = number < abi.register_count ? state->registers[number] : state->ip;
	return number < abi.register_count || number == abi.instruction_pointer;
}

static bool apply_binary_operator(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* Supports the operations that compilers, linkers and glibc use in call frame information. */
static bool evaluate_expression(const struct unwind_state *state, uint64_t cfa, const Dwarf_Op *op,
				size_t op_count, uint64_t *result)
{
	uint64_t stack[MAX_EXPRESSION_DEPTH + 1] = {}, *top = stack;
	bool is_valid = true;

	for (; is_valid && op_count && top < stack + MAX_EXPRESSION_DEPTH; op++, op_count--) {
		switch (op->atom) {
		case DW_OP_call_frame_cfa:
			*++top = cfa;
			break;
		case DW_OP_lit0 ... DW_OP_lit31:
			*++top = op->atom - DW_OP_lit0;
			break;
		case DW_OP_const1u ... DW_OP_consts:
			*++top = op->number;
			break;
		case DW_OP_breg0 ... DW_OP_breg31:
			is_valid = read_register(state, op->atom - DW_OP_breg0, ++top);
			*top += op->number;
			break;
		case DW_OP_regx:
		case DW_OP_bregx:
			is_valid = read_register(state, op->number, ++top);
			*top += op->number2;
			break;
		case DW_OP_plus_uconst:
			*top += op->number;
			break;
		case DW_OP_deref:
			is_valid = read_stack(state, *top, top);
			break;
		case DW_OP_stack_value:
			break;
		default:
			is_valid = top > stack && apply_binary_operator(op->atom, top - 1, *top);
			top -= is_valid;
		}
	}
	*result = *top;
	return is_valid && !op_count && top > stack;
}

/* The caller's value of register @number. Returns false if the rules do not give one. */
static bool restore_register(const struct unwind_state *state, Dwarf_Frame *rules, uint64_t cfa,
			     int number, uint64_t *value)
{
	Dwarf_Op storage[3], *ops;
	size_t op_count;
	uint64_t result;

	if (dwarf_frame_register(rules, number, storage, &ops, &op_count))
		return false;
	/* No operations and no list mean "same value", as for the link register of a leaf. */
	if (!op_count)
		return !ops && read_register(state, number, value);
	if (!evaluate_expression(state, cfa, ops, op_count, &result))
		return false;
	if (ops[op_count - 1].atom != DW_OP_stack_value && ops->atom != DW_OP_regx)
		return read_stack(state, result, value);
	*value = result;
	return true;
}

static bool apply_rules(const struct unwind_state *state, Dwarf_Frame *rules,
			struct unwind_state *caller)
{
	struct abi abi = get_abi(state->machine);
	bool is_signal_frame;
	int return_register = dwarf_frame_info(rules, NULL, NULL, &is_signal_frame);
	size_t op_count;
	Dwarf_Op *ops;
	uint64_t cfa;

	if (dwarf_frame_cfa(rules, &ops, &op_count) ||
	    !evaluate_expression(state, 0, ops, op_count, &cfa))
		return false;
	caller->is_return_address = !is_signal_frame;
	caller->registers[abi.stack_pointer] = cfa;
	/* A register that an epilogue has popped lies below the recorded stack, and is current. */
	for (unsigned int i = 0; i < abi.register_count; i++)
		restore_register(state, rules, cfa, (int)i, &caller->registers[i]);
	return restore_register(state, rules, cfa, return_register, &caller->ip);
}

static bool follow_frame_pointer(const struct unwind_state *state, struct unwind_state *caller)
{
	struct abi abi = get_abi(state->machine);
	uint64_t record = state->registers[abi.frame_pointer];

	caller->is_return_address = true;
	caller->registers[abi.stack_pointer] = record + 2UL * abi.word_size;
	return read_stack(state, record, &caller->registers[abi.frame_pointer]) &&
	       read_stack(state, record + abi.word_size, &caller->ip);
}

bool unwind_frame(struct dso *dso, uint64_t address, struct unwind_state *state)
{
	/* A call that does not return can be the last instruction of its function. */
	Dwarf_Frame *rules = get_frame_rules(dso, address - state->is_return_address);
	unsigned int stack_pointer = get_abi(state->machine).stack_pointer;
	const struct unwind_state callee = *state;

	if (!(rules ? apply_rules(&callee, rules, state) : follow_frame_pointer(&callee, state)))
		return false;
	if (state->machine == EM_AARCH64)
		state->ip &= ARM64_ADDRESS_MASK;
	/* Only an interrupted arm64 leaf can share its caller's stack pointer. */
	return state->ip && state->registers[stack_pointer] >=
				    callee.registers[stack_pointer] + callee.is_return_address;
}

bool unwind_lacks_frame_record(struct dso *dso, uint64_t address)
{
	unsigned int frame_pointer = get_abi(dso_get_machine(dso)).frame_pointer;
	Dwarf_Frame *rules = get_frame_rules(dso, address);
	Dwarf_Op storage[3], *ops;
	size_t op_count;

	if (!rules)
		return false;
	/* On arm64, GCC keeps the CFA relative to SP even after it has stored a frame record. */
	if (dso_get_machine(dso) == EM_AARCH64)
		return !dwarf_frame_register(rules, (int)frame_pointer, storage, &ops, &op_count) &&
		       !op_count;
	return !dwarf_frame_cfa(rules, &ops, &op_count) && op_count &&
	       ops->atom != DW_OP_breg0 + frame_pointer &&
	       (ops->atom != DW_OP_bregx || ops->number != frame_pointer);
}

bool unwind_has_same_frame(struct dso *dso, uint64_t address, uint64_t other_address)
{
	Dwarf_Frame *rules = get_frame_rules(dso, address);
	Dwarf_Frame *other_rules = get_frame_rules(dso, other_address);
	Dwarf_Op *cfa, *other_cfa;
	size_t op_count, other_op_count;

	if (!rules || !other_rules)
		return rules == other_rules;
	return !dwarf_frame_cfa(rules, &cfa, &op_count) &&
	       !dwarf_frame_cfa(other_rules, &other_cfa, &other_op_count) && op_count == 1 &&
	       other_op_count == 1 && cfa->atom == other_cfa->atom &&
	       cfa->number == other_cfa->number && cfa->number2 == other_cfa->number2;
}
