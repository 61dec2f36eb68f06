/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The choice of a period, and of the mean of a random one for the requested frequency. */
#ifndef PMUSKID_SESSION_PERIOD_H
#define PMUSKID_SESSION_PERIOD_H

#include "context.h"

constexpr uint64_t DEFAULT_FREQUENCY = 4000;
/* A random period is within mean / SPREAD_DIVISOR of its mean. */
constexpr uint64_t SPREAD_DIVISOR = 8;

[[nodiscard]] int period_check(const struct pmuskid_event *event, uint64_t period);

/* Sets session->period and session->has_random_period from the options. */
[[nodiscard]] int period_choose(struct pmuskid_session *session);

/*
 * The next mean period of a module session, given the events a second of its busiest CPU or average
 * task, and the overshoot of a recent sample (0 if unknown).
 */
uint64_t period_retune(const struct pmuskid_session *session, double event_rate,
		       uint64_t overshoot);

#endif
