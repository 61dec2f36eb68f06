# SPDX-License-Identifier: GPL-2.0-only
# pmuskid trace, on the emulated PMU. Under --icount a TSC tick is one instruction.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and load_step sets $stderr

load ../lib
load trace

setup_file() {
	echo "$TRACE_SCENARIOS" >"$BATS_FILE_TMPDIR/scenarios"
	guest --icount --copy "$BATS_FILE_TMPDIR/scenarios" <<-'EOF'
		run_trace() { pmuskid trace --json "$@"; }
		step branches run_trace -e instructions -e branches -o out/branches.grind --log out/log.csv \
			-- step-blocks 4
		step no-spare-counter run_trace -e r01c4 -e r02c4 -e r08c4 -e r20c4 -o out/no-spare-counter.grind -- step-blocks 4
		step singly run_trace -e none --singly -o out/singly.grind -- step-blocks 4
		step function run_trace -e instructions -f sieve -- step-blocks 2
		step function-user run_trace -e instructions -f sieve --backend user -- step-blocks 2
		step recursive run_trace -e none -f sort -- step-blocks 4
		step library run_trace -e instructions -f __libc_start_main -- model-loop nops 1
		step dynamic run_trace -e instructions -- model-loop nops 10
		step edge-cases run_trace -e instructions -- step-edge-cases again
		step killed run_trace -e instructions -- sh -c 'kill -SEGV $$'
		step text pmuskid trace -- step-blocks
		step csv pmuskid trace --csv --top 3 -- step-blocks

		while read -r scenario function _; do
			step "scenario-$scenario" run_trace -e instructions -f "$function" -- step-scenarios "$scenario"
		done <scenarios
		step pipeline run_trace -e instructions -- sh -c 'step-blocks 2 | step-blocks 3'

		mkfifo ready records
		step-scenarios forever >ready &
		target_pid=$!
		read -r _ <ready
		pmuskid trace --json -p $target_pid --log records >out/attached.json &
		awk -F, -v tracer=$! 'NR > 1 && !seen[$NF]++ && ++thread_count == 2 {
			system("kill -INT " tracer) }' records
		wait $!
		sleep 0.1
		step detached cat /proc/$target_pid/task/*/status
		kill $target_pid

		step no-function run_trace -f no_such_function -- step-blocks
		step no-file run_trace -o /no/such/file -- step-blocks
		step full-disk run_trace --log /dev/full -- step-blocks
		step clock run_trace -e cpu-clock -- step-blocks
		step five run_trace -e cycles -e cycles -e cycles -e cycles -e cycles -- step-blocks
		step no-command run_trace
	EOF
}

# count_executions FILE: how often each instruction of a callgrind file ran, by its address in the program.
# Valgrind never counts the last block, which is bare_exit.
count_executions() {
	awk '/^c?fn=.* bare_exit$/ { last = substr($1, index($1, "=")) }
		/^fn=/ { skip = substr($1, 3) == last }
		/^calls=/ { getline; next } /^0x/ && !skip { runs[$1] += $3 }
		END { for (address in runs) print address, runs[address] }' "$1" | sort
}

# assert_same_as_valgrind FILE
assert_same_as_valgrind() {
	local reference=$BATS_TEST_TMPDIR/valgrind.grind

	[[ $(uname -m) == x86_64 ]] || skip "valgrind would have to run x86-64 code"
	valgrind -q --tool=callgrind --dump-instr=yes --compress-pos=no \
		--callgrind-out-file="$reference" "$ROOT/build/tests/programs/step-blocks" 4
	(($(count_executions "$1" | wc -l) > 150))
	diff <(count_executions "$reference") <(count_executions "$1")
}

@test "every instruction's count is callgrind's" {
	assert_succeeded branches
	assert_json '.stepping == "branches" and .unexplained == 0 and .undecoded == 0 and .syscalls == 5'
	assert_same_as_valgrind "$OUT/branches.grind"
}

@test "counts match callgrind without a spare counter for conditional branches" {
	assert_succeeded branches
	local with_spare_counter=$output

	assert_succeeded no-spare-counter
	assert_json --argjson with_spare_counter "$with_spare_counter" '.stepping == "branches" and .steps > $with_spare_counter.steps'
	assert_same_as_valgrind "$OUT/no-spare-counter.grind"
}

@test "counts match callgrind with single steps" {
	assert_succeeded singly
	assert_json '.stepping == "instructions" and .steps >= .total.instructions'
	assert_same_as_valgrind "$OUT/singly.grind"
}

@test "with the cost of stepping taken out, each block's ticks and events are its own" {
	assert_succeeded branches
	assert_json '.step_cost.ticks > 100 and .step_cost.events.instructions == 0
		and all(.blocks[]; .events.instructions == .instructions and .instructions == .count * .length)
		and ([.blocks[] | select(.count > 50) | .ticks / .instructions - 1 | fabs] | max < 0.2)'
}

@test "a block that ends in a system call has no time, not 0" {
	assert_succeeded branches
	assert_json 'any(.blocks[]; .count > 1 and .timed == 0 and .ticks == null)'
}

@test "calls are counted, and the call graph adds up" {
	local total

	assert_succeeded branches
	assert_json '[.functions[] | select(.symbol == "sieve" or .symbol == "interpret").calls] == [4, 4]'
	total=$(jq .total.instructions <<<"$output")
	run -0 callgrind_annotate --inclusive=yes --show=Ir "$OUT/branches.grind"
	[[ $(grep -m1 ':_start' <<<"${output//,/}") =~ ^\ *$total\  ]]
}

@test "the log has every branch, each from where the last one led" {
	assert_succeeded branches
	[[ $(head -1 "$OUT/log.csv") == transfer,start,source,target,tsc,ticks,steps,instructions,branches,tid ]]
	assert_json --argjson logged "$(grep -c ^branch "$OUT/log.csv")" '.branches == $logged'
	grep -q ^syscall "$OUT/log.csv"
	grep -q ^interrupt "$OUT/log.csv"
	awk -F, 'NR > 2 && ($2 != target || $5 < tsc) { exit 1 } { target = $4; tsc = $5 }' "$OUT/log.csv"
}

@test "one function is traced with what it calls, the same by both back ends" {
	assert_succeeded function-user
	local user=$output

	assert_succeeded function
	assert_json --argjson user "$user" '[.functions[].symbol] == ["sieve", "draw"]
		and .functions[0].calls == 2 and $user.total.ticks == null
		and [.blocks[] | [.address, .count, .events]] == [$user.blocks[] | [.address, .count, .events]]'
}

@test "a recursive function is traced in full" {
	assert_succeeded branches
	local all=$output

	assert_succeeded recursive
	assert_json --argjson all "$all" '[., $all] | map(.functions[] | select(.symbol == "sort")
		| [.calls, .instructions]) | .[0] == .[1]'
}

@test "a function is found in a library that is loaded later" {
	assert_succeeded library
	assert_json 'any(.functions[]; .symbol == "main" and .calls == 1) and .total.instructions > 100'
}

@test "decoded counts agree with the counter through a dynamic loader, signals, exec and a crash" {
	local name

	for name in dynamic:0 killed:139; do
		assert_succeeded "${name%:*}"
		assert_json ".exit_status == ${name#*:} and .unexplained == 0 and .undecoded == 0
			and .total.instructions == .total.events.instructions" || fail "$name"
	done
	# Before and after its exec, it rewrites three instructions as four, between two system calls.
	assert_succeeded edge-cases
	assert_json '.exit_status == 0 and .unexplained == 0 and .generated == 4 and .exact == false
		and (.total.instructions - .total.events.instructions | fabs) == 2'
	assert_contains "$stderr" "may be off"
}

@test "each scenario is traced exactly, and the program behaves as it does unobserved" {
	local scenario condition

	while read -r scenario _ condition; do
		assert_succeeded "scenario-$scenario"
		assert_scenario "($condition) and .total.instructions == .total.events.instructions" ||
			fail "$scenario" "$stderr"
	done <<<"$TRACE_SCENARIOS"
}

@test "all children of a command are traced" {
	assert_succeeded pipeline
	assert_scenario 'calls("sieve") == 5 and (.threads | length) > 1
		and .total.instructions == .total.events.instructions
		and .total.instructions == ([.threads[].instructions] | add)'
}

@test "-p traces every thread until SIGINT, and the process runs on untraced" {
	output=$(<"$OUT/attached.json")
	assert_json '.exit_status == null and (.threads | length) == 2 and .machine.backend == "perf"'
	assert_succeeded detached
	[[ $(grep -cE $'^(State:\t[RS]|TracerPid:\t0$)' <<<"$output") == 4 ]]
}

@test "text shows the cost that was taken out, and CSV the blocks" {
	assert_succeeded text
	assert_contains "$output" "by branches; taken out for each: "
	assert_contains "$output" " cycles "
	assert_contains "$output" EMULATED
	assert_succeeded csv
	((${#lines[@]} == 4))
	assert_contains "${lines[0]}" dso,address,end,label,length,count
}

@test "text, JSON, CSV and the files match the golden files" {
	assert_succeeded text
	sed -E 's/\S+( \([0-9]+\))? +step-blocks$/LABEL\1 step-blocks/; s/ - / 0 /' <<<"$output" |
		mask_values | assert_golden trace/report.txt
	assert_succeeded csv
	sed -E '2,$s/^([^,]*,[^,]*,[^,]*),[^,]*/\1,LABEL/' <<<"$output" | mask_values |
		assert_golden trace/blocks.csv
	assert_succeeded branches
	list_json_keys | assert_golden trace/report.keys
	mask_values <"$OUT/log.csv" | sort -u | assert_golden trace/log.csv
	sed '/^summary/q' "$OUT/branches.grind" | mask_values | assert_golden trace/callgrind-header.txt
}

@test "what cannot be done is refused with the reason" {
	assert_each_refused <<-'EOF'
		no-function 1 have a function no_such_function
		no-file 1 cannot write /no/such/file
		full-disk 1 No space left
		clock 2 no hardware event
		five 2 at most 4
		no-command 2 name a command
	EOF
}

@test "where BTF is ignored it says so, and the counts stay the same" {
	guest --model btf=off --model overcount=all <<-'EOF'
		step ignored pmuskid trace --json -e instructions -o out/ignored.grind -- step-blocks 4
	EOF
	assert_succeeded ignored
	assert_contains "$stderr" "ignores DEBUGCTL.BTF"
	assert_json '.stepping == "instructions" and .step_cost.events.instructions == 1
		and .total.events.instructions == .total.instructions'
	assert_same_as_valgrind "$OUT/ignored.grind"
}
