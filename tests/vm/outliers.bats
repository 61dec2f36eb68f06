#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The cause of each kind of outlier; and a user's probe, sweeps and the example scripts on a PMU.

load ../lib

@test "SMIs, late and lost interrupts" {
	guest --skid 7 --model smi=11 --model late=13 --model lost=17 <<-'EOF'
		for backend in perf msr user; do
			step $backend pmuskid measure --backend $backend -n 243 --reach 200k --json
		done
	EOF
	for backend in perf msr user; do
		assert_succeeded "$backend"
		assert_json '.skid.p50 == 7 and (.outliers | .smi >= 8 and .smi <= 22 and .late >= 12 and
			.late <= 19 and .lost >= 12 and .lost <= 15 and .unexplained == 0)'
	done
}

@test "kernel entries, context switches, migration and throttling" {
	guest --skid 600 --smp 2 <<-'EOF'
		step call pmuskid measure -n 200 --probe syscall --json
		step entry pmuskid measure -n 100 --json \
			--asm 'mov $110, %eax; syscall; .rept 1000; nop; .endr'

		taskset 1 sh -c 'while :; do :; done' &
		step switched pmuskid measure -C 0 -n 30 -c 3M --json
		kill $!

		pmuskid measure -C 0 -n 1G -c 1M --reach 100k --json >out/migrated.json &
		for i in 1 2 3 4 5 6 7 8; do
			sleep 0.2
			taskset -p 2 $! >/dev/null
		done
		sleep 0.2
		kill $!
		wait

		echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
		step throttled pmuskid measure -n 100 --json
	EOF
	# Whatever passed through the kernel has no skid, rather than one that is too short.
	for name in call entry; do
		assert_succeeded "$name"
		assert_json '.outliers | .kernel > 20 and .masked > 0'
		assert_json '.skid.p50 == 600 and .labels.clean <= (.skid.histogram[] | select(.[0] == 600)[1])'
	done
	assert_succeeded switched
	assert_json '.labels.switched > 0'
	output=$(<"$OUT/migrated.json")
	assert_json '.labels.migrated > 0 and .labels.migrated <= 8 and .skid.count > .labels.migrated'
	assert_succeeded throttled
	assert_json '.throttled > 20'
}

@test "a user's probe, sweeps and the example scripts" {
	local script scripts=()

	for script in backends precision stalls survey; do
		scripts+=(--copy "$ROOT/scripts/experiments/$script.sh")
	done
	guest --skid 7 "${scripts[@]}" <<-'EOF'
		for backend in perf msr user; do
			step $backend pmuskid measure --backend $backend -n 600 --json \
				--asm 'mov $3, %ebx; body: imul %rbx, %rax; inc %rbx; .rept 30; nop; .endr'
		done
		step fault pmuskid measure --backend msr --asm 'xor %eax, %eax; mov (%rax), %rax'
		step after pmuskid measure --backend msr -n 10
		step backends ./backends.sh -n 50
		step precision ./precision.sh -n 10
		step stalls ./stalls.sh -n 20
		step survey ./survey.sh -n 10
	EOF
	for backend in perf msr user; do
		assert_succeeded "$backend"
		assert_json '.probe == "asm" and .samples == 600 and .skid.p50 == 7 and .labels.clean > 100'
	done
	load_step fault
	((status == 1))
	assert_succeeded after
	assert_succeeded backends
	assert_contains "$output" "backend=msr"
	assert_contains "$output" "No difference found"
	assert_succeeded precision
	((${#lines[@]} == 10))
	assert_contains "$output" "event=instructions precision=ppp,instructions:ppp,perf,pdir,"
	assert_succeeded stalls
	assert_contains "$output" "%  mfence"
	assert_succeeded survey
	((${#lines[@]} == 7))
	[[ $output != *'not possible'* ]]
}
