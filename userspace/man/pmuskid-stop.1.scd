pmuskid-stop(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-stop - halt a command just after its Nth event

# SYNOPSIS

*pmuskid stop* [*-e* _EVENT_] *--at* _N_[,_N_]... [_OPTION_]... *--* _COMMAND_ [_ARG_]...

*pmuskid stop* [*-e* _EVENT_] *--at* _N_[,_N_]... [_OPTION_]... *-p* _TID_

# DESCRIPTION

Runs a command, halts its initial thread between its Nth user-mode event since
exec and the next instruction, and prints the address, symbol and registers.
*--thread* and *-p* select another thread. The other threads keep running.

A REP string is one instruction, and a system call is one branch. If the Nth event
is a system call, the thread halts when that returns. If a signal is due just
then, it may halt at the first instruction of the handler.

The counter interrupts a margin early and the rest of the way is stepped: inside
the module, or through ptrace with the *user* back end. A short calibration in a
reference loop first measures the margin and checks that the event is deterministic
on this CPU.

The status is one of:

*exact*
	It halted just after that event.

*overshot*
	The interrupt came later than the margin allowed; the result says by how
	much. The amount is 0 if the count matches, but the thread may be past the
	last branch or within a REP string.

*exited*
	The thread ended first; the count is its total.

*inexact*
	The counter shows _N_, but an unobserved run may be elsewhere at that event.
	Either the event is not deterministic and *--inexact* was given, or stepping
	has disturbed the program. Standard error gives the reason.

# OPTIONS

*-e*, *--event* _EVENT_
	*instructions*, *branches* or *cond-branches*, in any spelling. The default is
	cond-branches on x86-64 and instructions on arm64.

*--at* _N_[,_N_]...
	The event to halt after, from 1. 10k, 5M and 1G are understood. With an
	increasing list, halt and print at each one in the same run.

*--thread* _N_
	Count the Nth thread or child process that the command and its descendants
	create, from its first instruction. The default, 0, is the initial thread.

*-p*, *--pid* _TID_
	Attach to this thread instead of running a command, and count from the attach.
	It is never killed or run again, and Ctrl-C detaches from it. If job control
	has stopped its process, the thread runs to the target and is stopped again.

*--then* _ACTION_
	*kill* the command (the default); *resume* it and wait for its end; or let it
	*stay* stopped for *gdb -p*. With stay it runs in a session of its own. With
	*-p* the default is to resume, without waiting.

*--margin* _N_
	Interrupt _N_ events early. The default is twice the largest lag in the
	calibration, rounded up, and at least 32.

*--margin-from* _FILE_
	Take the margin from the output of *pmuskid margin --json*, or derive it from
	that of *pmuskid measure --json*.

*--retry*
	After an overshoot, kill the command and run it again with a larger margin, up
	to six runs in all. Whatever it does on the way, it does again.

*--inexact*
	Accept an event that is not deterministic.

*--singly*
	Step by instructions, never by branches.

*--aslr*
	Leave address randomisation on. By default it is off for the command, so that
	the same _N_ gives the same address.

*--backend* _NAME_
	*auto*, *perf* or *user*.

*--json*
	Print JSON. The command's own output then goes to standard error.

# JSON

The object has *schema*, *command*, *machine* and the keys below. With a list of
targets, it has *status* (the first that is not exact) and *stops* instead, which
holds an object with these keys for each target.

*status*, *target*, *count*
	The status above, the event that was asked for, and the count that was reached.

*overshoot*
	The count less the target if the status is overshot, else null.

*ip*, *registers*
	The address of the next instruction, and the registers by lower-case name. These
	and the next keys are null if the thread has exited.

*dso*, *address*, *symbol*, *file*, *line*, *pid*
	The file that contains *ip*, the address as objdump shows it, the function, the
	source line, and the id of the halted thread.

*exit_status*
	As a shell reports it, or null if the thread is halted.

*steps*, *margin*, *margin_source*, *attempts*, *deterministic*
	The steps to this target; the margin, and whether it was given, saved or
	measured; the runs of the command; and false if no stop of this run can be
	relied on to repeat.

# EXIT STATUS

0 if every stop is exact; 1 for any other status, or a failure; 2 for bad usage; 3 if
this machine cannot count the event, or not deterministically.

# EXAMPLES

Look around at the millionth conditional branch:

```
pid=$(pmuskid stop --at 1M --then stay --json -- ./server | jq .pid)
gdb -p "$pid"
```

# SEE ALSO

*pmuskid*(1), *pmuskid-margin*(1), *pmuskid-trace*(1), *ptrace*(2)
