#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What every command has in common, and measure on this machine's own timer.

load ../lib

list_commands() {
	pmuskid --help | awk '/^  [a-z]/ { print $1 }'
}

@test "every command has help that fits a narrow terminal" {
	local command

	for command in $(list_commands); do
		run -0 script -qec "stty cols 60; pmuskid $command --help" /dev/null
		assert_contains "$output" "Usage: pmuskid $command"
		# The usage line is not wrapped.
		[ -z "$(tr -d '\r' <<<"$output" | tail -n +2 | awk 'length > 60')" ] || fail "$output"
	done
}

# run_on_terminal COLUMNS COMMAND: its standard output, without colours or carriage returns.
run_on_terminal() {
	script -qec "stty cols $1; $2 2>/dev/null" /dev/null | sed 's/\x1b\[[0-9;]*m//g; s/\r//'
}

list_words() {
	tr -s ' \n' '\n' | grep . | sort -u
}

@test "results fit a narrow terminal and lose no word, and data is never wrapped" {
	local command

	cd "$BATS_TEST_TMPDIR"
	pmuskid measure -e cpu-clock -n 200 --json >a.json
	pmuskid record -q -e cpu-clock:u -- sh -c 'seq 30000 | sort -R >/dev/null'
	for command in 'measure -e cpu-clock -n 50' 'margin -e cpu-clock -n 50' info \
		'experiment div -e cpu-clock -n 50' report 'annotate --top 1'; do
		run -0 run_on_terminal 64 "pmuskid $command"
		((${#lines[@]} > 5))
		[ -z "$(awk 'length > 64' <<<"$output")" ] || fail "$output"
	done
	for command in experiment 'compare a.json a.json' 'annotate --top 1' 'info --events'; do
		diff <(run_on_terminal 64 "pmuskid $command" | list_words) <(sh -c "pmuskid $command" | list_words)
	done
	for command in dump 'report --csv' 'report --json' 'report --html -'; do
		diff <(run_on_terminal 30 "pmuskid $command") <(sh -c "pmuskid $command 2>/dev/null")
	done
}

@test "a recording can be named without -i, and mistakes about it get a remedy" {
	cd "$BATS_TEST_TMPDIR"
	run -1 pmuskid report
	assert_contains "$output" "make one with 'pmuskid record"
	pmuskid record -q -e cpu-clock:u -o one.data -- sh -c 'seq 30000 | sort -R >/dev/null'
	diff <(pmuskid report one.data --csv) <(pmuskid report -i one.data --csv)
	diff <(pmuskid dump one.data) <(pmuskid dump -i one.data)
	run -2 pmuskid dump -i one.data two.data
	assert_contains "$output" "'two.data' is a second"
	run -2 pmuskid report one.data --json --csv
	assert_contains "$output" "not both"
	run -1 pmuskid compare one.data one.data
	assert_contains "$output" "is a recording"
}

@test "typos get a suggestion and exit 2" {
	run -2 pmuskid mesure
	assert_contains "$output" "did you mean 'measure'"
	run -2 pmuskid measure --sampels 5
	assert_contains "$output" "did you mean '--samples'"
	run -2 pmuskid measure --backend prf
	assert_contains "$output" "did you mean 'perf'"
	run -2 pmuskid measure -e cpu-clock --probe stal
	assert_contains "$output" "did you mean 'stall'"
}

@test "bad values name the option" {
	run -2 pmuskid measure --samples many
	assert_contains "$output" "--samples takes a whole number"
	run -2 pmuskid measure --samples 0
	assert_contains "$output" "--samples must be at least 1"
	run -2 pmuskid measure --samples 99999999999999999999
	assert_contains "$output" "too large"
	run -2 pmuskid measure -e cycles -e branches
	assert_contains "$output" "only once"
	run -2 pmuskid measure --samples 5 --samples 6
	assert_contains "$output" "--samples can be given only once"
	run -2 pmuskid record -p 1 -p 2
	assert_contains "$output" "--pid can be given only once"
	run -2 pmuskid measure --backend user --backend perf
	assert_contains "$output" "--backend can be given only once"
	run -2 pmuskid measure -e cpu-clock -c 5
	assert_contains "$output" "must be from 10000"
	run -2 pmuskid measure -e cpu-clock -C 999
	assert_contains "$output" "none of those CPUs"
}

@test "the timer lands just after the stall on the real CPU" {
	run -0 --separate-stderr pmuskid measure -e cpu-clock --backend user -n 500 --json
	assert_json '.samples == 500 and .skid == null and .overshoot.unit == "nanoseconds" and
		(.labels | add) == 500 and (.machine.emulated | type) == "boolean" and
		(.landings[0].address | startswith("0x")) and
		(.after_stall.histogram | max_by(.[1])[0]) <= 1'
}

@test "results that cannot be written are an error" {
	run -1 bash -c 'pmuskid measure -e cpu-clock -n 5 >/dev/full'
	assert_contains "$output" "No space left"
	run -1 pmuskid measure -e cpu-clock -n 5 --each /nonexistent/each.csv
	assert_contains "$output" "/nonexistent/each.csv"
}

@test "start-up loads neither libpfm4 nor Capstone, and a vendor's event name loads libpfm4" {
	run -0 env LD_DEBUG=libs pmuskid info
	[[ $output == *libglib* && $output != *libpfm* && $output != *libcapstone* ]]
	run env LD_DEBUG=libs pmuskid info -e br_inst_retired.near_call
	assert_contains "$output" libpfm
}
