// SPDX-License-Identifier: GPL-2.0-only
/*
 * Raw PEBS.
 *
 * The CPU writes records through the current page tables, and under page-table isolation those of
 * user mode map little of the kernel. They do map each CPU's debug-store page in the entry area.
 * perf is excluded, so that page is saved and reused, with the records after the DS area. Without
 * isolation, batch mode allocates a larger buffer.
 */
#include <linux/bitfield.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include <asm/cpu_entry_area.h>

#include "pebs.h"
#include "pebs_format.h"

#define RECORDS_OFFSET 0x200
#define BATCH_BUFFER SZ_64K
#define CAP_FORMAT GENMASK_ULL(11, 8)
#define CAP_BASELINE BIT_ULL(14)
#define STATUS_BUFFER BIT_ULL(62)
#define SELECT_ADAPTIVE BIT_ULL(34)
#define FIXED_ADAPTIVE BIT_ULL(32)
#define ENABLE_LOAD_LATENCY_SHIFT 32

static_assert(PEBS_NR_REGS == PMUSKID_NR_REGS);
static_assert(offsetofend(struct debug_store, pebs_event_reset) <= RECORDS_OFFSET);

u32 pebs_get_format(void)
{
	u32 format = FIELD_GET(CAP_FORMAT, msr_get_perf_capabilities());

	/* Architectural PEBS has no DS area, and so not the feature bit. */
	if (format == FIELD_MAX(CAP_FORMAT))
		return format;
	if (!boot_cpu_has(X86_FEATURE_PEBS) || !boot_cpu_has(X86_FEATURE_DTES64))
		return PMUSKID_NO_PEBS;
	return format;
}

int pebs_allocate(struct msr_cpu *cpu)
{
	cpu->ds_saved = kmalloc(PAGE_SIZE, GFP_KERNEL);
	if (!cpu->ds_saved)
		return -ENOMEM;
	if (!msr_is_batching() || boot_cpu_has(X86_FEATURE_PTI))
		return 0;
	cpu->pebs_buffer = kzalloc(BATCH_BUFFER, GFP_KERNEL | __GFP_NOWARN);
	return cpu->pebs_buffer ? 0 : -ENOMEM;
}

/* Restores perf's debug-store page and frees the buffers. Call this after msr_restore_saved(). */
void pebs_release(struct msr_cpu *cpu)
{
	if (cpu->ds)
		memcpy(cpu->ds, cpu->ds_saved, PAGE_SIZE);
	cpu->ds = NULL;
	kfree(xchg(&cpu->pebs_buffer, NULL));
	kfree(xchg(&cpu->ds_saved, NULL));
}

static u32 get_requested_groups(void)
{
	u64 type = pmuskid_msr_owner->config.sample_type;

	return (type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT) ? PEBS_GROUP_MEMORY : 0) |
	       (type & PERF_SAMPLE_REGS_INTR ? PEBS_GROUP_GPRS : 0);
}

static void init_debug_store(struct msr_cpu *cpu, unsigned int record_size)
{
	struct debug_store *ds = cpu->ds;
	u64 base = (u64)(cpu->pebs_buffer ?: (void *)ds + RECORDS_OFFSET);
	unsigned int capacity = cpu->pebs_buffer ? BATCH_BUFFER : PAGE_SIZE - RECORDS_OFFSET;
	unsigned int records = capacity / record_size;

	memset(ds, 0, PAGE_SIZE);
	ds->pebs_buffer_base = base;
	ds->pebs_index = base;
	ds->pebs_absolute_maximum = base + records * record_size;
	/* The threshold interrupt has skid too, so leave space for records written meanwhile. */
	ds->pebs_interrupt_threshold =
		base + (msr_is_batching() ? records - max(records / 16, 1U) : 1) * record_size;
}

int pebs_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	const struct pmuskid_counter *counter = cpu->source->counter;
	u32 fixed = counter->index - PMUSKID_INDEX_FIXED, groups = 0;
	bool general = counter->index < PMUSKID_INDEX_FIXED;

	/* VMX is on, so a hypervisor other than KVM could enter a guest with PEBS enabled. */
	if (native_read_cr4() & X86_CR4_VMXE)
		return pmuskid_reason_to_error(KVM);
	cpu->pebs_format = pebs_get_format();
	if (!general && cpu->pebs_format < PEBS_FIRST_ADAPTIVE)
		return pmuskid_reason_to_error(NO_PRECISE);
	if (cpu->pebs_format >= PEBS_FIRST_ADAPTIVE && msr_get_perf_capabilities() & CAP_BASELINE) {
		groups = get_requested_groups();
		cpu->select |= general ? SELECT_ADAPTIVE : FIXED_ADAPTIVE << 4 * fixed;
		if (msr_save_and_write(cpu, MSR_PEBS_DATA_CFG, groups))
			return pmuskid_reason_to_error(NO_PRECISE);
	}
	cpu->pebs_enable = BIT_ULL(counter->index);
	if (counter->config1 && general) {
		if (pmu->version < 5)
			cpu->pebs_enable |= cpu->pebs_enable << ENABLE_LOAD_LATENCY_SHIFT;
		if (msr_save_and_write(cpu, MSR_PEBS_LD_LAT_THRESHOLD, counter->config1))
			return pmuskid_reason_to_error(EVENT);
	}
	cpu->pebs_reset = general ? counter->index : fixed + (cpu->pebs_format < 5 ? 8 : 32);
	cpu->ack_bits |= STATUS_BUFFER;

	cpu->ds = &get_cpu_entry_area(cpu->cpu)->cpu_debug_store;
	memcpy(cpu->ds_saved, cpu->ds, PAGE_SIZE);
	init_debug_store(cpu, pebs_get_record_size(cpu->pebs_format, groups));
	/* Writing the enable bits, with the counter disabled, faults if it lacks PEBS. */
	if (msr_save_and_write(cpu, MSR_IA32_DS_AREA, (u64)cpu->ds) ||
	    msr_save_and_write(cpu, MSR_IA32_PEBS_ENABLE, cpu->pebs_enable))
		return pmuskid_reason_to_error(NO_PRECISE);
	native_wrmsrq(MSR_IA32_PEBS_ENABLE, 0);
	return 0;
}

