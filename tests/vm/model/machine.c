// SPDX-License-Identifier: GPL-2.0-only
/* Creation, reset, and the way from RDMSR, WRMSR and RDPMC to the vendor's registers. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "pmu.h"
#include "hw/i386/apic_internal.h"
#include "system/reset.h"
#include "system/runstate.h"

#define MSR_DEBUGCTL 0x1d9
#define MISC_ENABLE_PERFMON BIT_ULL(7)
#define MISC_ENABLE_NO_BTS BIT_ULL(11)
#define MISC_ENABLE_NO_PEBS BIT_ULL(12)
#define RDPMC_FIXED BIT(30)

/* Every register that some PMU has. Those that this part lacks fault; QEMU would ignore them. */
static const struct {
	uint32_t first, last;
} pmu_msrs[] = {
	{ 0xc1, 0xc8 },
	{ 0x186, 0x18d },
	{ 0x1a6, 0x1a7 },
	{ 0x1c8, 0x1c9 },
	{ MSR_DEBUGCTL, MSR_DEBUGCTL },
	{ 0x309, 0x30f },
	{ 0x329, 0x329 },
	{ 0x345, 0x345 },
	{ 0x38d, 0x392 },
	{ 0x3f1, 0x3f7 },
	{ 0x4c1, 0x4c8 },
	{ 0x600, 0x600 },
	{ 0x680, 0x69f },
	{ 0x6c0, 0x6df },
	{ 0xdc0, 0xddf },
	{ 0x14ce, 0x14cf },
	{ 0x1900, 0x19ff },
	{ 0xc0000300, 0xc0000303 },
	{ 0xc0010000, 0xc0010007 },
	{ 0xc0010200, 0xc001020f },
	{ 0xc0011030, 0xc001103d },
};

static bool is_pmu_msr(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(pmu_msrs); i++)
		if (number >= pmu_msrs[i].first && number <= pmu_msrs[i].last)
			return true;
	return false;
}

/* Access a register that only holds its value. Setting a bit outside @writable faults. */
enum pmu_access pmu_register(struct pmu_msr *msr, uint64_t *reg, uint64_t writable)
{
	if (msr->write && (msr->value & ~writable))
		return PMU_FAULT;
	if (msr->write)
		*reg = msr->value;
	msr->value = *reg;
	return PMU_DONE;
}

enum pmu_access pmu_read_only(struct pmu_msr *msr, uint64_t value)
{
	msr->value = value;
	return msr->write ? PMU_FAULT : PMU_DONE;
}

/* Derive what runs from the control registers. */
void pmu_program(struct pmu *pmu)
{
	memset(pmu->running, 0, sizeof(pmu->running));
	pmu->running_mask = 0;
	pmu->timed = pmu_config.skid == SKID_CYCLES;

	if (pmu_part.generation & GEN_INTEL)
		intel_program(pmu);
	else if (pmu_part.generation & GEN_AMD)
		amd_program(pmu);
	pmu->timed |= pmu->lbr_running || pmu->ibs_running;
	follow_choose(pmu);
}

static enum pmu_access access_debugctl(struct pmu *pmu, struct pmu_msr *msr)
{
	/* Intel adds trace messages, branch trace store and the freeze bits. */
	uint64_t writable = pmu_part.generation & GEN_AMD ? 0x3f : 0x7fc3;
	enum pmu_access result = pmu_register(msr, &pmu->debugctl, writable);

	if (!pmu_config.btf)
		pmu->debugctl &= ~DEBUGCTL_BTF;
	return result;
}

static void count_access(const struct pmu *pmu, enum pmu_statistic statistic)
{
	log_count(statistic);
	if (pmu->env->hflags2 & HF2_NMI_MASK)
		log_count(STAT_ACCESSES_IN_NMI);
}

static enum pmu_access access_msr(struct pmu *pmu, struct pmu_msr *msr)
{
	enum pmu_access result = PMU_FAULT;

	if (!is_pmu_msr(msr->number))
		return PMU_NOT_MINE;

	if (msr->number == MSR_DEBUGCTL)
		result = access_debugctl(pmu, msr);
	else if (pmu_part.generation & GEN_INTEL)
		result = intel_access(pmu, msr);
	else if (pmu_part.generation & GEN_AMD)
		result = amd_access(pmu, msr);

	if (result == PMU_FAULT)
		log_count(STAT_MSR_FAULTS);
	else
		count_access(pmu, msr->write ? STAT_MSR_WRITES : STAT_MSR_READS);
	return result;
}

