# SPDX-License-Identifier: GPL-2.0-only
# Pairs the CSV rows of several `measure --each` runs with the deliveries in $log. Every run has
# warm-up trials that its CSV leaves out, and the same number of them.

def figure: if . == "" then null else tonumber end;

def matches($logged):
	.landing == $logged.landing and
	if .record != "" then .gap == $logged.gap and (.skid == null or .skid == $logged.skid)
	else .skid == $logged.skid end;

[inputs | split(",") | select(.[0] != "label") |
	{run: (input_filename | sub(".*/"; "")), label: .[0], landing: .[2], record: .[3],
	 skid: (.[4] | figure), gap: (.[6] | figure)}] as $rows |
[$log[] | select(.type == "deliver")] as $delivered |
($rows | length / $samples) as $runs |
($delivered | length / $runs) as $each |
[range($runs) as $run |
	[range($samples) as $i | $rows[$run * $samples + $i] +
		{logged: $delivered[($run + 1) * $each - $samples + $i]}] |
	{run: .[0].run, samples: length, matched: map(select(matches(.logged))) | length,
	 unlabelled: map(select(.label == "clean" and (matches(.logged) | not)))[:3]}]
