/* SPDX-License-Identifier: GPL-2.0-only */
/* This process's signal dispositions. A child process gets those that this process started with. */
#ifndef PMUSKID_CLI_SIGNALS_H
#define PMUSKID_CLI_SIGNALS_H

/* With @is_interruptible, SIGINT, SIGTERM and SIGHUP call pmuskid_interrupt(). */
void set_up_signals(bool is_interruptible);

/* Postpones SIGPIPE, so that a reader that closes standard output cannot cost an output file. */
void defer_sigpipe(void);

/* Terminates the process if a SIGPIPE was deferred. */
void deliver_deferred_sigpipe(void);

#endif
