/* SPDX-License-Identifier: GPL-2.0-only */
/* The overflow handler of a tick session, and the periods that it loads. */
#ifndef PMUSKID_PERIOD_CONTROL_H
#define PMUSKID_PERIOD_CONTROL_H

#include "state.h"

/* Its context is a struct cpu_tick. */
void tick_handle_overflow(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs);

void tick_write_record(struct pmuskid_ring *ring, u64 now, u64 number);

/* Enables the disabled counter with a period of @events. Sleeps. */
int tick_enable_counter(struct cpu_tick *state, u64 events);

/* Restarts the counter if an interrupt was lost: without one, it is never reloaded. Sleeps. */
void tick_recover_lost_interrupt(struct cpu_tick *state);

#endif
