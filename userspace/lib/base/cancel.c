// SPDX-License-Identifier: LGPL-2.1-or-later
#include <stdatomic.h>

#include "cancel.h"

/* A count, not a flag: one thread's operation must not consume a request that others also need. */
static atomic_uint request_count;
static thread_local unsigned int request_count_at_begin;
static thread_local unsigned int nesting_depth;

void pmuskid_interrupt(void)
{
	request_count++;
}

void pmuskid_operation_begin(void)
{
	if (!nesting_depth++)
		request_count_at_begin = request_count;
}

void pmuskid_operation_end(void)
{
	nesting_depth--;
}

bool is_cancelled(void)
{
	return nesting_depth && request_count != request_count_at_begin;
}
