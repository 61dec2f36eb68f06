#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# info and hwcheck on the host, whether or not it has a PMU.
# shellcheck disable=SC2016 # jq's variables

load ../lib

@test "info names the machine and each back end" {
	run -0 --separate-stderr pmuskid info --json
	assert_json --arg kernel "$(uname -r)" '.schema >= 1 and .machine.kernel == $kernel'
	assert_json '(.machine.emulated | type) == "boolean" and (.backends | keys) == ["msr", "perf", "user"]'
	assert_json 'all(.backends[]; .available == (.reason == null))'
}

@test "info's CPU is the kernel's" {
	[[ $(uname -m) == x86_64 ]] || skip "not x86"
	expected=$(awk -F'\t*: ' '$1 ~ /^(vendor_id|cpu family|model|stepping)$/ { print $2 } !NF { exit }' \
		/proc/cpuinfo | paste -sd,)
	run -0 --separate-stderr pmuskid info --json
	assert_json --arg expected "$expected" '.machine.cpuid == $expected'
}

@test "the list of events agrees with asking for each" {
	run -0 --separate-stderr pmuskid info --events --json
	assert_json 'any(.events[]; .name == "bus-cycles") and any(.events[]; .name == "cpu-clock" and .available)'
	while read -r name expected; do
		run "-$expected" pmuskid info -e "$name"
	done < <(jq -r '.events[] | "\(.name) \(if .available then 0 else 3 end)"' <<<"$output")
}

@test "a mistyped event is bad usage, with a suggestion" {
	run -2 pmuskid info -e cond-brnaches
	assert_contains "$output" "did you mean 'cond-branches'"
	run -2 pmuskid info -e cycles --events
}

@test "hwcheck leaves one report, and does not load the module" {
	[[ ! -e /dev/pmuskid ]] || skip "the module is loaded, and a test does not use it on the host"
	cd "$BATS_TEST_TMPDIR"
	mkdir bin empty
	printf '#!/bin/sh\ntouch "%s/loaded"\n' "$PWD" >bin/insmod
	chmod +x bin/insmod
	ln -s insmod bin/modprobe
	# Outside the checkout it builds nothing, and takes pmuskid from the path.
	cp "$ROOT/scripts/hwcheck" bin
	cd empty
	PATH=$BATS_TEST_TMPDIR/bin:$PATH PMUSKID_LOAD=0 run -0 hwcheck
	[[ $(ls) == pmuskid-hwcheck.txt && ! -e ../loaded ]]
	assert_contains "$(<pmuskid-hwcheck.txt)" "skip  msr"
	assert_contains "$(<pmuskid-hwcheck.txt)" '"backends"'
}

@test "hwcheck refuses a report that it cannot write, before any check" {
	cp "$ROOT/scripts/hwcheck" "$BATS_TEST_TMPDIR"
	run -1 "$BATS_TEST_TMPDIR/hwcheck" -o "$BATS_TEST_TMPDIR/missing/report"
	[[ $output == "hwcheck: cannot write"* ]]
}
