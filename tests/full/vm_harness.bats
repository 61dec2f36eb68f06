#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A clean log from the debug kernel is meaningful only if its checks are enabled.

load ../lib

@test "the debug kernel catches an overrun, undefined behaviour, an atomic sleep and a leak" {
	# shellcheck disable=SC2016 # the guest's variable
	run -125 vm --kernel debug --console "$BATS_TEST_TMPDIR/log" -- sh -c '
		for fault in overrun shift sleep leak; do
			insmod /modules/fault_injection.ko fault=$fault && rmmod fault_injection
		done'
	run -0 cat "$BATS_TEST_TMPDIR/log"
	assert_contains "$output" 'BUG: KASAN: slab-out-of-bounds'
	assert_contains "$output" 'UBSAN: shift-out-of-bounds'
	assert_contains "$output" 'BUG: sleeping function called from invalid context'
	assert_contains "$output" 'unreferenced object'
}

@test "the debug kernel has lockdep and fault injection, and is otherwise quiet" {
	run -0 vm --kernel debug --smp 2 -- sh -c \
		'grep debug_locks /proc/lockdep_stats; ls /proc/self/fail-nth /sys/kernel/debug/failslab'
	[[ $output =~ debug_locks:\ +1 ]]
}
