pmuskid-margin(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-margin - find how early a replay tool must arm its counter

# SYNOPSIS

*pmuskid margin* [_OPTION_]... [*--* _COMMAND_ [_ARG_]...]

# DESCRIPTION

Stops a loop of conditional branches as rr and hermit stop a program: a perf
event sends a signal at the overflow, ptrace holds the task, and the tracer
reads the counter. What it has counted past the overflow is the stop lag. Half
the stops are taken idle and half under load, interleaved. No module is needed.

A stop misses a margin if its lag is larger, or if it never comes. For each
candidate margin the command gives the misses, an upper bound on the miss rate
in the worse of the two conditions, and the cost of single-stepping the rest of
the way. It recommends twice the largest lag seen, evaluates rr's constant for this
CPU, and says how many stops a smaller bound would take. Ctrl-C keeps what was
measured.

# YOUR OWN PROGRAM

With a _COMMAND_, that program is stopped in place of the loop, with all its
threads and children. It runs to its end on one CPU, as it would under rr, and on
a hybrid CPU once for each core type. Its standard output goes to standard
error. Ctrl-C sends it SIGTERM, and SIGKILL two seconds later. As under any
tracer, it cannot be traced by another, and a call such as *epoll_wait*(2) may
fail with EINTR.

The result also lists the ten worst *sites*: the functions in which the program
stopped, ranked by the 90th percentile of their stop lag. The cost of stepping
is still that of the loop, and is a lower bound. The exit status is 0 whatever
the program's is, and 1 if the program was never stopped.

# OPTIONS

*-e*, *--event* _EVENT_
	Branches, instructions, cycles or a clock, in user mode. The default is
	*cond-branches*, on arm64 *branches*, and without a PMU *cpu-clock*.

*-n*, *--samples* _N_
	How many stops. The default is 10,000, or more if *--miss-rate* needs them.
	With a _COMMAND_ it is a limit, after which the program runs on unmeasured.

*-c*, *--count* _N_
	Run for _N_ to twice _N_ events between stops. The default and minimum is 1,024, or
	50,000 for a clock. With a _COMMAND_ the default is 64 times that.

*--miss-rate* _RATE_
	Recommend the smallest of 1, 2, 5, 10... whose bound is no higher than this,
	as in 1e-6 or 0.1%.

*--confidence* _LEVEL_
	Of the bounds, as in 0.99 or 99%. The default is 95%.

*--try* _N_
	Evaluate this margin too. It may be repeated.

*--condition* _NAME_
	Measure only *idle*, or only under *load*.

*-C*, *--cpu* _LIST_
	Run on the first of these CPUs of each core type.

*--reach* _N_
	Events to wait before a stop counts as lost. The default is 4,194,304.
	With a _COMMAND_ it is at most *--count*, because a later stop may come from the
	next overflow.

*--json*
	Print the object that is described under JSON.

*--csv*
	Print the candidates.

*-h*, *--help*
	Print the options.

# JSON

*margin*, *bound*, *confidence*
	The recommendation, or null if no stop came, and the bound on its miss rate.

*cpu*, *samples*, *lost*, *reach*, *step_ns*
	Where it ran, the number of stops and of those that never came, and the median
	time of one single step.

*stop_lag*, *tail*, *conditions*
	The distribution, its quantiles from p90 to p99.9999, and *stop_lag* and *lost*
	for each condition.

*candidates*
	Each *margin* with *misses*, *miss_rate*, *bound*, *events_to_step* and
	*stepping_ns*.

*rr*
	rr's *margin*, and the *verdict* *holds*, *too-small* or *unknown*.

*goal*
	The *miss_rate* to reach, the *samples_needed* for it, and whether it is *met*.

*program*, *exit_status*, *sites*
	Only for a program: its name, its exit status (null after Ctrl-C), and the
	worst sites. Each has *dso*, *symbol*, *samples*, *stop_lag*, and the *address*
	of its worst stop as objdump shows it.

*results*
	On a hybrid CPU, one such object for each core type. The top level is that of
	the type that needs the largest margin.

# EXAMPLES

```
pmuskid margin --miss-rate 1e-5 --confidence 99%
pmuskid margin -- gzip -k big.tar
```

# SEE ALSO

*pmuskid*(1), *pmuskid-compare*(1), *pmuskid-stop*(1)
