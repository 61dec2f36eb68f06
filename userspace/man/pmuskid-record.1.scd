pmuskid-record(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-record - sample a program into a perf.data file

# SYNOPSIS

*pmuskid record* [_OPTION_]... [*--*] _COMMAND_ [_ARG_]...

*pmuskid record* [_OPTION_]... *-p* _PID_ | *-a* | *-C* _LIST_ [*--* _COMMAND_ [_ARG_]...]

# DESCRIPTION

Samples a command with its threads and children, a running process, or whole
CPUs. The file opens in *pmuskid report* and *pmuskid dump*, and in *perf report*
and *perf script*. With the module, each sample also holds its overshoot. With a
precise event it holds a pair: the address from PEBS or IBS, and the landing.

Recording ends with the command, with the process, or at SIGINT, SIGTERM or
SIGHUP; a command that is still running then gets SIGTERM. With *-p*, *-a* or
*-C*, a command only sets how long the recording lasts.

A summary on standard error gives the samples that were dropped by a full ring,
the interrupts that were lost or late, throttling and multiplexing, and the share
of the counted events that the samples account for.

An earlier _FILE_ becomes _FILE_.old, but only once sampling has begun. After
SIGKILL the file lacks at most the last quarter of a second. If the disk fills
up, the command runs on, and the file can be read as far as it got.

# OPTIONS

*-e*, *--event* _EVENT_
	The event, with perf's modifiers *:u :k :p :pp :ppp*. The default is cycles,
	or cpu-clock without a PMU. *pmuskid info --events* lists the others.

*-c*, *--count* _N_
	Take a sample every _N_ events exactly. A fixed period can lock onto a loop.
	With the module, a new thread or child starts at a random point of the period.

*-F*, *--freq* _HZ_
	Aim at _HZ_ samples a second, with a period that varies. The default is 4000.

*-o*, *--output* _FILE_
	Where to write. The default is perf.data. It cannot be a pipe.

*-p*, *--pid* _PID_
	Sample a running process, its threads, and the children that it has later.

*-a*, *--all-cpus*
	Sample everything on every CPU.

*-C*, *--cpu* _LIST_
	Sample everything on these CPUs, as in 0-3,8. With *-p*, sample that process
	while it is on them.

*-g*, *--call-graph* [*fp*|*dwarf*[,_BYTES_]]
	Record call stacks. With *fp*, the default, user code needs frame pointers.
	With *dwarf*, each sample holds the top _BYTES_ (8192) of the user stack,
	which is unwound when the recording is read. This selects the user back end.

*-k*, *--clockid* _CLOCK_
	Take timestamps from *monotonic* or *monotonic\_raw* instead of perf's clock,
	so that they match those of a jitdump file. This selects the user back end.

*-d*, *--data*
	Record the data address and latency of a precise event, and IBS's registers.

*-b*, *--branch-any*
	Record the last branches taken (LBR).

*-I*, *--intr-regs*
	Record the general registers; for PEBS, those of the record.

*--exact*
	Take samples without skid, on any x86-64 PMU. The counter interrupts early,
	and the module steps the thread to the sample's own instruction. For
	*instructions* (the default), *branches* and *cond-branches* in user mode, of a
	command or a process. With *-g* or *-I*, the stack and the registers are those
	just before that instruction. A sample that could not be stepped to is
	labelled late and counted in the summary. *-F* defaults to 1000, and assumes
	2 billion instructions or 250 million branches a second. Needs the module.

*--margin* _N_
	With *--exact*, interrupt _N_ events early. By default the margin follows the
	overshoots. The cost of a sample grows with the margin.

*--backend* _NAME_
	*auto*, *perf*, *msr* or *user*. See *pmuskid*(1).

*--batch*
	With *--backend msr* and a PEBS event, take many records for each interrupt.
	That is far cheaper, but gives no landings, stacks or branches.

*--ring-size* _BYTES_
	The size of each CPU's buffer. Raise it if samples are dropped.

*-q*, *--quiet*
	Print no summary.

# FILES

_$XDG_CACHE_HOME/pmuskid/landing-CPUID.json_
	Where this CPU's interrupts land, for time profiles. The first recording of a
	clock or of cycles on a CPU model measures it, which takes a quarter second.

# EXIT STATUS

0 if the recording is complete, whatever the command's own status, which the
summary gives; 1 if it failed or ended early; 2 for bad usage; 3 if this machine
cannot do it.

# EXAMPLES

```
pmuskid record -e instructions:pp -c 100003 -- gzip -k big
pmuskid record --exact -e branches -g -- gzip -k big
pmuskid record -g -p "$(pidof postgres -s)" -- sleep 10
```

# SEE ALSO

*pmuskid*(1), *pmuskid-report*(1), *pmuskid-dump*(1), *perf-record*(1)
