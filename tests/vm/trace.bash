# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # replay sets $output
# What the tests of stop and trace share.

# list_json_keys: the path of each key in $output outside "machine", once, in order of appearance.
list_json_keys() {
	jq -r 'del(.machine[]) | paths | map(strings) | join(".")' <<<"$output" | awk '!seen[$0]++'
}

# Each line: a scenario of step-scenarios, the function to trace, and a jq condition on the result.
# shellcheck disable=SC2034 # for the tests
TRACE_SCENARIOS='threads run_traced_part calls("count_call") == 30 and (.threads | length) == 2
children run_traced_part calls("count_call") == 33 and (.threads | length) == 3
coroutines run_traced_part calls("count_call") == 5 and .stack_switches == 5
longjmp run_traced_part calls("count_call") == 5 and .stack_switches == 0
signal-stack run_traced_part calls("count_call") == 4 and calls("count_signal") == 4
blocked-sigtrap run_traced_part calls("count_call") == 2
ignored-sigtrap run_traced_part calls("count_call") == 2
temporary-mask run_traced_part calls("count_call") == 1 and calls("count_signal") == 1
ifunc run_ifunc_target calls("run_implementation") == 7 and (.functions | length) == 2
patched-code run_patch_site .total.instructions == 62
proc-mem run_patch_site .total.instructions == 62
large-code run_traced_part calls("count_call") == 3 and .branches > 70000 and .branches < 70020
rseq run_traced_part calls("count_call") == 3 and calls("try_increment") < 70'

# assert_scenario CONDITION: $output is an exact trace of a scenario that passed its own checks.
assert_scenario() {
	assert_json "def calls(name): [.functions[] | select(.symbol == name).calls] | add;
		.exit_status == 0 and .exact and ($1)"
}
