# SPDX-License-Identifier: GPL-2.0-only
# pmuskid trace through ptrace, which needs neither the module nor a PMU.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and run sets $stderr

load ../lib
load ../vm/trace

setup_file() {
	flock "$ROOT/build/.lock" make -s -C "$ROOT" build/tests/programs/step-{blocks,scenarios}
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$ROOT"/build/tests/programs/step-{blocks,scenarios} .
}

teardown() {
	[[ -z ${target_pid-} ]] || kill -KILL "$target_pid"
}

run_trace() {
	pmuskid trace --backend user -e none "$@"
}

@test "no output file replaces the program, an argument, a recording or the other output" {
	local option

	echo input >argument
	echo PERFILE2 >perf.data
	cksum step-blocks argument perf.data >checksums
	for option in -o --log; do
		run -2 run_trace $option step-blocks -- ./step-blocks 0
		run -2 run_trace $option ./argument -- ./step-blocks 0 argument
		run -2 run_trace $option perf.data -- ./step-blocks 0
		assert_contains "$output" "will not be overwritten"
	done
	cksum step-blocks argument perf.data | diff - checksums
	run -2 run_trace -o same --log ./same -- ./step-blocks 0
	run -2 run_trace -o - --log - -- ./step-blocks 0
	[[ ! -e same ]]
}

@test "a failed trace leaves the previous output files" {
	echo previous | tee profile log
	run -1 run_trace -o profile --log log -f no_such_function -- ./step-blocks 0
	[[ $(cat profile log) == $'previous\nprevious' ]]
}

@test "- puts the callgrind file or the log on standard output, with nothing else" {
	run_trace -o profile --log log -- ./step-blocks 0
	run_trace -o - -- ./step-blocks 0 | diff - profile
	# The last column is the thread id.
	run_trace --log - -- ./step-blocks 0 | cut -d, -f1-7 | diff - <(cut -d, -f1-7 log)
}

@test "output files are complete when the reader of the report has gone" {
	run_trace -o expected -- ./step-blocks 0
	mkfifo fifo
	# shellcheck disable=SC2094 # the reading end is opened only so that it can be closed
	exec 5<>fifo 6>fifo 5<&-
	run_trace --csv -o profile -- ./step-blocks 0 >&6 || true
	diff expected profile
}

@test "overloads and static functions of one name are separate in the tables and the callgrind file" {
	echo 'static void helper() {} void call_other() { helper(); }' >other.cc
	cat >main.cc <<-'EOF'
		void call_other();
		static void helper() {}
		int work(int n) { return n + 1; }
		int work(double x) { return work((int)x); }
		int main() { helper(); call_other(); return work(-1.0); }
	EOF
	g++ -O0 main.cc other.cc -o overloads
	run -0 run_trace -f main -o profile -- ./overloads
	assert_contains "$output" " work(int) "
	assert_contains "$output" " work(double) "
	[[ $(sed -nE 's/^c?fn=\([0-9]+\) //; T; s/0x.*//; p' profile | LC_ALL=C sort | xargs) == \
		'call_other() helper()@ helper()@ main work(double) work(int)' ]]
}

@test "each scenario is traced exactly, and the program behaves as it does unobserved" {
	local scenario function condition

	[[ $(uname -m) == x86_64 ]] || skip "some scenarios are x86-64 code"
	while read -r scenario function condition; do
		./step-scenarios "$scenario"
		run -0 --separate-stderr run_trace --json -f "$function" -- ./step-scenarios "$scenario"
		assert_scenario "$condition" || fail "$scenario" "$stderr"
	done <<<"$TRACE_SCENARIOS"
}

@test "a call that longjmp() may have suspended makes the trace inexact" {
	run -0 --separate-stderr run_trace --json -f run_traced_part -- ./step-scenarios longjmp-coroutines
	assert_json '.exit_status == 0 and .exact == false'
	assert_contains "$stderr" "left by longjmp()"
}

@test "--no-inherit traces the initial thread only" {
	run -0 --separate-stderr run_trace --json --no-inherit -f run_traced_part -- ./step-scenarios threads
	assert_json '.exit_status == 0 and .threads == []'
	assert_contains "$stderr" "never called by the traced thread"
}

@test "an exception ends a call, and every function of a name is traced, up to four" {
	cat >main.cc <<-'EOF'
		void after() {}
		void work(int) { throw 1; }
		void work(double) {}
		void call_from_large_frame() { char padding[4096]; work(1); }
		void many(char) {} void many(short) {} void many(int) {} void many(long) {} void many(float) {}
		int main()
		{
			try { throw 0; } catch (int) {} // the first exception sorts the unwind tables
			try { call_from_large_frame(); } catch (int) { after(); }
			work(1.0);
			many(1);
		}
	EOF
	g++ -O0 -static main.cc -o program
	run -0 --separate-stderr run_trace --json -f work -- ./program
	assert_scenario 'calls("work") == 2 and calls("after") == null and .stack_switches == 0'
	run -2 run_trace -f many -- ./program
	assert_contains "$output" "more than 4 functions are named many"
	run -0 --separate-stderr run_trace --json -f 'many(int)' -- ./program
	assert_scenario 'calls("many") == 1'
}

@test "a child that outlives the command is detached and runs on" {
	mkfifo go finished
	run -0 --separate-stderr run_trace --json -f fork -- \
		sh -c '(read -r _ <go; echo ok >finished) >/dev/null 2>&1 3>&- &'
	assert_json '.exit_status == 0 and .detached == 1'
	echo >go
	[[ $(<finished) == ok ]]
}

@test "-p traces every thread until SIGINT, and the process runs on untraced" {
	local tracer_pid function

	mkfifo ready records
	./step-scenarios forever >ready 3>&- &
	target_pid=$!
	read -r _ <ready
	for function in '' run_traced_part; do
		pmuskid trace --backend user -e none --json ${function:+-f $function} -p "$target_pid" \
			-o profile --log records >result.json 3>&- &
		tracer_pid=$!
		awk -F, -v tracer="$tracer_pid" 'NR > 1 && !seen[$NF]++ && ++thread_count == 2 {
			system("kill -INT " tracer) }' records
		wait "$tracer_pid"
		output=$(<result.json)
		assert_json '.exit_status == null and (.threads | length) == 2'
		[[ $(stat -c %a profile) == 600 ]]
		# A trap flag, breakpoint or SIGSTOP that was left behind would take effect by now.
		sleep 0.1
		[[ $(cat /proc/"$target_pid"/task/*/status | grep -cE $'^(State:\t[RS]|TracerPid:\t0$)') == 4 ]]
	done
}
