// SPDX-License-Identifier: GPL-2.0-only
#include "core/cpu_lifecycle.h"
#include "core/session.h"
#include "cpu_counters.h"

#ifdef CONFIG_X86_64
#include "shared/x86_pmu.h"
#else
#include <clocksource/arm_arch_timer.h>
#endif

/* The counters of one unit, on all CPUs. */
struct counter_set {
	struct pmuskid_cpu_client client;
	enum pmuskid_unit unit;
	unsigned int user_count;
	unsigned int encoding_count;
	struct pmuskid_counter encodings[PMUSKID_MAX_COUNTERS];
};

DEFINE_PER_CPU(struct perf_event *, cpu_counters[PMUSKID_UNITS]);
u64 clock_ns_scale __read_mostly;
u64 counter_width_mask __read_mostly;
u32 valid_units __read_mostly = UNIT_BIT(PMUSKID_NS);

static struct counter_set counter_sets[PMUSKID_UNITS];

void read_counters_nmi_safe(u64 *now)
{
	now[PMUSKID_NS] = read_clock_ticks();
	for_each_counter_unit(unit)
		now[unit] = pmuskid_counter_read_nmi_safe(__this_cpu_read(cpu_counters[unit]),
							  &counter_width_mask);
}

/* This and stop_counter() run on @cpu in process context, so no reader is using its counters. */
static int start_counter(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	struct counter_set *set = container_of(client, struct counter_set, client);
	struct perf_event_attr attr = { .pinned = 1 };
	struct perf_event *event = pmuskid_counter_create_core(set->encodings, set->encoding_count,
							       &attr, cpu, NULL, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);
	if (!pmuskid_counter_is_active(event)) {
		perf_event_release_kernel(event);
		return pmuskid_reason_to_error(UNSCHEDULED);
	}
	WRITE_ONCE(per_cpu(cpu_counters[set->unit], cpu), event);
	return 0;
}

static void stop_counter(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	enum pmuskid_unit unit = container_of(client, struct counter_set, client)->unit;
	struct perf_event *event = xchg(&per_cpu(cpu_counters[unit], cpu), &pmuskid_null_counter);

	if (event != &pmuskid_null_counter)
		perf_event_release_kernel(event);
}

static void handle_start_error(struct pmuskid_cpu_client *client, int err)
{
	invalidate_unit(container_of(client, struct counter_set, client)->unit);
}

static int start_counter_set(struct counter_set *set)
{
	int err = pmuskid_cpu_client_register(&set->client);

	if (!err)
		set_mask_bits(&valid_units, 0, UNIT_BIT(set->unit));
	return err;
}

int cpu_counters_get(enum pmuskid_unit unit, const struct pmuskid_counter *encodings,
		     unsigned int encoding_count)
{
	struct counter_set *set = &counter_sets[unit];
	size_t size = encoding_count * sizeof(*encodings);
	int err = 0;

	if (!set->user_count) {
		set->encoding_count = encoding_count;
		memcpy(set->encodings, encodings, size);
		err = start_counter_set(set);
	} else if (encoding_count != set->encoding_count ||
		   memcmp(encodings, set->encodings, size) != 0) {
		err = -EBUSY;
	} else if (!(READ_ONCE(valid_units) & UNIT_BIT(unit))) {
		err = pmuskid_reason_to_error(UNSCHEDULED);
	}
	set->user_count += !err;
	return err;
}

void cpu_counters_put(u32 units)
{
	for_each_counter_unit(unit) {
		if (units & UNIT_BIT(unit) && !--counter_sets[unit].user_count) {
			invalidate_unit(unit);
			pmuskid_cpu_client_unregister(&counter_sets[unit].client);
		}
	}
}

void cpu_counters_restart(u32 units)
{
	for_each_counter_unit(unit) {
		if (units & UNIT_BIT(unit) && counter_sets[unit].user_count) {
			pmuskid_cpu_client_unregister(&counter_sets[unit].client);
			start_counter_set(&counter_sets[unit]);
		}
	}
}

void cpu_counters_init(void)
{
	int cpu;
#ifdef CONFIG_X86_64
	struct x86_pmu_caps caps;

	x86_pmu_read_caps(&caps);
	counter_width_mask = GENMASK_ULL(clamp(caps.general_width, 32U, 64U) - 1, 0);
	clock_ns_scale = tsc_khz ? div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz) : 0;
#else
	clock_ns_scale = div_u64((u64)NSEC_PER_SEC << 32, arch_timer_get_cntfrq());
#endif
	for_each_counter_unit(unit) {
		counter_sets[unit] = (struct counter_set){
			.client = { start_counter, stop_counter, handle_start_error },
			.unit = unit,
		};
		for_each_possible_cpu(cpu)
			per_cpu(cpu_counters[unit], cpu) = &pmuskid_null_counter;
	}
}
