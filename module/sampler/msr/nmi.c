// SPDX-License-Identifier: GPL-2.0-only
/*
 * The msr back end's NMI handlers. Each kind of session registers a specialised handler, so that a
 * plain sample executes no test that it does not need.
 *
 * perf's throttling does not apply here, so three guards abort a session that would stall a CPU.
 * They limit the NMI rate, consecutive samples with a high overshoot, and the time in other NMI
 * handlers.
 */
#include <asm/nmi.h>

#include "counter.h"
#include "ibs.h"
#include "lbr.h"
#include "nmi.h"
#include "pebs.h"

#define HANDLER_NAME "pmuskid"
#define LAST_HANDLER_NAME "pmuskid last"
#define MAX_NMIS_PER_MS 500
#define LATE_NMI_WINDOWS 25
#define MAX_EXCESS_WINDOWS 8

static void check_rate_and_start_window(struct msr_cpu *cpu, u64 elapsed)
{
	u64 samples = cpu->ring->delivered + cpu->ring->dropped - cpu->window_samples;

	/* In batch mode the sample count is not the NMI count. */
	if (!msr_is_batching() && samples > div_u64(elapsed, tsc_khz) * MAX_NMIS_PER_MS)
		msr_abort_storm(cpu);
	msr_start_window(cpu);
}

static u64 get_sample_time(struct msr_cpu *cpu)
{
	u64 tsc = rdtsc();

	if (likely(tsc - cpu->window_tsc < cpu->window_ticks))
		return msr_tsc_to_ns(cpu, tsc);
	check_rate_and_start_window(cpu, tsc - cpu->window_tsc);
	return cpu->window_ns;
}

/* A high overshoot is not subtracted from the next period, which would then be too short. */
static void account_high_overshoot(struct msr_cpu *cpu, u64 overshoot, u64 period)
{
	cpu->storm_count =
		cpu->next_overflow == cpu->overflow_after_high_overshoot ? cpu->storm_count + 1 : 0;
	if (cpu->storm_count > PMUSKID_MAX_HIGH_OVERSHOOTS && !cpu->event->attr.exclude_kernel)
		msr_abort_storm(cpu);
	cpu->next_overflow += overshoot;
	cpu->overflow_after_high_overshoot = cpu->next_overflow + period;
}

/*
 * Programs the next overflow @period events after the last one. Handlers call this last, because
 * stack unwinding could consume a whole period. If kernel mode is counted, this excludes the
 * handler's own events, as perf does.
 */
static void reload_counter(struct msr_cpu *cpu, u64 overshoot, u64 period)
{
	u64 remaining;

	if (unlikely(overshoot >= period >> cpu->overshoot_shift)) {
		account_high_overshoot(cpu, overshoot, period);
		remaining = period;
		cpu->next_overflow += period;
	} else {
		remaining = counter_limit_reload(cpu, period - overshoot, period);
		cpu->next_overflow += overshoot + remaining;
	}
	cpu->period = period;
	if (cpu->ds) {
		/* handle_pebs_nmi() has already disabled the counter. */
		counter_load_period(cpu, remaining);
		counter_ack_overflow(cpu, true);
	} else {
		counter_rearm(cpu, remaining, cpu->intel);
	}
}

static bool was_recently_active(const struct msr_cpu *cpu)
{
	return cpu->window_tsc && rdtsc() - cpu->window_tsc < LATE_NMI_WINDOWS * cpu->window_ticks;
}

/* Claims the NMI only if it is the late NMI of a counter that has since been paused. */
static int handle_nmi_without_overflow(struct msr_cpu *cpu)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	bool ready = READ_ONCE(cpu->ready);
	bool masked = ready && cpu->pmi_may_mask && apic->read(APIC_LVTPC) & APIC_LVT_MASKED;

	cpu->handled_tsc = 0;
	/* On Intel, a PMI masks LVTPC, except under older KVM. On AMD only the time is evidence. */
	if (!masked && !cpu->nmi_pending && ((cpu->intel && ready) || !was_recently_active(cpu)))
		return NMI_DONE;
	if (ready)
		counter_ack_overflow(cpu, cpu->intel);
	if (cpu->nmi_pending) {
		cpu->nmi_pending = false;
		atomic64_dec(&sampler->lost);
		atomic64_inc(&sampler->late);
	}
	return NMI_HANDLED;
}

