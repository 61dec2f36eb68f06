# SPDX-License-Identifier: GPL-2.0-only
# "pmuskid time -f" against functions of known cost, most of them 10,000 instructions.
# shellcheck disable=SC2016,SC2154 # jq has variables too, and load_step sets $stderr

load ../lib
load time_lib

setup_file() {
	guest --icount <<'EOF'
for name in run_nothing run_loop_at_entry run_system_calls run_and_sleep run_recursion run_indirect memrchr; do
	step $name pmuskid time --json -f $name -- timed-functions each 5
done
step parallel pmuskid time --json -e branches -f run_loop -- timed-functions parallel 5
step longjmp pmuskid time --json -f run_recursion -- timed-functions longjmp 6
step two-sites pmuskid time --json -f run_recursion -- timed-functions two-sites 3
step ignored sh -c 'trap "" TRAP; pmuskid time --json -f run_indirect -- timed-functions each 5'
step few-syscalls pmuskid time --json -- timed-functions syscalls 1
step many-syscalls pmuskid time --json -- timed-functions syscalls 1001
insmod /modules/interrupt_load.ko gap_ns=4000
step loaded pmuskid time --json -f run_indirect -- timed-functions each 20
rmmod interrupt_load
step text pmuskid time -f run_loop -- timed-functions each 2
step failing pmuskid time --json -f main -- timed-functions
step missing pmuskid time -f no_such_function -- timed-functions each 1
chmod 666 /dev/pmuskid
step unprivileged su user -c 'pmuskid time --json -f run_loop -- timed-functions each 5'
EOF
}

# assert_calls STEP COUNT INSTRUCTIONS TOLERANCE [STATISTIC]: the error is also within the stated
# uncertainty. The statistic is "mean", or "min" if first calls take page faults or bind symbols.
assert_calls() {
	assert_succeeded "$1"
	assert_json --argjson count "$2" --argjson expected "$3" --argjson tolerance "$4" \
		--arg statistic "${5-mean}" '.regions[0]
		| (.[$statistic].instructions - $expected | fabs) as $error
		| .count == $count and $error <= $tolerance and $error <= .total.uncertainty.instructions / .count'
}

@test "the cost of the breakpoints is not charged to the function" {
	assert_calls run_nothing 5 1 50
	assert_json '.stops.breakpoint | .count == 5 and .cost.instructions > 500'
}

@test "a loop at the entry is one call" {
	assert_calls run_loop_at_entry 5 10001 100
}

@test "recursive calls are part of the outermost" {
	# Each of the 100 levels adds about ten instructions to its share of the loop.
	assert_calls run_recursion 5 11000 300
	assert_json '.stops.breakpoint.count == 10 and .unfinished == 0'
}

@test "IFUNCs are resolved, in the program and in a shared library" {
	assert_calls run_indirect 5 10002 100
	assert_succeeded memrchr
	assert_json '.regions[0] | .count == 5 and .mean.instructions > 100 and .mean.instructions < 5000'
}

@test "threads that block SIGTRAP and child processes are included" {
	assert_calls parallel 15 10002 100 min
	assert_json '.regions[0] | (.min.event - 5001 | fabs < 50) and (.net_ns.p50 - 10002 | fabs < 200) and .worst.tid > 1'
}

@test "a program may ignore SIGTRAP" {
	assert_calls ignored 5 10002 100
}

@test "system calls are the function's, but neither their ptrace stops nor time asleep" {
	assert_succeeded few-syscalls
	few=$(jq .net.instructions <<<"$output")
	assert_succeeded many-syscalls
	untraced=$(jq --argjson few "$few" '(.net.instructions - $few) / 1000' <<<"$output")
	assert_calls run_system_calls 5 "$untraced" 400 min
	assert_json '.stops.syscall.count == 100'
	assert_succeeded run_and_sleep
	assert_json '.regions[0] | .total.split.blocked.count == 5 and .gross_ns.min > 2000000 and .max.ns < 30000'
}

@test "interrupts are subtracted" {
	assert_calls loaded 20 10002 100
	assert_json '.regions[0].total | .interrupts.ns > 0.2 * .gross.ns'
}

@test "a call that is left by longjmp() is counted apart, and hides no later one" {
	assert_calls longjmp 3 11000 300
	assert_json '.unfinished == 3'
}

@test "after longjmp() has left a recursion, a call from another call site is timed" {
	assert_calls two-sites 3 11000 300
	assert_json '.unfinished == 3'
}

@test "without CAP_PERFMON there are nanoseconds" {
	assert_succeeded unprivileged
	assert_json '.regions[0].mean | (.ns - 10002 | fabs < 100) and .instructions == null'
}

@test "a failing command and an unknown function are errors" {
	load_step failing
	((status == 1))
	assert_json '.status == 2 and .regions[0].count == 1'
	load_step missing
	((status == 1))
	assert_contains "$stderr" 'no_such_function'
}

@test "text and JSON match the golden files" {
	assert_succeeded text
	grep -Ev '^ {6}|^ {4}(hard IRQs|softirqs|NMIs|preempted|blocked)| ended at ' <<<"$output" |
		sed '1,/^$/d' | mask_values | assert_golden time/function.txt
	assert_succeeded run_nothing
	output=$(jq 'del(.regions[])' <<<"$output")
	list_json_keys | assert_golden time/function.keys
}
