#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# info, with each obstacle put in its way in turn.
# shellcheck disable=SC2016,SC2154 # jq's variables, and what load_step sets

load ../lib

setup_file() {
	guest --skid 7 <<-'EOF'
		step clear pmuskid info --json
		step text pmuskid info
		step events pmuskid info --events --json
		step vendor pmuskid info --all
		step libpfm pmuskid info --json -e br_inst_retired.far_branch:upp
		step alias pmuskid info --json -e mem-loads:p

		echo 1 >/proc/sys/kernel/nmi_watchdog
		step watchdog pmuskid info --json
		echo 0 >/proc/sys/kernel/nmi_watchdog

		insmod /modules/kvm_intel.ko
		step kvm pmuskid info --json
		rmmod kvm_intel

		perf stat -a -e "$(yes branches:D | head -n 4 | xargs | tr ' ' ,)" -o /dev/null -- \
			sh -c 'pmuskid info --json >pinned'
		step pinned cat pinned

		step unprivileged su user -c 'pmuskid info --json'
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		step paranoid-2 su user -c 'pmuskid info --json'

		rmmod pmuskid
		step unloaded pmuskid info --json
		insmod /modules/pmuskid.ko

		echo integrity >/sys/kernel/security/lockdown
		step locked pmuskid info --json
		rmmod pmuskid
		step unsigned pmuskid info --json
	EOF
	guest --model dead=on --copy "$ROOT/scripts/hwcheck" <<-'EOF'
		step dead pmuskid info --json
		step dead-hwcheck sh hwcheck
	EOF
	guest --model lost=1 <<<'step no-interrupts pmuskid info --json'
	guest --cpu nopmu --no-module --copy "$ROOT/scripts/hwcheck" <<-'EOF'
		cp /modules/pmuskid.ko ..
		step hwcheck sh hwcheck --load
		step hwcheck-unloaded test ! -e /dev/pmuskid
		insmod /modules/pmuskid.ko
		step nopmu pmuskid info --json
		step nopmu-event pmuskid info -e instructions
	EOF
	guest --cpu zen3 --skid 7 --model speclock=on --model overcount=random <<-'EOF'
		step speclock pmuskid info --json
		step overcount pmuskid measure -n 300 --json
	EOF
	guest --cpu zen4 <<-'EOF'
		step amd pmuskid info --json
		step amd-best pmuskid info --json -e cycles:P
		step amd-events pmuskid info --events --json
	EOF
}

# assert_obstacle NAME REMEDY
assert_obstacle() {
	assert_json --arg name "$1" --arg remedy "$2" \
		'any(.obstacles[]; .name == $name and (.text | contains($remedy)))'
}

# assert_available BACKEND...: these, and no others.
assert_available() {
	assert_json --arg names "$*" '[.backends | to_entries[] | select(.value.available).key] | join(" ") == $names'
}

@test "with nothing in the way, every back end works and the loop is counted" {
	assert_succeeded clear
	assert_available perf msr user
	assert_json '.obstacles == [] and .machine.emulated and all(.backends[]; .counters and .precise)'
	assert_json '(.selftest | length) == 6 and all(.selftest[]; .status == "ok" and .samples > 0)'
	assert_json '.core_types[0] | .general_counters == 4 and .fixed_counters == 3 and
		.precise == ["pebs", "pdir"] and .pebs_format == 3'
	assert_succeeded text
	assert_contains "$output" EMULATED
	assert_contains "$output" "Nothing is in the way"
}

@test "--events says whether bus cycles can be counted" {
	assert_succeeded events
	assert_json 'any(.events[]; .name == "bus-cycles" and .available)'
	assert_succeeded amd-events
	assert_json 'any(.events[]; .name == "bus-cycles" and (.available | not))'
	assert_json 'any(.events[]; .name == "ops" and .core_types[0].precision == "ibs")'
}

