/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file descriptor that is closed at the end of its scope. */
#ifndef PMUSKID_BASE_FD_H
#define PMUSKID_BASE_FD_H

#include "common.h"

static inline void close_if_valid(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* For an int that holds a descriptor or a negative error. g_steal_fd() keeps it open. */
#define AUTO_CLOSE __attribute__((__cleanup__(close_if_valid)))

#endif
