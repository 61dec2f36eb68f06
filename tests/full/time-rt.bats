# SPDX-License-Identifier: GPL-2.0-only
# Regions, "time", "tick" and sampling on PREEMPT_RT, where softirqs and IRQ handlers are threads.
# shellcheck disable=SC2016 # jq has variables too

load ../lib

setup_file() {
	guest --icount --kernel rt --skid 20 --copy /usr/bin/chrt <<'EOF'
run() { echo "$*" >/sys/module/reference_routine/parameters/run; }
insmod /modules/reference_routine.ko
insmod /modules/interrupt_load.ko gap_ns=20000 irq_spins=500 softirq_spins=3000
step softirqs reference-region softirqs 20 50000
step function pmuskid time --json -f run_loop_at_entry -- timed-functions each 10
# Only a real-time thread preempts kernel code at once; any other waits for the return to user mode.
./chrt --fifo --pid 1 "$(grep -l '^ksoftirqd/0$' /proc/[0-9]*/comm | cut -d/ -f3)"
run softirqs 20 50000
rmmod interrupt_load
insmod /modules/interrupt_load.ko gap_ns=60000 device_spins=3000
# The IRQ thread gets its real-time priority only once it has run.
usleep 5000
run device 20 50000
step device reference-region device 20 50000
rmmod interrupt_load
step kernel pmuskid time --regions --json
rmmod reference_routine
step command pmuskid time --json -- sh -c 'for i in $(seq 300); do (:); done'
step tick pmuskid tick --json -d 10ms --discipline
insmod /modules/interrupt_load.ko
step watchdog pmuskid tick --watchdog 1ms --json -- \
	sh -c 'echo 3000 >/sys/module/interrupt_load/parameters/irqs_off'
rmmod interrupt_load
for backend in perf msr user; do
	step $backend pmuskid measure --backend $backend --samples 100 --json
done
EOF
}

# assert_net_time STEP NAME: the routine of 100,001 instructions is timed to 1%, under heavy load.
assert_net_time() {
	assert_succeeded "$1"
	output=$(jq -e --arg name "$2" '.regions[] | select(.name == $name)' <<<"$output")
	assert_json '.total | .interrupts.ns > 0.1 * .gross.ns and .split.preempted.count > 0'
	assert_json '.mean.ns, .mean.instructions | . / 100001 - 1 | fabs < 0.01'
}

@test "net time excludes softirq threads, which are attributed to their softirq" {
	for step in kernel softirqs; do
		assert_net_time $step softirqs
		assert_json '.total.split.softirq.sources[] | select(.name == "TASKLET") | .ns > 6000 * .count'
	done
}

@test "net time excludes IRQ threads, which are attributed to their IRQ" {
	for step in kernel device; do
		assert_net_time $step device
		assert_json '.total.split.irq.sources | map(select(.name | startswith("IRQ ")))
			| max_by(.ns) | .count > 20 and .ns > 6000 * .count'
	done
}

@test "a function of an unmodified program is timed" {
	assert_succeeded function
	assert_json '.regions[0] | .count == 10 and (.net_ns.p50 - 10001 | fabs < 400)'
}

@test "a command's children are all tracked, beyond the preallocated entries" {
	assert_succeeded command
	assert_json '.missed == 0 and .split.blocked.count >= 300 and .net.instructions > 0'
}

@test "ticks and the watchdog work" {
	assert_succeeded tick
	assert_json '.counter.ticks > 80 and (.counter.drift_ppm | fabs < 1000)'
	assert_succeeded watchdog
	assert_json '.count == 1 and .stretches[0].most_ns >= 3000000'
}

@test "each back end measures the injected skid" {
	for step in perf msr user; do
		assert_succeeded $step
		assert_json '.skid.p50 == 20'
	done
}
