// SPDX-License-Identifier: LGPL-2.1-or-later
#include "period.h"

constexpr uint64_t MAX_FREQUENCY = 250000;
constexpr uint64_t MIN_CLOCK_PERIOD = 10000; /* imposed by perf */
constexpr uint64_t MIN_IBS_PERIOD = 4096;    /* imposed by the module */
constexpr uint64_t MIN_RANDOM_PERIOD = 2 * SPREAD_DIVISOR;
/* The frequency that an idle CPU may reach when it becomes busy, until the next retuning */
constexpr uint64_t MAX_BURST_FREQUENCY = 16000;
/* The module disarms a session whose period stays below 4 overshoots. */
constexpr uint64_t MIN_OVERSHOOTS_PER_PERIOD = 16;

/* Events a second on a busy CPU. A low estimate costs extra samples at first; a high one, a gap. */
static double estimate_event_rate(enum pmuskid_cause cause)
{
	static const double rates[PMUSKID_CAUSE_SOFTWARE + 1] = {
		[PMUSKID_CAUSE_OTHER] = 1e8,	 [PMUSKID_CAUSE_CLOCK] = 1e9,
		[PMUSKID_CAUSE_CYCLES] = 2e9,	 [PMUSKID_CAUSE_INSTRUCTION] = 2e9,
		[PMUSKID_CAUSE_BRANCH] = 2.5e8,	 [PMUSKID_CAUSE_COND_BRANCH] = 2.5e8,
		[PMUSKID_CAUSE_LOAD] = 2.5e8,	 [PMUSKID_CAUSE_FAR_BRANCH] = 1e5,
		[PMUSKID_CAUSE_INTERRUPT] = 1e5, [PMUSKID_CAUSE_SOFTWARE] = 1e5,
	};

	return cause < G_N_ELEMENTS(rates) && rates[cause] ? rates[cause] : 2e6;
}

struct period_limits {
	uint64_t min;
	uint64_t max;
	uint64_t step;
};

static struct period_limits get_period_limits(const struct pmuskid_event *event)
{
	struct period_limits limits = { event->cause == PMUSKID_CAUSE_SOFTWARE ? 1 : 2,
					PMUSKID_MAX_PERIOD, 1 };

	if (event->cause == PMUSKID_CAUSE_CLOCK)
		limits.min = MIN_CLOCK_PERIOD;
	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		const struct pmuskid_encoding *encoding = &event->encodings[i];

		if (encoding->precision == PMUSKID_PRECISION_IBS)
			limits.min = MAX(limits.min, MIN_IBS_PERIOD);
		limits.min = MAX(limits.min, encoding->min_period);
		limits.max = MIN(limits.max, encoding->max_period ?: UINT64_MAX);
		limits.step = MAX(limits.step, encoding->period_step);
	}
	return limits;
}

/* The valid mean nearest to @period, which leaves space for the spread on both sides. */
static uint64_t clamp_mean_period(const struct pmuskid_event *event, double period)
{
	struct period_limits limits = get_period_limits(event);
	uint64_t min = MAX(limits.min + limits.min / 4, MIN_RANDOM_PERIOD);
	uint64_t mean = (uint64_t)CLAMP(period, (double)min, (double)limits.max / 2);

	return (mean + limits.step - 1) / limits.step * limits.step;
}

int period_check(const struct pmuskid_event *event, uint64_t period)
{
	struct period_limits limits = get_period_limits(event);

	if (period < limits.min || period > limits.max)
		return fail(-EINVAL, "the period of %s must be from %" PRIu64 " to %" PRIu64,
			    event->name, limits.min, limits.max);
	if (period % limits.step)
		return fail(-EINVAL, "the period of %s must be a multiple of %" PRIu64, event->name,
			    limits.step);
	return 0;
}

int period_choose(struct pmuskid_session *session)
{
	struct pmuskid_session_options *options = &session->options;
	struct period_limits limits = get_period_limits(&session->event);

	session->period =
		session->is_oneshot ? limits.max / limits.step * limits.step : options->period;
	session->has_random_period = !session->period;
	if (options->frequency > MAX_FREQUENCY)
		return fail(-EINVAL, "the frequency can be at most %" PRIu64, MAX_FREQUENCY);
	if (session->has_random_period) {
		options->frequency = options->frequency ?: DEFAULT_FREQUENCY;
		session->period = clamp_mean_period(&session->event,
						    estimate_event_rate(session->event.cause) /
							    (double)options->frequency);
	}
	return period_check(&session->event, session->period);
}

uint64_t period_retune(const struct pmuskid_session *session, double event_rate, uint64_t overshoot)
{
	const struct pmuskid_event *event = &session->event;
	uint64_t frequency = session->options.frequency;
	/* The period falls slowly, so that a burst after a quiet interval meets no tiny period. */
	double period = MAX(event_rate / (double)frequency, (double)session->period / 2);

	if (session->options.cpu_wide && event->cause != PMUSKID_CAUSE_OTHER)
		period = MAX(period, estimate_event_rate(event->cause) /
					     (double)MAX(frequency, MAX_BURST_FREQUENCY));
	/* In kernel mode, the counter also counts its own interrupt. */
	if (event->kernel)
		period = MAX(period, (double)MIN(overshoot * MIN_OVERSHOOTS_PER_PERIOD,
						 2 * session->period));
	return clamp_mean_period(event, period);
}
