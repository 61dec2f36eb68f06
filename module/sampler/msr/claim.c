// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ownership of each CPU's registers. A CPU is programmed when the session is configured or the CPU
 * comes online. Its registers are restored on close, when it goes offline and before a suspend.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/random.h>

#include "claim.h"
#include "counter.h"
#include "exclusive_event.h"
#include "ibs.h"
#include "lbr.h"
#include "nmi.h"
#include "pebs.h"
#include "pmu.h"
#include "core/cpu_lifecycle.h"
#include "core/tracepoint.h"
#include "sampler/events.h"

/* The maximum delay from an overflow to its NMI. perf's AMD driver allows the same. */
#define LATE_NMI_MS 100
#define POLL_INTERVAL (HZ / 4)

static const struct pmuskid_source *find_source(const struct x86_pmu_caps *pmu)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	unsigned int i;

	for (i = 0; i < sampler->config.nr_counters; i++) {
		u32 core_id = sampler->config.counters[i].core_id;

		if (!core_id || core_id == pmu->core_id)
			return &sampler->sources[i];
	}
	return NULL;
}

static int program_cpu(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	const struct pmuskid_counter *counter = cpu->source->counter;
	int err;

	cpu->intel = pmu->kind == X86_PMU_INTEL;
	cpu->ibs = counter->index == PMUSKID_INDEX_IBS;
	if (cpu->ibs)
		return ibs_prepare(cpu);
	err = counter_prepare(cpu, pmu);
	if (!err && counter->precise)
		err = pebs_prepare(cpu, pmu);
	if (!err && pmuskid_msr_owner->config.sample_type & PERF_SAMPLE_BRANCH_STACK)
		err = lbr_prepare(cpu, pmu);
	return err;
}

/* Also unwinds a failed start_cpu(). */
static void stop_cpu(struct pmuskid_cpu_client *client, unsigned int cpu_index)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	local_irq_disable();
	if (cpu->ready) {
		msr_pause_counter(cpu);
		WRITE_ONCE(cpu->ready, false);
		if (cpu->ack_msr)
			native_wrmsrq(cpu->ack_msr, cpu->ack_bits);
		if (!cpu->ibs)
			apic->write(APIC_LVTPC, cpu->lvtpc);
	}
	msr_restore_saved(cpu);
	local_irq_enable();
	pebs_release(cpu);
	exclusive_event_release(cpu);
}

static int start_cpu(struct pmuskid_cpu_client *client, unsigned int cpu_index)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	struct x86_pmu_caps pmu;
	int err;

	x86_pmu_read_caps(&pmu);
	cpu->source = find_source(&pmu);
	if (!cpu->source)
		return 0;
	err = msr_uses_pebs() ? pebs_allocate(cpu) : 0;
	if (!err && pmu.version >= 6)
		err = exclusive_event_create(cpu, &pmu);

	local_irq_disable();
	if (!err)
		err = program_cpu(cpu, &pmu);
	if (!err) {
		/* IBS has its own LVT entry, and leaves LVTPC to perf. */
		if (!cpu->ibs) {
			cpu->lvtpc = apic->read(APIC_LVTPC);
			apic->write(APIC_LVTPC, APIC_DM_NMI);
		}
		WRITE_ONCE(cpu->ready, true);
		msr_resume_counter(cpu);
	}
	local_irq_enable();
	if (err)
		stop_cpu(client, cpu_index);
	return err;
}

static void abort_session(struct pmuskid_cpu_client *client, int err)
{
	pmuskid_session_abort(&pmuskid_msr_owner->session,
			      pmuskid_error_to_reason(err) ?: PMUSKID_REASON_UNSCHEDULED);
}

static struct pmuskid_cpu_client cpu_client = {
	.start = start_cpu,
	.stop = stop_cpu,
	.report_error = abort_session,
};

/* kvm_intel has a directory in /sys/module even when it is built in. */
bool msr_is_kvm_loaded(void)
{
	struct kobject *kvm = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, "kvm_intel");

	kobject_put(kvm);
	return kvm;
}

/*
 * KVM disables only perf's PEBS at VM entry, so raw PEBS would write records through a guest's page
 * tables. This notifier runs before kvm_intel's init function, and so before any guest.
 */
static int handle_module_load(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (state != MODULE_STATE_COMING || strcmp(module->name, "kvm_intel") != 0 ||
	    !msr_uses_pebs())
		return NOTIFY_DONE;
	pmuskid_session_abort(&pmuskid_msr_owner->session, PMUSKID_REASON_KVM);
	pmuskid_cpu_client_unregister(&cpu_client);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = handle_module_load };

/*
 * PEBS records carry no task ID, and perf keeps an event scheduled across a switch between related
 * threads, so flush the records at every context switch.
 */
static void handle_sched_switch(void *data, bool preempt, struct task_struct *prev,
				struct task_struct *next, unsigned int state)
{
	msr_flush_pebs();
}

static struct pmuskid_probe switch_probe = { "sched_switch", handle_sched_switch };

/* Reads the events periodically, so that msr_pmu_read() restarts a counter whose NMI was lost. */
static void poll_counters(struct work_struct *work)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	struct pmuskid_stats stats;

	/* An ioctl may hold the lock for long; retry after the next interval. */
	if (mutex_trylock(&sampler->session.lock)) {
		pmuskid_sampler_read(sampler, &stats);
		mutex_unlock(&sampler->session.lock);
	}
	schedule_delayed_work(to_delayed_work(work), POLL_INTERVAL);
}

static DECLARE_DELAYED_WORK(poll_work, poll_counters);

/* An NMI can follow the disabling of a counter on AMD, or of any counter that has overflowed. */
static bool may_get_late_nmi(void)
{
	int cpu_index;

	for_each_online_cpu(cpu_index) {
		struct msr_cpu *cpu = per_cpu_ptr(&pmuskid_msr_cpu, cpu_index);

		if (READ_ONCE(cpu->nmi_pending) || (!cpu->intel && cpu->window_tsc))
			return true;
	}
	return false;
}

/* Also unwinds a failed msr_claim_hardware(). */
void msr_release_hardware(void)
{
	cancel_delayed_work_sync(&poll_work);
	unregister_module_notifier(&module_notifier);
	if (switch_probe.tracepoint)
		pmuskid_probes_detach(&switch_probe, 1);
	if (may_get_late_nmi())
		msleep(LATE_NMI_MS);
	pmuskid_cpu_client_unregister(&cpu_client);
	msr_unregister_nmi();
	counter_release_all();
}

int msr_claim_hardware(const struct x86_pmu_caps *pmu)
{
	int cpu, err;

	for_each_possible_cpu(cpu)
		per_cpu(pmuskid_msr_cpu, cpu) =
			(struct msr_cpu){ .cpu = cpu, .seed = get_random_u64() };
	/* IBS uses no core counter, so it can run beside perf events and the NMI watchdog. */
	err = msr_uses_ibs() ? 0 : counter_reserve_all(pmu);
	if (!err)
		err = msr_register_nmi();
	if (!err)
		err = register_module_notifier(&module_notifier);
	if (!err && msr_is_batching())
		err = pmuskid_probes_attach(&switch_probe, 1);

	/* Check again, now that the module notifier covers any later load. */
	if (!err && msr_uses_pebs() && msr_is_kvm_loaded())
		err = pmuskid_reason_to_error(KVM);
	if (!err)
		err = pmuskid_cpu_client_register(&cpu_client);
	if (!err)
		schedule_delayed_work(&poll_work, POLL_INTERVAL);
	return err;
}
