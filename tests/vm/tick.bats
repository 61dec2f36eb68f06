# SPDX-License-Identifier: GPL-2.0-only
# "pmuskid tick" on a clock that is exact, with a skid that is not.

load ../lib
load time_lib

# The core clock halves at the 700th interrupt. The first two runs take some 250 between them.
setup_file() {
	guest --icount --skid uniform:5-200 --model halve=pmi:700 <<'EOF'
step plain pmuskid tick --json -d 10ms
step bus pmuskid tick --json -d 3ms --period 33333ns -e bus-cycles
# Counters stop when the CPU halts; these two keep it busy for each other, and share the change.
step free pmuskid tick --json -d 30ms --period 50us &
step disciplined pmuskid tick --json -d 30ms --period 50us --discipline
wait
step fast pmuskid tick --json -d 5ms --period 5us -e ref-cycles
step halting pmuskid tick -d 50ms --halt

insmod /modules/interrupt_load.ko
step idle pmuskid tick --watchdog 1ms -d 2s --json
step stretches pmuskid tick --watchdog 1ms --json -- sh -c \
	'for us in 600 5000 600 1050; do echo $us >/sys/module/interrupt_load/parameters/irqs_off; done'
step text pmuskid tick --watchdog 1ms -- sh -c 'echo 2000 >/sys/module/interrupt_load/parameters/irqs_off'
rmmod interrupt_load
step msr pmuskid measure --backend msr --samples 100 --json
EOF
}

@test "neither overshoot nor the handler's time adds up" {
	for step in plain bus fast; do
		assert_succeeded $step
		assert_json '.counter.ticks > 80 and (.counter.drift_ppm | fabs < 10000)'
	done
	assert_succeeded plain
	assert_json '(.counter.drift_ppm | fabs < 500) and .blind_ns > 0 and .halted == false'
}

@test "discipline works on an AMD part without PerfMonV2" {
	run -0 --separate-stderr vm --icount --cpu zen3 -- pmuskid tick --json -d 10ms --discipline
	assert_json '.counter.ticks > 80 and (.counter.drift_ppm | fabs < 1000)'
}

@test "an hrtimer runs beside it" {
	assert_succeeded plain
	assert_json '(.hrtimer.ticks - .counter.ticks | fabs <= 1) and .hrtimer.jitter.count > 80'
}

@test "ticks come faster than perf would allow" {
	assert_succeeded fast
	assert_json '.counter.ticks > 950 and .counter.jitter.max < 5000'
}

@test "when the core clock halves, the disciplined tick holds and the plain one drifts" {
	assert_succeeded free
	assert_json '.counter.drift_ppm > 100000'
	assert_succeeded disciplined
	assert_json '(.counter.drift_ppm | fabs < 1000) and .skipped == 0 and .counter.jitter.max > 10000'
}

@test "it says when halting stopped the counter" {
	assert_succeeded halting
	assert_contains "$output" 'Halting stopped the counter'
}

@test "an idle machine raises no alarm" {
	assert_succeeded idle
	assert_json '.count == 0 and .stretches == []'
}

@test "intervals over the limit are reported, with their length and call chain, and others are not" {
	assert_succeeded stretches
	assert_json '.count == 2 and all(.stretches[]; any(.stack[:3][].symbol; startswith("disable_interrupts_for+")))'
	assert_json '.stretches[0] | .least_ns <= 5010000 and .most_ns >= 5000000 and .most_ns - .least_ns < 150000'
	assert_succeeded text
	assert_contains "$output" 'CPU 0 kept interrupts off for'
	assert_contains "$output" '[interrupt_load]'
}

@test "text and JSON match the golden files" {
	assert_succeeded halting
	sed '1,/^$/d; s/+//g; s/unknown/0/g' <<<"$output" | mask_values | assert_golden tick/timer.txt
	assert_succeeded text
	grep -v '^Machine\|^Event\|^ ' <<<"$output" | sed 's/\[ */[/' | mask_values |
		assert_golden tick/watchdog.txt
	assert_succeeded plain
	list_json_keys | assert_golden tick/timer.keys
	assert_succeeded stretches
	list_json_keys | assert_golden tick/watchdog.keys
}

@test "afterwards no counter is held" {
	assert_succeeded msr
}
