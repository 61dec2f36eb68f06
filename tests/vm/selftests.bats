#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only

load ../lib

@test "the selftests pass on two Skylake CPUs and leave the kernel log clean" {
	run_selftests --cpu skylake --smp 2
}
