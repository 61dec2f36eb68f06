/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an exact session requires. */
#ifndef PMUSKID_SESSION_EXACT_H
#define PMUSKID_SESSION_EXACT_H

#include <pmuskid/session.h>

/* An exact sample costs at least ten times as much as an ordinary one. */
constexpr uint64_t EXACT_DEFAULT_FREQUENCY = 1000;

/* PMUSKID_EXACT_NONE if the events cannot be counted in decoded code. */
enum pmuskid_exact_event exact_get_event(enum pmuskid_cause cause);

[[nodiscard]] int exact_check_options(const struct pmuskid_session_options *options);

/* Fails unless the module is loaded and can step. The caller closes a valid *@device even then. */
[[nodiscard]] int exact_open_device(int *device);

#endif