@test "the vendor's and the kernel's names resolve, with their causes" {
	assert_succeeded vendor
	assert_contains "$output" mem_load_retired.l3_miss
	assert_succeeded libpfm
	assert_json '.cause == "far-branch" and .encodings[0].perf == "type=4,config=0x40c4,precise=2"'
	assert_succeeded alias
	assert_json '.cause == "load" and (.encodings[0].msr | contains("config=0x1cd,config1=0x3"))'
}

@test "AMD: PerfMonV2 and IBS" {
	assert_succeeded amd
	assert_available perf msr user
	assert_json '.core_types[0] | .interface == "PerfMonV2" and .general_counters == 6 and .precise == ["ibs"]'
	assert_json 'all(.selftest[]; .status == "ok")'
}

@test "SpecLockMap is reported only where it is on" {
	assert_succeeded speclock
	assert_obstacle spec-lock-map 0xc0011020
	assert_succeeded amd
	assert_json 'all(.obstacles[]; .name != "spec-lock-map")'
}

@test "an overcount that varies fails neither the self-test nor measure" {
	assert_succeeded speclock
	assert_json '(.selftest | length) == 6 and all(.selftest[]; .status == "ok")'
	assert_succeeded overcount
	assert_json '.excess.max > .excess.min and .skid.p50 == 7 and .labels.disagree <= 3 and .labels.clean > 50'
}

@test "on Linux 6.1, IBS cannot follow a task, so :P does without it" {
	assert_succeeded amd
	assert_obstacle old-ibs "--backend msr"
	assert_succeeded amd-best
	assert_json '.encodings[0].precision == "none"'
	assert_contains "$stderr" "not precise"
}

@test "the watchdog stops only msr" {
	assert_succeeded watchdog
	assert_available perf user
	assert_obstacle watchdog kernel.nmi_watchdog=0
}

@test "counters that others have pinned are not taken for dead" {
	assert_succeeded pinned
	assert_json 'all(.obstacles[]; .name != "dead-counters")'
	assert_obstacle held-by-perf "end the programs"
	assert_obstacle refused pinned
}

@test "kvm_intel stops only raw PEBS" {
	assert_succeeded kvm
	assert_available perf msr user
	assert_json '.backends.perf.precise and (.backends.msr.precise | not)'
	assert_obstacle kvm "rmmod kvm_intel"
}

@test "permissions: the device, and perf_event_paranoid" {
	assert_succeeded unprivileged
	assert_available
	assert_obstacle permissions /dev/pmuskid
	assert_obstacle permissions perf_event_paranoid
	assert_succeeded paranoid-2
	assert_available user
	assert_json '.backends.user.counters and any(.obstacles[]; .limits == "user, in the kernel")'
}

@test "the module is not loaded" {
	assert_succeeded unloaded
	assert_available user
	assert_obstacle module modprobe
}

@test "lockdown forbids raw MSRs, and unsigned modules" {
	assert_succeeded locked
	assert_available perf user
	assert_obstacle lockdown "--backend perf"
	assert_succeeded unsigned
	assert_available user
	assert_obstacle lockdown "sign it"
}

@test "dead counters leave the timer" {
	assert_succeeded dead
	assert_available perf user
	assert_json 'all(.backends[]; .counters | not)'
	assert_obstacle dead-counters cpu-clock
}

@test "counters whose interrupts never come" {
	assert_succeeded no-interrupts
	assert_obstacle no-interrupts cpu-clock
}

@test "no PMU leaves the timer" {
	assert_succeeded nopmu
	assert_available perf user
	assert_json 'all(.backends[]; .counters | not) and .core_types[0].general_counters == null'
	assert_obstacle no-pmu pmu=on
	load_step nopmu-event
	((status == 3))
}

@test "hwcheck fails on dead counters" {
	load_step dead-hwcheck
	((status == 1))
	grep -q '^FAIL  self-test  *dead-counters' <<<"$output"
}

@test "hwcheck --load checks the module, and unloads it again" {
	assert_succeeded hwcheck
	assert_contains "$output" "pass  perf: measure cpu-clock"
	assert_contains "$output" "skip  msr"
	assert_succeeded hwcheck-unloaded
}
