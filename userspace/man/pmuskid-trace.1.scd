pmuskid-trace(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-trace - count and time every block of a command, branch by branch

# SYNOPSIS

*pmuskid trace* [*-e* _EVENT_]... [*-f* _FUNCTION_] [_OPTION_]... *--* _COMMAND_ [_ARG_]...

*pmuskid trace* [*-e* _EVENT_]... [*-f* _FUNCTION_] [_OPTION_]... *-p* _PID_

# DESCRIPTION

Steps each thread and child of a command from one taken branch to the next, in user
mode, and reads the TSC and the chosen counters at each. Prints the functions and
blocks that ran the most instructions. A block runs from the target of one taken
branch to the next taken branch or system call.

The trace ends when the command's initial process exits, or at Ctrl-C, which kills
that process. Children that are still running then, or that run 32-bit code, are
detached and continue untraced.

Counts of blocks, calls and instructions are exact. The cost of a step is
measured first, shown, and taken out of ticks and events. A run of a block that
met a system call, interrupt or fault is not timed; a block with no other runs has
no ticks.

A trap follows every block, so no block overlaps with the next as it would
unobserved: ticks and cycles are latencies, and add up to more than the program
takes. It runs some hundreds of times slower while it is traced.

Where the CPU or a hypervisor ignores DEBUGCTL.BTF, every instruction is stepped
and standard error says so. The *user* back end, which serves arm64 too, always
steps so, through ptrace; it has no ticks and does not see interrupts.

# OPTIONS

*-e*, *--event* _EVENT_
	A hardware event to count in each block; up to four times. The default is
	cycles if there is a PMU; *none* counts nothing.

*-f*, *--function* _NAME_
	Trace only the calls of this function, of the program or of a library, with all
	that they call. _NAME_ selects every function of that name, up to four; a mangled
	name or parameter types, as in 'work(int)', select one overload. An IFUNC selects
	the implementation that its resolver returns. If a call switches to a coroutine,
	what runs there is included until the call returns.

*-p*, *--pid* _PID_
	Attach to this process instead of running a command, and detach at Ctrl-C. Output
	files are then readable only by their owner. *-f* cannot name an IFUNC.

*--no-inherit*
	Trace only the initial thread, or with *-p* only the thread with that id.

*-o*, *--callgrind* _FILE_
	Save the profile, with its call graph, for KCachegrind or callgrind_annotate.

*--log* _FILE_
	Save a CSV row for every branch, system call, interrupt and diversion, with the
	cost of stepping left in. The columns are transfer, start, source, target, tsc,
	ticks, steps, one for each event, and tid.

	For both files, *-* means standard output, and then nothing else is printed
	there. Neither replaces a program, a recording or an argument of the command.

*--top* _N_
	Rows of each table. The default is 15 in text, and all in JSON and CSV.

*--singly*
	Step by instructions, never by branches.

*--aslr*
	Leave address randomisation on for the command.

*--backend* _NAME_
	*auto*, *perf* or *user*.

*--json*, *--csv*
	Print JSON, or the blocks as CSV. The command's own output then goes to standard
	error.

# JSON

The object has *schema*, *command*, *machine* and these keys. Ticks are null where
they are not known.

*exact*
	False if a count may differ from that of an unobserved run. Standard error gives
	the reason.

*stepping*, *events*, *function*
	"branches" or "instructions"; the name and encoding of each event; and the
	argument of *-f*.

*exit_status*
	As a shell reports it, or null after a detach.

*branches*, *syscalls*, *interrupts*, *diversions*, *steps*
	Totals. A diversion is a transfer by a signal, sigreturn, exec or restart.

*unexplained*, *undecoded*, *generated*
	Steps whose branch is uncertain; executions of blocks that could not be decoded;
	and executions of blocks that are writable or in no file.

*stack_switches*, *detached*
	Switches from a traced call to a coroutine on a higher stack, and child processes
	that were not traced to their end.

*step_cost*
	The *ticks* and *events* subtracted for each step, and *ticks_spread*, from the
	median to the 99th percentile.

*total*
	*instructions*, *ticks*, and *events* by name.

*functions*
	For each: *dso*, *address*, *symbol*, *calls*, and the keys of *total* without its
	callees.

*blocks*
	For each: *dso*, *address*, *end*, *label*, *length* in instructions, *count*,
	*timed* executions, *interrupts*, and the keys of *total*.

*threads*
	For each thread that ran traced code: *pid*, *tid* and *instructions*.

# EXIT STATUS

0 if the command was traced, whatever its own status; 1 for a failure; 2 for bad
usage; 3 if this machine cannot count an event.

# EXAMPLES

Cache misses in each block of one function:

```
pmuskid trace -e cache-misses -f lookup -o callgrind.out -- ./server --self-test
kcachegrind callgrind.out
```

# SEE ALSO

*pmuskid*(1), *pmuskid-stop*(1), *callgrind_annotate*(1)
