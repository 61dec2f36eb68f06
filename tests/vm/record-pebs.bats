#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The latest kernel updates a PEBS event after its overflow handler; older ones do so before it.

load ../lib

@test "PEBS overshoots are right for tasks that share a CPU on the latest kernel, and -d takes :ppp" {
	guest --cpu icelake --kernel latest --skid 20 --icount <<-'EOF'
		step record pmuskid record --backend perf -e instructions:upp -c 100003 -o out/data -- threads 2 40
		step addresses pmuskid record -d -e instructions:ppp -o addresses true
		step attributes perf evlist -v -i addresses
	EOF
	assert_succeeded record
	output=$(pmuskid dump --json -i "$OUT/data")
	assert_json --slurp '.[0].lost == 0 and (.[1:] | length > 80 and all(.overshoot <= 20) and
		(map(select(.overshoot == 20)) | length) > 0.95 * length)'

	# From Redwood Cove on, perf refuses this event if it asks for a weight.
	assert_succeeded attributes
	[[ $output == *'|ADDR'*'precise_ip: 3'* && $output != *WEIGHT* ]]
}
