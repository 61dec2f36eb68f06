/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the trials of a harness in a forked process, for a probe that may fault or never end. */
#ifndef PMUSKID_MEASURE_SANDBOX_H
#define PMUSKID_MEASURE_SANDBOX_H

#include "harness.h"

struct sandbox;

/* Replaces harness_attach(). Close *@sandbox even after an error. */
[[nodiscard]] int sandbox_open(struct harness *harness, struct sandbox **sandbox);
void sandbox_close(struct sandbox *sandbox);

/* Replaces harness_run_trial(), and runs up to @remaining_count ahead. -EINTR if cancelled. */
[[nodiscard]] int sandbox_run_trial(struct sandbox *sandbox, uint64_t remaining_count,
				    struct trial *trial);

#endif
