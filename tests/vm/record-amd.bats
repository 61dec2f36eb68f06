#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# IBS through record and dump, with Linux's own decoding of the registers as the reference.

load ../lib

setup_file() {
	guest --cpu zen4 --kernel 6.12 --skid 7 <<-'EOF'
		echo 100 >/proc/sys/kernel/perf_cpu_time_max_percent
		for backend in msr user perf; do
			step $backend pmuskid record --backend $backend -d -e cycles:pp -c 20000 -o out/$backend -- \
				model-loop miss 10000
		done
		perf record -q -N --no-bpf-event -R -d -W -e ibs_op// -c 20000 -o out/peer -- model-loop miss 10000
	EOF
}

# read_missed_loads NAME: the samples of the loop's load that missed, as a JSON array in $output.
read_missed_loads() {
	output=$(pmuskid dump --json -i "$OUT/$1" |
		jq -cs 'map(select(.ibs_op == "load" and .ibs_cache_miss and .ibs_data_address == "0x10000000"))')
	assert_json 'length > 20'
}

@test "our decoding of IBS's registers agrees with the kernel's" {
	read_missed_loads peer
	assert_json 'all(.data_address == .ibs_data_address and .latency == .ibs_miss_latency and .memory_op == "load")'
}

@test "every back end pairs the IBS record with the landing" {
	for backend in msr user perf; do
		assert_succeeded "$backend"
		read_missed_loads "$backend"
		assert_json '(map(.address) | unique | length) == 1'
		assert_json 'all(.exact and .landing and .landing != .ip and .overshoot == null)'
		assert_json 'all(.data_address == .ibs_data_address and .latency == .ibs_miss_latency)'
	done
}
