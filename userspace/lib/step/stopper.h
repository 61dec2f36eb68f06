/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exact stops of one thread, on either back end. */
#ifndef PMUSKID_STEP_STOPPER_H
#define PMUSKID_STEP_STOPPER_H

#include "stop_backend.h"

/* As pmuskid_stopper_open(), with a @setup from prepare_stop(). */
[[nodiscard]] int stopper_new(const struct stop_setup *setup, pid_t tid,
			      struct pmuskid_stopper **result);

/* After an error from pmuskid_stopper_run(): lets the tracee continue untraced. */
void stopper_detach(struct pmuskid_stopper *stopper);

typedef struct pmuskid_stopper pmuskid_stopper;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_stopper, pmuskid_stopper_close)

#endif
