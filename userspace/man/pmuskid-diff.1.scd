pmuskid-diff(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-diff - show what changed between two recordings

# SYNOPSIS

*pmuskid diff* [_OPTION_]... _OLD_ _NEW_

# DESCRIPTION

Corrects two recordings as *pmuskid-report*(1) does, and compares the events of
each function and source line, largest change first. It compares events and not
shares, so both recordings should be of the same amount of work. Ambiguous samples
count at their landing.

The program may have been rebuilt in between. Functions are matched by name,
without a clone's suffix. Lines are matched by their distance from the start of
their function, so an edit inside a function makes its later lines appear as
changed. Code inlined from a system header counts at your own line. System
libraries are compared by function only. A file whose old or new build cannot be
found is compared as a whole, and a note says so.

A change is _significant_ if sampling error cannot explain it: with no real
change, the probability that any row of a table is marked is at most 0.1%. Samples
that correction moved by inference have four times the variance, and a burst of
samples in one kernel function counts as one observation. The test
does not cover variation between runs, such as from clock frequency or other load.
To see how large that is, compare two recordings of one build.

# OPTIONS

*-s*, *--sort* _KEY_
	*sym*, *srcline* or *userline*. With *userline*, a line of your own code also has
	the time of the library functions that it calls, provided that both recordings
	have the same kind of call chain. The default is *sym*; text then also has the
	rows of *userline* that have a line.

*--top* _N_
	Show _N_ rows for each event. The default is 10 as text, and all otherwise.

*-e*, *--event*, *--calibration*, *--comms*, *--dsos*, *--json*, *--csv*
	As for *pmuskid-report*(1). They apply to both recordings.

# JSON

*old*, *new*
	The keys of *pmuskid-report*(1) for each recording, without *instructions*.

*rows*
	*event*, *dso*, *symbol*, *old_samples*, *new_samples*, *old_events*,
	*new_events* and *significant*. By line, also *file*, *old_line*, *new_line*,
	and *line*, which is the new line if it has samples.

# EXIT STATUS

0 if the recordings were compared, whether or not they differ; 1 if one cannot be
read, or they have no event in common; 2 for bad usage.

# SEE ALSO

*pmuskid*(1), *pmuskid-report*(1), *pmuskid-record*(1), *perf-diff*(1)