/* With PEBS the counter restarts from zero at the record, so the overshoot is measured from it. */
static noinline int handle_nmi_slow(unsigned int type, struct pt_regs *regs)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	s64 overshoot = READ_ONCE(cpu->ring) ? counter_read_overshoot(cpu) : -1;
	struct pmuskid_sample_data hit;

	if (overshoot < 0 || (cpu->ds && !pebs_has_records(cpu)))
		return handle_nmi_without_overflow(cpu);
	hit = (struct pmuskid_sample_data){
		.landing = regs,
		.ip = regs->ip,
		.misc = msr_get_cpumode(!user_mode(regs)),
		.extra = pmuskid_encode_overshoot(overshoot),
		.time = get_sample_time(cpu),
		.period = cpu->period,
	};
	if (cpu->lbr_depth)
		lbr_read(cpu, &hit);
	if (cpu->ds)
		pebs_deliver(cpu, &hit);
	else
		pmuskid_sample_write(cpu->source, &hit);
	reload_counter(cpu, overshoot, pmuskid_draw_period(pmuskid_msr_owner, &cpu->seed));
	cpu->handled_tsc = rdtsc();
	return NMI_HANDLED;
}

/*
 * The fast path: a plain sample with a small overshoot, free space in the ring and an unexpired
 * time window. Every other case goes to handle_nmi_slow(), which replaces @cpu->handled_tsc.
 */
static __always_inline int handle_nmi_fast(struct pt_regs *regs, bool intel, bool varied)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	struct pmuskid_ring *ring = READ_ONCE(cpu->ring);
	u64 overshoot, period, tsc;

	if (unlikely(!ring || !pmuskid_ring_has_space(ring) || msr_interrupted_guest()))
		return handle_nmi_slow(NMI_LOCAL, regs);
	/* Fewer than 2^32 events fit in a time window, and before the overflow bit 31 is set. */
	overshoot = counter_read_low(cpu);
	tsc = rdtsc();
	cpu->handled_tsc = tsc;
	period = varied ? pmuskid_draw_period(pmuskid_msr_owner, &cpu->seed) : 0;
	if (unlikely(overshoot >= (varied ? period >> MSR_FAST_PATH_SHIFT : cpu->fast_path_limit) ||
		     tsc - cpu->window_tsc >= cpu->window_ticks))
		return handle_nmi_slow(NMI_LOCAL, regs);

	pmuskid_sample_write_fast(ring, pmuskid_get_cpumode(!user_mode(regs)), regs->ip,
				  msr_tsc_to_ns(cpu, tsc), cpu->cpu, overshoot + 1, varied,
				  cpu->period);
	if (!varied)
		period = cpu->fixed_period;
	cpu->next_overflow += period;
	cpu->period = period;
	counter_rearm(cpu, period - overshoot, intel);
	return NMI_HANDLED;
}

static notrace int handle_intel_fixed_nmi(unsigned int type, struct pt_regs *regs)
{
	return handle_nmi_fast(regs, true, false);
}

static notrace int handle_intel_varied_nmi(unsigned int type, struct pt_regs *regs)
{
	return handle_nmi_fast(regs, true, true);
}

static notrace int handle_amd_fixed_nmi(unsigned int type, struct pt_regs *regs)
{
	return handle_nmi_fast(regs, false, false);
}

static notrace int handle_amd_varied_nmi(unsigned int type, struct pt_regs *regs)
{
	return handle_nmi_fast(regs, false, true);
}

/* In batch mode the hardware reloads the counter at each record. */
static int handle_batch_nmi(void)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	struct debug_store *ds = cpu->ds;
	u64 window = cpu->window_tsc;

	if (!READ_ONCE(cpu->ring) || READ_ONCE(ds->pebs_index) < ds->pebs_interrupt_threshold)
		return handle_nmi_without_overflow(cpu);
	get_sample_time(cpu);
	cpu->storm_count = window == cpu->window_tsc ? cpu->storm_count + 1 : 0;
	/*
	 * The return path of this NMI can itself refill the buffer, so limit the NMIs in a window.
	 */
	if (cpu->storm_count > MSR_WINDOW_MS * MAX_NMIS_PER_MS / 8)
		msr_abort_storm(cpu);
	pebs_deliver_batch(cpu, cpu->ring);
	pebs_set_reload(cpu);
	counter_ack_overflow(cpu, true);
	cpu->handled_tsc = rdtsc();
	return NMI_HANDLED;
}

