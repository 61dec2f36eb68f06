# SPDX-License-Identifier: GPL-2.0-only
# Exact stops in bulk, under hostile counters, and on every machine.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and load_step sets $stderr

load ../lib

# run_step_check VM_OPTION... -- STEP_CHECK_ARG...
run_step_check() {
	local options=()

	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	output=$(vm "${options[@]}" -- step-check "${@:2}")
	printf '# %s\n' "$output" >&3
}

@test "1,000 random targets of each event are exact under a skid of 0 to 500" {
	local log=$BATS_TEST_TMPDIR/log

	run_step_check --skid uniform:0-500 --model "log=$log" -- 400 200 5 instructions,perf branches,perf \
		cond-branches,perf
	assert_json -s 'length == 3 and all(.exact == 1000 and .wrong == 0)'

	# The skid carried interrupts into many places of the kernel's entry and exit code.
	output=$(jq -s 'map(select(.type == "deliver" and .landing_cpl == 0).landing)
		| {in_kernel: length, places: (unique | length)}' "$log")
	printf '# %s\n' "$(jq -c . <<<"$output")" >&3
	assert_json '.places > 100'
}

@test "1,000 random targets are exact through ptrace" {
	run_step_check --skid uniform:0-500 -- 400 200 5 instructions,user
	assert_json '.exact == 1000 and .wrong == 0'
}

@test "under a heavy tail each stop is exact or says that it is not" {
	run_step_check --skid tail:20-20000 -- 200 60 5 instructions,perf,60 cond-branches,perf,20 \
		instructions,user,60 cond-branches,user,20
	assert_json -s 'all(.exact > 0 and .overshot > 0 and .wrong == 0)'
}

@test "with a margin that the skid just reaches, each stop is exact or says that it is not" {
	run_step_check --skid uniform:0-8 -- 200 60 5 instructions,perf,4 branches,perf,1 cond-branches,user,1
	assert_json -s 'all(.exact > 0 and .overshot > 0 and .wrong == 0)'
}

@test "no stop is wrongly called exact when interrupts and traps are counted" {
	local overcount

	for overcount in on all; do
		run_step_check --skid uniform:0-50 --model overcount=$overcount -- 200 20 5 \
			instructions,perf branches,perf cond-branches,perf instructions,user
		assert_json -s '.[0].exact == 0 and .[3].exact == 0 and .[2].exact == 100 and all(.wrong == 0)'
	done
}

@test "a lost interrupt still halts a program that never ends" {
	run --separate-stderr vm --smp 2 --model lost=3 -- sh -c '
		for try in 1 2 3 4 5 6; do
			pmuskid stop -e instructions --at 100k --margin 200 --json -- step-blocks 4000000000
		done'
	assert_json -s 'any(.status == "overshot" and .ip != null)'
}

@test "a counter that counts nothing is named" {
	run -3 vm --model dead=on -- pmuskid stop --at 5 -- true
	assert_contains "$output" "counts nothing"
}

@test "every x86 machine stops exactly, and its stepping goes unnoticed" {
	local machine

	for machine in '--cpu icelake --kernel 6.12' '--cpu zen3 --model btf=off' '--cpu haswell' \
		'--cpu zen4 --kernel latest' '--kernel debug --smp 2'; do
		# shellcheck disable=SC2086 # several words
		guest $machine --skid uniform:0-100 <<-'EOF'
			step check step-check 30 3 5 instructions,perf cond-branches,perf branches,user
			step edge-cases pmuskid stop --at 1G --margin 1G --json -- step-edge-cases again
		EOF
		assert_succeeded check
		assert_json -s 'all(.exact == 15 and .wrong == 0)' || fail "$machine"
		load_step edge-cases
		assert_json '.exit_status == 0' || fail "$machine" "$stderr"
	done
}

# QEMU notices this counter's overflow only at the next exception, so everything is stepped.
@test "arm64 stops exactly through ptrace" {
	run_step_check --cpu arm64 -- 20 2 10 instructions,auto,100000
	assert_json '.exact == 20 and .wrong == 0'
}
