pmuskid-annotate(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-annotate - show raw and corrected counts beside disassembly and source

# SYNOPSIS

*pmuskid annotate* [*-i* _FILE_] [_OPTION_]... [_SYMBOL_ | _SOURCE_*:*_LINE_ | _DSO_*:0x*_ADDR_]

# DESCRIPTION

Corrects a recording as *pmuskid-report*(1) does, and prints code with both
counts, the evidence, and the source lines. Percentages are of all the events in
the profile. Without a target it shows the code around the hottest instructions.
If the recording has call chains, a call also shows the share of its *callees*.

A source file that is newer than its program may have other line numbers, so its
text is left out and a message says so. If it is unchanged, as after a fresh
checkout, give it the program's time with *touch -r*.

_SYMBOL_
	Shows whole functions. The name may be mangled, or as *report* prints it,
	shortened and with an offset. It may lack a clone's suffix such as .part.0, its
	template arguments or its leading scopes. Every function with samples that
	matches most closely is shown. The name of an inlined function selects the
	functions that contain it. If nothing matches, candidates are listed.

_SOURCE_*:*_LINE_
	Shows the code of that line, and what was inlined into it, in functions that
	have samples. _SOURCE_ is the end of a path.

_DSO_*:0x*_ADDR_
	Shows the code around an address as objdump shows it, in the file of that name
	or path. This form also works for stripped programs.

# OPTIONS

*--top* _N_
	Without a target, how many instructions to show for each event. The default is 5.

*-i*, *--input*, *-e*, *--event*, *--calibration*, *--comms*, *--dsos*, *--pid*, *--tid*, *--json*, *--csv*
	As for *pmuskid-report*(1).

# JSON

The keys of *pmuskid-report*(1), with *functions* in place of *instructions*. Each
function has *event*, *dso*, *address*, *symbol*, the six counts, *problem* (why
there is no disassembly, or null) and *instructions*. Each of those also has
*source*, the text of its line, and *callee_events*, which is 0 without call chains.

# ENVIRONMENT

*NO_COLOR*
	Do not highlight hot instructions in a terminal.

*PMUSKID_PATH*
	Where else to look for programs and libraries; see *pmuskid-dump*(1).

# EXIT STATUS

0 if code was shown; 1 if the recording cannot be read or the target is not in
it; 2 for bad usage.

# EXAMPLES

```
pmuskid annotate -i perf.data longest_match
pmuskid annotate -i perf.data deflate.c:412
pmuskid annotate -i perf.data gzip:0x4308
```

# SEE ALSO

*pmuskid*(1), *pmuskid-report*(1), *perf-annotate*(1)
