#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The injected skid comes back through every back end.

load ../lib
load ../skid

PLAIN='instructions/perf instructions/msr instructions/user'

assert_skid_with_and_without_overcount() {
	assert_skid_recovered "${2:-500}" "$PLAIN" --skid "$1"
	assert_skid_recovered "${2:-500}" "$PLAIN" --skid "$1" --model overcount=on
}

@test "skid 0" {
	assert_skid_with_and_without_overcount 0
}

@test "skid 1" {
	assert_skid_with_and_without_overcount 1
}

@test "skid 7" {
	assert_skid_with_and_without_overcount 7
}

@test "skid 42" {
	assert_skid_with_and_without_overcount 42
}

@test "skid 5,000" {
	assert_skid_with_and_without_overcount 5000 1500
}

@test "skid uniform:10-60" {
	assert_skid_with_and_without_overcount uniform:10-60
}

@test "skid cycles:40" {
	assert_skid_with_and_without_overcount cycles:40
}

@test "branches, rare events and PEBS format 3" {
	assert_skid_recovered 300 "branches/msr cond-branches/perf divides/user branch-misses/msr \
		cache-misses/perf instructions:pp/perf instructions:pp/msr instructions:pp/user \
		branches:p/perf instructions:ppp/msr" --skid uniform:10-60
}

@test "PEBS format 4 on Linux 6.12" {
	assert_skid_recovered 300 "$PLAIN instructions:ppp/perf instructions:ppp/msr instructions:ppp/user \
		branches:pp/msr" --skid uniform:10-60 --cpu icelake --kernel 6.12
}

@test "AMD with IBS on the latest kernel" {
	assert_skid_recovered 200 "$PLAIN cycles:p/perf cycles:p/msr cycles:p/user" \
		--skid uniform:10-60 --cpu zen4 --kernel latest
}
