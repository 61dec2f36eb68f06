#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The msr back end against errata, hypervisors and other users of the PMU and of the NMI.
# shellcheck disable=SC2016,SC2154 # the guest expands its own variables; load_step sets $output

load ../lib

# boot_guest [VM_OPTION]... <SCRIPT: "guest", keeping the model's totals. In the script,
# "record_msr NAME OPTION..." records to out/NAME.data.
boot_guest() {
	guest --icount --model "stats=$BATS_TEST_TMPDIR/stats" "$@" <<-EOF
		record_msr() {
			name=\$1
			shift
			step "\$name" pmuskid record --backend msr -o "out/\$name.data" "\$@"
		}
		$(cat)
	EOF
}

# assert_model_totals FILTER
assert_model_totals() {
	output=$(<"$BATS_TEST_TMPDIR/stats")
	assert_json "$1"
}

# assert_samples NAME FILTER: the filter must be true of the array of a recording's samples.
assert_samples() {
	assert_succeeded "$1" || return
	output=$(pmuskid dump --json -i "$OUT/$1.data" | jq -cs 'map(select(.ip))')
	assert_json "$2"
}

@test "a counter is stopped for its reload, and its interrupt is unmasked after it" {
	local cpu

	for cpu in skylake zen4; do
		boot_guest --cpu "$cpu" --skid 7 <<-'EOF'
			record_msr fast -e instructions:u -c 20011 -- model-loop nops 1000
			record_msr slow -e instructions:u -c 20011 -g -- model-loop nops 1000
		EOF
		assert_model_totals '.pmis >= 100 and .writes_while_running == 0 and .early_unmasks == 0'
	done
}

@test "a PDist counter is never reloaded with less than 128" {
	boot_guest --cpu sapphirerapids --skid 30 <<<'record_msr short -e instructions:uppp -c 140 -- true'
	assert_model_totals '.pmis >= 100 and .short_reloads == 0'
}

@test "the load-latency event makes records without a threshold" {
	boot_guest <<<'record_msr loads -e r01cd:upp -c 101 -- model-loop miss 3000'
	assert_samples loads 'length >= 25'
}

@test "batched records have the right time after 40 idle seconds" {
	boot_guest --cpu icelake --smp 2 <<-'EOF'
		taskset -p 1 $$ >/dev/null
		record_msr idle -C 1 --batch -e instructions:upp -c 100003 -- \
			sh -c 'sleep 40; taskset 2 model-loop nops 1000'
	EOF
	assert_samples idle 'map(select(.comm == "model-loop").time) | length >= 9 and all(. > 40e9 and . < 60e9)'
}

@test "IBS keeps the hardware's random start, and shares the machine with perf" {
	boot_guest --cpu zen3 <<-'EOF'
		record_msr random -e ops:up -c 16000 -- model-loop nops 3000
		echo 1 >/proc/sys/kernel/nmi_watchdog
		record_msr watchdog -e ops:up -c 16000 -- model-loop nops 3000
		echo 0 >/proc/sys/kernel/nmi_watchdog
		record_msr takeover -a -e ops:p -c 1600000 -- \
			perf record -q -B -N --no-bpf-event -a -e ibs_op// -c 100000 -o out/perf.data model-loop nops 3000
	EOF
	# The distances between consecutive samples, in a loop of 1,005 bytes
	assert_samples random 'map(select(.comm == "model-loop").ip[-3:] | explode |
			map(. - (if . > 96 then 87 else 48 end)) | .[0] * 256 + .[1] * 16 + .[2]) |
		[range(1; length) as $i | (.[$i] - .[$i - 1] + 1005) % 1005] | unique | length > 50'
	assert_samples watchdog 'length > 100'
	load_step takeover
	assert_contains "$stderr" perf
	((status != 0))
	(($(perf script -i "$OUT/perf.data" -F ip | wc -l) >= 50))
}

@test "sampling continues on AMD if the hypervisor masks the interrupt at delivery" {
	boot_guest --cpu zen3 --model lvt-mask=on <<<'record_msr masked -e instructions:u -c 20011 -- model-loop nops 1000'
	assert_samples masked 'length >= 50'
}

@test "a late NMI is claimed on Intel if the hypervisor does not mask it" {
	boot_guest --model lvt-mask=off --model late=10 --model late-by=disarm \
		<<<'step late pmuskid measure -n 50 --reach 10000 --backend msr --json'
	assert_succeeded late
	assert_json '.late == 5 and .lost == 0'
}

# The periods span the length of a whole NMI, at which the interrupted code makes no progress.
@test "no period livelocks a CPU that has a slow NMI handler" {
	local period

	boot_guest --slow-nmi 20000 <<-'EOF'
		for period in 10000 20400 20800 22000 200000; do
			record_msr $period -a -e instructions:k -c $period -- dd if=/dev/zero of=/dev/null bs=1 count=50000
		done
	EOF
	for period in 10000 20400 20800 22000; do
		load_step "$period"
		assert_contains "$stderr" 'no time for work'
	done
	assert_samples 200000 'length > 100'
}

# The odd-numbered CPU is an E-core, on which the model doubles the skid.
@test "on perfmon v6, msr finds each core type's skid, and neither it nor perf displaces the other" {
	local cpu event

	boot_guest --cpu arrowlake --kernel latest --smp 2 --skid 7 <<-'EOF'
		count='taskset 1 perf stat -x, -e cpu_core/instructions/u,cpu_core/branches/u model-loop nops 3000'
		for cpu in 0 1; do
			for event in instructions cond-branches branches:pp; do
				step $event-$cpu pmuskid measure -C $cpu -n 20 -e $event --backend msr --json
			done
		done
		record_msr exclusive -a -e instructions:u -c 100003 -- $count
		step counted $count
		step refused perf stat -a -e cpu_core/instructions/ pmuskid measure -n 20 --backend msr
		record_msr hotplug -a -e instructions:upp -c 100003 -- sh -c '
			echo 0 >/sys/devices/system/cpu/cpu1/online
			echo 1 >/sys/devices/system/cpu/cpu1/online
			taskset 2 model-loop nops 3000'
	EOF
	for cpu in 0 1; do
		for event in instructions cond-branches; do
			assert_succeeded "$event-$cpu"
			assert_json ".skid.p50 == 7 * ($cpu + 1) and .lost == 0"
		done
		assert_succeeded "branches:pp-$cpu"
		assert_json ".record_gap.p50 == 7 * ($cpu + 1) and .lost == 0"
	done
	assert_samples exclusive 'map(select(.comm == "model-loop")) | length >= 30'
	[[ $(grep -c '^<not counted>' <<<"$stderr") == 2 ]]
	assert_succeeded counted
	[[ $(grep -c '^[1-9]' <<<"$stderr") == 2 ]]
	load_step refused
	assert_contains "$stderr" 'perf events or firmware hold the PMU'
	# On a hybrid part, an exec on a CPU that has come online is not recorded.
	assert_samples hotplug 'map(select((.comm | test("taskset|model-loop")) and .cpu == 1)) | length >= 30'
}
