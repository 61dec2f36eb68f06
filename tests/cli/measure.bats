#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Experiments, a user's probe, sweeps and margin on this machine's own CPU, with cpu-clock.
# shellcheck disable=SC2016,SC2154 # the assembler's dollars; run sets $stderr

load ../lib
load ../measure

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "the probes here are x86's"
	pmuskid measure -e cpu-clock -n 1 >/dev/null 2>&1 || skip "perf refuses this user"
}

run_measure() {
	pmuskid measure -e cpu-clock --backend user "$@"
}

# assert_refused STATUS PART ARG...
assert_refused() {
	run "-$1" run_measure -n 50 "${@:3}"
	assert_contains "$output" "$2"
}

# run_interrupted ARG...: as by Ctrl-C, which reaches the whole process group.
run_interrupted() {
	run -0 --separate-stderr timeout --preserve-status -s INT 1 pmuskid "$@" --json
}

@test "div: timer samples land after the divide" {
	run -0 --separate-stderr pmuskid experiment div -e cpu-clock --json
	assert_json '.conclusion == "effect" and .findings.plain.pile_at == 0 and .landings[0].instruction == "nop"'
}

@test "aliasing: a fixed timer locks on, and a varied one does not" {
	run -0 --separate-stderr pmuskid experiment aliasing -e cpu-clock -n 2000 --json
	assert_json '.conclusion == "effect" and .findings.varied.error < .findings.fixed.error'
}

@test "experiment lists its seven, and names a wrong request" {
	run -0 pmuskid experiment --json
	assert_json '.experiments | length == 7'
	run -2 pmuskid experiment dvi
	assert_contains "$output" "did you mean 'div'"
	run -2 pmuskid experiment ilp -e cpu-clock
	run -0 pmuskid experiment div -e cpu-clock -n 2
	assert_contains "$output" "cannot tell"
}

@test "a probe has a setup and a trigger, and a file may have a BOM and CRLF" {
	printf '\xef\xbb\xbf%s\r\n' 'mov $7, %ebx' >probe.s
	printf '%s\r\n' 'body: nop; nop' 'trigger: lock add %ebx, (%r12)' '.rept 20; nop; .endr' >>probe.s
	run -0 --separate-stderr run_measure -n 500 --asm-file probe.s --json
	assert_json '.samples == 500 and .after_stall.p50 == 0 and .landings[0].symbol == "probe.s+0x7"'
}

@test "a probe that faults, exits or never ends is an error" {
	assert_refused 1 "faulted at asm+0x2, 'mov (%rax), %rbx': Segmentation fault" \
		--asm 'xor %eax, %eax; mov (%rax), %rbx'
	assert_refused 1 "Illegal instruction" --asm ud2
	assert_refused 1 "stack as it found it" --asm 'xor %esp, %esp'
	assert_refused 1 "ended its process" --asm 'mov $60, %eax; syscall'
	assert_refused 1 "did not end" --asm 'jmp .'
	# Only after the warm-up and some batches.
	run -1 run_measure -n 1G --asm 'incl (%r12); cmpl $50000000, (%r12); jb 1f; ud2; 1:'
}

@test "a probe that cannot be built is refused with the reason, and leaves no files" {
	mkdir tmp
	export TMPDIR=$PWD/tmp
	assert_refused 2 "asm:1: Error: no such instruction" --asm frobnicate
	assert_refused 2 "outside itself" --asm 'call puts'
	assert_refused 2 "r13 to r15" --asm 'inc %r15'
	assert_refused 2 "no instruction" --asm '# nothing'
	assert_refused 2 "must mark an instruction" --asm 'nop; trigger:'
	assert_refused 2 "assembler refuses" --asm '.fill 100000000, 1, 0x90'
	assert_refused 2 "only one of" --asm nop --probe nops
	assert_refused 1 "cannot read" --asm-file missing.s
	AS=no-such-as assert_refused 3 "install binutils" --asm nop
	rmdir tmp
}

