#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record on this machine's own CPU, with a timer and without the module.

load ../lib

PATH=$ROOT/build/tests/programs:$PATH
RECORD=(pmuskid record --backend user -e cpu-clock:u)

setup_file() {
	make -s -C "$ROOT" build/tests/programs/threads
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	HOME=$BATS_TEST_TMPDIR
	run "${RECORD[@]}" -o /dev/null true
	((status != 3)) || skip "perf events are not allowed here"
	started=()
}

teardown() {
	kill -KILL "${started[@]}" 2>/dev/null || true
}

# start_job COMMAND...: in the background, until the test ends
start_job() {
	"$@" 2>>stderr 3>&- &
	started+=($!)
}

# load_samples: sets $output to the samples of perf.data, as one JSON array.
load_samples() {
	output=$(pmuskid dump --json 2>notices | jq -cs '.[1:]')
}

wait_for_samples() {
	for _ in {1..300}; do
		[[ $(pmuskid dump 2>/dev/null | grep -c heavy) -lt 20 ]] || return 0
		sleep 0.1
	done
	fail 'no samples came'
}

@test "perf reads the file, with the same symbols and stacks" {
	run -0 --separate-stderr "${RECORD[@]}" -g -- sh -c 'threads 2 8000; echo done; exit 7'
	[[ $output == 'done' ]]
	# shellcheck disable=SC2154 # set by run
	assert_contains "$stderr" 'exited with status 7'
	load_samples
	assert_contains "$stderr" "Wrote:   $(jq length <<<"$output") samples"
	diff <(jq -r '.[] | select(.symbol == "heavy") | .callchain[1].symbol' <<<"$output" | uniq -c) \
		<(perf script -F ip,sym --max-stack 2 | awk '$2 == "heavy" { getline; print $2 }' | uniq -c)
	assert_json 'any(.symbol == "heavy" and .callchain[1].symbol == "worker")'
	run -0 perf report --stdio --header --no-children -g none
	assert_contains "$output" 'cmdline : '
	[[ $output =~ %\ +threads\ +threads\ +\[.\]\ heavy ]]
}

@test "-p finds the threads and mappings of a running process" {
	start_job threads 2 100000000
	# A thread that is born in the very moment of attaching can be missed, as it can by perf.
	until [[ $(grep ^Threads: "/proc/$!/status") == *$'\t'3 ]]; do
		sleep 0.05
	done
	# Until both have run for a while, which on a busy machine can take long.
	# shellcheck disable=SC2016 # for the inner shell
	"${RECORD[@]}" -q -p $! -- bash -c '
		for task in /proc/$0/task/*; do
			[[ ${task##*/} != "$0" ]] || continue
			before=$(cut -d" " -f14 "$task/stat")
			while (($(cut -d" " -f14 "$task/stat") < before + 3)); do sleep 0.05; done
		done' $!
	load_samples
	assert_json 'map(select(.symbol == "heavy" and .comm == "threads") | .tid) | unique | length == 2'
	perf script -F ip,sym | grep -q heavy
}

@test "-p ends with its process" {
	start_job sleep 1
	timeout 60 "${RECORD[@]}" -q -p $!
	load_samples
	[[ ! -s notices ]]
}

@test "a signal leaves a whole file, and stops the command" {
	for signal in INT TERM; do
		rm -f perf.data
		start_job "${RECORD[@]}" -q -- sh -c 'echo $$ >pid; exec threads 1 100000000'
		wait_for_samples
		kill -"$signal" $!
		wait $!
		run ! kill -0 "$(<pid)"
		output=$(pmuskid dump --json | sed -n 1p)
		assert_json '.truncated == false and .samples == .stats.delivered and .samples >= 20'
		perf script -F ip,sym | grep -q heavy
	done
}

