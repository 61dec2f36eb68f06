/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sessions on the module: the perf and msr back ends. */
#ifndef PMUSKID_SESSION_MODULE_H
#define PMUSKID_SESSION_MODULE_H

#include "context.h"

[[nodiscard]] int module_session_open(struct pmuskid_session *session);

/* Omits the sideband records that perf dropped. */
[[nodiscard]] int module_session_get_stats(struct pmuskid_session *session,
					   struct pmuskid_stats *stats);

/* Empties the module's sideband queue into @on_records, which may be NULL. */
[[nodiscard]] int module_session_drain_sideband(struct pmuskid_session *session,
						pmuskid_records_fn on_records, void *context);

#endif