static void restart_pebs_counter(struct msr_cpu *cpu)
{
	if (READ_ONCE(cpu->ring))
		native_wrmsrq(cpu->select_msr, cpu->select);
}

/* IBS has no privilege filter. */
static bool counts_kernel(void)
{
	return msr_uses_ibs() || pmuskid_msr_owner->config.flags & PMUSKID_CONFIG_KERNEL;
}

/*
 * A PEBS counter must be disabled while its count or buffer is written. If it counts kernel mode,
 * it stays disabled until the other NMI handlers have run: Intel PT activates perf's handler
 * without reserving a counter, and that handler would consume a new record.
 */
static int handle_pebs_nmi(unsigned int type, struct pt_regs *regs)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	int handled;

	if (READ_ONCE(cpu->ring))
		native_wrmsrq(cpu->select_msr, 0);
	handled = msr_is_batching() ? handle_batch_nmi() : handle_nmi_slow(type, regs);
	if (!counts_kernel())
		restart_pebs_counter(cpu);
	return handled;
}

static int handle_ibs_nmi(unsigned int type, struct pt_regs *regs)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	if (!READ_ONCE(cpu->ring) || !ibs_handle_interrupt(cpu, regs, get_sample_time(cpu)))
		return handle_nmi_without_overflow(cpu);
	cpu->handled_tsc = rdtsc();
	return NMI_HANDLED;
}

/*
 * A counter that counts kernel mode also counts the other NMI handlers, such as firmware error
 * polling. With a period near their length it overflows as each NMI returns, at a low rate and with
 * a small overshoot. So accumulate the time in those handlers minus all other time. Each NMI adds
 * at most a window, since a hypervisor may preempt the CPU inside one.
 */
static void limit_other_handlers(struct msr_cpu *cpu)
{
	u64 now = rdtsc();
	s64 handler_ticks = min(now - cpu->handled_tsc, cpu->window_ticks);
	s64 other_ticks = cpu->handled_tsc - cpu->nmi_end_tsc;

	cpu->excess_handler_ticks =
		max(cpu->excess_handler_ticks + handler_ticks - other_ticks, 0LL);
	cpu->nmi_end_tsc = now;
	cpu->handled_tsc = 0;
	if (cpu->excess_handler_ticks > MAX_EXCESS_WINDOWS * cpu->window_ticks &&
	    READ_ONCE(cpu->ring))
		msr_abort_storm(cpu);
}

/* Runs after the handlers that were registered before the session, if kernel mode is counted. */
static notrace int finish_nmi(unsigned int type, struct pt_regs *regs)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	if (cpu->handled_tsc)
		limit_other_handlers(cpu);
	if (cpu->ds)
		restart_pebs_counter(cpu);
	return NMI_DONE;
}

static struct nmiaction action = {
	.list = LIST_HEAD_INIT(action.list),
	.flags = NMI_FLAG_FIRST,
	.name = HANDLER_NAME,
};

int msr_register_nmi(void)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	const struct pmuskid_config *config = &sampler->config;
	bool intel = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	bool with_period = config->sample_type & PERF_SAMPLE_PERIOD;
	int err;

	if (msr_uses_ibs())
		action.handler = handle_ibs_nmi;
	else if (sampler->precise)
		action.handler = handle_pebs_nmi;
	else if (!pmuskid_sampler_has_fast_path(sampler) || (config->spread && !with_period))
		action.handler = handle_nmi_slow;
	else if (with_period)
		action.handler = intel ? handle_intel_varied_nmi : handle_amd_varied_nmi;
	else
		action.handler = intel ? handle_intel_fixed_nmi : handle_amd_fixed_nmi;
	err = __register_nmi_handler(NMI_LOCAL, &action);
	if (!err && counts_kernel())
		err = register_nmi_handler(NMI_LOCAL, finish_nmi, 0, LAST_HANDLER_NAME);
	return err;
}

/* The kernel ignores the name of a handler that is not registered. */
void msr_unregister_nmi(void)
{
	unregister_nmi_handler(NMI_LOCAL, LAST_HANDLER_NAME);
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
}
