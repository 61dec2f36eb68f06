// SPDX-License-Identifier: GPL-2.0-only
/*
 * AMD's instruction-based sampling of ops. The kernel routes its interrupt to the NMI on every CPU.
 * IBS counts at all privilege levels, and stops at each sample until it is re-enabled.
 */
#include <linux/bitfield.h>

#include "ibs.h"

#define PERIOD_LOW GENMASK_ULL(15, 0) /* holds bits 19:4 of the period */
#define PERIOD_HIGH GENMASK_ULL(26, 20)
#define CURRENT_COUNT GENMASK_ULL(58, 32)
#define CONFIG_BITS (PERIOD_LOW | PERIOD_HIGH | IBS_OP_CNT_CTL)
#define DATA3_LOAD BIT_ULL(0)
#define DATA3_MISS BIT_ULL(7)
#define DATA3_LINEAR_VALID BIT_ULL(17)
#define DATA3_PREFETCH BIT_ULL(21)
#define DATA3_LATENCY GENMASK_ULL(47, 32)
#define CAPS_SECOND_CONTROL BIT(13)
#define MIN_PERIOD 144

/* The PERF_SAMPLE_RAW layout of perf's IBS driver, so that perf's tools can decode it. */
struct ibs_raw {
	u32 caps;
	u64 control;
	u64 rip;
	u64 data;
	u64 data2;
	u64 data3;
	u64 linear;
	u64 physical;
	u64 target;
} __packed;

static u64 get_max_period(void)
{
	return PERIOD_LOW << 4 | (get_ibs_caps() & IBS_CAPS_OPCNTEXT ? PERIOD_HIGH : 0);
}

static u64 decode_period(u64 control)
{
	return (control & PERIOD_LOW) << 4 | (control & PERIOD_HIGH);
}

int ibs_check_present(void)
{
	if (!(get_ibs_caps() & IBS_CAPS_OPSAM))
		return pmuskid_reason_to_error(NO_PRECISE);
	/* perf's driver keeps IbsOpCtl2 at "disabled", and warns if that changes. */
	return get_ibs_caps() & CAPS_SECOND_CONTROL ? pmuskid_reason_to_error(NEW_PMU) : 0;
}

int ibs_validate(const struct pmuskid_counter *counter, const struct pmuskid_config *config)
{
	u32 caps = get_ibs_caps();
	int err = ibs_check_present();

	if (err)
		return err;
	if (counter->config & ~(caps & IBS_CAPS_OPCNT ? IBS_OP_CNT_CTL : 0) || counter->config1)
		return pmuskid_reason_to_error(EVENT);
	if (config->period + config->spread > get_max_period())
		return pmuskid_reason_to_error(PERIOD);
	return 0;
}

int ibs_prepare(struct msr_cpu *cpu)
{
	u64 control;

	if (rdmsrq_safe(MSR_AMD64_IBSOPCTL, &control))
		return pmuskid_reason_to_error(NO_PRECISE);
	/* Perf reserves nothing for IBS. */
	if (control & IBS_OP_ENABLE)
		return pmuskid_reason_to_error(HELD_BY_PERF);
	cpu->select_msr = MSR_AMD64_IBSOPCTL;
	cpu->select = cpu->source->counter->config | IBS_OP_ENABLE;
	/* The value is not saved: restoring it would stop perf, if perf takes IBS over. */
	return wrmsrq_safe(MSR_AMD64_IBSOPCTL, 0) ? pmuskid_reason_to_error(NO_PRECISE) : 0;
}

/*
 * @cpu->next_overflow already includes @period; it is corrected here for the hardware's rounding.
 */
void ibs_start(struct msr_cpu *cpu, u64 period, u64 initial_count)
{
	u64 hardware_period = clamp_t(u64, round_up(period, 16), MIN_PERIOD, get_max_period());
	u64 control =
		cpu->select | (hardware_period >> 4 & PERIOD_LOW) | (hardware_period & PERIOD_HIGH);

	cpu->next_overflow += hardware_period - initial_count - period;
	WRITE_ONCE(cpu->ibs_config, control & CONFIG_BITS);
	native_wrmsrq(MSR_AMD64_IBSOPCTL, control | FIELD_PREP(CURRENT_COUNT, initial_count));
}

/*
 * Reads IbsOpCtl into @control. perf programs IBS without any reservation, so if the period or mode
 * has changed, this aborts the session and returns false. The register must then be left to perf.
 */
static bool read_own_control(struct msr_cpu *cpu, u64 *control)
{
	u64 expected;

	/* Retry if an NMI started a new period between the two reads. */
	do {
		expected = READ_ONCE(cpu->ibs_config);
		*control = native_rdmsrq(MSR_AMD64_IBSOPCTL);
	} while (expected != READ_ONCE(cpu->ibs_config));
	if ((*control & CONFIG_BITS) == expected)
		return true;
	WRITE_ONCE(cpu->ring, NULL);
	pmuskid_session_abort(&pmuskid_msr_owner->session, PMUSKID_REASON_HELD_BY_PERF);
	return false;
}

