/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Halting a thread just after its Nth user-mode instruction, branch or conditional branch. */
#ifndef PMUSKID_STOP_H
#define PMUSKID_STOP_H

#include <sys/user.h>

#include <pmuskid/event.h>

struct pmuskid_stopper;

/* Zero is the default for every field but the event. */
struct pmuskid_stop_options {
	const struct pmuskid_event *event;
	enum pmuskid_backend backend; /* perf steps in the module, and user through ptrace */
	uint64_t margin;	      /* events to interrupt early by, if margin_given */
	bool margin_given;
	const char *margin_file; /* else from a saved 'margin' or 'measure'; else measured now */
	bool inexact;		 /* accept an event that is not deterministic */
	bool unchecked;		 /* with a margin: the caller vouches that it is deterministic */
	bool singly;		 /* single-step: never use DEBUGCTL.BTF */
	bool yield;		 /* return at the tracee's own stops; else pass its signals on */
	uint64_t reserved[4];	 /* must be zero */
};

enum pmuskid_stop_status {
	PMUSKID_STOP_EXACT,
	PMUSKID_STOP_OVERSHOT, /* by count - target; 0 if within a REP or past the last branch */
	PMUSKID_STOP_EXITED,   /* before it could be halted, and not past the target */
	PMUSKID_STOP_INEXACT,  /* the count matches, but may differ from an unobserved run */
	PMUSKID_STOP_YIELDED,  /* a stop of the tracee's own */
};

struct pmuskid_stop {
	enum pmuskid_stop_status status;
	int wait_status; /* as from waitpid(); an overshot tracee may have exited too */
	uint64_t target;
	uint64_t count;
	uint64_t steps;
	uint64_t ip; /* of the next instruction; this and the registers are 0 once it has exited */
	struct user_regs_struct registers;
	uint64_t reserved[4];
};

/*
 * Counts the events of thread @pid from now on. It must be the calling thread's ptrace tracee, and
 * in a ptrace stop.
 *
 * Unless the options make it needless, this first measures the margin and checks the event in a
 * child process, for some milliseconds. -EOPNOTSUPP if the event is not deterministic.
 */
PMUSKID_API int pmuskid_stopper_open(const struct pmuskid_stop_options *options, pid_t pid,
				     struct pmuskid_stopper **stopper);

/*
 * Resumes the tracee, with @signal if that is not 0, and waits until it has halted just after event
 * number @target. It is then in a signal-delivery stop, to be resumed without a signal.
 *
 * After PMUSKID_STOP_YIELDED, deal with the stop and call again with the same target, since a
 * SIGSTOP of ours may be on its way. A tracee that exits is reaped.
 */
PMUSKID_API int pmuskid_stopper_run(struct pmuskid_stopper *stopper, uint64_t target, int signal,
				    struct pmuskid_stop *stop);

PMUSKID_API uint64_t pmuskid_stopper_margin(const struct pmuskid_stopper *stopper);
PMUSKID_API void pmuskid_stopper_set_margin(struct pmuskid_stopper *stopper, uint64_t margin);

/* Leaves the tracee as it is. */
PMUSKID_API void pmuskid_stopper_close(struct pmuskid_stopper *stopper);

PMUSKID_API const char *pmuskid_stop_status_name(enum pmuskid_stop_status status);

enum pmuskid_stop_then {
	PMUSKID_THEN_KILL,
	PMUSKID_THEN_RESUME, /* and wait for it */
	PMUSKID_THEN_STAY,   /* stopped and untraced, in a session of its own, for a debugger */
};

struct pmuskid_stop_command {
	struct pmuskid_stop_options options;
	char *const *argv;
	uint64_t target; /* counted from the exec */
	enum pmuskid_stop_then then;
	bool retry; /* after an overshoot, kill it and run it again with a larger margin */
	bool aslr;  /* leave its addresses random */
	enum pmuskid_format format;
	const uint64_t *later_targets; /* more stops after @target, in increasing order */
	uint32_t nr_later_targets;
	pid_t pid; /* instead of @argv: attach to this thread, and count from now; not with KILL or retry */
	/* Count the Nth thread or process that the command creates, from its start; 0 is the initial one. */
	uint64_t thread_index;
	uint64_t reserved[5]; /* must be zero */
};

/*
 * Runs a command to its stops and prints them. Returns the first enum pmuskid_stop_status that is not
 * exact, else PMUSKID_STOP_EXACT; or a negative errno, which is -EINTR after pmuskid_interrupt().
 */
PMUSKID_API int pmuskid_stop_command(const struct pmuskid_stop_command *command, FILE *out);

#endif
