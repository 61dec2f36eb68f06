#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# report, annotate and dump on a synthetic recording, for which every count is known.

load ../lib

DATA=$ROOT/tests/data/report

# link_program NAME SOURCE [OPTION]...
link_program() {
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401000,-z,noexecstack -o "$@"
}

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the program is for x86-64"
	cd "$BATS_FILE_TMPDIR" || return
	link_program program "$DATA/program.s"
	"$DATA/make_recording.py" program <"$DATA/samples" >perf.data
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# assert_golden_output NAME ARG...: pmuskid's output, with JSON indented and without the directory.
assert_golden_output() {
	run -0 --separate-stderr pmuskid "${@:2}"
	[[ $1 != *.json ]] || output=$(jq -S 'del(.machine)' <<<"$output")
	assert_golden "$1" <<<"${output//"$(pwd -P)"/DIRECTORY}"
}

@test "text, JSON and CSV match the golden files" {
	for command in report annotate dump; do
		"$DATA/make_recording.py" program <"$DATA/samples" >golden.data
		[[ $command != dump ]] || sed -n '1,2s/^[0-9]*/1/p' "$DATA/samples" | "$DATA/make_recording.py" program >golden.data
		assert_golden_output "$command/default.txt" "$command" -i golden.data
		assert_golden_output "$command/default.json" "$command" -i golden.data --json
		assert_golden_output "$command/default.csv" "$command" -i golden.data --csv
	done
}

# assert_rows FIELDS EXPECTED ARG...: those fields of each row that pmuskid prints as JSON.
assert_rows() {
	run -0 --separate-stderr pmuskid "${@:3}" --json
	assert_json "[.rows[] | [$1]] == $2"
}

@test "totals by function, line, DSO, command, process and thread" {
	assert_rows '.symbol, .raw, .corrected, .ambiguous, .raw_events, .corrected_events' \
		'[["divide.part.0", 70, 72, 0, 110000, 112000], ["parse", 35, 25, 8, 60000, 50000]]' report --sort sym
	assert_rows '.line, .raw_events, .corrected_events' \
		'[[30, 0, 90000], [20, 50000, 50000], [31, 110000, 22000], [22, 8000, 0], [21, 2000, 0]]' report --sort srcline
	assert_rows '.dso, .raw, .corrected' '[["program", 105, 97]]' report --sort dso
	assert_rows '.comm, .raw, .corrected_events' \
		'[["server", 60, 60000], ["client", 35, 52000], ["worker", 10, 50000]]' report --sort comm
	assert_rows '.pid, .raw' '[[100, 70], [200, 35]]' report --sort pid
	assert_rows '.tid, .comm' '[[100, "server"]]' report --sort tid --top 1
	assert_rows '.comm, .symbol, .corrected' '[["client", "parse", 25], ["client", "divide.part.0", 2]]' \
		report --sort comm,sym --pid 200
	run -2 pmuskid report --sort function
	assert_contains "$output" srcline
}

@test "filters select tasks and DSOs" {
	while read -r samples filter; do
		# shellcheck disable=SC2086 # an option and its value
		run -0 pmuskid report --json $filter
		assert_json ".samples == $samples and ([.instructions[].raw] | add // 0) == $samples"
	done <<-EOF
		45 --comms worker,client
		70 --pid 100
		10 --tid 101
		60 --pid 100 --comms server
		105 --dsos program
		0 --dsos libc.so.6
		0 --pid 1
	EOF
	pmuskid report --dsos libc.so.6 --html page.html --children >/dev/null
	run -2 pmuskid report --pid 1,x
	assert_contains "$output" "'x' is not a process id"
}

