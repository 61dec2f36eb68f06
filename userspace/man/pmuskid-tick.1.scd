pmuskid-tick(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-tick - use a counter as a timer, or as a watchdog for masked interrupts

# SYNOPSIS

*pmuskid tick* [*--period* _TIME_] [*--discipline*] [*--halt*] [_OPTION_]...

*pmuskid tick* *--watchdog* _LIMIT_ [_OPTION_]... [-- _COMMAND_ [_ARG_]...]

# DESCRIPTION

Makes a cycle counter interrupt periodically on one CPU, runs an hrtimer beside
it, and gives the jitter and drift of both. Jitter is each interval minus the
period. Drift is how much longer than the period the mean interval is.

With *--watchdog* it reports each interval in which a CPU kept interrupts off for
longer than _LIMIT_: the lower and upper bounds of its duration, the task,
and the kernel's call chain. This works on x86 only.

It needs the module, a PMU and CAP_PERFMON; the watchdog also CAP_SYSLOG. A
_TIME_ is written as 20us, 5ms or 1.5s.

# OPTIONS

*-e*, *--event* _EVENT_
	*cycles*, *ref-cycles* or *bus-cycles*. The default is *cycles*, but the
	watchdog prefers *ref-cycles*.

*--period* _TIME_
	Between ticks, from 2us to 10s. The default is 100us.

*-d*, *--duration* _TIME_
	How long to run. The default is a second or 100 periods, whichever is longer.
	The watchdog runs until Ctrl-C, or until its command exits.

*-C*, *--cpu* _CPU_
	Where to tick; by default on the CPU that the command starts on. For the
	watchdog a list such as 0-3,8; by default all.

*--discipline*
	Adjust each period to the kernel's clock, so that it holds when the core's
	frequency changes.

*--halt*
	Let the CPU halt, which stops its counters, and say if it did. Without this a
	thread of the lowest priority keeps it busy.

*--watchdog* _LIMIT_
	From 100us to 10s. An interval of more than seven eighths of it may be reported
	too.

*--json*
	Print JSON, at the end. A command's standard output then goes to standard
	error.

# JSON

The result for a timer has these keys:

*period_ns*, *cpu*, *discipline*
	The settings of the run.

*rate_hz*, *blind_ns*
	The counter's calibrated rate, and the dead time of each period, in which the
	driver has stopped the counter.

*elapsed_ns*, *idle_ns*, *halted*, *online*
	The duration of the run, the CPU's idle time or null, whether halting stopped
	the counter, and whether the CPU was online at the end.

*skipped*, *lost*
	Periods that discipline could not catch up on, and interrupts that were lost.

*unscheduled_ns*
	An upper bound on the time for which other pinned events held the counter.

*counter*, *hrtimer*
	For each timer: the number of *ticks*, those *dropped* from a full ring, the
	distribution *jitter*, *drift_ppm*, and *worst_error_ns*, the largest offset
	from the first tick plus whole periods.

The result for the watchdog has these keys:

*limit_ns*, *elapsed_ns*, *unscheduled_ns*
	The limit, the duration of the run, and the time without a counter, summed
	over the CPUs.

*count*, *dropped*
	The number of intervals reported, and of alarms dropped from a full ring.

*stretches*
	The first 10,000 alarms. Each has *cpu*, *time_ns* (CLOCK_MONOTONIC), the
	bounds *least_ns* and *most_ns*, *ongoing* if the interval had not ended,
	*pid*, *comm*, the innermost *symbol*, and *stack*, a list of *address* and
	*symbol*.

# EXIT STATUS

0 if it ran, whatever it found; 1 if it failed, or the module stopped a tick that
left the CPU no time; 2 for bad usage; 3 if this machine cannot do it.

# EXAMPLES

```
sudo pmuskid tick --period 20us --discipline -C 3
sudo pmuskid tick --watchdog 1ms -- modprobe suspect
```

# SEE ALSO

*pmuskid*(1), *pmuskid-time*(1), *cyclictest*(8)
