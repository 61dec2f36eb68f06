/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making a tracee execute a system call on the tracer's behalf. */
#ifndef PMUSKID_PROCESS_INJECT_H
#define PMUSKID_PROCESS_INJECT_H

#include "tracee.h"

/*
 * Sets the disposition of @signal to SIG_IGN in the tracee. It must be in a signal-delivery stop
 * whose signal is to be discarded, and is left in such a stop with its registers unchanged. Returns
 * false unless the tracee runs x86-64 code and has a vDSO.
 */
bool tracee_ignore_signal(pid_t tid, int signal);

#endif
