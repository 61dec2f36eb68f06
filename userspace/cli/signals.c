// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <signal.h>

#include <pmuskid/base.h>

#include "signals.h"

/* exec resets a handler to SIG_DFL, so only an inherited SIG_IGN has to be restored in a child. */
static sigset_t ignored_at_start;
static volatile sig_atomic_t is_sigpipe_pending;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void set_disposition(int number, void (*handler)(int))
{
	/* Without SA_RESTART, so that a blocking call returns at once. */
	const struct sigaction action = { .sa_handler = handler };

	if (is_ignored(number))
		sigaddset(&ignored_at_start, number);
	sigaction(number, &action, NULL);
}

static void restore_ignored_signals(void)
{
	for (int number = 1; number < SIGRTMIN; number++) {
		if (sigismember(&ignored_at_start, number))
			signal(number, SIG_IGN);
	}
}

static void request_cancellation(int)
{
	pmuskid_interrupt();
}

static void discard_signal(int)
{
}

static void record_sigpipe(int)
{
	is_sigpipe_pending = true;
}

void set_up_signals(bool is_interruptible)
{
	pthread_atfork(NULL, NULL, restore_ignored_signals);
	/* With SIGCHLD ignored, the kernel would discard the exit status of a child. */
	set_disposition(SIGCHLD, SIG_DFL);
	/* A write past RLIMIT_FSIZE then fails with EFBIG, and is handled like a full disk. */
	set_disposition(SIGXFSZ, discard_signal);
	if (!is_interruptible)
		return;
	/* A script's background job starts with SIGINT ignored, yet "kill -INT" must still end it. */
	set_disposition(SIGINT, request_cancellation);
	set_disposition(SIGTERM, request_cancellation);
	if (!is_ignored(SIGHUP))
		set_disposition(SIGHUP, request_cancellation);
}

void defer_sigpipe(void)
{
	if (!is_ignored(SIGPIPE))
		set_disposition(SIGPIPE, record_sigpipe);
}

void deliver_deferred_sigpipe(void)
{
	if (!is_sigpipe_pending)
		return;
	signal(SIGPIPE, SIG_DFL);
	raise(SIGPIPE);
}
