#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The injected skid comes back on every x86 model and kernel.

load ../lib
load ../skid

# on_each_cpu KERNEL
on_each_cpu() {
	local cpu precise backend runs

	for cpu in skylake:instructions icelake:instructions haswell:branches zen3:cycles zen4:cycles \
		amd-legacy:; do
		precise=${cpu#*:}
		runs=
		for backend in perf msr user; do
			runs+=" instructions/$backend${precise:+ $precise:pp/$backend}"
		done
		assert_skid_recovered 200 "$runs" --cpu "${cpu%:*}" --kernel "$1" --skid uniform:10-60
	done
}

@test "on Linux 6.1" {
	on_each_cpu 6.1
}

@test "on Linux 6.12" {
	on_each_cpu 6.12
}

@test "on the latest Linux" {
	on_each_cpu latest
}

@test "a heavy tail, out to 200,000" {
	assert_skid_recovered 1000 'instructions/perf branches/msr' --skid tail:10-200000
}
