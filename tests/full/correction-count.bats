# SPDX-License-Identifier: GPL-2.0-only
# Branch profiles of installed programs under a skid that is a time, against valgrind's exact counts.

load ../lib

@test "cycles:40: the error is at most 15% for sort and sed, with either kind of evidence" {
	SKIDS=cycles:40 EVENTS=branches PROGRAMS='sort sed' run -0 --separate-stderr \
		"$ROOT/tests/bench/correction-count.bench" 3>&-
	output=$(jq -Rn '[inputs | [splits(" +")] | select(.[0] == "branches") |
		{key: .[1], value: ({raw: .[3], calibration: .[5], overshoot: .[10]} | map_values(tonumber))}] |
		from_entries' <<<"$output")
	assert_json '.sort | .raw > 60 and .calibration < 15 and .overshoot < 15'
	assert_json '.sed | .raw > 60 and .calibration < 15 and .overshoot < 15'
}
