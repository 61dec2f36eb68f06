# SPDX-License-Identifier: GPL-2.0-only
# Regions and "pmuskid time" against routines of known cost: 50,000 iterations of two instructions.
# shellcheck disable=SC2016,SC2154 # jq has variables too, and load_step sets $stderr

load ../lib
load time_lib

setup_file() {
	guest --icount <<'EOF'
run() { echo "$*" >/sys/module/reference_routine/parameters/run; }
insmod /modules/reference_routine.ko
run unloaded 5 50000
run sleep 3 50000
run irq 3 50000
run event 3 50000
run pairs 3 1000
# The scheduler tick interrupts about one run in eight.
for attempt in 1 2 3 4 5 6; do
	step unloaded reference-region unloaded 5 50000 branches
	! grep -q '"count": 5, "disturbed": 0' out/unloaded.stdout || break
done
step syscall reference-region syscall 5 50000
step sleep reference-region sleep 3 50000
step threads reference-region threads 20 250000
step strict reference-region strict 20 50000
step other-event pmuskid time -e branch-misses -- true
# Where things are mapped, and what ran before, change the cost of loading by more than is allowed.
echo 0 >/proc/sys/kernel/randomize_va_space
pmuskid time -- reference-region bare 1 1000 >/dev/null
step small pmuskid time --json -- reference-region bare 1 1000
step large pmuskid time --json -- reference-region bare 1 2001000

insmod /modules/interrupt_load.ko gap_ns=9000 irq_spins=500 softirq_spins=3000 ipi_every=7
run loaded 20 50000
run nest 10 50000
step loaded reference-region loaded 20 50000
rmmod interrupt_load
insmod /modules/interrupt_load.ko nmi_period=5003
run nmi 10 50000
rmmod interrupt_load
step kernel pmuskid time --regions --json
step kernel-text pmuskid time --regions
rmmod reference_routine

insmod /modules/region_example.ko
usleep 30000
step example pmuskid time --regions --json
rmmod region_example

reference-region forever 1 5000 &
until pmuskid time -p $! | grep -q 'forever: [1-9]'; do usleep 20000; done
step running pmuskid time -p $! --json
step pid echo $!
step intervals pmuskid time -p $! -I 10ms --interval-count 3 --json
step intervals-text pmuskid time -p $! -I 5ms --interval-count 1
step after-intervals pmuskid time -p $! --json
step now date +%s
kill $!
wait

step text pmuskid time -- true
step failing pmuskid time --clock-only -- sh -c 'echo marker; exit 7'
step missing pmuskid time --clock-only -- no-such-program
chmod 666 /dev/pmuskid
step unprivileged su user -c 'pmuskid time --json -- true'
step msr pmuskid measure --backend msr --samples 100 --json
EOF
}

# select_region STEP NAME: leave that region's JSON in $output.
select_region() {
	assert_succeeded "$1"
	output=$(jq -e --arg name "$2" '.regions[] | select(.name == $name)' <<<"$output")
}

# The net count of instructions is within 0.5%, and five times nearer than handlers alone would be.
assert_net_instructions() {
	assert_json --argjson expected "$1" '($expected * .count) as $expected | .total
		| (.net.instructions - $expected | fabs) as $error
		| .interrupts.ns > 0.3 * .gross.ns and $error < 0.005 * $expected
		and 5 * $error < .handler_only.instructions - $expected
		and $error <= .uncertainty.instructions'
}

@test "an undisturbed region counts just its own instructions, cycles and chosen event" {
	select_region kernel event
	assert_json '.net_ns.p50 - 100001 | fabs < 1600'
	assert_json '(.mean.instructions - 100001 | fabs < 100) and (.mean.cycles - 300003 | fabs < 1000)'
	assert_json '.mean.event - 50000 | fabs < 50'
	select_region unloaded unloaded
	assert_json '(.mean.instructions - 100001 | fabs < 100) and (.mean.event - 50000 | fabs < 50)'
}

@test "a ring-0 region is net of interrupts that take 30% of the CPU" {
	select_region kernel loaded
	assert_net_instructions 100001
	assert_json '[.total.split[].sources[]?.name] | contains(["local timer", "irq_work", "TASKLET"])'
}

@test "so is a user region" {
	select_region loaded loaded
	assert_net_instructions 100001
	assert_json '.total | .gross.ns - .net.ns == .interrupts.ns and ([.split[].ns] | add) == .interrupts.ns'
}

@test "NMIs are subtracted" {
	select_region kernel nmi
	assert_json '.total.split.nmi.count > 100 and (.mean.instructions - 100001 | fabs < 500)'
}

@test "nested regions both leave an interrupt out, once" {
	select_region kernel nest
	# The inner one's begin and end are the outer one's work.
	assert_json '.mean.instructions | . > 200000 and . < 202000'
}

@test "the worst call is kept with its interrupts" {
	select_region kernel loaded
	assert_json '.gross_ns.max > .max.ns and .max.ns >= .min.ns and .min.ns > 0'
	assert_json '.worst.gross.ns == .gross_ns.max and .worst.split.irq.count > 5'
	assert_json '.worst_net.net.ns == .max.ns and .net_ns.min == .min.ns and .net_ns.count == 20'
	assert_succeeded kernel-text
	assert_contains "$output" 'The longest call'
}

