// SPDX-License-Identifier: LGPL-2.1-or-later
/* Formats PEBS and IBS data, registers and branch records. */
#include "fields.h"
#include "perfdata/ibs.h"

#define GET_NAME(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)

static const char *get_memory_operation(union perf_mem_data_src source)
{
	if (source.mem_op & PERF_MEM_OP_LOAD)
		return "load";
	if (source.mem_op & PERF_MEM_OP_STORE)
		return "store";
	return source.mem_op & PERF_MEM_OP_PFETCH ? "prefetch" : NULL;
}

static const char *get_memory_level(union perf_mem_data_src source)
{
	static const char *const names_by_number[] = {
		[1] = "L1", "L2",	  "L3",	       "L4",  "L2-miss-buffer", "memory-side-cache",
		"L0",	    "uncached",	  [9] = "CXL", "I/O", "cache",		"fill-buffer",
		"RAM",	    "persistent",
	};
	/* The older form has a bit for each level, from PERF_MEM_LVL_L1 on. */
	static const char *const names_by_bit[] = {
		"L1",	      "fill-buffer",  "L2",	      "L3",  "RAM",	 "remote-RAM",
		"remote-RAM", "remote-cache", "remote-cache", "I/O", "uncached",
	};
	unsigned int bits = source.mem_lvl / PERF_MEM_LVL_L1;

	return GET_NAME(names_by_number, (size_t)source.mem_lvl_num) ?:
		       (bits ? names_by_bit[__builtin_ctz(bits)] : NULL);
}

static void put_data_source(struct row *row, bool is_known, uint64_t value)
{
	const union perf_mem_data_src source = { .val = value };

	row_address(row, "data_source", is_known, value);
	row_text(row, "memory_op", get_memory_operation(source));
	row_text(row, "memory_level", get_memory_level(source));
	row_flag(row, "memory_miss", source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS),
		 source.mem_lvl & PERF_MEM_LVL_MISS);
	row_flag(row, "tlb_miss", source.mem_dtlb & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS),
		 source.mem_dtlb & PERF_MEM_TLB_MISS);
	row_flag(row, "locked", is_known && !(source.mem_lock & PERF_MEM_LOCK_NA),
		 source.mem_lock & PERF_MEM_LOCK_LOCKED);
}

/* For an event without an address or a latency, the kernel and the hardware write 0. */
void put_memory(struct row *row, uint64_t requested_types, uint64_t type,
		const struct pmuskid_sample *sample)
{
	if (requested_types & PERF_SAMPLE_ADDR)
		row_address(row, "data_address", sample->data_address, sample->data_address);
	if (requested_types & PERF_SAMPLE_PHYS_ADDR)
		row_address(row, "physical_address", sample->physical_address,
			    sample->physical_address);
	if (requested_types & PERF_SAMPLE_WEIGHT_TYPE)
		row_number(row, "latency", sample->latency, sample->latency);
	if (requested_types & PERF_SAMPLE_WEIGHT_STRUCT) {
		row_number(row, "instruction_latency", sample->instruction_latency,
			   sample->instruction_latency);
		row_number(row, "retire_latency", sample->retire_latency, sample->retire_latency);
	}
	if (requested_types & PERF_SAMPLE_DATA_SRC)
		put_data_source(row, type & PERF_SAMPLE_DATA_SRC, sample->data_source);
	if (requested_types & PERF_SAMPLE_TRANSACTION)
		row_address(row, "transaction", type & PERF_SAMPLE_TRANSACTION,
			    sample->transaction);
}

static const char *get_ibs_kind(const struct ibs_op *op)
{
	if (op->branch)
		return op->is_return ? "return" : "branch";
	if (op->load)
		return op->store ? "load-store" : "load";
	return op->store ? "store" : "other";
}

