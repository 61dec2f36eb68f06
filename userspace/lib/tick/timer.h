/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A counter as a periodic timer on one CPU. */
#ifndef PMUSKID_TICK_TIMER_H
#define PMUSKID_TICK_TIMER_H

#include "session.h"

/* With @for_measurement, an hrtimer runs beside the counter and the reader is rarely woken. */
[[nodiscard]] int tick_timer_open(const struct pmuskid_tick_options *options, bool for_measurement,
				  struct pmuskid_tick **result);

#endif
