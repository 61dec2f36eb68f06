// SPDX-License-Identifier: GPL-2.0-only
/* The decoder of IBS records. */
#include "perfdata/ibs.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct ibs_op op;

	ibs_op_decode(bytes, size, &op);
	g_assert_true(op.branch || !(op.taken || op.mispredicted || op.has_target));
	g_assert_true(op.load || op.store || !(op.has_address || op.cache_miss));
	g_assert_true(op.miss_latency == PMUSKID_UNKNOWN || (op.load && op.cache_miss));
	return 0;
}