/* Returns 0 once an op has been sampled, else minus the remainder of the period. */
static s64 decode_overshoot(u64 control)
{
	if (control & IBS_OP_VAL)
		return 0;
	return min_t(s64, FIELD_GET(CURRENT_COUNT, control) - decode_period(control), -1);
}

s64 ibs_read_overshoot(struct msr_cpu *cpu)
{
	u64 control;

	return read_own_control(cpu, &control) ? decode_overshoot(control) : -1;
}

s64 ibs_stop(struct msr_cpu *cpu)
{
	u64 control;

	if (!read_own_control(cpu, &control))
		return -1;
	/* Family 10h's erratum 420: with the period still set, the interrupt could never be cleared. */
	if (boot_cpu_data.x86 == 0x10)
		native_wrmsrq(MSR_AMD64_IBSOPCTL, control & ~PERIOD_LOW);
	native_wrmsrq(MSR_AMD64_IBSOPCTL, 0);
	return decode_overshoot(control);
}

/* MSR reads are slow, so read only the registers that the sample @type needs. */
static void read_details(struct ibs_raw *raw, struct pmuskid_sample_data *hit, u64 type)
{
	raw->data3 = native_rdmsrq(MSR_AMD64_IBSOPDATA3);
	raw->linear = native_rdmsrq(MSR_AMD64_IBSDCLINAD);
	if (raw->data3 & DATA3_LINEAR_VALID)
		hit->data_address = raw->linear;
	/* The field is not valid for a store or a software prefetch. */
	if (raw->data3 & DATA3_LOAD && raw->data3 & DATA3_MISS && !(raw->data3 & DATA3_PREFETCH))
		hit->latency = FIELD_GET(DATA3_LATENCY, raw->data3);
	if (!(type & PERF_SAMPLE_RAW))
		return;

	raw->caps = get_ibs_caps();
	raw->data2 = native_rdmsrq(MSR_AMD64_IBSOPDATA2);
	raw->physical = native_rdmsrq(MSR_AMD64_IBSDCPHYSAD);
	hit->raw = raw;
	hit->raw_size = offsetof(struct ibs_raw, target);
	if (raw->caps & IBS_CAPS_BRNTRGT) {
		raw->target = native_rdmsrq(MSR_AMD64_IBSBRTARGET);
		hit->raw_size = sizeof(*raw);
	}
	/* Readers derive the layout from the capability bits, and IbsOpData4 is not included. */
	raw->caps &= ~IBS_CAPS_OPDATA4;
}

/*
 * If IBS samples the return path of the previous NMI, the new NMI interrupts the same address as
 * that one, far from the kernel address in @record_ip. A long run of these is a livelock.
 */
static void detect_nmi_storm(struct msr_cpu *cpu, struct pt_regs *regs, u64 record_ip)
{
	bool repeats = regs->ip == cpu->ibs_landing && pmuskid_is_kernel_address(record_ip) &&
		       abs((s64)(record_ip - regs->ip)) > PAGE_SIZE;

	cpu->ibs_landing = regs->ip;
	cpu->storm_count = repeats ? cpu->storm_count + 1 : 0;
	if (cpu->storm_count > PMUSKID_MAX_HIGH_OVERSHOOTS)
		msr_abort_storm(cpu);
}

bool ibs_handle_interrupt(struct msr_cpu *cpu, struct pt_regs *regs, u64 time)
{
	const struct pmuskid_config *config = &pmuskid_msr_owner->config;
	struct pmuskid_sample_data hit = { .landing = regs, .time = time, .period = cpu->period };
	u64 control, initial_count = 0;
	struct ibs_raw raw;
	bool kernel;

	if (!read_own_control(cpu, &control) || !(control & IBS_OP_VAL))
		return false;
	raw.control = control;
	raw.rip = native_rdmsrq(MSR_AMD64_IBSOPRIP);
	raw.data = native_rdmsrq(MSR_AMD64_IBSOPDATA);
	hit.ip = raw.data & IBS_RIP_INVALID ? regs->ip : raw.rip;
	kernel = pmuskid_is_kernel_address(hit.ip);
	hit.misc = msr_get_cpumode(kernel) |
		   (raw.data & IBS_RIP_INVALID ? 0 : PERF_RECORD_MISC_EXACT_IP);
	if (config->flags & (kernel ? PMUSKID_CONFIG_KERNEL : PMUSKID_CONFIG_USER)) {
		if (config->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_RAW))
			read_details(&raw, &hit, config->sample_type);
		pmuskid_sample_write(cpu->source, &hit);
	}

	detect_nmi_storm(cpu, regs, hit.ip);
	cpu->period = pmuskid_draw_period(pmuskid_msr_owner, &cpu->seed);
	cpu->next_overflow += cpu->period;
	/* The CPU randomises the count's low bits, so that sampling cannot lock onto a short loop. */
	if (control & IBS_OP_CNT_CTL && get_ibs_caps() & IBS_CAPS_RDWROPCNT)
		initial_count = FIELD_GET(IBS_OP_CUR_CNT_RAND, control);
	ibs_start(cpu, cpu->period, initial_count);
	return true;
}
