#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The selftests on every CPU and kernel. Each also checks the kernel's log.

load ../lib

# run_on_each_cpu KERNEL: a failure on one CPU does not hide the others.
run_on_each_cpu() {
	local cpu options failed=()

	for cpu in skylake icelake zen3 zen4 nopmu; do
		options=(--cpu "$cpu" --kernel "$1" --smp 2 --timeout 1800)
		# On the host's clock, this kernel's timer ticks starve tasks while the model follows IBS.
		[[ $1/$cpu != debug/zen* ]] || options+=(--icount)
		run_selftests "${options[@]}" || failed+=("$cpu")
	done
	((${#failed[@]} == 0)) || fail "failed on ${failed[*]}"
}

@test "the selftests pass on each x86 CPU with the 6.1 kernel" {
	run_on_each_cpu 6.1
}

@test "the selftests pass on each x86 CPU with the 6.12 kernel" {
	run_on_each_cpu 6.12
}

@test "the selftests pass on each x86 CPU with the latest kernel" {
	run_on_each_cpu latest
}

@test "the selftests pass on each x86 CPU with the debug kernel" {
	run_on_each_cpu debug
}

# Without --icount the delay of a self-IPI would follow the host's clock, and last milliseconds.
@test "the selftests pass on a hostile Intel CPU" {
	run_selftests --cpu skylake --model hostile=on --icount --smp 2 --timeout 1800
}

@test "the selftests pass on a hostile AMD CPU" {
	run_selftests --cpu zen3 --model hostile=on --icount --smp 2 --timeout 1800
}

# One CPU only: with two, QEMU's counters on each count the other's work.
@test "the selftests pass on arm64 with each kernel" {
	local kernel failed=()

	for kernel in 6.1 6.12 latest; do
		run_selftests --cpu arm64 --kernel "$kernel" --timeout 1800 || failed+=("$kernel")
	done
	((${#failed[@]} == 0)) || fail "failed on ${failed[*]}"
}
