#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# compare, on results made up for the purpose.
# shellcheck disable=SC2016 # jq's variables

load ../lib
load ../measure

# write_result FILE HISTOGRAM [JQ]: a saved measurement with that skid.
write_result() {
	jq -n "{schema: 1, command: \"measure\", machine: {cpu: \"A CPU\", emulated: false}, lost: 0,
		skid: {unit: \"instructions\", histogram: $2}} | ${3:-.}" >"$1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	write_result a.json '[[7, 5000], [8, 5000]]'
}

# assert_verdict FILE STATUS WHERE
assert_verdict() {
	run --separate-stderr pmuskid compare --check --json a.json "$1"
	((status == $2))
	assert_json ".rows[1] | has(\"where\") and .where == $3"
}

@test "a small drift is no difference, however significant" {
	write_result b.json '[[7, 5250000], [8, 4750000]]'
	assert_verdict b.json 0 null
	assert_json '.verdict == "same" and (.rows[1].p | type == "number" and . < 0.001)'
}

@test "the bulk, the tail and lost interrupts each make a difference" {
	write_result bulk.json '[[8, 5000], [9, 5000]]'
	assert_verdict bulk.json 1 '"bulk"'
	write_result tail.json '[[7, 5000], [8, 4970], [60000, 30]]'
	assert_verdict tail.json 1 '"tail"'
	write_result lost.json '[[7, 5000], [8, 5000]]' '.lost = 30'
	assert_verdict lost.json 1 '"lost"'
}

@test "a difference fails only under --check, and not within the tolerance" {
	write_result b.json '[[8, 5000], [9, 5000]]'
	run -0 pmuskid compare a.json b.json
	assert_contains "$output" "The results differ: b.json against a.json."
	run -0 pmuskid compare --check --tolerance 20 a.json b.json
}

@test "too few samples, or another unit, is not a pass" {
	write_result few.json '[[7, 3]]'
	assert_verdict few.json 2 null
	write_result other.json '[[7, 5000], [8, 5000]]' '.skid.unit = "cycles"'
	assert_verdict other.json 2 null
	assert_json '.verdict == "unknown"'
	write_result b.json '[[20, 5000]]'
	run -1 pmuskid compare --check other.json a.json b.json
	assert_contains "$output" "b.json against a.json"
}

@test "core types are matched by name, and never with each other" {
	local types='. as $r | .results = [("cpu_core", "cpu_atom") as $t | $r | .machine.core_type = $t] |
		.results[1].skid.histogram = [[30, 10000]]'

	write_result x.json '[[7, 10000]]' "$types"
	write_result y.json '[[7, 10000]]' "$types | .results |= reverse"
	run -0 pmuskid compare --check x.json y.json
	assert_contains "$output" "same as x.json cpu_atom"
}

@test "a file's text stays text on the page, in CSV and in the terminal" {
	write_result '=<b>.json' '[[7, 100], [900, 1]]' '.machine = {cpu: "<script>\u001b[2J", emulated: true}'
	run -0 pmuskid compare --html page.html a.json '=<b>.json'
	[[ $output != *$'\e'* ]]
	assert_contains "$output" "(emulated)"
	run -1 grep -e '<script' -e '<b>' page.html
	grep -q 'Share of the samples above' page.html
	run -0 pmuskid compare --csv a.json '=<b>.json'
	assert_contains "${lines[2]}" "'=<b>.json,skid,instructions,101,7,7,7,900,a.json,"
}

@test "a BOM and CRLF change nothing" {
	{ printf '\xef\xbb\xbf'; sed 's/$/\r/' a.json; } >b.json
	assert_verdict b.json 0 null
}

@test "bad input is named" {
	run -2 pmuskid compare a.json
	run -1 pmuskid compare a.json missing.json
	head -c 40 a.json >cut.json
	run -1 pmuskid compare a.json cut.json
	assert_contains "$output" "cut.json:"
	write_result bad.json '[[7, -1]]'
	run -1 pmuskid compare a.json bad.json
	assert_contains "$output" 'bad.json: "skid": histogram entry 0'
	write_result none.json '[]' 'del(.skid)'
	run -1 pmuskid compare a.json none.json
	assert_contains "$output" "no distribution"
	write_result text.json '[[7, 10]]' '.lost = "30"'
	run -1 pmuskid compare a.json text.json
	assert_contains "$output" '"lost" is not a count'
	run -2 pmuskid compare --html a.json a.json a.json
	jq -e .skid a.json
}

@test "text, JSON, CSV and HTML match the golden files" {
	local format

	write_result b.json '[[7, 5000], [8, 4970], [60000, 30]]' '.machine += {kernel: "6.1", emulated: true}'
	write_result c.json '[[7, 3]]' '.overshoot = {unit: "events", histogram: [[1, 20]]}'
	pmuskid compare a.json b.json c.json | assert_golden compare/default.txt
	for format in json csv; do
		pmuskid compare "--$format" a.json b.json c.json | assert_golden "compare/default.$format"
	done
	pmuskid compare --html - a.json b.json c.json | sed -n 's/pmuskid [0-9.]*</pmuskid VERSION</; /<h1/,$p' |
		assert_golden compare/default.html
}

@test "--html replaces neither an input, a program nor a recording" {
	cp a.json baseline
	ln -s baseline link.html
	cp /bin/true program
	echo PERFILE2 >recording
	for target in baseline link.html program recording; do
		cp "$target" expected
		run -2 pmuskid compare --html "$target" baseline a.json
		assert_contains "$output" "will not be overwritten"
		cmp "$target" expected
	done
	run -2 pmuskid compare --html - --json a.json a.json
}

@test "--html is written although standard output is a closed pipe" {
	with_closed_stdout pmuskid compare --html page.html a.json a.json
	grep -q 'Share of the samples above' page.html
}

# write_repeated FILE TEXT COUNT: a valid result that also has an array of COUNT times TEXT.
write_repeated() {
	{
		jq -cj '.extra = [0]' a.json | head -c -3
		yes "$2," | head -n "$3"
		echo '0]}'
	} >"$1"
}

@test "a result past a limit is refused by name, in little memory" {
	write_repeated objects.json '{}' 250001
	write_repeated bins.json '[]' 2000001
	write_repeated values.json 0 5000001
	write_repeated nesting.json "$(printf '[%.0s' {1..31})$(printf ']%.0s' {1..31})" 1
	truncate -s 257M MiB.json
	for limit in objects bins values nesting MiB; do
		run -1 /usr/bin/time -qo peak_kib -f %M pmuskid compare a.json "$limit.json"
		[[ $output == *"$limit.json exceeds the limit of "*"$limit"* ]] || fail "$output"
		(($(<peak_kib) < 50000))
	done
}

@test "brackets in strings do not count towards the limits, and a pipe is read" {
	write_result b.json '[[7, 5000], [8, 5000]]' '.machine.cpu = "\\\"" + "[" * 100'
	run -0 pmuskid compare --check a.json <(cat b.json)
}

@test "a key that occurs twice is refused" {
	sed 's/"lost": 0/"lost": 30, "lost": 0/' a.json >b.json
	run -1 pmuskid compare a.json b.json
	assert_contains "$output" "duplicate"
}
