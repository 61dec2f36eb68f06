pmuskid-measure(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-measure - measure the skid on a probe, or in a program

# SYNOPSIS

*pmuskid measure* [_OPTION_]... [*--* _COMMAND_ [_ARG_]...]

# DESCRIPTION

Arms a counter a short period ahead, runs a loop whose every instruction is
known, and notes where the interrupt lands. It prints the distributions of the
skid, in instructions, and of the overshoot, in events; with a precise event,
of the record gap too. Cycles and clocks have no overflowing instruction, so
for them it shows the landings relative to a known stall.

With a _COMMAND_, it measures in that program instead; see YOUR OWN PROGRAM.

A hybrid CPU gets a result for each core type. Ctrl-C keeps what was measured.

# OPTIONS

*-e*, *--event* _EVENT_
	What to count. The default is *instructions*, or *cpu-clock* without a PMU.

*--backend* _NAME_
	*auto* (the default), *perf*, *msr* or *user*.

*-n*, *--samples* _N_
	How many. The default is 10,000, or what 1.5 seconds allow. With a _COMMAND_
	it is a limit, and that many are selected evenly from the whole run.

*-c*, *--count* _N_
	Events from the arming to the overflow. By default they are few, and vary. With
	a _COMMAND_ it is the period, which by default varies and aims at 4,000
	samples a second.

*-C*, *--cpu* _LIST_
	Run on the first of these CPUs of each core type. A _COMMAND_ may run
	anywhere, and is sampled on these CPUs only.

*--probe* _NAME_
	One of the built-in probes below. The default depends on the event.

*--asm* _TEXT_, *--asm-file* _FILE_
	A probe of your own; see below.

*--sweep* _KEY_=_A_,_B_...
	Measure each value of *event*, *period*, *cpu* (a list such as 0-3, or
	*all*), *precision* (*none*, *p*, *pp*, *ppp*, *P*), *backend* or *probe*.
	Repeated, it measures every combination, up to 4,096. A setting that cannot
	be measured gets a row that says why.

*--reach* _N_
	Instructions to wait for each interrupt. The default is 16,777,216.

*--each* _FILE_
	Also write every sample to _FILE_, as CSV with the columns _label_, _period_,
	_landing_, _record_, _skid_, _overshoot_, _record_gap_, _excess_ and
	_after_stall_. With *-*, the samples replace the summary on standard output.

*--json*
	Print the object that is described under JSON.

*--csv*
	Print a row of counts and quantiles for each setting and core type.

*-h*, *--help*
	Print the options.

# BUILT-IN PROBES

*nops*
	251 NOPs, for instructions.

*branches*, *loads*
	One conditional branch, or one load, in every four instructions.

*divide*, *miss*, *mispredict*, *syscall*
	One divide, cache miss, mispredicted return or system call, and 1,019 NOPs.

*stall*
	A dependent divide and 24 NOPs, for cycles, clocks and any other event.

# PROBES OF YOUR OWN

The text goes through the system's assembler and becomes the body of the loop,
in user mode. What comes before a label *body* runs before each arming. A label
*trigger* marks the instruction that stalls or causes a rare event; by default
that is the body's first. The source can be 16 MiB, and the setup and the body
512 KiB of code each. The code is not linked, and must fall through
with the stack as it found it. If it has branches whose outcome
matters, the skid is unknown and the overshoot remains.

On x86-64, r13 to r15 are reserved and r12 points to 64 KiB of zeroed memory. On
arm64, x19 and x21 to x24 are reserved, and x20 points to that memory.

The probe runs in a process of its own, with your privileges. One that faults,
exits, or takes over 3 seconds for a sample gives an error.

# YOUR OWN PROGRAM

With a _COMMAND_, the program runs once to its end, and its threads and children
are sampled too. Its standard output goes to standard error. This needs the
module and an event that is not precise. The samples are kept meanwhile in an
unnamed file in *TMPDIR*. A sweep runs the program once for each setting.

The overshoot is measured for every event. The skid is measured for these, in
user mode, and is otherwise null:

*instructions*
	It follows from the overshoot.

*branches*, *cond-branches*
	The module steps the program to the sample's branch, lets the counter overflow
	on it, and counts the instructions up to the interrupt. This needs the *perf*
	back end on x86-64, and a second counter.

Many CPUs count the interrupt itself as an instruction. A short run of the probe
finds that excess first, and it is subtracted from the skid.

The result also lists the ten worst *sites*. A site is a function: that of the
overflowing branch if the module stepped to it, and otherwise that of the
landing. Sites are ranked by the 90th percentile of their skid, or of their
overshoot if there is no skid. Those with fewer than ten samples come last.

A program's samples have the labels *lost*, *late*, *kernel*, *throttled* and
*clean*. Where the module steps to branches, every one that it missed is *late*,
even if its interrupt was lost. On a hybrid CPU, the first result has the lost
interrupts of all core types.

The saved result serves *pmuskid compare* and *--calibration* as a probe's does.
The exit status is 0 whatever the program's is, and 1 if the program gave no
sample.

# LABELS

Each sample gets the first label that applies.

*lost*
	The counter overflowed, and no interrupt came within the reach and 2 ms more.

*no-overflow*
	The probe caused too few events.

*late*
	The interrupt came after the counter was disarmed, or its skid is at least
	10,000 and ten times the median.

*migrated*, *switched*
	The probe was moved to another CPU, or preempted.

*masked*, *kernel*
	It landed in the kernel, with interrupts off or on; or a system call came
	between the overflow and the landing.

*beyond-reach*
	It landed after the probe's end.

*smi*
	The CPU's count of SMIs rose. This is detected on Intel, as root.

*interrupted*
	A timer tick came during the trial.

*throttled*
	Perf paused the counter at this sample.

*early*
	It landed before the overflow was due.

*disagree*
	The excess differs from that of the other samples. An excess of up to 4 that
	varies throughout the run is the CPU's own overcount, and is *clean*.

*clean*
	None of these applies.

# JSON

*probe*, *cpu*, *period*, *reach*
	The settings. *period* is null if it varied, and the other three for a program.

*samples*, *lost*, *late*, *throttled*, *labels*
	The number of samples, and of those with each label.

*outliers*
	By label, the samples of unknown skid and those more than three interquartile
	ranges (at least 16) above the upper quartile. Clean ones are *unexplained*.

*skid*, *overshoot*, *excess*, *after_stall*
	Distributions, or null where they do not apply. The excess is the overshoot
	minus the events that the skid accounts for. *after_stall* is 0 for the
	instruction after the stall, and -1 for the stall itself.

*record_gap*, *record_after_stall*, *exact*
	For a precise event: two more distributions, and the number of samples whose
	record names its own instruction.

*landings*
	Each *address* with its *symbol*, *instruction* and *count*, most frequent
	first. It is empty for a program.

*program*, *exit_status*, *sites*
	Only for a program: its name, its exit status (null after Ctrl-C), and the
	worst sites. Each has *dso*, *symbol*, *samples*, the distributions *skid* and
	*overshoot*, and the *address* of its worst sample as objdump shows it.

*results*
	On a hybrid CPU, one such object for each core type.

A sweep's object has its CSV table in *rows*, and each measurement in *results*.
Both have *setting*, and *problem* if that setting could not be measured.

# ENVIRONMENT

*AS*
	The assembler; by default *as*.

# EXAMPLES

```
pmuskid measure -e branches:pp --backend msr
pmuskid measure -e instructions --json -- gzip -k big.tar >gzip.json
pmuskid measure -e cycles --asm 'lock incl (%r12); .rept 24; nop; .endr'
pmuskid measure --sweep event=instructions,branches --sweep cpu=all --csv
```

# SEE ALSO

*pmuskid*(1), *pmuskid-compare*(1), *pmuskid-experiment*(1), *pmuskid-margin*(1)
