// SPDX-License-Identifier: GPL-2.0-only
/* The last branch records of Nehalem to Rocket Lake. Architectural LBRs are left to perf. */
#include <linux/bitfield.h>

#include "lbr.h"

#define CAP_FORMAT GENMASK_ULL(5, 0)
#define SELECT_NOT_KERNEL BIT_ULL(0)
#define SELECT_NOT_USER BIT_ULL(1)
#define STATUS_FROZEN BIT_ULL(58)
#define DEBUGCTL_BITS (DEBUGCTLMSR_LBR | DEBUGCTLMSR_FREEZE_LBRS_ON_PMI)

enum {
	FORMAT_FLAGS = 3, /* the first with a misprediction bit, in the source's top bit */
	FORMAT_INFO = 5,  /* flags and cycles in a third MSR */
	FORMAT_TIME = 6,  /* cycles in the target's top 16 bits */
	FORMAT_INFO2 = 7,
};

static unsigned int get_lbr_format(void)
{
	return FIELD_GET(CAP_FORMAT, msr_get_perf_capabilities());
}

/* CPUID does not report the depth. Probing the last MSR avoids a table of models. */
unsigned int lbr_get_depth(void)
{
	unsigned int format = get_lbr_format(), depth = format >= FORMAT_INFO ? 32 : 16;
	u64 value;

	if (format < FORMAT_FLAGS || format > FORMAT_INFO2 || boot_cpu_has(X86_FEATURE_ARCH_LBR))
		return 0;
	return rdmsrq_safe(MSR_LBR_NHM_FROM + depth - 1, &value) ? 0 : depth;
}

int lbr_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	u32 flags = pmuskid_msr_owner->config.flags;

	cpu->lbr_depth = lbr_get_depth();
	cpu->lbr_format = get_lbr_format();
	/* From version 4 a PMI freezes them by a status bit; before, it clears their enable bit. */
	if (pmu->version >= 4)
		cpu->ack_bits |= STATUS_FROZEN;
	if (!cpu->lbr_depth ||
	    msr_save_and_write(cpu, MSR_LBR_SELECT,
			       (flags & PMUSKID_CONFIG_KERNEL ? 0 : SELECT_NOT_KERNEL) |
				       (flags & PMUSKID_CONFIG_USER ? 0 : SELECT_NOT_USER)))
		return pmuskid_reason_to_error(NO_LBR);
	return 0;
}

/* Preserves the other DEBUGCTL bits, which debuggers use. */
static void set_debugctl(u64 bits)
{
	native_wrmsrq(MSR_IA32_DEBUGCTLMSR,
		      (native_rdmsrq(MSR_IA32_DEBUGCTLMSR) & ~DEBUGCTL_BITS) | bits);
}

/* Clears the records first, since they hold another task's branches. */
void lbr_start(struct msr_cpu *cpu)
{
	unsigned int i;

	for (i = 0; i < cpu->lbr_depth; i++)
		native_wrmsrq(MSR_LBR_NHM_FROM + i, 0);
	set_debugctl(DEBUGCTL_BITS);
}

void lbr_stop(void)
{
	set_debugctl(0);
}

static struct perf_branch_entry read_entry(unsigned int format, unsigned int index, u64 from)
{
	u64 to = native_rdmsrq(MSR_LBR_NHM_TO + index), flags = from, cycles = 0;

	if (format == FORMAT_INFO || format == FORMAT_INFO2) {
		flags = native_rdmsrq(MSR_LBR_INFO_0 + index);
		cycles = flags & LBR_INFO_CYCLES;
	} else {
		/* These formats predate five-level paging. */
		cycles = format == FORMAT_TIME ? to >> 48 : 0;
		from = sign_extend64(from, 47);
		to = sign_extend64(to, 47);
	}
	return (struct perf_branch_entry){
		.from = from,
		.to = to,
		.mispred = !!(flags & LBR_INFO_MISPRED),
		.predicted = !(flags & LBR_INFO_MISPRED),
		.cycles = cycles,
	};
}

/* Reads the records, newest first. */
void lbr_read(struct msr_cpu *cpu, struct pmuskid_sample_data *hit)
{
	unsigned int top = native_rdmsrq(MSR_LBR_TOS), entry_count;

	for (entry_count = 0; entry_count < cpu->lbr_depth; entry_count++) {
		unsigned int index = (top - entry_count) & (cpu->lbr_depth - 1);
		u64 from = native_rdmsrq(MSR_LBR_NHM_FROM + index);

		if (!from)
			break;
		cpu->branches[entry_count] = read_entry(cpu->lbr_format, index, from);
	}
	hit->branches = cpu->branches;
	hit->nr_branches = entry_count;
	if (!(cpu->ack_bits & STATUS_FROZEN))
		set_debugctl(DEBUGCTL_BITS);
}
