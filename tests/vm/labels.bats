#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Interrupts that are lost, late, throttled or out of reach each get their own label and count.
# shellcheck disable=SC2016,SC2154 # jq's variables, and what load_step sets

load ../lib

# Real-time priority excludes context switches, after which a trial can have an unknown outcome.
setup_file() {
	guest --copy /usr/bin/chrt --icount --skid 7 --model lost=20 --model late=21 <<'END'
for backend in perf msr user; do
	step "$backend" ./chrt -f 1 pmuskid measure -n 420 --reach 100000 --backend "$backend" --json
done
step reach pmuskid measure -n 420 --reach 20000 --json
for backend in perf msr; do
	step "record-$backend" pmuskid record --backend "$backend" -e instructions:u -c 20011 \
		-o "$backend.data" -- model-loop nops 400000
done
END
}

# Of 420 interrupts in a row, 21 are lost and 20 late, of which one is among the lost.
@test "lost and late interrupts are told apart on every back end" {
	local backend

	for backend in perf msr user; do
		assert_succeeded "$backend"
		assert_json '.lost == 21 and .labels.lost == 21 and .late >= 17 and .late <= 19 and
			.skid.p50 == 7 and .skid.max == 50000 and (.labels | add) == 420'
	done
}

@test "a skid beyond the reach is counted, and not wrapped" {
	assert_succeeded reach
	assert_json '.skid.max == 7 and .labels["beyond-reach"] >= 15 and .lost == 21'
}

@test "a recording goes on after a lost interrupt, and counts it" {
	local backend

	for backend in perf msr; do
		assert_succeeded "record-$backend"
		[[ $stderr =~ [1-9][0-9]*\ [a-z\ ]*(lost|never) ]] || fail "$stderr"
	done
}

# measure_with_switches BACKENDS MODEL_SETTING: a real-time task preempts the probe every 0.5 ms.
measure_with_switches() {
	run -0 --separate-stderr vm --copy /usr/bin/chrt --icount --skid 7 --model "$2" -- sh -c '
		./chrt -f 1 sh -c "while :; do usleep 300; done" &
		for backend in $1; do
			pmuskid measure -n 100 --reach 100000 --backend $backend --json
		done
		kill $!' sh "$1"
}

# Linux reloads an overflowed counter when it schedules the task in again, and the counter then
# produces a sample that is not the lost one.
@test "a lost interrupt is still counted as lost after a context switch" {
	measure_with_switches 'perf user' lost=10
	assert_json --slurp 'length == 2 and all(.lost >= 10 and .late == 0 and .skid.max == 7)'
}

# The user back end shares this rule. It is not run here, because Linux's x86_pmu_stop() warns if an
# NMI that ends a PERF_EVENT_IOC_REFRESH arrives within it, and a late one can.
@test "a late interrupt is not counted as lost after a context switch" {
	measure_with_switches perf late=3
	assert_json '.lost == 0 and .labels.switched > 0 and .late >= 15 and .skid.max == 50000'
}

@test "an interrupt that outlives its counter is late, and no unknown NMI" {
	local cpu

	for cpu in skylake zen4; do
		run -0 --separate-stderr vm --icount --cpu "$cpu" --model late=10 --model late-by=disarm -- \
			pmuskid measure -n 50 --reach 10000 --backend msr --json
		assert_json '.late == 5 and .lost == 0'
	done
}

@test "throttling is labelled and counted" {
	run -0 --separate-stderr vm --icount -- sh -c '
		echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
		pmuskid measure -n 50 --backend perf --json
		pmuskid measure -n 50 --backend user --json
		pmuskid measure -n 50 --backend msr --json'
	assert_json --slurp 'map(.throttled) | .[0] > 0 and .[1] > 0 and .[2] == 0'
}

@test "a counter that overcounts is said to disagree with the position" {
	run -0 --separate-stderr vm --icount --skid 7 --model overcount=on -- pmuskid measure -n 200
	assert_contains "$output" "p50 7,"
	assert_contains "$output" "Position and counter disagree in 200 samples (100.0%), most often by +1"
	assert_contains "$output" EMULATED
}

@test "on arm64 position and overshoot agree" {
	run -0 --separate-stderr vm --cpu arm64 -- sh -c \
		'pmuskid measure -n 20 --backend perf --json; pmuskid measure -n 20 --backend user --json'
	assert_json --slurp 'length == 2 and all(.excess.count >= 18 and .excess.min == 0 and .excess.max == 0)'
}
