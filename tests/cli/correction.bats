#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The accuracy and the memory of timer correction.

load ../lib

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "the loops are for x86-64"
	cd "$BATS_TEST_TMPDIR" || return
}

record() {
	pmuskid record -q --backend user -e cpu-clock:u -c 100000 -o "$@"
}

@test "recorded on Zen 3, each kind of stall goes to the instruction that a control build shows" {
	tar -xf "$ROOT/tests/data/correction/zen3.tar.xz"
	PMUSKID_PATH=$PWD run -0 --separate-stderr "$ROOT/tests/loops/score_loops.py" \
		"$ROOT/build/pmuskid" . loops.c --json --only "^($(printf '%s\n' loops-c-stall-*.data |
			sed 's/loops-c-stall-//; s/\.data//' | paste -sd '|'))$"
	assert_json 'length == 11 and (map(.raw) | add / length < 0.3)'
	assert_json 'map(.wrong) | add / length <= 0.02'
	assert_json 'all(.right >= 0.95 and .right >= .raw - 0.01 and .over < 0.6)'
}

@test "a recording carries the measured landing model, and the probes run once" {
	record first.data true
	caches=("$HOME"/.cache/pmuskid/landing-*.json)
	jq '.refill_cycles = 37' "${caches[0]}" >changed.json
	mv changed.json "${caches[0]}"
	record second.data true
	rm "${caches[0]}"
	grep -aqE '"refill_cycles": ?37' second.data
}

@test "no sample moves to a call that its unwound stack contradicts" {
	cc -O1 -g -fno-inline -x c -o program - <<-'EOF'
		void left(void) { asm(""); }
		void right(void) { asm(""); }
		void shared(void) { asm(""); }
		void (*volatile to_left)(void) = left, (*volatile to_right)(void) = right;
		void call_left(void) { for (int i = 0; i < 20000000; i++) to_left(), shared(); }
		void call_right(void) { for (int i = 0; i < 20000000; i++) to_right(), shared(); }
		int main(void) { call_left(); call_right(); }
	EOF
	record perf.data --call-graph dwarf,512 ./program
	run -0 --separate-stderr pmuskid report --folded
	assert_contains "$output" 'main;call_left'
	run -1 grep -E 'call_left;(call_)?right|call_right;(call_)?left' <<<"$output"
}

# generate_interpreter HANDLER_COUNT: every handler ends in a jump through one table.
generate_interpreter() {
	awk -v count="$1" 'BEGIN {
		print ".globl main; .type main, @function; main: mov $2000000, %r8d"
		for (i = 0; i < count; i++) {
			printf ".L%d: dec %%r8d; jz .Lexit; imul $69069, %%r8d, %%eax; shr $8, %%eax\n", i
			printf "and $%d, %%eax; lea .Ltable(%%rip), %%rdx\n", count - 1
			print "movslq (%rdx, %rax, 4), %rax; add %rdx, %rax; jmp *%rax"
		}
		print ".Lexit: xor %eax, %eax; ret; .size main, . - main; .section .rodata; .Ltable:"
		for (i = 0; i < count; i++)
			printf ".long .L%d - .Ltable\n", i
		print ".section .note.GNU-stack, \"\", @progbits"
	}'
}

@test "a threaded interpreter does not take memory quadratic in its handlers" {
	generate_interpreter 2048 | cc -x assembler -o interpreter -
	record perf.data ./interpreter
	# annotate decodes the whole function. An edge for each pair would take 160 MiB.
	command time -o memory -f %M pmuskid annotate main >/dev/null
	(($(<memory) < 48 * 1024))
}