void put_ibs(struct row *row, const void *raw, size_t size)
{
	struct ibs_op op;
	bool is_known = ibs_op_decode(raw, size, &op), memory = op.load || op.store;

	row_text(row, "ibs_op", is_known ? get_ibs_kind(&op) : NULL);
	row_flag(row, "ibs_ip_invalid", is_known, !op.ip_valid);
	row_flag(row, "ibs_microcode", is_known, op.microcode);
	row_number(row, "ibs_tag_to_retire", is_known, op.tag_to_retire);
	row_number(row, "ibs_completion_to_retire", is_known, op.completion_to_retire);
	row_flag(row, "ibs_taken", op.branch, op.taken);
	row_flag(row, "ibs_mispredicted", op.branch, op.mispredicted);
	row_address(row, "ibs_target", op.has_target, op.target);
	row_address(row, "ibs_data_address", op.has_address, op.address);
	row_address(row, "ibs_physical_address", op.has_physical_address, op.physical_address);
	row_flag(row, "ibs_cache_miss", memory, op.cache_miss);
	row_flag(row, "ibs_tlb_miss", memory, op.tlb_miss);
	row_flag(row, "ibs_locked", memory, op.locked);
	row_signed(row, "ibs_miss_latency", op.miss_latency != PMUSKID_UNKNOWN, op.miss_latency);
}

void put_raw(struct row *row, const uint8_t *raw, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	if (!row_key(row, "raw", size))
		return;
	row_quote(row);
	for (size_t i = 0; i < size; i++)
		row_put(row, (char[]){ digits[raw[i] >> 4], digits[raw[i] & 15] }, 2);
	row_quote(row);
}

static void put_register_name(struct row *row, const char *arch, unsigned int number)
{
	static const char *const x86[] = { "rax", "rbx", "rcx", "rdx",	  "rsi", "rdi",
					   "rbp", "rsp", "rip", "rflags", "cs",	 "ss",
					   "ds",  "es",	 "fs",	"gs",	  "r8",	 "r9",
					   "r10", "r11", "r12", "r13",	  "r14", "r15" };
	static const char *const arm64[] = { [31] = "sp", "pc" };
	bool is_arm64 = !g_strcmp0(arch, "aarch64");
	const char *name = NULL;

	if (is_arm64)
		name = GET_NAME(arm64, number);
	else if (!g_strcmp0(arch, "x86_64"))
		name = GET_NAME(x86, number);
	row_puts(row, name ?: (is_arm64 && number < 31 ? "x" : "reg"));
	if (!name)
		row_put_decimal(row, number, 1);
}

/* An object in JSON; elsewhere NAME:VALUE, with spaces between them in CSV and commas in text. */
void put_registers(struct row *row, const char *key, const char *arch,
		   const struct pmuskid_regs *regs)
{
	bool json = row->format == PMUSKID_FORMAT_JSON;
	const uint64_t *value = regs->values;

	if (!row_key(row, key, regs->mask))
		return;
	row_puts(row, json ? "{" : "");
	for (uint64_t mask = regs->mask; mask; mask &= mask - 1) {
		if (mask != regs->mask)
			row_puts(row, row->format == PMUSKID_FORMAT_CSV ? " " : ",");
		row_quote(row);
		put_register_name(row, arch, __builtin_ctzll(mask));
		row_puts(row, json ? "\":\"" : ":");
		row_put_hex(row, *value++);
		row_quote(row);
	}
	row_puts(row, json ? "}" : "");
}

void put_branch_details(struct row *row, const struct perf_branch_entry *branch)
{
	static const char *const types[] = {
		[PERF_BR_COND] = "conditional",
		"jump",
		"indirect-jump",
		"call",
		"indirect-call",
		"return",
		"syscall",
		"sysret",
		"conditional-call",
		"conditional-return",
		"exception-return",
		"interrupt",
	};
	bool predicted_known = branch->mispred || branch->predicted;

	/* As perf script has it, within one cell. */
	if (row->format == PMUSKID_FORMAT_CSV) {
		row_puts(row, !predicted_known ? "/-/" : branch->mispred ? "/M/" : "/P/");
		row_put_decimal(row, branch->cycles, 1);
		return;
	}
	row_flag(row, "mispredicted", predicted_known, branch->mispred);
	row_number(row, "cycles", branch->cycles, branch->cycles);
	row_text(row, "type", GET_NAME(types, (size_t)branch->type));
}
