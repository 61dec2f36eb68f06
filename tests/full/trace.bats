# SPDX-License-Identifier: GPL-2.0-only
# Traces on every machine.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and load_step sets $stderr

load ../lib

@test "every x86 machine gives the same blocks, with a PMU or without" {
	local machine first=

	for machine in '--cpu nopmu' '--cpu icelake --kernel 6.12' '--cpu zen4 --kernel latest' \
		'--kernel debug --smp 2'; do
		# shellcheck disable=SC2086 # several words
		guest $machine <<-'EOF'
			step blocks pmuskid trace --json -- step-blocks 2
			step edge-cases pmuskid trace --json -- step-edge-cases again
		EOF
		assert_succeeded edge-cases
		assert_json '.exit_status == 0 and .unexplained == 0' || fail "$machine" "$stderr"
		assert_succeeded blocks
		assert_json --argjson first "${first:=$output}" \
			'[., $first] | map([.blocks[] | [.address, .end, .count]]) | .[0] == .[1]'
	done
}

@test "arm64 traces a program, or one function, through ptrace" {
	guest --cpu arm64 <<-'EOF'
		step all pmuskid trace --json -e instructions -- step-blocks
		step one pmuskid trace --json -e instructions -f sieve -- step-blocks
	EOF
	assert_succeeded all
	local all=$output

	assert_succeeded one
	assert_json --argjson all "$all" '.total.instructions == .total.events.instructions
		and ([., $all] | map(.functions[] | select(.symbol == "sieve").instructions) | .[0] == .[1])'
}