@test "stacks follow a correction across a return" {
	run -0 pmuskid report --folded
	[[ $output == 'client;_start;parse 58000
client;_start;parse;divide.part.0 2000
server;_start;parse;divide.part.0 60000
worker;_start;divide.part.0 50000' ]] || fail "$output"
	assert_rows '.symbol, .total_events, .corrected_events' \
		'[["_start", 170000, 0], ["parse", 120000, 50000], ["divide.part.0", 112000, 112000]]' report --children
	assert_rows '.callers[] | .symbol, .line, .events' '[["parse", 21, 62000, "_start", 11, 50000]]' report --callers --top 1
	run -2 pmuskid report --folded --json
}

@test "a recursive function gets its events once" {
	echo '3 10 a 1 1 after_load after_nested_call after_nested_call after_parse' |
		"$DATA/make_recording.py" program >recursive.data
	assert_rows '.symbol, .total_events' '[["parse", 30], ["_start", 30]]' report --children -i recursive.data
}

@test "totals match the golden files" {
	assert_golden_output report/callers.txt report --children --callers
	assert_golden_output report/threads.txt report --sort tid,srcline
	assert_golden_output report/functions.csv report --sort sym --csv
}

@test "annotate takes a clone's source name, a symbol with an offset, and FILE:LINE" {
	for target in divide divide.part.0 divide.part.0+0x3 'div..rt.0' program.c:30 nonexistent/program.c:31; do
		run -0 pmuskid annotate --json "$target"
		assert_json '[.functions[].symbol] == ["divide.part.0"]'
	done
	run -1 pmuskid annotate ivid
	assert_contains "$output" "candidates are 'divide.part.0'"
	run -1 pmuskid annotate gram.c:30
	assert_contains "$output" "no samples in a source file called 'gram.c'"
	run -1 pmuskid annotate program.c:99
	assert_contains "$output" 'has code for line 99'
}

@test "diff compares a program as a whole if one of its builds is gone" {
	mkdir rebuilt
	link_program rebuilt/program -Wl,--build-id=0x0123456789abcdef "$DATA/program.s"
	"$DATA/make_recording.py" rebuilt/program <"$DATA/samples" >gone.data
	rm rebuilt/program
	assert_rows '.symbol, .old_events, .new_events, .significant' '[["[program]", 170000, 170000, false]]' \
		diff gone.data perf.data
}

@test "notes say what could not be sampled" {
	"$DATA/make_recording.py" program <"$DATA/samples" >lossy.data
	# PERF_RECORD_LOST_SAMPLES, of 7 samples
	printf '\x0d\0\0\0\0\0\x10\0\x07\0\0\0\0\0\0\0' >>lossy.data
	run -0 pmuskid report lossy.data
	assert_contains "$output" '7 samples or records were lost'
}

@test "a note counts the samples at or after instructions that the disassembler does not know" {
	run -0 --separate-stderr pmuskid report perf.data --json
	assert_json '.notes == []'
	# APX's REX2 prefix, on: add %r16, %rax
	sed 's/^\tdiv %rcx/\t.byte 0xd5, 0x48, 0x01, 0xc0/' "$DATA/program.s" >opaque.s
	link_program opaque opaque.s
	"$DATA/make_recording.py" opaque <"$DATA/samples" >opaque.data
	run -0 --separate-stderr pmuskid report opaque.data --json
	assert_json '.notes | length == 1 and (.[0] | test("^50 samples of .* does not know"))'
	assert_json '.instructions[0] | .corrected == 50 and .symbol == "divide.part.0" and (.instruction | startswith(".byte 0xd5"))'
}

@test "the callers of a user's line are those of its own function, and not of the library that it calls" {
	sed 's/\.loc 1 \(3.\)/.loc 2 \1/; /\.file 1/a .file 2 "/usr/include/divide.h"' "$DATA/program.s" >library.s
	link_program library library.s
	sed -n 1,2p "$DATA/samples" | "$DATA/make_recording.py" library >library.data
	assert_rows '.line, .corrected, [.callers[] | [.symbol, .line, .events]]' \
		'[[11, 10, []], [21, 40, [["_start", 10, 40000]]]]' report library.data --sort userline --callers
}

@test "annotate gives each call the events of its callees, once for a recursive call" {
	echo '5 1000 a 1 1 after_divide after_nested_call after_nested_call after_parse' |
		cat - "$DATA/samples" | "$DATA/make_recording.py" program >calls.data
	run -0 --separate-stderr pmuskid annotate -i calls.data --json parse
	assert_json '[.functions[0].instructions[] | select(.callee_events > 0) | [.line, .callee_events]] == [[21, 67000]]'
}

@test "the text of a source file that is newer than its program is not shown" {
	sed "s|/nonexistent|$PWD|" "$DATA/program.s" >edited.s
	seq -f 'statement_%g' 40 >program.c
	touch -d '1 minute ago' program.c
	link_program edited edited.s
	"$DATA/make_recording.py" edited <"$DATA/samples" >edited.data
	for state in built edited; do
		for command in 'report --sort userline' annotate 'report --html -'; do
			# shellcheck disable=SC2086 # a command and its options
			run -0 pmuskid $command -i edited.data
			if [[ $state == built ]]; then
				assert_contains "$output" statement_30
			else
				[[ $output != *statement_* ]]
				assert_contains "$output" 'program.c was modified after edited was built'
			fi
		done
		touch -d '1 minute' program.c
	done
}

@test "samples of a KVM guest are counted in a note, and not charged to the host" {
	{ cat "$DATA/samples" && echo 30 1000 guest 300 300 401000; } |
		"$DATA/make_recording.py" program >guest.data
	run -0 --separate-stderr pmuskid report -i guest.data --json
	assert_json '.samples == 105 and any(.notes[]; startswith("30 samples were taken in KVM guests"))'
}
