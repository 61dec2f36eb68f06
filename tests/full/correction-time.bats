#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The accuracy of timer correction on this machine's CPU. Other load on it disturbs the control builds.

load ../lib

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "the loops are for x86-64"
	cd "$BATS_TEST_TMPDIR" || return
}

@test "each kind of stall is attributed to the instruction that a control build shows" {
	run -0 --separate-stderr "$ROOT/tests/loops/score_loops.py" "$ROOT/build/pmuskid" . \
		"$ROOT/tests/loops/loops.c" --json \
		--only 'divide_gcd|root_norm|multiply_lcg|miss_list|branch_filter|fault_initialize'
	assert_json 'length == 6'
	assert_json 'map(.right) | add / length >= 0.9'
	assert_json '.[] | .right >= 0.7 and .right >= .raw - 0.05'
}
