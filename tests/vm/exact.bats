#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record --exact. step-blocks runs the same instructions every time, so the Nth sample has one right
# address, whatever the skid and the margin, and whether or not the thread stops on it.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and load_step sets $stderr

load ../lib

setup_file() {
	guest --cpu amd-legacy --skid uniform:0-60 --smp 2 --append norandmaps <<-'EOF'
		# record NAME OPTION...: leaves the summary as the step NAME, and the samples as NAME-dump.
		record() {
			name=$1
			shift
			step "$name" pmuskid record --exact -o "out/$name.data" "$@"
			step "$name-dump" pmuskid dump --json -i "out/$name.data"
		}
		for event in instructions branches cond-branches; do
			record $event -e $event -c 1009 -- step-blocks 10
			record $event-registers -e $event -c 1009 --margin 70 -I -- step-blocks 10
		done
		step stop pmuskid stop -e instructions --at 1008,2017,3026,10089 --json -- step-blocks 10
		record late -c 1009 --margin 30 -- step-blocks 10
		record continuous -c 1009 --margin 2000 -- step-blocks 10
		record threads -c 20011 -g -- sh -c 'threads 3 5; true'
		step perf perf script -i out/threads.data -F ip,sym

		threads 2 1000000 &
		record attach -c 200003 -p $! -- sleep 0.5
		step survivor kill $!

		step cycles pmuskid record --exact -e cycles -- true
		step kernel pmuskid record --exact -e instructions:k -- true
		step cpus pmuskid record --exact -a -- true
		step user pmuskid record --exact --backend user -- true
		step margin pmuskid record --margin 100 -- true
		rmmod pmuskid
		step no-module pmuskid record --exact -- true
	EOF
}

# load_samples NAME: sets $output to a JSON array of the samples of that recording.
load_samples() {
	assert_succeeded "$1"
	assert_succeeded "$1-dump"
	output=$(jq -s '.[1:]' <<<"$output")
}

@test "samples are at the addresses where exact stops halt" {
	load_samples instructions-registers
	assert_json --slurpfile stop "$OUT/stop.stdout" \
		'[.[0, 1, 2, 9].registers | {rip, rax, rcx}] == [$stop[0].stops[].registers | {rip, rax, rcx}]'
}

@test "a sample has one address, whether its thread is stepped past it or stops on it" {
	local event expected

	for event in instructions branches cond-branches; do
		load_samples "$event-registers"
		assert_json 'length >= 10 and all(.exact and .registers.rip == .ip)'
		expected=$(jq -c 'map(.ip)' <<<"$output")
		load_samples "$event"
		assert_json --argjson expected "$expected" 'all(.exact) and map(.ip) == $expected'
		assert_json 'all(.landing != null and .overshoot <= 60 and (has("raw") | not))'
	done
}

@test "a margin above the period steps from each sample to the next" {
	local expected

	load_samples instructions
	expected=$(jq -c 'map(.ip)' <<<"$output")
	load_samples continuous
	assert_json --argjson expected "$expected" 'all(.exact) and map(.ip) == $expected'
}

@test "late samples are labelled and counted, and do not move the others" {
	local expected late_count

	load_samples instructions
	expected=$(jq -c 'map(.ip)' <<<"$output")
	load_samples late
	assert_json 'all(.late != .exact) and any(.late) and any(.exact)'
	assert_json --argjson expected "$expected" \
		'length == ($expected | length) and all(to_entries[]; .value.late or .value.ip == $expected[.key])'
	late_count=$(jq 'map(select(.late)) | length' <<<"$output")
	assert_contains "$(<"$OUT/late.stderr")" "0 lost, $late_count late"
}

@test "the margin follows the overshoots" {
	load_step instructions
	[[ $stderr =~ margin\ ([0-9]+)\ events\ at\ the\ end ]]
	((BASH_REMATCH[1] > 60 && BASH_REMATCH[1] < 250))
}

@test "report leaves exact samples where they are" {
	run --separate-stderr env PMUSKID_PATH="$ROOT/build/tests/programs" \
		pmuskid report -i "$OUT/instructions.data" --json
	assert_json '.samples > 50 and .ambiguous == 0 and .pairs.count == .samples'
	assert_json '.pairs.early == .samples'
	assert_json 'all(.instructions[]; .raw == .corrected)'
}

@test "threads and children are sampled, each sample with its own stack" {
	load_samples threads
	assert_json 'map(select(.symbol == "heavy")) | (map(.tid) | unique | length) == 3
		and all(.callchain[0].ip == .ip)'
	assert_json '(map(select(.exact)) | length) > 0.95 * length'
	assert_succeeded perf
	assert_contains "$output" worker
}

@test "a running process is sampled, and runs on afterwards" {
	load_samples attach
	assert_json 'any(.exact and .symbol == "heavy")'
	assert_succeeded survivor
}

@test "what cannot be exact is refused with the reason" {
	assert_each_refused <<-'EOF'
		cycles 2 takes instructions, branches or cond-branches
		kernel 2 only user mode
		cpus 2 not whole CPUs
		user 3 perf back end
		margin 2 require exact sampling
		no-module 3 exact sampling needs the module
	EOF
}
