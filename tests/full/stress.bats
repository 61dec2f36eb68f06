#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Long runs on the debug kernel, where any warning or leak fails the guest.

load ../lib

debug() {
	vm --kernel debug --timeout 7200 "$@"
}

@test "each allocation of loading and configuring can fail" {
	# shellcheck disable=SC2016 # for the guest's shell
	run -0 --separate-stderr debug --no-module -- sh -c '
		cd /sys/kernel/debug
		for kind in failslab fail_page_alloc; do
			echo N >$kind/ignore-gfp-wait
			echo 0 >$kind/verbose
		done
		echo 0 >fail_page_alloc/min-order
		echo 0 >fail_usercopy/verbose
		stress faults $(grep -lx cpuhp/0 /proc/[0-9]*/comm | cut -d/ -f3)'
	[ "$(grep -c ': [1-9][0-9]* faults refused' <<<"$output")" = 14 ]
}

# commands CPU PRECISE_EVENT <MORE: each line is what follows "pmuskid", and must succeed.
commands() {
	local backend

	{
		for backend in perf msr; do
			cat <<-EOF
				measure -n 50 --backend $backend
				measure -n 50 --backend $backend -e $2
				record --backend $backend -e instructions -c 400009 -g -I -- threads 2 100
				record --backend $backend -e $2 -c 400016 -a -g -d -- model-loop mixed 1000
			EOF
		done
		cat <<-EOF -
			info
			report --html page.html --fix fixed.data
			dump
			margin -n 50
			experiment sti -n 50
			stop -e instructions --at 50000 -- ls /
			trace -e instructions -- step-blocks 1
			time -e branches -- ls /
			tick --period 20ms -d 200ms
			tick --watchdog 200ms -- ls /
		EOF
	} | sed 's/^/pmuskid /; s/$/ >\/dev\/null/' >"$BATS_TEST_TMPDIR/commands"
	# shellcheck disable=SC2016 # for the guest's shell
	# On the host's clock, a timer tick would outlast its period while the model follows IBS.
	debug --cpu "$1" --smp 2 --icount --copy "$BATS_TEST_TMPDIR/commands" -- sh -c '
		sysctl -q kernel.perf_cpu_time_max_percent=0
		pmuskid status --follow >changes &
		sh -ex commands && [ "$(grep -c close changes)" -gt 10 ]'
}

@test "every command runs on Intel" {
	commands skylake instructions:pp <<-EOF
		record --backend msr -e branches:upp -c 20011 --batch -- model-loop mixed 20000
		record --backend msr -e branches:u -c 100003 -b -- model-loop mixed 20000
		record --backend perf -e branches:u -c 100003 -b -- model-loop mixed 20000
	EOF
}

@test "every command runs on AMD" {
	commands zen4 ops:p </dev/null
}

@test "1,000 rounds of load, sample and unload" {
	run -0 --separate-stderr debug --no-module -- stress rounds 1000
	[ "$output" = "1000 rounds" ]
}

@test "a million random operations" {
	run -0 debug --smp 2 -- env PMUSKID_OPERATIONS=1000000 PMUSKID_SEED=2 /usr/bin/random
	assert_contains "$output" "1000000 operations"
}
