# shellcheck shell=bash
# Running experiments in a guest, for tests/vm and tests/full.

# run_experiments 'NAME[:OPTION,...] ...' VM_OPTION...: run them all in one guest.
run_experiments() {
	# On a busy host NMIs look slow, and perf would lower its sample rate for good.
	local item name options script='echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent'

	for item in $1; do
		name=${item%%:*}
		options=${item#"$name"}
		script+=$'\n'"step $name pmuskid experiment $name --json ${options//[:,]/ }"
	done
	guest "${@:2}" <<<"$script"
}

# assert_conclusion NAME CONCLUSION [FILTER]: and its answer says that it describes the model.
# shellcheck disable=SC2154 # succeeded sets $output
assert_conclusion() {
	assert_succeeded "$1" || return
	assert_json --arg conclusion "$2" ".conclusion == \$conclusion and .machine.emulated and
		(.answer | contains(\"model\")) and (.landings | length > 0) and (${3:-true})" ||
		fail "$(jq -c '{experiment, conclusion, answer, findings, left_out}' <<<"$output")"
}
