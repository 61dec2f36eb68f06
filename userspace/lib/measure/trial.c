// SPDX-License-Identifier: LGPL-2.1-or-later
#include "position.h"
#include "trial.h"

void trial_init(struct trial *trial, uint64_t period)
{
	*trial = (struct trial){
		.result.period = period,
		.result.skid = PMUSKID_UNKNOWN,
		.result.overshoot = PMUSKID_UNKNOWN,
		.result.record_gap = PMUSKID_UNKNOWN,
		.result.excess = PMUSKID_UNKNOWN,
		.result.after_stall = PMUSKID_UNKNOWN,
		.landing_position = PMUSKID_UNKNOWN,
		.record_after_stall = PMUSKID_UNKNOWN,
	};
}

static bool is_known(int64_t value)
{
	return value != PMUSKID_UNKNOWN;
}

/*
 * With static events, the overflow is event number @period. A trigger may fail to cause its event,
 * and another instruction may cause one, so there the overflow is found by going back from the
 * landing by as many triggers as the overshoot says.
 */
static int64_t get_overflow_position(const struct trial *trial, const struct probe *probe,
				     enum pmuskid_precision precision, int64_t record)
{
	if (probe->has_static_events)
		return probe_get_event_position(probe, (int64_t)trial->result.period);
	if (precision == PMUSKID_PRECISION_PDIR)
		return record;
	/* Plain PEBS is armed by the overflow, and records the event after it. */
	if (precision && is_known(record))
		return probe_get_event_position(probe, probe_count_events_before(probe, record));
	if (precision || !is_known(trial->result.overshoot))
		return PMUSKID_UNKNOWN;
	return probe_get_event_position(probe,
					probe_count_events_before(probe, trial->landing_position) -
						trial->result.overshoot);
}

void trial_evaluate_sample(struct trial *trial, const struct probe *probe,
			   const struct pmuskid_event *event, const struct pmuskid_sample *sample)
{
	int64_t landing = PMUSKID_UNKNOWN, record = PMUSKID_UNKNOWN, overflow, count_start;
	bool is_time_event = !probe->has_static_events && !probe->has_trigger_events;
	enum pmuskid_precision precision = event->encodings[0].precision;
	struct pmuskid_shot *result = &trial->result;

	result->landed = sample->has_landing;
	result->landing = sample->landing;
	result->overshoot = sample->overshoot;
	if (result->landed)
		landing =
			probe_get_landing_position(probe, result->landing, trial->iteration_count);
	trial->landing_position = landing;
	if (precision) {
		result->record = sample->ip;
		trial->is_exact = sample->misc & PERF_RECORD_MISC_EXACT_IP;
		record = probe_get_record_position(probe, sample, trial->is_exact,
						   trial->max_iterations);
		if (is_time_event && is_known(record))
			trial->record_after_stall = probe_get_trigger_distance(probe, record);
	}
	if (!is_known(landing))
		return;
	if (is_known(record))
		result->record_gap = landing - record - 1;
	if (is_time_event)
		result->after_stall = probe_get_trigger_distance(probe, landing);
	if (!is_skid_measurable(probe, event))
		return;

	overflow = get_overflow_position(trial, probe, precision, record);
	if (!is_known(overflow)) {
		/* The counter saw more events than there were triggers: the landing is early. */
		if (probe->has_trigger_events && is_known(result->overshoot))
			result->skid = -1;
		return;
	}
	/* The kernel's instructions are part of the skid, and have no position. */
	trial->has_syscall = probe_has_syscall_between(probe, overflow, landing);
	if (!trial->has_syscall)
		result->skid = landing - overflow - 1;
	/* PEBS reloads the counter at its record. */
	count_start = result->record ? record : overflow;
	if (probe->has_static_events && is_known(count_start) && is_known(result->overshoot))
		result->excess = result->overshoot - probe_count_events_before(probe, landing) +
				 probe_count_events_before(probe, count_start + 1);
}
