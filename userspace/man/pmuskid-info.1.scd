pmuskid-info(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-info - show what this machine can do, and what is in the way

# SYNOPSIS

*pmuskid info* [*--json*]

*pmuskid info --events* [*--all*] [*--json*]

*pmuskid info -e* _EVENT_ [*--json*]

# DESCRIPTION

Describes each core type's counters and says which back ends work. It samples a
loop of known length through the *perf* and *user* back ends, on each core type,
and checks the count and that interrupts come. It only asks the module about
*msr*, since trying it would take the PMU from other programs.

# OPTIONS

*--events*
	List the portable and software events, and the kernel's aliases, with the
	best precision that each can have here.

*--all*
	List the vendor's names from libpfm4 too.

*-e*, *--event* _EVENT_
	Show how one event is encoded, its counter, and its range of periods.

*--json*
	Print JSON.

# OBSTACLES

Each is printed with its remedy.

*no-pmu*
	The kernel drives no counters, as in most virtual machines. *cpu-clock*
	still works.

*dead-counters*, *miscounts*, *no-interrupts*
	The known loop counted nothing, counted wrongly, or gave no samples.

*module*
	pmuskid.ko is not loaded, or is of another release.

*lockdown*
	Secure Boot admits only signed modules, and forbids raw MSRs.

*permissions*
	/dev/pmuskid, a capability or kernel.perf_event_paranoid keeps this user out.

*watchdog*, *held-by-perf*, *held-by-msr*, *held-by-other*
	Something has a counter, and *msr* needs them all.

*kvm*, *new-pmu*
	*msr* does not run PEBS beside kvm_intel, and leaves architectural PEBS
	and versions of IBS with a second control register to *perf*.

*old-ibs*
	Before Linux 6.2, the kernel runs IBS on whole CPUs only.

*spec-lock-map*
	AMD Zen speculates locked instructions and counts the ones that it rolls back,
	so the same run does not always give the same count.

*refused*
	The self-test could not be started, for the reason given.

# JSON

*backends*
	*perf*, *msr* and *user*. Each has the booleans *available*, *counters*
	(hardware events work) and *precise*, and if it is not available an *obstacle*
	and a *reason*.

*core_types*
	Each has *name*, *cpus*, *microarchitecture*, *pmu*, *interface*,
	*general_counters*, *fixed_counters*, *counter_bits*, *precise*, *pebs_format*
	and *lbr_entries*.

*selftest*
	Each run of the loop: *backend*, *core_type*, *event*, *expected*, *counted*,
	*samples* and *status*.

*obstacles*
	Each has its *name*, what it *limits*, and the cause and remedy in *text*.

*events*
	With *--events*: *name*, *kind*, *summary*, *available*, *reason*, *cause*, and
	the best *precision* on each of its *core_types*.

*event*, *cause*, *user*, *kernel*, *encodings*
	With *-e*. An encoding has *core_type*, *cpus*, *perf*, *msr*, *msr_obstacle*,
	*precision*, *min_period*, *max_period* and *period_step*.

# EXIT STATUS

0, whatever is in the way. With *-e*: 2 for a name that means nothing, and 3 for
an event that this machine lacks.

# EXAMPLES

Whether bus cycles can be counted:

```
pmuskid info -e bus-cycles
```

Whether a script may ask for raw MSRs:

```
pmuskid info --json | jq -e .backends.msr.available
```

# SEE ALSO

*pmuskid*(1), *pmuskid-measure*(1), *perf-list*(1)
