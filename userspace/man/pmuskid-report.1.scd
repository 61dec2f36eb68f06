pmuskid-report(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-report - find where the events of a recording really happened

# SYNOPSIS

*pmuskid report* [[*-i*] _FILE_] [_OPTION_]...

# DESCRIPTION

Reads a perf.data file, from *perf record* or *pmuskid record*, and moves each
sample from where its interrupt landed to the instruction that caused it. It
needs neither the module nor root. By default it prints the top functions, and
then the top instructions.

Each row has a _raw_ count, which is what perf shows, and a _corrected_ one.
Samples whose candidates cannot be told apart are _ambiguous_, and are listed at
their landing. Corrected and ambiguous samples add up to the total. Counts are
samples. Percentages and the order of rows weigh each sample by its period.
Events and core types are kept apart. Notes say what the recording lost or could
not sample, and which code could not be found or decoded.

An instruction that was inlined from a system header shows the line of your own
code first, as in "main.cc:40 > stl_vector.h:1130". A long name loses its
template arguments, then its leading scopes; *pmuskid-annotate*(1) accepts the
shortened form. JSON and CSV have complete names.

Where samples pair a precise address with a landing, the record gap is shown
overall and for each instruction: in instructions if the code is available, and
otherwise in bytes.

# OPTIONS

*-i*, *--input* _FILE_
	The recording, or *-* for standard input. The default is perf.data.

*-e*, *--event* _EVENT_
	Report only this event, by the name that the recording gives it.

*--calibration* _FILE_
	A skid saved by *pmuskid measure --json*, for events that are neither time nor
	precise. One from another CPU or event is refused. Give one for each event.

*--comms* _NAMES_, *--pid* _IDS_, *--tid* _IDS_
	Use only the samples of these commands, processes or threads. Each takes a
	comma-separated list. Percentages are of the selected samples.

*--dsos* _NAMES_
	Show only these programs and libraries, by name or path. This applies after
	correction, so samples that crossed from or to another file can make the
	corrected total differ from the raw one.

*-s*, *--sort* _KEYS_
	Add the counts up by a comma-separated list of *sym*, *srcline*, *userline*,
	*dso*, *comm*, *pid* and *tid*. *srcline* is the innermost source line.
	*userline* is the innermost line of the whole stack that is outside system
	headers, system libraries and downloaded packages. Code without a line is
	listed by function.

*--children*
	Also show each row's total: the events of every stack that contains it.
	Inlined functions get rows too. The default key is *sym*.

*--callers*
	Also list each row's direct callers, each with the nearest line of your own
	code. With *userline*, these are the callers of the function that has the line.
	Text shows five for each row. CSV cannot hold them.

*--folded*
	Print corrected stacks for flame graph tools, as lines of
	_COMMAND_;_ROOT_;...;_LEAF_ _EVENTS_, with inlined functions. Only the first event
	that has samples is printed; select another with *-e*.

*--top* _N_
	Show _N_ rows for each event. The default is 10 functions and 20 other rows as
	text, 25 on a page, and all in JSON and CSV.

*--json*, *--csv*
	Print JSON or CSV. With CSV and *--folded*, notes go to standard error.

*--html* _FILE_
	Also write one self-contained page: functions, a flame graph, instructions,
	and source beside disassembly. It gets the permissions of the recording, and
	replaces an existing file only if that is a page. With *-*, it replaces the
	report on standard output.

*--fix* _OUT_
	Also write a copy of the recording in which each sample's address, and the leaf
	of its call chain, is the corrected one. Ambiguous samples stay where they are.
	The copy is marked, and is never corrected again. With *-*, it replaces the
	report on standard output.

Callers need a recording with call chains. Frame pointers (*-g*) miss the callers
in code that was built without them; *--call-graph dwarf* does not. In stacks,
ambiguous samples stay at their landing.

# JSON

Every key that ends in *\_events* is the sum of the periods of the samples that
its prefix counts. A value that is not known is null.

*schema*, *command*, *machine*, *file*, *notes*
	The format's version, and where the recording comes from.

*samples*, *ambiguous*, *lost*, *dropped*, *throttled*, *truncated*, *already_corrected*
	Totals and flags of the recording.

*pairs*
	*count*; one count each for *forward*, *backward*, *same*, *user_to_kernel*,
	*kernel_to_user*, *elsewhere* and *early* (from *record --exact*); and the distributions *record_gap*,
	*record_gap_bytes* and *record_gap_backward*.

*events*
	For each event: *name*, *cause*, *pmu*, *origin*, *samples*, *total_events*,
	*ambiguous*, *ambiguous_events*, *evidence* (samples by kind), *calibration*,
	*landing_model*, *overshoot* and *pairs*.

*instructions*
	*event*, *dso*, *path*, *address* (as objdump shows it), *symbol*,
	*instruction*, *file*, *line*, the six counts *raw*, *corrected*, *ambiguous*,
	*raw_events*, *corrected_events* and *ambiguous_events*, *evidence* and
	*evidence_counts*; and *candidates* and *pairs* where they apply. *inlined*
	lists *function*, *file* and *line*, innermost first, and ends with the
	function that holds the code. It is empty without line information.

*rows*
	Replaces *instructions* under *--sort*, *--children* and *--callers*. Each has
	*event*, the six counts, and those of *comm*, *pid*, *tid*, *dso*, *path*,
	*symbol*, *address*, *file* and *line* that its keys determine. *--children*
	adds *total_events* and, for functions, *is_inlined*. *--callers* adds
	*callers*, each with a function, a line and *events*.

# EVIDENCE

*precise*, *pebs-next*
	The hardware named this instruction, or the one after it.

*synchronous*
	The event, such as a page fault, has no skid.

*lbr*
	Traced along the sample's branch records.

*overshoot*, *split*
	Counted back by the overshoot: with no join on the way, or divided at joins.
	For time and cycles, *split* is a misprediction that the copies of a return or
	an indirect branch share evenly.

*predecessor*
	It ran just before the landing of a time or cycle sample.

*rep*, *fault*
	The landing itself caused the event: a string instruction, or one that faulted.

*fused*
	It retires together with an adjacent instruction.

*dependence*
	A later instruction waited for its result or its store.

*inferred*, *restart*
	The pipeline was empty after this branch, or was refilling after it or a
	system call.

*calibration*, *block*
	Traced back by a measured skid; or, for the instructions event, spread evenly
	over a basic block.

*uncorrected*
	Left where it was recorded. A note says why.

An instruction without corrected samples shows *moved* or *ambiguous*, for what
became of its raw samples.

# ENVIRONMENT

*PMUSKID_PATH*
	Where else to look for programs and libraries; see *pmuskid-dump*(1).

# EXIT STATUS

0 if there is a report; 1 if the recording or a calibration is missing, damaged
or refused; 2 for bad usage.

# EXAMPLES

Time, on any machine, then the corrected lines in perf:

```
pmuskid record -- ./program
pmuskid report --fix fixed.data
perf report -i fixed.data --sort srcline
```

Which of your own lines cause the time, and a flame graph:

```
pmuskid record --call-graph dwarf -- ./program
pmuskid report --sort userline
pmuskid report --folded | flamegraph.pl >profile.svg
```

An event that has no precise form:

```
pmuskid measure -e branches:u --json >skid.json
perf record -e branches:u ./program
pmuskid report --calibration skid.json
```

# SEE ALSO

*pmuskid*(1), *pmuskid-annotate*(1), *pmuskid-diff*(1), *pmuskid-measure*(1),
*pmuskid-record*(1), *perf-report*(1)
