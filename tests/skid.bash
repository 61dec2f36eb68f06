# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Holding `measure` against the model's own log, sample by sample. Needs lib.bash.

# assert_skid_recovered SAMPLES "EVENT/BACKEND..." [VM_OPTION]...
#
# At least 99% of each run's samples must have the landing, skid and record gap that the model
# logged, and none of the others may be labelled clean.
assert_skid_recovered() {
	local samples=$1 dir=$BATS_TEST_TMPDIR/skid runs=() files=() run verdict

	read -ra runs <<<"$2"
	rm -rf "$dir"
	mkdir "$dir"
	# shellcheck disable=SC2016 # for the guest's shell
	vm --icount --out "$dir" --model "log=$dir/log" "${@:3}" -- sh -ec '
		samples=$1
		shift
		for run; do
			pmuskid measure -n "$samples" -e "${run%/*}" --backend "${run#*/}" \
				--each "out/$(echo "$run" | tr / -).csv" >/dev/null
		done' sh "$samples" "${runs[@]}" || return
	for run in "${runs[@]}"; do
		files+=("$dir/${run//\//-}.csv")
	done
	verdict=$(jq -nR --slurpfile log "$dir/log" --argjson samples "$samples" \
		-f "$ROOT/tests/skid.jq" "${files[@]}")
	jq -r '.[] | "\(.run): \(.matched) of \(.samples) match"' <<<"$verdict"
	# shellcheck disable=SC2016 # jq's variables
	output=$verdict assert_json --argjson runs "${#runs[@]}" --argjson samples "$samples" \
		'length == $runs and all(.samples == $samples and .matched >= 0.99 * $samples and
			.unlabelled == [])' || fail "$verdict"
}
