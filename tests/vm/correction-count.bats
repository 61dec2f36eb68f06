#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Correction against the PMU model's own log of the instruction behind each interrupt.
# shellcheck disable=SC2016 # jq's variables

load ../lib

export PMUSKID_PATH=$ROOT/build/tests/programs

# In the order in which they are made, which is that of the log.
RECORDINGS=(overshoot perf lbr pairs)

setup_file() {
	guest --icount --skid uniform:10-60 --append norandmaps \
		--model "log=$BATS_FILE_TMPDIR/log" <<-'EOF'
		echo 10000000 >/proc/sys/kernel/perf_event_max_sample_rate
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
		step overshoot pmuskid record -e branches:u -c 401 -o out/overshoot.data -- branchy 60
		step perf perf record -N -e branches:u -c 401 -o out/perf.data branchy 60
		step lbr pmuskid record -b -e instructions:u -c 20011 -o out/lbr.data -- branchy 60
		step pairs pmuskid record -e instructions:upp -c 20011 -o out/pairs.data -- branchy 60
		step branches pmuskid measure -e branches:u --samples 1000 --json
	EOF
}

list_addresses() {
	pmuskid dump --json -i "$1" 2>/dev/null | jq -c '.ip // empty'
}

# load_samples NAME [OPTION]...: in $output, for the samples of one recording, the model's "log", and the
# "raw" and "fixed" addresses.
load_samples() {
	local before=0 name

	for name in "${RECORDINGS[@]}"; do
		assert_succeeded "$name"
		[[ $name != "$1" ]] || break
		before=$((before + $(list_addresses "$OUT/$name.data" | wc -l)))
	done
	pmuskid report -i "$OUT/$1.data" --fix "$BATS_TEST_TMPDIR/fixed" "${@:2}" >/dev/null
	output=$(jq -cs --argjson before "$before" --slurpfile raw <(list_addresses "$OUT/$1.data") \
		--slurpfile fixed <(list_addresses "$BATS_TEST_TMPDIR/fixed") \
		'{log: map(select(.type == "deliver"))[$before:][:$raw | length], $raw, $fixed}' \
		"$BATS_FILE_TMPDIR/log")
	assert_json '(.raw | length) > 100 and (.fixed | length) == (.raw | length) and (.log | length) == (.raw | length)'
}

# The part of the samples that would have to move for a profile to match the log's.
ERROR='def counts: reduce .[] as $ip ({}; .[$ip] += 1);
	def error($name): (.log | map(.ip) | counts) as $true
		| 1 - ([.[$name] | counts | to_entries[] | [.value, $true[.key] // 0] | min] | add) / (.log | length);'

@test "the overshoot takes a profile of branches to a fifth of its error" {
	load_samples overshoot
	assert_json "$ERROR"'error("raw") > 0.6 and error("fixed") < 0.12'
}

@test "so does a calibration from the probe, for a recording by perf" {
	assert_succeeded branches
	load_samples perf --calibration "$OUT/branches.stdout"
	assert_json "$ERROR"'error("raw") > 0.6 and error("fixed") < 0.12'
}

@test "without either, the profile is left alone and the report says so" {
	load_samples perf
	assert_json '.raw == .fixed'
	run -0 pmuskid report -i "$OUT/perf.data"
	assert_contains "$output" --calibration
}

@test "overshoot and branch records find the very instruction" {
	load_samples lbr
	assert_json '([[.log[].ip], .fixed] | transpose | map(select(.[0] == .[1])) | length) > 0.97 * (.log | length)'
}

@test "precise samples stay, and their record gaps are the model's" {
	load_samples pairs
	assert_json '.raw == .fixed'
	gaps=$(jq -c '[.log[].gap // empty] | sort' <<<"$output")
	run -0 pmuskid report -i "$OUT/pairs.data" --json
	assert_json '.pairs.count > 0.95 * .samples and .pairs.record_gap.unit == "instructions"'
	assert_json --argjson gaps "$gaps" '.pairs.count as $all | ($gaps | group_by(.) | map([.[0], length])) as $true
		| [.pairs | .record_gap, .record_gap_backward | .histogram[]] | group_by(.[0])
		| map(.[0][0] as $gap | [(map(.[1]) | add), ($true[] | select(.[0] == $gap)[1]) // 0] | min)
		| add > 0.97 * $all'
}

@test "a calibration of another event is refused" {
	run -1 pmuskid report -i "$OUT/lbr.data" --calibration "$OUT/branches.stdout"
	assert_contains "$output" 'another event'
}
