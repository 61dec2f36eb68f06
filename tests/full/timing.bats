# SPDX-License-Identifier: GPL-2.0-only
# Regions and ticks on the other machines, and through the slower things that can happen to them.
# shellcheck disable=SC2016 # jq and the guest have variables too

load ../lib

RUN='run() { echo "$*" >/sys/module/reference_routine/parameters/run; }; insmod /modules/reference_routine.ko'

# assert_mean STEP NAME UNIT EXPECTED TOLERANCE
assert_mean() {
	assert_succeeded "$1"
	assert_json --arg name "$2" --arg unit "$3" --argjson expected "$4" --argjson tolerance "$5" \
		'.regions[] | select(.name == $name) | .disturbed > 0 and (.mean[$unit] / $expected - 1 | fabs) < $tolerance'
}

run_under_load() {
	guest --icount "$@" <<EOF
$RUN
step indirect reference-region slow 5 2500000
[ ! -e /proc/sys/kernel/perf_user_access ] || echo 1 >/proc/sys/kernel/perf_user_access
insmod /modules/interrupt_load.ko gap_ns=9000 irq_spins=500 softirq_spins=3000
run loaded 20 50000
step user reference-region loaded 20 50000
rmmod interrupt_load
step strict reference-region strict 5 50000
step kernel pmuskid time --regions --json
# On QEMU's arm64 only the dedicated cycle counter interrupts on time, and regions hold that.
rmmod reference_routine
step tick pmuskid tick --json -d 10ms --discipline
step watchdog pmuskid tick --watchdog 1ms -d 10ms
EOF
	assert_succeeded strict
}

@test "counts and ticks hold on other CPUs and kernels" {
	for machine in '--cpu zen3' '--cpu zen4 --kernel 6.12' '--cpu icelake --kernel latest' \
		'--model overcount=on'; do
		# shellcheck disable=SC2086 # several words
		run_under_load $machine
		assert_mean kernel loaded instructions 100001 0.005
		assert_mean user loaded instructions 100001 0.005
		assert_succeeded tick
		assert_json '.counter.drift_ppm | fabs < 1000'
		assert_succeeded watchdog
	done
}

@test "on arm64 too, but for the watchdog" {
	run_under_load --cpu arm64
	assert_mean indirect slow instructions 5000001 0.005
	assert_mean kernel loaded instructions 100001 0.005
	assert_mean user loaded instructions 100001 0.005
	assert_succeeded tick
	assert_json '.counter.drift_ppm | fabs < 1000'
	load_step watchdog
	((status == 3))
}

@test "without a PMU, or with one that does not count, nanoseconds still work" {
	for machine in '--cpu nopmu' '--model dead=on'; do
		# shellcheck disable=SC2086 # several words
		run_under_load $machine
		for step in kernel user; do
			assert_mean $step loaded ns 100001 0.01
			assert_json '.regions[0].mean | has("instructions") and .instructions == null'
		done
		load_step tick
		((status == 3))
	done
}

@test "regions migrate, on the debug kernel" {
	guest --smp 2 --icount --kernel debug <<EOF
$RUN
run migrate 6 500000
step kernel pmuskid time --regions --json
step user reference-region migrate 6 500000
insmod /modules/interrupt_load.ko gap_ns=300000 softirq_spins=30000 ipi_every=3 nmi_period=200003
run nest 6 500000
run irq 3 5000
step command pmuskid time -- sh -c 'true & true & wait'
step watchdog pmuskid tick --watchdog 2ms -- sh -c 'echo 10000 >/sys/module/interrupt_load/parameters/irqs_off'
rmmod interrupt_load reference_routine
EOF
	# The move itself is the region's work.
	assert_mean kernel migrate instructions 1100000 0.1
	assert_mean user migrate instructions 1100000 0.1
	assert_succeeded command
	assert_succeeded watchdog
}

@test "counters are back after suspend to RAM" {
	guest <<EOF
$RUN
step tick pmuskid tick --watchdog 40ms --json -- sh -c '
	echo mem >/sys/power/state
	insmod /modules/interrupt_load.ko
	echo 400000 >/sys/module/interrupt_load/parameters/irqs_off'
run after 3 5000000
step kernel pmuskid time --regions --json
rmmod interrupt_load reference_routine
EOF
	assert_mean kernel after instructions 10000001 0.005
	assert_succeeded tick
	assert_json 'any(.stretches[].stack[].symbol; startswith("disable_interrupts_for+"))'
}

@test "a tick whose CPU gets nothing done is disarmed, and says why" {
	# shellcheck disable=SC2016 # for the guest's shell
	run -1 vm -- sh -c 'insmod /modules/interrupt_load.ko
		pmuskid tick --period 900us -d 100s &
		until pmuskid status | grep -q running; do usleep 10000; done
		echo 10000000 >/sys/module/interrupt_load/parameters/irqs_off
		wait $!'
	assert_contains "$output" "no time for work"
}

@test "a lost interrupt is counted, and ticks go on" {
	run -0 --separate-stderr vm --icount --model lost=60 -- pmuskid tick --json -d 150ms --period 1ms
	assert_json '.lost >= 1 and .counter.ticks > 60'
}
