# SPDX-License-Identifier: GPL-2.0-only
# The errors of "time" and "tick" that do not depend on the module.

load ../lib

# assert_usage_error MESSAGE ARG...
assert_usage_error() {
	run -2 --separate-stderr pmuskid "${@:2}"
	# shellcheck disable=SC2154 # set by run
	assert_contains "$stderr" "$1"
}

@test "time: bad usage" {
	assert_usage_error 'no command' time
	assert_usage_error 'requires --regions' time -I 1s -- true
	assert_usage_error 'requires --interval' time -p 1 --interval-count 2
	assert_usage_error 'at least 1ms' time -p 1 -I 5us
	assert_usage_error 'only read' time --regions -- true
	assert_usage_error 'only read' time -p 1 -f main
	assert_usage_error 'no command' time -f main
	assert_usage_error 'needs a value' time -f '' -- true
	assert_usage_error 'software event' time -e page-faults -- true
	assert_usage_error 'drop the modifiers' time -e page-faults:u -- true
	assert_usage_error 'clock alone' time --clock-only -e page-faults -- true
}

@test "time: a process without regions, and no process" {
	run -0 pmuskid time -p $$ --json
	assert_json '.regions == []'
	run -1 pmuskid time -p 2147483647
	assert_contains "$output" 'no process'
}

@test "time: monitoring ends when the process exits" {
	sleep 0.5 3>&- &
	run -0 timeout 60 pmuskid time -p $! -I 100s --json
	[[ -z $output ]]
	run -0 pmuskid time -p $$ -I 1ms --interval-count 3 --json
	((${#lines[@]} == 3))
}

@test "time: without the module the command is not run" {
	[[ ! -e /dev/pmuskid ]] || skip 'the module is loaded'
	run -3 pmuskid time -- touch "$BATS_TEST_TMPDIR/ran"
	assert_contains "$output" 'module'
	[[ ! -e $BATS_TEST_TMPDIR/ran ]]
}

@test "tick: bad usage" {
	assert_usage_error 'from 2us' tick --period 1us
	assert_usage_error 'from 100us' tick --watchdog 99us
	assert_usage_error 'three periods' tick --period 1ms -d 2ms
	assert_usage_error 'does not count time' tick -e cpu-clock
	assert_usage_error 'cannot be used with' tick --watchdog 1ms --discipline
	assert_usage_error 'only --watchdog' tick -- true
}