@test "a sweep is one table, with a row for what cannot be measured" {
	run -0 --separate-stderr run_measure -n 20 --sweep period=50k,80000 --sweep precision=none,pp --csv
	((${#lines[@]} == 5))
	assert_contains "${lines[1]}" "period=50k precision=none,cpu-clock,user,none,"
	assert_contains "${lines[2]}" "no PEBS"
	run -0 --separate-stderr run_measure -n 20 --sweep cpu=all --json
	assert_json "(.rows | map(.cpu) | unique | length) == $(getconf _NPROCESSORS_ONLN)"
}

@test "a wrong sweep is refused before anything is measured" {
	assert_refused 2 "did you mean 'period'" --sweep perod=1
	assert_refused 2 "not 'many'" --sweep period=50k,many
	assert_refused 2 "KEY=A,B" --sweep period
	assert_refused 2 "swept twice" --sweep period=50k --sweep period=60k
	assert_refused 2 "both given and swept" --sweep event=task-clock
}

@test "Ctrl-C keeps what was measured" {
	run_interrupted measure -e cpu-clock -n 1G --sweep period=50k,60k
	assert_json '.rows | length == 1 and .[0].samples > 0'
	run_interrupted measure -e cpu-clock -n 1G --asm nop
	assert_json '.samples > 0'
	run_interrupted margin -e cpu-clock --miss-rate 1e-9
	assert_json '.samples > 0 and .margin > 0 and (.goal.met | not)'
	run_interrupted experiment div -e cpu-clock -n 1G
	assert_json '.results[0].samples > 0'
	run_interrupted experiment aliasing -e cpu-clock -n 1G
	assert_json '.results[0].samples > 0'
}

@test "margin names a wrong request" {
	run -2 pmuskid margin --miss-rate 5
	run -2 pmuskid margin --confidence 10%
	run -2 pmuskid margin -e cpu-clock --condition busy
	run -2 pmuskid margin -e page-faults
}

@test "the example scripts run without a PMU" {
	run -0 --separate-stderr "$ROOT/scripts/experiments/stalls.sh" -n 100
	((${#lines[@]} == 7))
	run -0 --separate-stderr "$ROOT/scripts/experiments/survey.sh" -n 200
	assert_contains "$output" "div         effect"
}

@test "--each replaces neither the probe, a program nor a recording" {
	echo nop >probe.s
	ln probe.s link.csv
	cp /bin/true program
	echo PERFILE2 >recording
	for target in probe.s link.csv program recording; do
		cp "$target" expected
		assert_refused 2 "will not be overwritten" --asm-file probe.s --each "$target"
		cmp "$target" expected
	done
}

@test "--each is atomic, takes -, and survives a closed pipe" {
	mkdir out
	echo earlier >out/each.csv
	run -1 run_measure -n 1G --each out/each.csv --asm ud2
	run -137 timeout -s KILL 0.5 pmuskid measure -e cpu-clock -n 1G --each out/each.csv
	[[ $(ls -A out) == each.csv && $(<out/each.csv) == earlier ]]
	with_closed_stdout run_measure -n 5 --each out/each.csv
	(($(wc -l <out/each.csv) == 6))
	run -0 --separate-stderr run_measure -n 5 --each -
	((${#lines[@]} == 6))
	[[ ${lines[0]} == label,period,* && ! -e - ]]
	assert_refused 2 "standard output" --each - --json
	assert_refused 2 "only once" --each a.csv --each b.csv
}

@test "a signal during assembly leaves no file" {
	mkdir tmp
	printf '#!/bin/sh\nkill -KILL $PPID\n' >killer
	chmod +x killer
	TMPDIR=$PWD/tmp AS=./killer run -137 run_measure --asm nop
	rmdir tmp
}

@test "a probe or a sweep past its limit is refused by name" {
	truncate -s 17M large.s
	assert_refused 1 "limit of 16 MiB" --asm-file large.s
	assert_refused 1 "limit of 16 MiB" --asm-file <(yes nop)
	assert_refused 2 "limit of 524288 bytes" --asm '.fill 8000000, 1, 0xf8'
	assert_refused 2 "at most 4096" --sweep "period=$(seq -s, 50000 55000)"
}

@test "margin: a program keeps its signals, its output and its exit status" {
	local script='trap "echo caught" USR1; kill -USR1 $$; (for ((i = 0; i < 50000; i++)); do :; done); exit 7'

	run -0 --separate-stderr pmuskid margin -e cpu-clock -c 1M -n 5 --json -- bash -c "$script"
	assert_contains "$stderr" caught
	assert_json '.program == "bash" and .exit_status == 7 and .samples == 5'
	run -1 pmuskid margin -e cpu-clock -c 500M -- true
	assert_contains "$output" "ended before its first stop"
	run -1 pmuskid margin -e cpu-clock -- ./missing
	assert_contains "$output" "cannot run ./missing"
	run -2 pmuskid margin -e cpu-clock -c 5 -- true
}

@test "margin: an interrupt ends a program that ignores SIGTERM, and keeps the result" {
	# The program interrupts its tracer, after enough work for many stops.
	local script='trap "" TERM; for ((i = 0; i < 50000; i++)); do :; done; kill -INT $PPID; exec sleep 60'

	run -0 --separate-stderr timeout -s KILL 50 pmuskid margin -e cpu-clock -c 1M --json -- bash -c "$script"
	assert_json '.exit_status == null and .samples > 0'
}
