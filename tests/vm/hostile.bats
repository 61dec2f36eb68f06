#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The model's settings that imitate untidy hardware, and the injected skid under all of them.
# shellcheck disable=SC2016,SC2154 # the guest expands its own variables; load_step sets $output

load ../lib
load model/checks

# assert_skid_on_each_backend FILTER
assert_skid_on_each_backend() {
	local backend

	for backend in perf msr user; do
		assert_succeeded "$backend"
		assert_json "$1"
	done
}

@test "hostile Zen: counts vary, and every back end finds the skid" {
	boot_model_guest zen3 --icount --cpu zen3 --skid 7 --model hostile=on <<-'EOF'
		step locks count_loop_events r0825:u lock
		step rollbacks count_loop_events instructions:u lock
		step faults count_loop_events instructions:u mixed
		step handler cat /sys/module/slow_nmi/parameters/instructions
		for backend in perf msr user; do
			step $backend pmuskid measure -n 50 --backend $backend --json
		done
	EOF
	assert_printed locks 1000
	# 10,000 instructions and about 62 rollbacks; 20,000 and 1,000 faults that add 0 to 3 each
	assert_numbers rollbacks '.[0] > 10010 and .[0] < 10150'
	assert_numbers faults '.[0] > 21200 and .[0] < 21800'
	assert_printed handler 5000
	assert_skid_on_each_backend '.skid.p50 == 7'
}

@test "hostile Skylake: every back end finds the skid" {
	guest --icount --skid 7 --model hostile=on <<-'EOF'
		for backend in perf msr user; do
			step $backend pmuskid measure -n 50 --backend $backend --json
		done
	EOF
	assert_skid_on_each_backend '.skid.p50 == 7'
}

@test "a stop is exact although the self-IPI is delayed" {
	guest --icount --append norandmaps --skid 7 --model ipi-delay=2000 <<-'EOF'
		for backend in perf user; do
			step $backend pmuskid stop --backend $backend -e instructions --at 300000 --json -- model-loop nops 1000
		done
	EOF
	assert_succeeded user
	local expected_ip

	expected_ip=$(jq -r '.ip[-3:]' <<<"$output")
	assert_succeeded perf
	assert_json --arg ip "$expected_ip" '.status == "exact" and .count == 300000 and .ip[-3:] == $ip'
}

@test "on a hybrid part each core type has its own event code and skid" {
	boot_model_guest alderlake --cpu alderlake --smp 2 --skid 7 <<-'EOF'
		step types cat /sys/devices/cpu_core/cpus /sys/devices/cpu_atom/cpus
		for backend in perf msr user; do
			for cpu in 0 1; do
				step $backend-$cpu pmuskid measure -C $cpu -n 30 -e cond-branches --backend $backend --json
			done
		done
	EOF
	assert_printed types '0 1'
	for backend in perf msr user; do
		assert_succeeded "$backend-0"
		assert_json '.skid.p50 == 7'
		assert_succeeded "$backend-1"
		assert_json '.skid.p50 == 14'
	done
}