@test "after SIGKILL, we and perf read what was written" {
	start_job "${RECORD[@]}" -q -- sh -c 'echo $$ >pid; exec threads 1 100000000'
	wait_for_samples
	started+=("$(<pid)")
	kill -KILL $!
	wait $! || true
	load_samples
	assert_json 'any(.symbol == "heavy" and .event == "cpu-clock:u")'
	assert_contains "$(<notices)" 'cut short at offset'
	pmuskid report | grep -q heavy
	perf script -F ip,sym | grep -q heavy
}

@test "when the file cannot grow, the command finishes and the file stays readable" {
	run -1 prlimit --fsize=65536 "${RECORD[@]}" -c 100000 -- sh -c 'threads 1 80000; echo finished'
	assert_contains "$output" finished
	assert_contains "$output" 'File too large; perf.data holds what was recorded until then'
	load_samples
	assert_json 'length > 300 and any(.symbol == "heavy")'
}

@test "a failed start leaves an earlier recording alone" {
	mkdir alone
	cd alone
	echo earlier >perf.data
	run -1 "${RECORD[@]}" -- ./missing
	assert_contains "$output" 'cannot run ./missing'
	run -2 "${RECORD[@]}" -c 1 -- true
	run -1 "${RECORD[@]}" -p 2147483647
	run -2 pmuskid record -e cylces -- true
	[[ $(ls) == perf.data && $(<perf.data) == earlier ]]

	"${RECORD[@]}" -q -- true
	[[ $(<perf.data.old) == earlier ]]
}

@test "-o overwrites neither the command's program nor its input" {
	cp "$(command -v threads)" program
	echo text >input
	run -2 "${RECORD[@]}" -o program -- ./program 1 1
	assert_contains "$output" 'program is a program and will not be overwritten'
	cmp program "$(command -v threads)"
	run -2 "${RECORD[@]}" -o input -- cat ./input
	[[ $(<input) == text ]]
}

@test "the command inherits ignored signals, and its exit status is still reported" {
	run -0 bash -c 'trap "" HUP CHLD; exec "$@"' - "${RECORD[@]}" -- grep SigIgn /proc/self/status
	[[ $output =~ SigIgn:.([0-9a-f]+) ]]
	(((0x${BASH_REMATCH[1]} & 0x10001) == 0x10001))
	run -0 bash -c 'trap "" CHLD; exec "$@"' - "${RECORD[@]}" -- sh -c 'exit 7'
	assert_contains "$output" 'exited with status 7'
}

@test "bad usage and bad paths are named, and the command does not run" {
	run -2 "${RECORD[@]}"
	assert_contains "$output" 'name a command'
	run -2 "${RECORD[@]}" -c 100000 -F 99 touch ran
	run -2 "${RECORD[@]}" -a -p 1 touch ran
	run -2 "${RECORD[@]}" --batch touch ran
	run -2 "${RECORD[@]}" -o - touch ran
	run -1 "${RECORD[@]}" -o missing/file touch ran
	assert_contains "$output" 'cannot write missing/file'
	run -1 "${RECORD[@]}" -o . touch ran
	[[ ! -e ran ]]
}

@test "--call-graph dwarf finds callers without frame pointers, and -k sets the clock" {
	cc -O2 -fomit-frame-pointer -x c -o program - <<-'EOF'
		[[gnu::noipa]] int leaf(void) { for (volatile int i = 0; i < 50000000; i++); return 0; }
		[[gnu::noipa]] int caller(void) { return leaf() + 1; }
		int main(void) { return caller() - 1; }
	EOF
	"${RECORD[@]}" -o p.data -g --call-graph dwarf,1024 -k mono ./program
	assert_contains "$(perf evlist -v -i p.data)" 'sample_stack_user: 1024, clockid: 1'
	assert_contains "$(perf script -i p.data -F ip,sym --no-inline | awk '{ printf "%s ", $2 }')" 'leaf caller main'
	"${RECORD[@]}" -o p.data --call-graph ./program
	assert_contains "$(perf evlist -v -i p.data)" CALLCHAIN
	run -2 "${RECORD[@]}" --call-graph=lbr ./program
}
