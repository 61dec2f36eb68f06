// SPDX-License-Identifier: GPL-2.0-only
/*
 * The margin is a quarter above the largest recent overshoot. One interrupt can only double it, so a
 * rare outlier makes one late sample, and not thousands of slow ones. A doubling takes some 700
 * samples to decay, which bounds the share of interrupts that can be that late.
 *
 * Targets do not depend on the margin, so its changes cannot bias the profile.
 */
#include "margin.h"

#define SCALE_SHIFT 10
#define INITIAL_MARGIN 1024ULL
/* Covers the events that some CPUs count for the NMI and for the irq_work interrupt. */
#define MIN_MARGIN 8ULL
#define MAX_MARGIN BIT_ULL(20)
/* The decay is faster at first, while the margin is only a guess. */
#define INITIAL_DECAY_DIVISOR 32
#define MAX_DECAY_DIVISOR 1024

void pmuskid_margin_init(const struct pmuskid_source *source)
{
	u64 margin = clamp_t(u64, source->sampler->config.period / 2, MIN_MARGIN, INITIAL_MARGIN);

	*pmuskid_exact_get_margin_state(source) =
		(struct pmuskid_exact_margin){ margin << SCALE_SHIFT, INITIAL_DECAY_DIVISOR };
}

u64 pmuskid_margin_get(const struct pmuskid_source *source)
{
	const struct pmuskid_sampler *sampler = source->sampler;
	u64 margin = READ_ONCE(pmuskid_exact_get_margin_state(source)->scaled_value) >> SCALE_SHIFT;

	/* To measure the skid, the counter is reloaded between the interrupt and the target. */
	if (pmuskid_exact_measures_skid(sampler))
		margin += pmuskid_exact_get_min_reload(sampler);
	return sampler->config.margin ?: margin;
}

void pmuskid_margin_raise(const struct pmuskid_source *source, u64 overshoot)
{
	struct pmuskid_exact_margin *margin = pmuskid_exact_get_margin_state(source);
	u64 value = READ_ONCE(margin->scaled_value);
	u64 required = min(overshoot + overshoot / 4 + MIN_MARGIN, MAX_MARGIN) << SCALE_SHIFT;

	if (required > value)
		WRITE_ONCE(margin->scaled_value, min(required, 2 * value));
}

void pmuskid_margin_decay(const struct pmuskid_source *source)
{
	struct pmuskid_exact_margin *margin = pmuskid_exact_get_margin_state(source);
	unsigned int divisor = READ_ONCE(margin->decay_divisor);
	u64 value = READ_ONCE(margin->scaled_value);

	WRITE_ONCE(margin->scaled_value, max(value - value / divisor, MIN_MARGIN << SCALE_SHIFT));
	if (divisor < MAX_DECAY_DIVISOR)
		WRITE_ONCE(margin->decay_divisor, divisor + 1);
}
