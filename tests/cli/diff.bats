#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# diff, on synthetic recordings of two builds of one program.

load ../lib

DATA=$ROOT/tests/data/report

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the program is for x86-64"
	cd "$BATS_FILE_TMPDIR" || return
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401000,-z,noexecstack -o old "$DATA/program.s"
	# The new build has other addresses, another file name and another clone.
	sed 's/divide\.part\.0/divide.constprop.1/g' "$DATA/program.s" >new.s
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401040,-z,noexecstack -o new new.s
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# record BUILD PERIOD DIVIDE_SAMPLES LOAD_SAMPLES
record() {
	printf '%s %s a 1 1 %s\n' "$3" "$2" after_divide "$4" "$2" after_load |
		"$DATA/make_recording.py" "$1" >"$1.data"
}

@test "functions are matched across a rebuild, and only a real change is significant" {
	record old 1000 400 300
	record new 1000 100 330
	run -0 pmuskid diff --json old.data new.data
	assert_json '[.rows[] | [.symbol, .old_events, .new_events, .significant]] ==
		[["divide", 400000, 100000, true], ["parse", 300000, 330000, false]]'
	run -0 pmuskid diff --json --sort srcline old.data new.data
	assert_json '[.rows[] | [.line, .significant]] == [[30, true], [20, false]]'
	pmuskid diff old.data new.data | assert_golden diff/default.txt
	pmuskid diff --csv old.data new.data | assert_golden diff/default.csv
}

@test "a function that a coarser period misses has not changed significantly" {
	record old 100000 0 10
	record new 1000 100 1000
	run -0 pmuskid diff --json old.data new.data
	assert_json '[.rows[] | [.symbol, .old_events, .new_events, .significant]] ==
		[["divide", 0, 100000, false], ["parse", 1000000, 1000000, false]]'
}

@test "one sample with a tiny period does not make a small change significant" {
	record old 250000 2 100
	printf '%s %s a 1 1 %s\n' 1 1 after_divide 100 250000 after_load | "$DATA/make_recording.py" new >new.data
	run -0 pmuskid diff --json old.data new.data
	assert_json '.rows[0] | [.symbol, .old_events, .new_events, .significant] == ["divide", 500000, 1, false]'
}

@test "kernel samples in one burst are not significant, and as many separate ones are" {
	record old 1000 0 400
	printf '%s 1000 a 1 1 %s\n' 400 after_load 60 ffffffff81000000 | "$DATA/make_recording.py" new >burst.data
	for _ in $(seq 60); do
		printf '%s 1000 a 1 1 %s\n' 7 after_load 1 ffffffff81000000
	done | "$DATA/make_recording.py" new >separate.data
	run -0 pmuskid diff --json old.data burst.data
	assert_json '.rows[0] | [.dso, .new_samples, .significant] == ["[kernel.kallsyms]", 60, false]'
	run -0 pmuskid diff --json old.data separate.data
	assert_json '.rows[0] | [.dso, .new_samples, .significant] == ["[kernel.kallsyms]", 60, true]'
}

@test "lines are matched although code above their function has moved them" {
	cat >loop.c <<-'C'
		volatile unsigned long value = 1, divisor = 7;
		int main(void)
		{
			for (int i = 0; i < COUNT; i++) value = ~value / divisor;
		}
	C
	for count in 20000000 2000000; do
		cc -O1 -g -DCOUNT=$count -Wl,--build-id -o loop$count loop.c
		perf record -q -N -e cpu-clock:u -o $count.data ./loop$count 3>&-
		sed -i '1i /* one more line */' loop.c
	done
	run -0 pmuskid diff --json --sort srcline 20000000.data 2000000.data
	assert_json '.rows[0] | .old_line == 4 and .new_line == 5 and .significant and .new_events < .old_events'
}

@test "by userline, a line has the time of the library that it calls, and text omits rows without a line" {
	sed 's/\.loc 1 \(3.\)/.loc 2 \1/; /\.file 1/a .file 2 "/usr/include/divide.h"' "$DATA/program.s" >library.s
	cc -nostdlib -static -Wl,--build-id,-Ttext=0x401000,-z,noexecstack -o library library.s
	for count in 400 100; do
		printf '%s 1000 a 1 1 %s\n' $count 'after_divide after_nested_call after_parse' 7 1000 |
			"$DATA/make_recording.py" library >$count.data
	done
	run -0 pmuskid diff --json --sort userline 400.data 100.data
	assert_json '[.rows[] | [.symbol, .line, .old_samples, .new_samples]] ==
		[["parse", 21, 400, 100], ["[unknown]", null, 7, 7]]'
	run -0 pmuskid diff --json --sort srcline 400.data 100.data
	assert_json '.rows[0] | .symbol == "divide" and .line == 30'
	run -0 pmuskid diff 400.data 100.data
	assert_contains "$output" program.c:21
	[[ $(grep -c ' 7000 .*unknown' <<<"$output") == 1 ]]
}

@test "bad requests are refused" {
	record old 1000 1 1
	record new 1000 0 0
	run -1 pmuskid diff old.data new.data
	assert_contains "$output" 'no samples of a common event'
	run -2 pmuskid diff old.data
	run -2 pmuskid diff --sort dso old.data old.data
}
