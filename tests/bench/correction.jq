# SPDX-License-Identifier: GPL-2.0-only
# Three profiles from one report, each an object of addresses and counts, for the program $dso.

def rows($dso): .instructions[] | select(.dso == $dso);
def total(f): reduce f as $n (0; . + $n);
def tally(f): reduce f as [$address, $count] ({}; .[$address] += $count);

# $code is what disassemble() gives. Shifting by one takes the instruction at the address before.
def profiles($dso; $code):
	([range(1; $code | length) | {key: $code[.].address, value: $code[. - 1].address}] | from_entries)
		as $before
	| {
		raw: tally(rows($dso) | [.address, .raw]),
		shifted: tally(rows($dso) | [$before[.address] // .address, .raw]),
		corrected: tally(rows($dso) | [.address, .corrected])
	};
