#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# hwcheck on each emulated CPU, which is what the support table's "emulated" stands for; the demo.
# shellcheck disable=SC2154 # what run sets

load ../lib

# run_hwcheck VM_OPTION...: nothing may fail, and each back end must find the injected skid.
run_hwcheck() {
	local backend

	run -0 vm --skid 7 --copy "$ROOT/scripts/hwcheck" "$@" -- sh hwcheck
	for backend in user perf msr; do
		grep -q "^pass  $backend: measure instructions:u .* skid p50 7," <<<"$output"
	done
}

@test "hwcheck: Intel" {
	for cpu in sandybridge haswell skylake icelake sapphirerapids; do
		run_hwcheck --cpu $cpu
		assert_contains "$output" "pass  msr: measure instructions:upp "
	done
}

@test "hwcheck: perfmon v6" {
	run_hwcheck --cpu arrowlake --kernel 6.12
	assert_contains "$output" "pass  msr: measure instructions:uppp "
}

@test "hwcheck: AMD" {
	run_hwcheck --cpu amd-legacy
	run_hwcheck --cpu zen3
	assert_contains "$output" "pass  msr: measure cycles:p"
	run_hwcheck --cpu zen4 --kernel 6.12
	assert_contains "$output" "pass  perf: measure ops:p"
}

@test "hwcheck passes sound CPUs whose counts vary" {
	run_hwcheck --icount --cpu skylake --model hostile=on
	run_hwcheck --icount --cpu zen3 --model hostile=on
}

@test "hwcheck: arm64" {
	run -0 vm --cpu arm64 --copy "$ROOT/scripts/hwcheck" -- sh hwcheck
	assert_contains "$output" "pass  perf: measure cycles:u"
	assert_contains "$output" EMULATED
}

@test "the demo measures this CPU, then an emulated one" {
	run -0 "$ROOT/scripts/demo" 3>&-
	assert_contains "${output%%== 2.*}" "cpu-clock:u, back end user"
	assert_contains "${output#*== 2.}" "back end msr, precision pdir"
	assert_contains "${output#*== 2.}" "EMULATED: these figures"
}
