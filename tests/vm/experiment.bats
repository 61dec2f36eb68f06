#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each experiment on a model that has its effect, and on one that lacks it.

load ../lib
load ../experiment

N=:-n,100

@test "every experiment finds its effect where the interrupt takes 30 cycles" {
	run_experiments "div$N far-branch$N sti$N int3$N ilp$N precise$N aliasing:-n,800" \
		--cpu sapphirerapids --skid cycles:30
	assert_conclusion div effect '.findings | .plain.pile_at == 0 and (.plain.on_divide | type == "number" and . < 0.1) and
		.precise.pile_at == -1'
	assert_conclusion far-branch effect '.findings.pebs.recovered > 0.9 and
		.findings["ring-0"].in_kernel < 0.2 and .findings["ring-3"].in_kernel > 0.8'
	assert_conclusion sti effect '.findings.nmi.before_sti > 0.9 and .findings.maskable.in_shadow == 0 and
		.landings[0].symbol == "sti+0x3" and (.answer | contains("stands in"))'
	assert_conclusion int3 effect '.findings == {int3: "effect", cpuid: "effect", lfence: "effect",
		serialize: "effect"} and .results[0].skid.p50 == 120'
	assert_conclusion ilp effect '.findings | .follows == "cycles" and .chain.skid == 30 and
		.independent.skid == 120'
	assert_conclusion precise effect '.findings | .plain.error > 100 and .pebs.error == 1 and .pdir.error == 0'
	assert_conclusion aliasing effect '.findings.fixed.error > 20'
}

@test "no skid, a quick divide and a maskable PMI show no effect" {
	run_experiments "div$N far-branch$N sti$N precise$N int3:-n,5" --skid 0 --model div=0 \
		--model nmi=masked
	assert_conclusion div none
	assert_conclusion far-branch none '.findings["ring-0"].on_target > 0.9 and .findings.lbr.recovered > 0.9'
	assert_conclusion sti none '.findings.nmi.after_shadow > 0.9'
	assert_conclusion precise none
	assert_conclusion int3 unknown '.left_out | has("serialize")'
}

@test "a long random skid in instructions defeats fences, speed and aliasing" {
	run_experiments "int3:-n,300 ilp:-n,300 aliasing" --skid uniform:1000-1999
	assert_conclusion int3 none '.findings == {int3: "unknown", cpuid: "none", lfence: "none"}'
	assert_conclusion ilp none '.findings.follows == "instructions"'
	assert_conclusion aliasing none
}
