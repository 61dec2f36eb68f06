#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# measure and margin in a program, against the injected skid.
# shellcheck disable=SC2154 # load_step sets $stderr

load ../lib

setup_file() {
	# Each interrupt counts as an instruction, so the overshoot is one more than the skid.
	guest --icount --skid uniform:10-60 --model overcount=on <<-'EOF'
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
		step instructions pmuskid measure -c 10007 --json -- sh -c 'echo text; threads 2 20; exit 3'
		step branches pmuskid measure -e branches -c 5003 --json -- threads 2 100
		step limited pmuskid measure -e cycles -c 10007 -n 100 --each out/each.csv -- threads 1 60
		step margin pmuskid margin -e instructions -c 8000 --json -- sh -c 'threads 2 20; exit 3'
		pmuskid measure -n 500 --json >out/probe.json
		pmuskid record -e instructions:u -c 10007 -o perf.data -- threads 1 5
		step report pmuskid report --calibration out/instructions.stdout --json
		step msr pmuskid measure -e branches --backend msr -c 5003 --json -- threads 1 20
		step user pmuskid measure --backend user -- true
		step precise pmuskid measure -e instructions:pp -- true
		step probe pmuskid measure --probe nops -- true
		step short pmuskid measure -c 100M -- true
		step missing pmuskid measure -- ./missing
		step leftovers find /tmp -name 'pmuskid*'
	EOF
}

@test "instructions: the skid of a child's threads, without the interrupt's own count" {
	assert_succeeded instructions
	assert_contains "$stderr" text
	assert_json '.program == "sh" and .exit_status == 3 and .probe == null and .samples > 400 and
		.skid.min == 10 and .skid.p99 >= 59 and .skid.p99 <= 60 and (.skid.p50 - 35 | fabs) <= 6 and
		.overshoot.max == .skid.max + 1'
	assert_json '[.sites[] | select(.symbol == ("heavy", "medium", "light"))] | length == 3 and
		all(.dso | endswith("/threads")) and max_by(.samples).symbol == "heavy" and
		all(.skid.min >= 10 and .skid.count == .samples)'
}

@test "branches: the skid is in instructions, and the overshoot in branches" {
	assert_succeeded branches
	assert_json '.skid.count > 400 and .skid.min == 10 and .skid.p99 >= 59 and .skid.p99 <= 60 and
		(.skid.p50 - 35 | fabs) <= 6 and .overshoot.p99 <= 12 and
		(.sites | max_by(.samples).symbol == "heavy")'
}

@test "without an exact session, branches have an overshoot and no skid" {
	assert_succeeded msr
	assert_contains "$stderr" "the skid will be unknown"
	assert_json '.skid == null and .overshoot.count > 20 and all(.sites[]; .skid == null)'
}

@test "cycles have an overshoot and no skid, and --samples is a limit" {
	assert_succeeded limited
	assert_contains "$output" "100 samples of threads"
	assert_contains "$output" "Worst sites by overshoot (cycles)"
	assert_contains "$output" heavy
	[[ $output != *Skid* && $(wc -l <"$OUT/each.csv") == 101 ]]
}

@test "a program's result serves compare and --calibration" {
	run -0 --separate-stderr pmuskid compare --check --json "$OUT/probe.json" "$OUT/instructions.stdout"
	assert_json '[.rows[] | select(.verdict == "same").quantity] == ["skid", "overshoot"]'
	assert_succeeded report
	assert_json '.events[0].calibration == "out/instructions.stdout"'
}

# The signal takes a second interrupt, which is counted too.
@test "margin stops a child's threads" {
	assert_succeeded margin
	assert_json '.exit_status == 3 and .samples > 300 and .lost == 0 and (.stop_lag.p50 - 37 | fabs) <= 7 and
		.stop_lag.p99 >= 60 and .stop_lag.p99 <= 63 and .conditions.load.stop_lag.count > 100 and
		(.sites | max_by(.samples).symbol == "heavy")'
}

@test "what cannot be measured is refused, and no file is left" {
	assert_each_refused <<-'EOF'
		user 3 the user back end cannot read the overshoot
		precise 2 drop the p
		probe 2 takes the place of the probe
		short 1 gave no sample
		missing 1 cannot run ./missing
	EOF
	assert_succeeded leftovers
	[[ -z $output ]]
}

@test "a fixed delay makes the fastest function the worst site" {
	guest --icount --cpu zen3 --skid cycles:40 <<-'EOF'
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
		loops='model-loop chain 1500; model-loop nops 500'
		step measure-sites pmuskid measure -c 10007 --json -- sh -c "$loops"
		step margin-sites pmuskid margin -e instructions -c 8000 --json -- sh -c "$loops"
	EOF
	for name in measure-sites margin-sites; do
		assert_succeeded $name
		assert_json '[.sites[] | select(.symbol == ("nops", "chain")) | [.symbol, (.skid // .stop_lag).p50]] ==
			[["nops", 160], ["chain", 40]]'
	done
}
