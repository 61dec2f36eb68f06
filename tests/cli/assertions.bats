#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The assertions that the other tests rely on must be able to fail.

load ../lib

# check_filter JSON FILTER
check_filter() {
	output=$1 assert_json "$2"
}

@test "assert_json passes when every value is true" {
	check_filter '{"a": 1} {"a": 2}' '.a < 3 and .a <= 2 and .a > 0 and .a >= 1'
}

@test "assert_json fails on empty or invalid output" {
	run ! check_filter '' 'true'
	run ! check_filter '{"a": 1} garbage' '.a == 1'
}

@test "assert_json fails when any value is false, or there is none" {
	run ! check_filter '{"a": 5} {"a": 1}' '.a < 3'
	run ! check_filter '[5, 1]' '.[] < 3'
	run ! check_filter '[]' '.[] < 3'
}

@test "assert_json fails when a bound is applied to a missing key" {
	local filter

	for filter in '.b < 1' '.b <= 1' '1 > .b' '1 >= .b' '.b <= .c'; do
		run ! check_filter '{"a": 1}' "$filter"
	done
}
