pmuskid-compare(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-compare - set saved results side by side, and test whether they differ

# SYNOPSIS

*pmuskid compare* [_OPTION_]... _A.json_ _B.json_...

# DESCRIPTION

Reads what *pmuskid measure*, *margin* and *experiment* save with *--json*, and
tests each distribution against the same one in the first file. A file may hold
several results: those of a sweep, of an experiment's arms, or of a hybrid CPU's
core types. Each is tested against the one with the same setting and core type in
an earlier file, or else against the first that measured the same quantity. A
single such file is compared within itself.

Results differ if a test is significant at 0.001, after Bonferroni's correction
for all the tests made, and the difference is large enough to matter:

*bulk*
	The Kolmogorov-Smirnov distance is at least 0.03.

*tail*
	One result has more than twice the other's share of samples beyond the
	other's 99th or 99.9th percentile (Fisher's exact test).

*lost*
	One result lost more than twice the other's share of interrupts.

How late a timer fires depends on the machine's other work, so figures in
nanoseconds need a distance of 0.25, and their tails are not tested.

# OPTIONS

*--check*
	Exit with 1 if the results differ, and with 2 if some result has nothing
	that can be compared with its baseline.

*--tolerance* _PERCENT_
	Take values this close as equal. The default is 0, but 100 for nanoseconds.

*--html* _FILE_
	Also write a self-contained page with histograms and tail plots. With *-*
	the page alone goes to standard output.

*--json*
	Print the object that is described under JSON.

*--csv*
	Print its *rows* as CSV.

*-h*, *--help*
	Print the options.

# JSON

*verdict*, *summary*
	*same*, *different* or *unknown*, and a sentence that explains it.

*inputs*
	Each *result* with its *machine* and its *verdict*, which is null for a
	baseline.

*rows*
	One for each *result* and *quantity*: *unit*, *count*, *min*, *p50*, *p99*,
	*max*, *baseline*, *distance*, *p*, *verdict*, *emulated*, and in *where* the
	test that found a difference.

# LIMITS

At most 256 results can be compared at once. A saved result can have 256 MiB, 32
levels of nesting, 2,000,000 histogram bins or other arrays, 250,000 objects and
5,000,000 values. These limits apply to every command that reads one.

# EXIT STATUS

0 if done, 1 if a file cannot be read or *--check* finds a difference, 2 for bad
usage.

# EXAMPLE

```
pmuskid measure --json >before.json
pmuskid measure --json >after.json
pmuskid compare --check --html skid.html before.json after.json
```

# SEE ALSO

*pmuskid*(1), *pmuskid-measure*(1), *pmuskid-margin*(1)
