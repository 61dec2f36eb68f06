pmuskid-dump(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-dump - print every sample of a recording

# SYNOPSIS

*pmuskid dump* [[*-i*] _FILE_] [*--csv* | *--json*]

# DESCRIPTION

Prints the samples of a perf.data file, from *pmuskid record* or *perf record*,
in time order and with every field that was recorded: the address and its
symbol, the landing of a precise sample, the overshoot, PEBS and IBS data,
registers, the call chain and the last branches.

All rows of one recording have the same keys. A value that is not known is null
in JSON, empty in CSV and left out of text. Addresses are hexadecimal strings.
Control characters and invalid UTF-8 in names appear as \\xNN in text and CSV. A
CSV cell that a spreadsheet would take for a formula gets a leading apostrophe.

In text, a sample with a call chain has the form of *perf script*, which
FlameGraph's stackcollapse-perf.pl reads: a line that ends with the event, a line
for each frame, and an empty line. Its other fields are on lines that begin with
*#*. These stacks are raw; *pmuskid report --folded* gives corrected ones.

Standard error says which files gave no symbols and why, whether samples were
dropped, lost or throttled, and where a recording was cut short.

# OPTIONS

*-i*, *--input* _FILE_
	The recording, or *-* for standard input. The default is perf.data.

*--csv*
	Print a header line, then a row for each sample.

*--json*
	Print JSON lines. The first describes the recording, and each later one is a
	sample.

# JSON

The first line has *schema*, *command*, *machine*, *events*, *samples*, *dropped*,
*lost*, *throttled*, *truncated* and *stats*. A sample has these keys, which are
also the columns of CSV. Each group after the first is present only if it was
recorded.

*time*, *cpu*, *pid*, *tid*, *comm*, *event*, *period*, *mode*, *overshoot*, *ip*, *dso*, *address*, *symbol*, *offset*
	*time* is in nanoseconds. *overshoot* is known only with the module. *ip* is
	the run-time address, which is the landing unless the event is precise, and
	*address* is as objdump shows it.

*exact*, *landing*, *landing_dso*, *landing_address*, *landing_symbol*, *landing_offset*
	For precise events: whether *ip* is the instruction that caused the event, and
	where the interrupt landed.

*late*, *throttled*, *hidden*
	The flags that the module sets: the counter had left the CPU before its
	interrupt came; counting paused after this sample; kernel addresses and
	registers were zeroed.

*count*
	The counter's value.

*data_address*, *physical_address*, *latency*, *instruction_latency*, *retire_latency*, *transaction*
	From the PEBS or IBS record, with *-d* or perf's options. Latencies are in
	cycles.

*data_source*, *memory_op*, *memory_level*, *memory_miss*, *tlb_miss*, *locked*
	The source of a memory access from *perf record -d*, raw and decoded.

*ibs_op*, *ibs_ip_invalid*, *ibs_microcode*, *ibs_tag_to_retire*, *ibs_completion_to_retire*
	For IBS with *-d*. The kind of op is *load*, *store*, *load-store*, *branch*,
	*return* or *other*, and its times are in cycles.

*ibs_taken*, *ibs_mispredicted*, *ibs_target*
	For an IBS op that is a branch.

*ibs_data_address*, *ibs_physical_address*, *ibs_cache_miss*, *ibs_tlb_miss*, *ibs_locked*, *ibs_miss_latency*
	For an IBS op that is a load or store. Only a load that missed has a latency.

*raw*
	Other raw data, in hexadecimal.

*registers*, *user_registers*
	Values by lower-case name, with *-I* or perf's options.

*callchain*
	With *-g*, and for pairs. Frames, leaf first: in JSON, objects with the keys of
	*ip*; in CSV, addresses.

*branches*
	With *-b*, newest first. In JSON, objects with those keys for *from* and *to*,
	and *mispredicted*, *cycles* and *type*; in CSV, FROM/TO/M-or-P/CYCLES.

# ENVIRONMENT

*PMUSKID_PATH*
	Directories, separated by colons, in which to look for a program, library or
	vmlinux that is no longer where it was recorded. The current directory and
	perf's cache in ~/.debug are searched too. Its build id must match.

*TMPDIR*
	Where a recording that comes through a pipe is kept while it is read.

# EXIT STATUS

0 if the samples were printed, even from a recording that was cut short; 1 if the
file is missing or damaged; 2 for bad usage.

# EXAMPLES

The ten most frequent landings of a precise recording:

```
pmuskid dump --json | jq -r '.landing // empty' | sort | uniq -c | sort -rn | head
```

# SEE ALSO

*pmuskid*(1), *pmuskid-record*(1), *pmuskid-report*(1), *perf-script*(1)
