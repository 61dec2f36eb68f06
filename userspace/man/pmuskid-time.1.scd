pmuskid-time(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-time - time a command, a function or named regions, net of interrupts

# SYNOPSIS

*pmuskid time* [*-e* _EVENT_ | *--clock-only*] [*-f* _FUNCTION_] [*--json*] -- _COMMAND_ [_ARG_]...

*pmuskid time* *--regions* | *-p* _PID_ [*-I* _TIME_] [*--json*]

# DESCRIPTION

Runs a command and gives its gross cost, what interrupts took, and the net cost
that is left, in nanoseconds, cycles and instructions. Interrupts are split into
hard IRQs and softirqs by source, NMIs, and time switched out. Their entry and
exit, which no tracepoint sees, are calibrated and subtracted too, and the
uncertainty of that is printed. System calls and page faults are the command's
own.

Threads and children are summed from the exec until the command exits, so the
gross time can exceed the elapsed time.

With *-f* it times each call of one function instead, and prints the calls as a
named region. The program needs no change, only a symbol for the function.

The second form reads the named regions of kernel modules or of a process while
they run: calls, minimum, percentiles, and the longest call with the interrupts
that hit it. The longest calls also have their wall-clock time and thread, for
matching with a log. In a process that time is as coarse as the scheduler tick
unless the clock source is the TSC or the arm64 system counter.

It needs the module. Without a PMU, or without CAP_PERFMON, nanoseconds are
measured and the rest is unknown. A count is also unknown if other pinned events
took its counter during the run.

# OPTIONS

*-e*, *--event* _EVENT_
	Count this hardware event too. It takes no modifiers. All regions on a machine
	share one additional event.

*--clock-only*
	Measure nanoseconds alone, and use no counters.

*-f*, *--function* _FUNCTION_
	Time each call of _FUNCTION_, with all that it calls, in every thread and child
	process. It is named as for *pmuskid-trace*(1), and may be an IFUNC or be in a
	shared library. Recursive calls are part of the outermost one, and inlined
	copies are not seen. This requires ptrace and x86-64.

	The thread is stopped at each call, return and system call. That slows the
	program by tens of microseconds each time, but the time stopped is excluded and
	the overhead of the stops is calibrated and subtracted. The stops also evict
	cache lines, so use a region for a function that takes under a few
	microseconds.

*--regions*
	Show the named regions of kernel modules. This requires CAP_PERFMON.

*-p*, *--pid* _PID_
	Show the named regions of a process that uses libpmuskid.

*-I*, *--interval* _TIME_
	With *--regions* or *--pid*, show the calls completed in each interval, from
	1ms, until Ctrl-C or the process exits. A longest call is shown if it is also
	the longest so far of its thread or kernel region. Calls of a thread that
	closes its regions during an interval are not part of that interval.

*--interval-count* _N_
	Exit after _N_ intervals.

*--json*
	Print JSON. The command's standard output then goes to standard error.

# JSON

A _cost_ has *ns*, *cycles* and *instructions*, each null if it is unknown, and
*event* if there is an additional event. A _timing_ has these keys:

*gross*, *interrupts*, *net*
	Costs. *net* is *gross* minus *interrupts*.

*handler_only*
	The net cost without the correction for entry and exit overhead.

*uncertainty*
	The maximum error of that correction, in either direction.

*split*
	*interrupts* by class: *irq*, *softirq*, *nmi*, *preempted* and *blocked*.
	Each is a cost with a *count*. The first two have *sources*, a list of costs
	with a *count* and a *name*.

The result for a command is a timing, with these keys added:

*status*, *elapsed_ns*
	The command's exit status as a shell reports it, and its wall-clock time.

*missed*
	The number of threads that could not be tracked.

*calibration*
	For *user* and *kernel* mode, the overhead of each path: *timer*, *vector*,
	*device*, *softirq*, *nmi* and *switch*. An overhead has the costs *cost* and
	*spread*, and the number of *samples*, which is 0 if it was derived.

The result for named regions has *regions*, a list of objects with these keys:

*name*, *event*
	The region's name, and its additional event or null.

*count*, *disturbed*
	The number of calls, and of those that were interrupted or switched out.

*min*, *mean*, *max*
	The net cost of a call.

*net_ns*, *gross_ns*
	Distributions of the calls' durations.

*total*, *worst*, *worst_net*
	Timings: the sum of all calls, and the calls with the longest gross and net
	time, which are null before the first call. Those two also have *time_ns*,
	CLOCK_REALTIME at the call's end, and *tid*, which is null in a hard IRQ.

The result for a function has *regions* with one element, *status*, *elapsed_ns*
and these keys:

*unfinished*
	The number of calls that were left by *longjmp*(3), an exception, an exec or
	an exit. They are not part of the region.

*stops*
	For the types *breakpoint*, *syscall* and *other*, the overhead of one stop,
	with the *count* of such stops in the calls. The *cost* has been subtracted
	from every figure, and the *spread* added to *uncertainty*.

With *--interval* each line has one result for named regions, without *min* and
*max*, and with the interval's end *time_ns* and its length *elapsed_ns*.

# EXIT STATUS

0 if it was timed; 1 if the command could not be run, or failed, in which case
its times are still printed; 2 for bad usage; 3 if the module or a counter is
unavailable.

# EXAMPLES

```
sudo pmuskid time -e branch-misses -- gzip -k big.log
sudo pmuskid time -f handle_request -- ./server
sudo pmuskid time -p 1234 -I 1s
sudo pmuskid time --regions --json | jq '.regions[] | [.name, .net_ns.p99]'
```

# SEE ALSO

*pmuskid*(1), *pmuskid-tick*(1), *time*(1), *perf-stat*(1)
