#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The PMU model on every part and kernel, and each of its settings.
# shellcheck disable=SC2016,SC2154 # jq has its own variables; load_step sets $output

load ../lib
load ../vm/model/checks

# boot_guest [VM_OPTION]... <SCRIPT
boot_guest() {
	rm -rf "$BATS_FILE_TMPDIR/out"
	boot_model_guest vm --no-module "$@"
}

# assert_linux_support KERNEL CPU BANNER [PRECISE_OPTION]...: Linux finds the part, counts and samples.
assert_linux_support() {
	boot_guest --icount --kernel "$1" --cpu "$2" --skid 7 <<-EOF
		step banner dmesg
		step exact count_loop_events instructions:u,branches:u mixed
		step plain record_nop_loop -e instructions:u
		[ $# = 3 ] || step precise record_samples ip nops 3000 -c 100000 ${*:4}
	EOF
	assert_succeeded banner
	assert_contains "$output" "$3"
	assert_printed exact '20000 6000'
	assert_samples_match_log plain vm deliver landing
	(($# == 3)) || assert_samples_match_log precise vm record ip
}

assert_linux_supports_main_cpus() {
	assert_linux_support "$1" skylake 'Skylake events, 32-deep LBR' -e instructions:upp
	assert_linux_support "$1" icelake 'Icelake events' -e instructions:upp
	assert_linux_support "$1" zen3 'AMD IBS detected' -a -e ibs_op//
	assert_linux_support "$1" zen4 'AMD IBS detected' -a -e ibs_op/cnt_ctl=1/
}

# get_median_skid LOOP [VM_OPTION]...: print the median skid under a delay of 40 cycles.
get_median_skid() {
	boot_guest --icount --skid cycles:40 "${@:2}" <<<"step run record_samples ip $1 30000 -c 100003 -e instructions:u"
	jq -s 'map(select(.type == "deliver").skid) | sort | .[length / 2 | floor]' "$BATS_FILE_TMPDIR/vm.log"
}

@test "Linux 6.1 drives each main part" {
	assert_linux_supports_main_cpus 6.1
}

@test "Linux 6.12 drives each main part" {
	assert_linux_supports_main_cpus 6.12
}

@test "the latest Linux drives each main part" {
	assert_linux_supports_main_cpus latest
}

@test "Linux drives the other parts" {
	assert_linux_support 6.1 sandybridge 'PEBS fmt1+, SandyBridge events, 16-deep LBR'
	assert_linux_support 6.1 haswell 'PEBS fmt2+, Haswell events, 16-deep LBR' -e instructions:upp
	assert_linux_support 6.1 sapphirerapids 'Sapphire Rapids events' -e instructions:uppp
	assert_linux_support 6.1 amd-legacy 'Performance Events: AMD PMU driver'
}

@test "record formats without the eventing address give the next instruction's" {
	for format in 0 1; do
		boot_guest --icount --model pebs=$format <<<'step precise record_nop_loop -e instructions:up'
		assert_samples_match_log precise vm record next
	done
}

@test "record format 5 reloads a fixed counter" {
	boot_guest --icount --cpu icelake --model pebs=5 <<<'step pdir record_nop_loop -e instructions:uppp'
	assert_sample_stride pdir 1
}

@test "without a PMU its registers fault, and dead counters stay at zero" {
	boot_guest --cpu nopmu <<<'step faults model-msr 0x186 0xc1 0x38f 0x345 0xc0010000'
	assert_printed faults 'fault fault fault fault fault'
	boot_guest --model dead=on <<<'step dead count_events instructions,cycles nops 1000'
	assert_printed dead '0 0'
}

@test "two CPUs count exactly, also after replugging and after suspend has reset the PMU" {
	boot_guest --smp 2 <<-'EOF'
		count_on_cpus() {
			taskset -p "$1" $$ >/dev/null && count_loop_events instructions:u mixed
		}
		step first count_on_cpus 1
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
		step replugged count_on_cpus 2
		model-msr 0x4c2=5 >/dev/null
		echo mem >/sys/power/state
		step reset model-msr 0x4c2
		step resumed count_on_cpus 2
	EOF
	assert_printed first 20000
	assert_printed replugged 20000
	assert_printed reset 0x0
	assert_printed resumed 20000
}

@test "overcount adds one instruction for each interrupt" {
	boot_guest --icount --model overcount=on <<-'EOF'
		step short count_events instructions:u,r01cb:u nops 10000
		step long count_events instructions:u,r01cb:u nops 90000
		step both cat out/short.stdout out/long.stdout
	EOF
	assert_numbers both '(.[3] - .[1]) as $interrupts | $interrupts > 10 and .[2] - .[0] == 80000 * 1002 + $interrupts'
}

@test "overcount=all adds an instruction and a branch for each page fault too" {
	boot_guest --icount --model overcount=all <<<'step faults count_loop_events instructions:u,branches:u mixed'
	assert_numbers faults '.[0] - 21000 == .[1] - 7000 and (.[0] - 21000 | fabs) < 10'
}

@test "no skid, and one of many blocks, land where they should" {
	local skid

	# The loop has 1,002 instructions, so 5,010 of them end where they began.
	for skid in 0 5010; do
		boot_guest --icount --skid $skid <<<'step plain record_nop_loop -e instructions:u'
		assert_samples_match_log plain vm deliver landing
		assert_log vm 'undisturbed | map((.landing | number) - (.ip | number)) | length > 20 and median == 1'
	done
}

@test "a PEBS shadow moves records onto the slow instruction" {
	local script='step run record_samples ip divide 30000 -c 10007 -e instructions:upp'
	local top_share='map(select(.type == "record").ip) | (group_by(.) | map(length) | max) / length'

	boot_guest --icount --model clock=pipeline <<<"$script"
	assert_log vm "$top_share < 0.1"
	boot_guest --icount --model clock=pipeline --model shadow=10 <<<"$script"
	assert_log vm "$top_share > 0.4"
}

@test "PEBS cannot reach a debug store that the page tables lack" {
	boot_guest --icount <<<'model-msr 0x600=0x1000 0x3f1=1 0x4c1=0xffffffffff00 0x38f=1 0x186=0x4100c0 >/dev/null'
	assert_log vm 'map(.reason // .type) == ["overflow", "unmapped"]'
}

@test "Linux decodes the data address and latency of an IBS sample" {
	boot_guest --icount --cpu zen4 --model clock=pipeline \
		<<<'step loads record_samples addr,weight miss 30000 -a -d -W -c 100000 -e ibs_op//'
	assert_succeeded loads
	(($(grep -cx '10000000 214' <<<"$output") >= 25))
}

@test "SERIALIZE exists, and is slow, only where CPUID says so" {
	local script='step flag grep -qw serialize /proc/cpuinfo; step run model-loop serialize 1'

	(($(get_median_skid serialize --cpu sapphirerapids) <= 65))
	boot_guest --cpu sapphirerapids <<<"$script"
	assert_succeeded flag
	boot_guest --cpu skylake <<<"$script"
	load_step flag
	((status == 1))
	load_step run
	((status == 128 + 4))
}

@test "a delay in cycles covers as many instructions as retire in it" {
	[ "$(get_median_skid nops)" = 160 ]
	[ "$(get_median_skid nops --model width=2)" = 80 ]
	[ "$(get_median_skid chain)" = 40 ]
	[ "$(get_median_skid chain --model ilp=off)" = 160 ]
}

@test "a slow instruction uses up the delay, unless it is made fast" {
	for slow in divide:div fence:serialize miss:miss; do
		(($(get_median_skid "${slow%:*}") <= 65))
		(($(get_median_skid "${slow%:*}" --model "${slow#*:}=0") > 100))
	done
}

@test "a heavy tail keeps its bounds and repeats with its seed" {
	local script='step run record_samples ip nops 30000 -c 30011 -e instructions:u' seed skids=()

	for seed in 1 1 2; do
		boot_guest --icount --skid tail:20-5000 --model seed=$seed <<<"$script"
		assert_log vm 'undisturbed | map(.skid) | min == 20 and median < 40 and max > 400 and max <= 5000'
		skids+=("$(jq -cs 'map(.skid // empty)[:10]' "$BATS_FILE_TMPDIR/vm.log")")
	done
	[ "${skids[0]}" = "${skids[1]}" ]
	[ "${skids[0]}" != "${skids[2]}" ]
}

@test "late, lost and SMI-delayed interrupts come as set" {
	boot_guest --icount --skid 7 --model late=5 --model late-by=9000 --model smi=7 --model lost=23 <<-'EOF'
		step run record_nop_loop -e instructions:u
		step smis model-msr 0x34
	EOF
	assert_log vm 'deliveries | length == 22 and (map(select(.how == "late").skid) == [9000, 9000, 9000, 9000])
		and (map(select(.how == "smi").skid) == [2000, 2000, 2000])'
	assert_log vm '.[-1].reason == "lost"'
	assert_succeeded smis
	((output >= 3))
}

@test "an interrupt can be held until its counter has been stopped" {
	boot_guest --icount --cpu zen3 --model late=1 --model late-by=disarm <<-'EOF'
		step run record_samples ip nops 500 -c 100201 -e instructions:u
	EOF
	assert_log vm 'deliveries | length > 0 and all(.how == "late" and .landing_cpl == 0 and .skid > 200)'
}

@test "a maskable interrupt arrives once, freezes the counters and masks its entry" {
	# Vector 0xf6 only makes Linux look for queued work.
	boot_guest --icount --skid 7 --append iomem=relaxed <<-'EOF'
		devmem 0xfee00340 32 0xf6
		model-msr 0x1d9=0x1000 0x4c1=0xffffffffff00 0x38f=1 0x186=0x5100c0 >/dev/null
		step frozen model-msr 0x38e 0x4c1
		step entry devmem 0xfee00340
		model-msr 0x4c1=0xffffffffff00 0x390=0x800000000000001 >/dev/null
	EOF
	assert_printed frozen '0x800000000000001 0x7'
	assert_printed entry 0x000100F6
	assert_log vm 'map(.vector // .reason // empty) == [246, "masked"]'
}

@test "the NMI lands where interrupts are off, unless it is made to wait" {
	local script='step flags record_samples iregs mixed 1000 -c 20011 -e instructions:k -IFLAGS' nmi off=()

	for nmi in free masked; do
		boot_guest --icount --model nmi=$nmi <<<"$script"
		assert_succeeded flags
		((${#lines[@]} > 100))
		# The interrupt flag is bit 9. Stopping the counter lets a waiting NMI through.
		off+=("$(grep -cE 'FLAGS:0x(\w*[014589cd]\w\w|\w\w?) *$' <<<"$output" || true)")
	done
	((off[0] > 20 && off[1] <= 2)) || fail "landings with interrupts off: ${off[*]}"
}

@test "halving slows the core clock alone, and halting stops every clock" {
	boot_guest --icount --model halve=1 <<-'EOF'
		step busy count_events task-clock,cycles,ref-cycles fence 200000
		step idle sh -c 'perf stat -x, -a -e ref-cycles sleep 1 2>&1 | cut -d, -f1'
	EOF
	assert_numbers busy '(.[0] * 1e6) as $ns | [.[1] / 1.5, .[2]] | all(. / $ns - 1 | fabs < 0.02)'
	assert_numbers idle '.[0] > 0 and .[0] < 1e8'
}

@test "with branch stepping dropped, every instruction traps" {
	boot_guest --model btf=off <<<'step stepping model-step'
	assert_printed stepping 'free 1 502 instructions 502 502 branches 502 502 watched 502 502'
}
