#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The PMU model, checked against Linux's drivers and loops whose events are known.
# tests/full/model.bats has the other parts, kernels and settings.
# shellcheck disable=SC2016,SC2154 # jq has its own variables; load_step sets $output

load ../lib
load model/checks

setup_file() {
	boot_model_guest skylake --no-module --icount --cpu skylake --skid 7 <<-'EOF'
		step exact count_loop_events instructions:u,branches:u,r01c4:u,r10c4:u,r40c4:u mixed
		step memory count_loop_events r81d0:u,r82d0:u miss
		step misses count_events r20d1:u miss 30000
		step divides count_loop_events cpu/event=0x14,umask=1,cmask=1,edge/u divide
		step mispredicts count_loop_events branch-misses:u guess
		step clocks count_events task-clock,cycles,ref-cycles,bus-cycles divide 100000
		step plain record_nop_loop -e instructions:u
		step pebs record_nop_loop -e instructions:upp
		step pdir record_nop_loop -e r01c0:uppp
		step loads record_samples addr miss 3000 -d -c 101 -e r20d1:upp
		step lbr record_samples brstack mixed 2000 -j call,u -c 5003 -e branches:u
		step stepping model-step
		step resume model-resume
		step faults model-msr 0x186=0x100000000 0x18a 0x38f=0x10 0x38e=0 0x4c1=0x1000000000000 \
			0x3f2 0xc0010200 0xc1=0x80000000 0x4c1 0xc1=0
	EOF
	boot_model_guest icelake --no-module --icount --cpu icelake --skid uniform:10-60 <<-'EOF'
		step conditional count_loop_events r01c4:u,r11c4:u mixed
		step returns count_events r08c4:u,r08c5:u detour 30000
		step uniform record_nop_loop -e instructions:u
		step adaptive record_samples addr,weight miss 3000 -d -W -c 101 -e cpu/mem-loads,ldlat=100/upp
	EOF
	boot_model_guest zen4 --no-module --icount --cpu zen4 --skid 42 <<-'EOF'
		step amd-exact count_loop_events instructions:u,branches:u,rd1:u,rc6:u,rd4:u mixed
		step amd-plain record_nop_loop -e instructions:u
		step ibs record_samples ip nops 3000 -a -c 100000 -e ibs_op/cnt_ctl=1/
		step ibs-stop model-msr 0xc0011033=0xaffff 0xc0011033=0 0xc0011033
	EOF
}

@test "a bad setting stops QEMU and is named" {
	local qemu setting

	qemu=$("$ROOT/scripts/build-qemu")
	for setting in skid=-1 skid=uniform:9-3 skid=tail:0-9 skid=cycles: cpu=z80 dead=yes width=3 \
		halve=pmi: late-by=soon pebs=4 colour=red nonsense log=/nowhere/log cpu=zen3; do
		run -1 env "PMUSKID_MODEL=cpu=skylake,$setting" timeout 20 "$qemu/qemu-system-x86_64" \
			-L "$qemu" -cpu Skylake-Client,check=off -nodefaults -display none
		assert_contains "$output" PMUSKID_MODEL
		assert_contains "$output" "${setting%%=*}"
	done
}

@test "counts are exact across system calls, page faults and REP strings" {
	assert_printed exact '20000 6000 2000 1000 1000'
	assert_printed amd-exact '20000 6000 2000 1000 1000'
}

@test "from Ice Lake on, unit mask 1 counts only the conditional branches that are taken" {
	assert_printed conditional '1000 2000'
}

@test "a load from a line just flushed misses the cache" {
	assert_printed memory '1000 0'
	assert_numbers misses '.[0] >= 30000 and .[0] < 32000'
}

@test "a counter mask with edge detection counts divides" {
	assert_printed divides 1000
}

@test "about half of the branches on random data are mispredicted" {
	assert_numbers mispredicts '.[0] > 400 and .[0] < 600'
}

@test "a return is mispredicted when its address has been changed" {
	assert_numbers returns '.[0] >= 60000 and .[1] >= 30000 and .[1] < 30100'
}

@test "under icount the core, reference and bus clocks keep step with guest time" {
	assert_numbers clocks '(.[0] * 1e6) as $ns | [.[1] / 3, .[2], .[3] * 40] | all(. / $ns - 1 | fabs < 0.01)'
}

@test "overflows are one period apart, and interrupts land the set skid later" {
	assert_sample_stride plain 1
	assert_samples_match_log plain skylake deliver landing
	assert_log skylake 'undisturbed | map(select(.counter == "fixed0")) | many(.skid == 7 and .overshoot == 7)
		and (map((.landing | number) - (.ip | number)) | median) == 8'

	assert_sample_stride amd-plain 1
	assert_samples_match_log amd-plain zen4 deliver landing
	assert_log zen4 'undisturbed | many(.skid == 42)'
}

@test "a uniform skid varies within its bounds" {
	assert_samples_match_log uniform icelake deliver landing
	assert_log icelake 'undisturbed | map(.skid) | many(. >= 10 and . <= 60) and (unique | length) > 10'
}

@test "PEBS records the event after the overflow, and PDIR the overflow itself" {
	assert_sample_stride pebs 2
	assert_samples_match_log pebs skylake record ip
	assert_sample_stride pdir 1
	assert_samples_match_log pdir skylake record ip
}

@test "a record of a load has its address and latency" {
	assert_succeeded loads
	(($(grep -cx 10000000 <<<"$output") >= 25))
	assert_succeeded adaptive
	(($(grep -cx '10000000 214' <<<"$output") >= 25))
}

@test "IBS names the tagged instruction, and its interrupt skids" {
	assert_samples_match_log ibs zen4 record ip
	assert_log zen4 'undisturbed | map(select(.counter == "ibs")) | many(.gap == 42 and .overshoot == null)'
}

@test "stopping IBS takes no sample" {
	assert_printed ibs-stop 'ok ok 0x0'
}

@test "the LBR keeps only the selected branches" {
	assert_succeeded lbr
	# The loop's one call skips a jump: five bytes and two.
	local entry entries=0

	for entry in ${lines[-1]}; do
		[[ $entry =~ ^(0x[0-9a-f]+)/(0x[0-9a-f]+)/ ]]
		((BASH_REMATCH[2] - BASH_REMATCH[1] == 7))
		entries=$((entries + 1))
	done
	((entries == 32))
}

@test "stepping by instructions or branches leaves the count exact" {
	assert_printed stepping 'free 1 502 instructions 502 502 branches 100 502 watched 502 502'
}

@test "a fault sets the resume flag and an interrupt does not" {
	assert_printed resume '0 1'
}

@test "reserved bits and absent registers fault, and the old counter address extends the sign" {
	assert_printed faults 'fault fault fault fault fault fault fault ok 0xffff80000000 ok'
}

@test "the totals agree with the log" {
	assert_log skylake "$(<"$BATS_FILE_TMPDIR/skylake.stats")"' as $stats
		| (map(select(.type == "overflow")) | length) == $stats.overflows
		and (deliveries | length) == $stats.pmis and $stats.accesses_in_nmi > 4 * $stats.pmis
		and $stats.msr_faults >= 7'
}
