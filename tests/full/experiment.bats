#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The experiments on the other models, back ends and kernels.

load ../lib
load ../experiment

N=:-n,100

@test "fences that cost nothing do not shrink the skid" {
	run_experiments "int3$N" --skid cycles:30 --model serialize=0
	assert_conclusion int3 none
}

@test "a core on which a chain is no slower skids alike, and the answer says why" {
	run_experiments "ilp$N" --skid cycles:30 --model ilp=off
	assert_conclusion ilp none '.findings.follows == "unknown"'
}

@test "without PEBS, precise cannot tell and far-branch leaves it out" {
	run_experiments "precise$N far-branch$N" --skid 40 --model pebs=off
	assert_conclusion precise unknown
	assert_conclusion far-branch effect '.findings.pebs == null and (.left_out | has("pebs"))'
}

@test "a skid longer than the runway leaves sti unable to tell" {
	run_experiments "sti$N" --skid 8000
	assert_succeeded sti
	assert_json '.conclusion == "unknown"'
}

@test "throttling is not taken for the absence of aliasing, and does not blind ilp" {
	guest --skid cycles:30 <<-'EOF'
		echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
		step aliasing pmuskid experiment aliasing --json
		step ilp pmuskid experiment ilp -n 100 --json
	EOF
	assert_conclusion aliasing unknown '.answer | contains("throttles")'
	assert_conclusion ilp effect '.findings.follows == "cycles"'
}

@test "AMD: IBS, and no LBR" {
	run_experiments "div$N precise$N far-branch$N sti$N ilp$N int3$N" --cpu zen4 --kernel 6.12 \
		--skid cycles:30
	assert_conclusion precise effect '.findings.ibs.record_gap > 100'
	assert_conclusion far-branch effect '.findings.lbr == null'
	for name in div sti ilp int3; do
		assert_conclusion "$name" effect
	done
}

check_backend() {
	local options=$N,--backend,$1 name

	run_experiments "div$options far-branch$options int3$options ilp$options precise$options
		aliasing:--backend,$1 sti$options" --skid cycles:30
	for name in div far-branch int3 ilp precise aliasing; do
		assert_conclusion "$name" effect ".machine.backend == \"$1\""
	done
	[[ $(<"$OUT/sti.status") == 3 ]]
}

@test "the msr back end" {
	check_backend msr
}

@test "the user back end" {
	check_backend user
}

@test "the runway on the latest kernel, and under lockdep" {
	for kernel in latest debug; do
		run_experiments "sti$N" --kernel "$kernel" --skid 20
		assert_conclusion sti effect
	done
}

@test "arm64 runs the portable experiments, and refuses those about x86" {
	run_experiments "aliasing:-e,cpu-clock,-n,800 div$N sti" --cpu arm64
	assert_conclusion aliasing effect
	assert_succeeded div
	load_step sti
	((status == 3))
}

@test "margin's bound holds on a fresh run ten times as long, under a heavy tail" {
	run vm --skid tail:10-100000 --copy "$ROOT/scripts/experiments/holdout.sh" -- ./holdout.sh 2000
	((status == 0))
	assert_contains "$output" "bound 0.00299"
}
