pmuskid(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid - measure, explain and correct the skid of performance-counter interrupts

# SYNOPSIS

*pmuskid* _COMMAND_ [_OPTION_]...

*pmuskid* *--help* | *--version*

# DESCRIPTION

A performance counter overflows on one instruction, and its interrupt arrives
some instructions later. That distance is skid.

# COMMANDS

Each has its own page, such as *pmuskid-measure*(1), and takes *--help*.

*info*
	What this machine supports, and why the rest is unavailable.

*measure*
	How large the skid is.

*record*, *dump*
	Sample a program into perf.data; print every sample.

*report*, *annotate*
	Where the events of any perf.data really happened.

*diff*
	What changed between two recordings.

*experiment*, *margin*, *compare*
	Why the skid is what it is; how early a replay tool must arm; whether two
	saved results differ.

*stop*, *trace*
	Halt on exactly the Nth event; account for every branch.

*time*, *tick*
	Time net of interrupts; a counter as timer and watchdog.

*status*
	Who holds the counters.

# BACK ENDS

*perf*
	The module, on a pinned kernel counter. It shares the PMU.

*msr*
	The module, on raw MSRs with its own NMI handler. It is the cheapest, takes
	the whole PMU, and is used only when named.

*user*
	No module: *perf_event_open*(2). With *cpu-clock* it needs no PMU.

*auto*
	*perf* if /dev/pmuskid can be opened, else *user*, with the reason. This is the
	default.

# OPTIONS

Options follow *perf*(1) where it has an equivalent. Numbers may be written as
0x10, 10k, 5M or 1G. An option that takes a value is refused the second time,
unless its page says that it may be repeated.

An event that you name is never replaced by another. If none is named and the
machine has no PMU, *cpu-clock* is used and the output says so.

A command that pmuskid runs inherits the signal dispositions with which pmuskid
was started, as under *nohup*(1).

# OUTPUT

Results go to standard output. Progress and messages go to standard error. On a
terminal, text wraps to its width and a wide table continues below; pipes, JSON
and CSV get whole lines. Only a terminal gets colour.

## Output files

An output file appears under its name only when it is complete, so an error or a
signal leaves any earlier file as it was, and no temporary file. The exception is
a recording, which is readable while it grows. The name *-* means standard output.

pmuskid refuses to overwrite an input of the same command, another of its outputs,
a program or a recording; *record* keeps the previous recording as _FILE_.old. A
file that is made from a recording is accessible only to those who can access the
recording.

## JSON

With *--json* a result is one object. Addresses and registers are "0x" strings.
A value that is not known is null, never 0. Every result has these keys:

*schema*
	The version of the format, which is 1. Every release reads the results of all
	earlier ones.

*command*
	The command that made the result.

*machine*
	Where it was measured: *cpu*, *cpuid*, *arch*, *microcode*, *kernel*,
	*hostname*, *hypervisor* and the boolean *emulated*. A result for one event also
	has *backend*, *event*, *cause*, *encoding*, *precision* and *core_type*.

Core types are never pooled. On a hybrid CPU the first is at the top level, and
the array *results* has all of them.

A _distribution_ is an object with *unit*, *count*, *min*, *p50*, *p99*, *max* and
*histogram*, an array of [value, count] pairs. A quantile is null if there are too
few samples to support it.

# EXIT STATUS

0 if the command is done, 1 if it failed, 2 for bad usage, and 3 if it is not
possible on this machine. *record* is done when its file is complete, whatever the
status of the recorded command, which it prints.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off.

*PMUSKID_PATH*
	Directories, separated by colons, in which to look for recorded programs.

# SEE ALSO

*perf*(1), *perf_event_open*(2)
