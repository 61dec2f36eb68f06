/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples a loop whose counts are known, as any program would be sampled. */
#ifndef PMUSKID_INFO_SELFTEST_H
#define PMUSKID_INFO_SELFTEST_H

#include <pmuskid/session.h>

#include "base/common.h"
#include "pmu/event/cpu.h"

enum selftest_status {
	SELFTEST_OK,
	SELFTEST_DEAD,
	SELFTEST_MISCOUNTS,
	SELFTEST_NO_INTERRUPTS,
	SELFTEST_REFUSED,  /* it did not run, and pmuskid_error() says why */
	SELFTEST_NO_EVENT, /* it did not run */
};

struct selftest {
	const struct core_type *core;
	enum pmuskid_backend backend;
	const char *event;
	int64_t expected_count; /* or PMUSKID_UNKNOWN */
	int64_t count;		/* or PMUSKID_UNKNOWN */
	int64_t sample_count;
	enum selftest_status status;
};

/* Samples @event on a CPU of type @core. If the test ran, it is appended to @selftests. */
enum selftest_status selftest_run(const struct core_type *core, enum pmuskid_backend backend,
				  const char *event, GArray *selftests);

/* Whether Zen's SpecLockMap is on. False if it cannot be tested. */
bool has_speculative_locks(const struct core_type *core);

#endif