@test "a region may run in a handler" {
	select_region kernel irq
	assert_json '.count == 3 and .disturbed == 0 and .min.instructions > 100000 and .max.instructions == .min.instructions'
}

@test "time asleep is not the region's, but its system calls are" {
	for step in kernel sleep; do
		select_region $step sleep
		assert_json '.total.split.blocked | .count == 3 and .ns > 5900000'
		assert_json '.mean.ns | . > 100000 and . < 130000'
	done
	select_region syscall syscall
	assert_json '.min.instructions > 100050'
}

@test "threads that preempt each other add up under one name" {
	select_region threads threads
	assert_json '.count == 40 and .total.split.preempted.count > 0'
	assert_json '.mean.instructions - 500001 | fabs < 2500'
}

@test "a pair costs at most 200 instructions in the kernel, with three counters and the caller's loop" {
	select_region kernel pairs
	assert_json '.min.instructions <= 200 * 1000'
}

@test "a pair makes no system call in user space" {
	assert_succeeded strict
}

@test "a command's net count grows by just what it does more" {
	assert_succeeded small
	small=$(jq .net.instructions <<<"$output")
	assert_succeeded large
	# Loading differs a little from run to run.
	assert_json --argjson small "$small" '.net.instructions - $small - 4000000 | fabs < 100000'
	assert_json '.machine.emulated and .gross.cycles == .net.cycles + .interrupts.cycles'
	assert_json '.calibration | .user.timer.cost.instructions > .kernel.softirq.cost.instructions'
}

@test "named regions can be read while they run" {
	select_region example 'example filter'
	assert_json '.count >= 2'
	select_region running forever
	assert_json '.count > 0 and (.net_ns.p50 - 10001 | fabs < 200)'
}

@test "the worst calls have their time and thread" {
	assert_succeeded pid
	pid=$output
	assert_succeeded now
	now=$output
	select_region running forever
	assert_json --argjson pid "$pid" --argjson now "$now" '.worst, .worst_net
		| .tid == $pid and .time_ns / 1e9 < $now + 1 and .time_ns / 1e9 > $now - 10'
	select_region kernel sleep
	assert_json --argjson now "$now" '.worst | .tid > 1 and (.time_ns / 1e9 - $now | fabs) < 60'
	select_region kernel irq
	assert_json '.worst | has("tid") and .tid == null and .time_ns > 0'
}

@test "each interval has only its own calls" {
	select_region running forever
	before=$(jq .count <<<"$output")
	select_region after-intervals forever
	after=$(jq .count <<<"$output")
	assert_succeeded intervals
	assert_json --slurp --argjson limit $((after - before)) \
		'length == 3 and ([.[].regions[].count] | add) <= $limit'
	# The monitor shares the CPU with the process, whose call takes 10 us.
	assert_json '.elapsed_ns as $elapsed | .regions[] | select(.name == "forever")
		| .count > 100 and .total.net.ns < $elapsed and (.mean.ns - 10001 | fabs < 200)
		and (.net_ns.p50 - 10001 | fabs < 200) and (.net_ns.count - .count | fabs <= 1)'
	assert_succeeded intervals-text
	assert_contains "$output" 'gross max'
}

@test "a command's failure is passed on, after its times" {
	load_step failing
	((status == 1))
	assert_contains "$output" marker
	assert_contains "$output" 'exit status 7'
	load_step missing
	((status == 1))
	assert_contains "$stderr" 'cannot run no-such-program'
}

@test "a second chosen event is refused" {
	load_step other-event
	((status == 3))
	assert_contains "$stderr" 'one at a time'
}

@test "without CAP_PERFMON there are nanoseconds, and the rest is unknown" {
	assert_succeeded unprivileged
	assert_json '.net.ns > 0 and (.net, .interrupts | has("cycles") and has("instructions"))'
	assert_json '.net.cycles == null and .interrupts.instructions == null'
	assert_contains "$stderr" CAP_PERFMON
}

@test "text and JSON match the golden files" {
	assert_succeeded text
	# Which interrupts occur differs between runs.
	grep -Ev '^ {6}|^ {4}(hard IRQs|softirqs|NMIs|preempted|blocked)' <<<"$output" |
		sed '1,/^$/d' | mask_values | assert_golden time/command.txt
	assert_succeeded kernel-text
	sed -n '/^Region irq:/,/^Region event:/p' <<<"$output" | grep -v '[#|]\| ended at ' | mask_values |
		assert_golden time/regions.txt
	assert_succeeded large
	list_json_keys | assert_golden time/command.keys
	select_region kernel loaded
	list_json_keys | assert_golden time/regions.keys
}

@test "on AMD, another sampler's NMIs do not add 2^48 to the totals" {
	# AMD's NMI handler updates every active counter, also between an RDPMC and its use.
	run -0 --separate-stderr vm --icount --cpu zen3 --skid uniform:10-60 -- sh -c '
		insmod /modules/interrupt_load.ko nmi_period=4001
		pmuskid time --json -- perf bench sched pipe -l 1500'
	assert_json '.split.nmi.count > 1000 and .split.blocked.count > 1000'
	assert_json '.gross.instructions <= .gross.ns and .gross.cycles < 10 * .gross.ns'
}

@test "afterwards no counter is held" {
	assert_succeeded msr
}
