# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2154 # jq has its own variables; replay sets $output
# For the host's side of the model's tests. Needs tests/lib.bash.

# boot_model_guest NAME [VM_OPTION]... <SCRIPT: "guest", with guest.sh's functions, keeping the
# model's log and totals under NAME.
boot_model_guest() {
	guest "${@:2}" --model "log=$BATS_FILE_TMPDIR/$1.log" --model "stats=$BATS_FILE_TMPDIR/$1.stats" \
		<<<"$(cat "$ROOT/tests/vm/model/guest.sh" -)"
}

# assert_log NAME FILTER: the filter must be true of the array of a guest's log lines.
assert_log() {
	output=$(<"$BATS_FILE_TMPDIR/$1.log")
	assert_json --slurp '
		def number: .[-6:] | explode | map(. - (if . > 96 then 87 else 48 end))
			| reduce .[] as $digit (0; . * 16 + $digit);
		def deliveries: map(select(.type == "deliver"));
		def undisturbed: deliveries | map(select(.cpl == 3 and .how == "skid" and (.kernel | not)));
		def median: sort | .[length / 2 | floor];
		def many(condition): length >= 10 and all(condition);
		'"$2"
}

# assert_printed STEP TEXT: a step's output, with its lines joined by spaces.
assert_printed() {
	assert_succeeded "$1" || return
	[[ ${lines[*]} == "$2" ]] || fail "$1 printed '${lines[*]}', not '$2'"
}

# assert_numbers STEP FILTER: the filter must be true of the array of numbers that a step printed.
assert_numbers() {
	assert_succeeded "$1" && assert_json --slurp "$2"
}

# assert_samples_match_log STEP NAME TYPE KEY: perf's addresses are, in order, those in the log.
assert_samples_match_log() {
	assert_succeeded "$1" || return
	((${#lines[@]} >= 25)) || fail "$1 has only ${#lines[@]} samples" || return
	assert_contains "$(jq -r "select(.type == \"$3\").$4[2:]" "$BATS_FILE_TMPDIR/$2.log")" "$output"
}

# assert_sample_stride STEP BYTES: most samples are that far from the one before.
assert_sample_stride() {
	local i matches=0

	assert_succeeded "$1" || return
	for ((i = 1; i < ${#lines[@]}; i++)); do
		((0x${lines[i]} - 0x${lines[i - 1]} != $2)) || matches=$((matches + 1))
	done
	((matches >= 20)) || fail "only $matches samples advance by $2:" "$output"
}
