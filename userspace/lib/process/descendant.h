/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Selecting one thread or child process of a command by the order of its creation. */
#ifndef PMUSKID_PROCESS_DESCENDANT_H
#define PMUSKID_PROCESS_DESCENDANT_H

#include "tracee.h"

/*
 * Runs the stopped tracee @root until it and its descendants have created @index threads and
 * processes. Returns the id of the last one, which is stopped before its first instruction and is
 * then the only tracee; or a negative errno, after detaching from all of them.
 */
[[nodiscard]] pid_t run_until_descendant(pid_t root, uint64_t index);

#endif
