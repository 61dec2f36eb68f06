#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# margin against a known skid.
# shellcheck disable=SC2016 # jq's variables

load ../lib

@test "a constant skid comes back as the stop lag, and a lost interrupt counts as a miss" {
	# In host time, a busy host lets a context switch reload the counter before the reach is over.
	guest --icount --skid 42 --model lost=150 <<-'EOF'
		step instructions pmuskid margin -e instructions -n 100 --json
		step branches pmuskid margin -n 300 --reach 100k --try 41 --json
		step goal pmuskid margin --miss-rate 5% --condition idle -n 200 --reach 100k --json
		step text pmuskid margin -n 20 --reach 100k
	EOF
	assert_succeeded instructions
	assert_json '.stop_lag.p50 == 42 and .margin == 84 and .rr.verdict == "unknown" and
		.conditions.idle.stop_lag.count == 50 and .conditions.load.stop_lag.count == 50'
	assert_succeeded branches
	assert_json '.machine.event == "cond-branches" and .rr.margin == 100 and .samples == 300 and
		(.stop_lag.p50 | . >= 36 and . <= 42) and .lost >= 1 and
		(.lost as $lost | all(.candidates[]; .misses >= $lost)) and
		any(.candidates[]; .margin == 41) and .candidates[-1].stepping_ns > 0'
	assert_succeeded goal
	assert_json '.margin == 50 and .goal.met and .goal.samples_needed == 59 and (.conditions | keys) == ["idle"]'
	assert_succeeded text
	assert_contains "$output" "EMULATED"
	assert_contains "$output" "takes 5991462 stops"
}

@test "under a heavy tail rr's constant is too small, and the stated bound holds on a longer run" {
	guest --skid tail:10-100000 --copy "$ROOT/scripts/experiments/holdout.sh" <<-'EOF'
		step short pmuskid margin -n 500 --json
		step holdout ./holdout.sh 400
	EOF
	assert_succeeded short
	assert_json '.rr.verdict == "too-small" and .margin >= 2 * .stop_lag.max and .tail["p99.9"] == null'
	assert_succeeded holdout
	assert_contains "$output" "bound 0.0148"
}

@test "counters that count nothing are named as the reason" {
	run vm --model dead=on -- pmuskid margin --reach 100k
	((status == 3))
	assert_contains "$output" "counters dead"
}
