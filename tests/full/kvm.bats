#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# KVM's virtual PMU, which others wrote, on top of the model; and sampling on a KVM host.
# shellcheck disable=SC2016,SC2154 # the guest expands its own variables; load_step sets $output

load ../lib

@test "every back end finds the skid in a KVM guest" {
	guest --kvm --skid 20 <<-'EOF'
		for backend in perf msr user; do
			step $backend pmuskid measure -n 30 --backend $backend --json
		done
	EOF
	for backend in perf msr user; do
		assert_succeeded "$backend"
		assert_json '.skid.p50 == 20 and .machine.emulated'
	done
}

# The guest retires 1,002 million instructions in user mode, which is 100 periods. QEMU itself
# retires far fewer.
@test "no back end charges a guest's events to the KVM host" {
	local record='pmuskid record -q -e instructions:u -c 10000019 --backend' recorders backend

	# msr needs the PMU to itself; the other two share a boot.
	for recorders in "$record perf -o out/perf.data -- $record user -o out/user.data" \
		"$record msr -o out/msr.data"; do
		guest --kvm-host "$recorders -- \"\$@\"" <<<'model-loop nops 1000000'
	done
	for backend in perf msr user; do
		output=$(pmuskid report --json -i "$OUT/$backend.data")
		assert_json '.samples < 50'
	done
}