/* Outside batch mode the reset value stays 0, so that the counter then counts the overshoot. */
void pebs_set_reload(struct msr_cpu *cpu)
{
	if (!msr_is_batching())
		return;
	cpu->pebs_period = pmuskid_draw_period(pmuskid_msr_owner, &cpu->seed);
	cpu->ds->pebs_event_reset[cpu->pebs_reset] =
		(u64)cpu->count_high_mask << 32 | -(u32)cpu->pebs_period;
}

static __always_inline void copy_record_fields(struct pmuskid_sample_data *hit,
					       const struct pebs_record *record)
{
	hit->ip = record->ip;
	hit->misc = pmuskid_get_cpumode(pmuskid_is_kernel_address(record->ip)) |
		    (record->exact ? PERF_RECORD_MISC_EXACT_IP : 0);
	hit->data_address = record->data_address;
	hit->latency = record->latency;
}

static void write_record(struct msr_cpu *cpu, struct pmuskid_sample_data *hit,
			 const struct pebs_record *record)
{
	u64 values[PEBS_NR_REGS];

	copy_record_fields(hit, record);
	if (record->gprs && pmuskid_msr_owner->config.sample_type & PERF_SAMPLE_REGS_INTR) {
		pebs_copy_registers(cpu->pebs_format, record, values);
		hit->regs = values;
	}
	pmuskid_sample_write(cpu->source, hit);
	hit->regs = NULL;
}

/* Writes one sample from the single buffered record and the interrupt's state in @hit. */
void pebs_deliver(struct msr_cpu *cpu, struct pmuskid_sample_data *hit)
{
	struct debug_store *ds = cpu->ds;
	u64 base = ds->pebs_buffer_base;
	struct pebs_record record;

	if (pebs_decode(cpu->pebs_format, (u64 *)base, READ_ONCE(ds->pebs_index) - base, &record))
		write_record(cpu, hit, &record);
	WRITE_ONCE(ds->pebs_index, base);
}

static __always_inline void deliver_records(struct msr_cpu *cpu, struct pmuskid_ring *ring,
					    unsigned int format, bool fast_path, bool with_period)
{
	u64 record_address = cpu->ds->pebs_buffer_base, end = READ_ONCE(cpu->ds->pebs_index);
	struct pmuskid_sample_data hit = { .period = cpu->period };
	struct pebs_record record;
	unsigned int size;

	while ((size = pebs_decode(format, (u64 *)record_address, end - record_address, &record))) {
		hit.time = msr_tsc_to_ns(cpu, record.tsc);
		if (fast_path) {
			copy_record_fields(&hit, &record);
			if (pmuskid_ring_reserve(ring))
				pmuskid_sample_write_fast(ring, hit.misc, hit.ip, hit.time,
							  cpu->cpu, 0, with_period, hit.period);
		} else {
			write_record(cpu, &hit, &record);
		}
		hit.period = cpu->pebs_period;
		cpu->next_overflow += cpu->pebs_period;
		record_address += size;
	}
	cpu->period = hit.period;
}

/* The counter must be disabled. Constant arguments specialise the loop for the common cases. */
void pebs_deliver_batch(struct msr_cpu *cpu, struct pmuskid_ring *ring)
{
	bool with_period = pmuskid_msr_owner->config.sample_type & PERF_SAMPLE_PERIOD;

	if (!pmuskid_sampler_has_fast_path(pmuskid_msr_owner))
		deliver_records(cpu, ring, cpu->pebs_format, false, false);
	else if (cpu->pebs_format >= PEBS_FIRST_ADAPTIVE)
		deliver_records(cpu, ring, PEBS_FIRST_ADAPTIVE, true, with_period);
	else
		deliver_records(cpu, ring, 3, true, with_period);
	WRITE_ONCE(cpu->ds->pebs_index, cpu->ds->pebs_buffer_base);
}
