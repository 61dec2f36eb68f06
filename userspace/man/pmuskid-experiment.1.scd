pmuskid-experiment(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-experiment - find out why the skid is what it is

# SYNOPSIS

*pmuskid experiment* [_OPTION_]... [_NAME_]

# DESCRIPTION

Runs a control and its treatments interleaved, and prints the question, the
measurement and a conclusion computed from it: effect, no difference, or cannot
tell. A part that the CPU lacks is left out, with the reason. Without a name it
lists the experiments. Ctrl-C keeps what was measured.

*div*
	Where do plain and precise samples land around a slow instruction?

*far-branch*
	Where does a system call's far branch interrupt, and do PEBS or the LBR
	name it? It counts in ring 0, so it needs root.

*sti*
	Where do an NMI and a maskable interrupt land if interrupts are off? It
	needs root and the module. An interrupt raised from the NMI stands in for a
	maskable PMI.

*int3*
	Does INT3, CPUID, LFENCE or SERIALIZE after a system call shrink the skid?
	Evaluating INT3 itself needs kernel addresses, and so root.

*ilp*
	Does skid follow out-of-order depth, or is it a fixed delay in cycles?

*precise*
	How much nearer the truth are PEBS, PDIR and IBS than a plain sample?

*aliasing*
	Does a fixed period misjudge a function that runs in step with it?

*div* and *aliasing* run without a PMU, on *cpu-clock*. *far-branch*, *sti* and
*int3* are for x86-64.

# OPTIONS

*-e*, *--event* _EVENT_
	An event of the same kind as the experiment's own, without modifiers.

*--backend* _NAME_
	*auto* (the default), *perf*, *msr* or *user*.

*-n*, *--samples* _N_
	How many for each arm. The default is 1,000.

*-C*, *--cpu* _LIST_
	Run on the first of these CPUs of each core type.

*--json*
	Print the object that is described under JSON.

*-h*, *--help*
	Print the options.

# JSON

*experiment*, *question*, *method*
	What was run. The list of experiments has *name*, *question*, *method* and
	*event* for each, in *experiments*.

*conclusion*, *answer*
	*effect*, *none* or *unknown*, and the sentences that explain it.

*findings*
	By arm. For div: *on_divide*, and the offset and share of the peak in *pile_at*
	and *pile*. For far-branch: *on_target* and *in_kernel*, or *recovered*. For
	sti: *before_sti*, *in_shadow* and *after_shadow*. For int3: a conclusion. For
	ilp: *skid*, *ipc* and *delay_cycles*, beside *follows*. For precise and
	aliasing: the median *error*, and *record_gap* if the arm is precise.

*left_out*
	The reason for each arm that this machine cannot run.

*landings*
	Those of the main treatment.

*results*
	Each arm as in *pmuskid-measure*(1), with its name in *setting*. Some add the
	distributions *position*, *error* or *share*.

*core_types*
	On a hybrid CPU, the conclusion and findings of each core type.

# EXIT STATUS

0 whatever the conclusion; 3 if this machine cannot run the experiment.

# SEE ALSO

*pmuskid*(1), *pmuskid-measure*(1), *pmuskid-compare*(1)