enum pmu_access x86_pmu_rdmsr(CPUX86State *env, uint32_t number, uint64_t *value)
{
	struct pmu_msr msr = { number };
	enum pmu_access result;

	if (number == MSR_IA32_MISC_ENABLE && (pmu_part.generation & GEN_INTEL)) {
		*value = env->msr_ia32_misc_enable | MISC_ENABLE_PERFMON | MISC_ENABLE_NO_BTS |
			 (pmu_part.pebs_format == PEBS_NONE ? MISC_ENABLE_NO_PEBS : 0);
		return PMU_DONE;
	}
	result = access_msr(env->pmu.state, &msr);
	*value = msr.value;
	return result;
}

enum pmu_access x86_pmu_wrmsr(CPUX86State *env, uint32_t number, uint64_t value)
{
	struct pmu *pmu = env->pmu.state;
	enum pmu_access result = access_msr(pmu, &(struct pmu_msr){ number, true, value });

	if (result == PMU_DONE) {
		pmu_retire_wrmsr(pmu);
		pmu_program(pmu);
		interrupt_sources_changed(pmu);
		follow_choose(pmu);
	}
	return result;
}

bool x86_pmu_rdpmc(CPUX86State *env, uint32_t index, uint64_t *value)
{
	struct pmu *pmu = env->pmu.state;

	if (index - RDPMC_FIXED < pmu->part->fixed)
		index = index - RDPMC_FIXED + FIRST_FIXED;
	else if (index >= pmu->part->general)
		return false;
	count_access(pmu, STAT_RDPMCS);
	*value = counter_read(&pmu->counter[index]);
	return true;
}

/* AMD's extended APIC space, through which IBS interrupts. @index is the offset divided by 16. */
uint32_t *x86_pmu_apic_register(CPUX86State *env, int index)
{
	struct pmu *pmu = env->pmu.state;

	if (pmu_part.ibs && index >= 0x40 && index <= 0x41)
		return &pmu->extended_apic[index - 0x40];
	if (pmu_part.ibs && index >= 0x50 && index < 0x50 + EXTENDED_LVTS)
		return &pmu->extended_lvt[index - 0x50];
	return NULL;
}

/* Power-on, and waking from suspend to RAM. INIT leaves the PMU alone, as on silicon. */
static void reset_pmu(void *opaque)
{
	struct pmu *pmu = opaque;

	memset(&pmu->step, 0, sizeof(*pmu) - offsetof(struct pmu, step));
	for (int index = 0; index < COUNTER_SLOTS; index++) {
		pmu->counter[index].index = index;
		counter_write(&pmu->counter[index], 0);
	}
	for (int index = 0; index < EXTENDED_LVTS; index++)
		pmu->extended_lvt[index] = APIC_LVT_MASKED;
	pmu->extended_apic[0] = EXTENDED_LVTS << 16;
	/* Software that knows nothing of the global control can still use the general counters. */
	pmu->global_control = pmu_general_mask(pmu);
	pmu->env->pmu.insn = 0;
	interrupt_raise_due(pmu);
	pmu_program(pmu);
}

static void request_wakeup(void *unused)
{
	qemu_system_wakeup_request(QEMU_WAKEUP_REASON_OTHER, NULL);
}

/* On a busy host, an alarm that the guest had set could go off before it was asleep. */
static void wake_soon(Notifier *notifier, void *unused)
{
	aio_bh_schedule_oneshot(qemu_get_aio_context(), request_wakeup, NULL);
}

static Notifier on_suspend = { .notify = wake_soon };

void x86_pmu_realize(X86CPU *cpu)
{
	struct pmu *pmu = g_new0(struct pmu, 1);
	guint32 seeds[2];

	if (!pmu_part.name) {
		config_load();
		log_open();
		timing_init();
		qemu_register_suspend_notifier(&on_suspend);
	}
	if (pmu_part.generation & (IS_AMD_CPU(&cpu->env) ? GEN_INTEL : GEN_AMD)) {
		error_report("PMUSKID_MODEL: cpu=%s needs the -cpu listed in tests/vm/model/cpus",
			     pmu_part.name);
		exit(EXIT_FAILURE);
	}

	seeds[0] = pmu_config.seed;
	seeds[1] = cpu->apic_id;
	pmu->env = &cpu->env;
	pmu->part =
		pmu_part.efficiency_core && cpu->apic_id % 2 ? pmu_part.efficiency_core : &pmu_part;
	pmu->random = g_rand_new_with_seed_array(seeds, ARRAY_SIZE(seeds));
	cpu->env.pmu.state = pmu;
	reset_pmu(pmu);
	qemu_register_reset(reset_pmu, pmu);
}
