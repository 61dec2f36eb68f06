# SPDX-License-Identifier: GPL-2.0-only
# pmuskid stop, on the emulated PMU.
# shellcheck disable=SC2016,SC2154 # jq has the variables, and load_step sets $stderr

load ../lib
load trace

setup_file() {
	gcc -m32 -nostdlib -static "$ROOT/tests/programs/step-sysenter.S" -o "$BATS_FILE_TMPDIR/sysenter"
	guest --skid uniform:0-500 --copy "$(type -P env)" --copy "$BATS_FILE_TMPDIR/sysenter" <<-'EOF'
		run_stop() { pmuskid stop --json -e instructions "$@"; }
		step module step-check 60 5 8 instructions,perf branches,perf cond-branches,perf
		step user step-check 15 1 4 instructions,user,600 cond-branches,user,200
		for backend in perf user; do
			step "location-$backend" run_stop --backend $backend --at 5000 --margin 600 -- step-blocks 3
			step "edge-cases-$backend" run_stop --backend $backend --at 1G --margin 1G -- step-edge-cases again
			step "sysenter-$backend" run_stop --backend $backend --at 1G --margin 1G -- ./sysenter
			step "list-$backend" run_stop --backend $backend --at 1000,1001,5000,1G --margin 600 -- step-blocks 3
			step "thread-$backend" run_stop --backend $backend --thread 2 --at 200,1G --margin 600 -- \
				step-scenarios threads
			step "rseq-$backend" run_stop --backend $backend --thread 1 --at 400 --margin 1G --singly -- \
				step-scenarios rseq
		done
		step first-thread run_stop --thread 1 --at 1G --margin 600 -- step-scenarios threads
		step child run_stop --thread 1 --at 5000 --margin 600 --then resume -- \
			sh -c 'step-blocks 3 && echo resumed'
		step no-thread run_stop --thread 3 --at 5 --margin 600 -- step-scenarios threads
		step unordered run_stop --at 5,5 -- true
		step singly run_stop --singly --at 1G --margin 1G -- step-edge-cases again
		step text pmuskid stop --at 1000 -- step-blocks 3
		step first run_stop --at 1 --margin 0 -- step-blocks
		step short run_stop --at 1G --margin 600 -- sh -c 'echo said; exit 7'
		step overshot run_stop --at 5000 --margin 0 -- step-blocks 3
		step retried run_stop --at 5000 --margin 0 --retry -- step-blocks 3
		step resumed pmuskid stop --at 2000 --margin 600 --then resume -- sh -c 'echo went on'

		step stay run_stop --at 5000 --margin 600 --then stay -- step-blocks 3
		pid=$(sed -n 's/.*"pid": *\([0-9]*\).*/\1/p' out/stay.stdout)
		step stayed cat "/proc/$pid/status" "/proc/$pid/syscall"
		step attached run_stop --at 1000 --margin 600 --then stay -p "$pid"
		step attached-kill run_stop --at 1000 --then kill -p "$pid"
		kill -KILL "$pid"
		step later run_stop --at 6000 --margin 600 -- step-blocks 3

		step-blocks 4000000000 &
		pid=$!
		for backend in perf user; do
			pmuskid stop -e instructions --backend $backend --at 1000G --margin 1000G -p $pid &
			until grep -q 'TracerPid:.[1-9]' /proc/$pid/status; do sleep 0.1; done
			sleep 0.2
			kill -INT $!
			wait $!
			sleep 0.1
			step "cancelled-$backend" cat /proc/$pid/status
		done
		kill -KILL $pid

		pmuskid measure -e instructions:u --samples 300 --json >measured.json
		printf '\357\273\277{"schema": 1,\r\n"machine": {}, "margin": 777}\r\n' >margin.json
		step from-measure run_stop --at 5000 --margin-from measured.json -- step-blocks 3
		step from-margin run_stop --at 5000 --margin-from margin.json -- step-blocks 3
		step other-event pmuskid stop -e branches --at 5 --margin-from measured.json -- true

		with_signal_state() { ./env --ignore-signal=HUP,CHLD --block-signal=USR2 "$@"; }
		step signals-unobserved with_signal_state grep '^Sig[BI]' /proc/self/status
		for command in 'stop --at 5 --margin 600 --then resume' 'trace -e none' time; do
			step "signals-${command%% *}" with_signal_state pmuskid $command -- \
				grep '^Sig[BI]' /proc/self/status
			step "hangup-${command%% *}" with_signal_state pmuskid $command -- \
				sh -c 'kill -HUP $PPID $$; exit 7'
		done

		step unprivileged su user -c 'pmuskid stop --at 5 --backend perf -- true'
		step missing pmuskid stop --at 5 --margin 9 -- no-such-command
		step cycles pmuskid stop -e cycles --at 5 -- true
		step kernel pmuskid stop -e instructions:k --at 5 -- true
		step msr pmuskid stop --backend msr --at 5 -- true
		step no-target pmuskid stop -- true

		pmuskid stop --at 1G --margin 1G -- sh -c 'touch begun; while :; do :; done' &
		until [ -e begun ]; do sleep 0.1; done
		step rmmod rmmod pmuskid
		kill -KILL $!
		wait
	EOF
}

@test "the module halts exactly, by a reference that uses no counter" {
	assert_succeeded module
	assert_json -s 'length == 3 and all(.exact == 40 and .wrong == 0)'
}

@test "the user back end halts exactly too" {
	assert_succeeded user
	assert_json -s 'length == 2 and all(.exact >= 3 and .wrong == 0)'
}

@test "both back ends give the same address and registers" {
	assert_succeeded location-user
	local user=$output

	assert_succeeded location-perf
	assert_json --argjson user "$user" '.status == "exact" and .count == 5000 and .symbol != null
		and .ip == .registers.rip and .registers == $user.registers and .machine.emulated
		and .machine.backend == "perf" and $user.machine.backend == "user"'
}

@test "a program that is stepped all the way notices nothing" {
	local name

	for name in edge-cases-perf edge-cases-user singly; do
		load_step "$name"
		assert_json '.status == "exited" and .exit_status == 0 and .steps > 100' || fail "$stderr"
	done
}

@test "the text names the location, and the margin is measured" {
	assert_succeeded text
	assert_contains "$output" "exact: halted after 1000 cond-branches"
	assert_contains "$output" " in step-blocks, "
	assert_contains "$output" "(measured)"
	assert_contains "$output" EMULATED
}

@test "counting starts at the first instruction after exec" {
	assert_succeeded first
	assert_json '.count == 1 and .steps == 1 and .symbol == "_start"'
}

@test "a command that ends first is no success, and its output stays out of the JSON" {
	load_step short
	((status == 1))
	assert_json '.status == "exited" and .exit_status == 7 and .ip == null and .count > 0'
	assert_contains "$stderr" said
}

@test "an overshoot has its own status and amount" {
	load_step overshot
	((status == 1))
	assert_json '.status == "overshot" and .overshoot == .count - 5000 and .overshoot <= 500'
	assert_contains "$stderr" --retry
}

@test "--retry runs again with a larger margin" {
	assert_succeeded location-perf
	local first=$output

	assert_succeeded retried
	assert_json --argjson first "$first" '.status == "exact" and .attempts > 1 and .ip == $first.ip'
}

@test "--then resume lets the command finish" {
	assert_succeeded resumed
	[[ ${lines[-1]} == "went on" ]]
}

@test "--then stay leaves it stopped at that address, for a debugger to attach" {
	local ip

	assert_succeeded stay
	ip=$(jq -r .ip <<<"$output")
	assert_succeeded stayed
	assert_contains "$output" "T (stopped)"
	assert_contains "$output" $'TracerPid:\t0'
	[[ ${lines[-1]} == *" $ip" ]]
}

@test "a 32-bit program survives steps over SYSENTER" {
	local backend

	for backend in perf user; do
		load_step "sysenter-$backend"
		assert_json '.status == "exited" and .exit_status == 0 and .steps > 200'
	done
}

@test "--at with a list halts at each target, in the same state as a single stop" {
	local backend single

	assert_succeeded location-perf
	single=$output
	for backend in perf user; do
		load_step "list-$backend"
		((status == 1))
		assert_json --argjson single "$single" '.status == "exited"
			and [.stops[].status] == ["exact", "exact", "exact", "exited"]
			and [.stops[:3][].count] == [1000, 1001, 5000]
			and .stops[2].registers == $single.registers'
	done
}

@test "--thread counts the thread or child with that index, from its start" {
	local first user

	load_step first-thread
	first=$output
	load_step thread-user
	user=$output
	load_step thread-perf
	# The second thread makes 10 more calls than the first.
	assert_json --argjson first "$first" --argjson user "$user" '.stops[0].status == "exact"
		and .stops[0].ip == $user.stops[0].ip and .stops[1].count > $first.count + 50'
	assert_succeeded child
	assert_json '.status == "exact" and .count == 5000'
	assert_contains "$stderr" resumed
}

@test "a stop is exact within restartable sequences, or says that it is not" {
	assert_succeeded rseq-perf
	load_step rseq-user
	assert_json '.status == "inexact"'
	assert_contains "$stderr" "aborted a restartable sequence"
}

@test "-p counts from the attach" {
	assert_succeeded later
	local later=$output

	assert_succeeded attached
	assert_json --argjson later "$later" '.count == 1000 and .registers == $later.registers'
}

@test "after SIGINT, a thread that was being stepped runs on untraced" {
	local backend

	for backend in perf user; do
		assert_succeeded "cancelled-$backend"
		assert_contains "$output" $'State:\tR'
		assert_contains "$output" $'TracerPid:\t0'
	done
}

@test "a margin can come from a saved result, of that event only" {
	assert_succeeded from-measure
	assert_json '.margin_source == "saved" and .margin > 900 and .margin <= 1032'
	assert_succeeded from-margin
	assert_json '.margin == 777'
	load_step other-event
	((status == 2))
	assert_contains "$stderr" "another event"
}

@test "stop, trace and time leave a command's signal mask and dispositions as they were" {
	local command expected

	assert_succeeded signals-unobserved
	expected=$output
	[[ $expected == *SigBlk:*800*SigIgn:*10001 ]]
	for command in stop trace time; do
		assert_succeeded "signals-$command"
		assert_contains "$output" "$expected"
	done
}

@test "under nohup and with SIGCHLD ignored, stop, trace and time report the command's status" {
	assert_succeeded hangup-stop
	assert_contains "$stderr" "ended with status 7"
	assert_succeeded hangup-trace
	assert_contains "$stderr" "ended with status 7"
	load_step hangup-time
	((status == 7)) || assert_contains "$stderr" "status 7"
}

@test "text and JSON match the golden files" {
	assert_succeeded text
	sed -E 's/: \S+ in (step-blocks), .*/: SYMBOL in \1, FILE:LINE/' <<<"$output" | mask_values |
		assert_golden stop/exact.txt
	assert_succeeded location-perf
	list_json_keys | assert_golden stop/exact.keys
	load_step short
	list_json_keys | assert_golden stop/exited.keys
}

@test "what cannot be done is refused with the reason" {
	assert_each_refused <<-'EOF'
		unprivileged 3 no permission
		missing 1 cannot run no-such-command: No such file
		cycles 2 use instructions, branches or cond-branches
		kernel 2 drop the :k
		msr 3 does not step
		no-target 2 --at N
		no-thread 1 created only 2
		unordered 2 increasing order
		attached-kill 2 never killed
	EOF
}

@test "the module cannot be unloaded while it steps" {
	load_step rmmod
	((status != 0))
}

@test "an event that interrupts inflate is refused, and never called exact" {
	guest --skid uniform:0-50 --model overcount=on --model btf=off <<-'EOF'
		step refused pmuskid stop -e instructions --at 5000 -- step-blocks 3
		step inexact pmuskid stop -e instructions --at 5000 --inexact --json -- step-blocks 3
		step check step-check 20 2 8 instructions,perf,100 cond-branches,perf,100
	EOF
	load_step refused
	((status == 3))
	assert_contains "$stderr" "not deterministic"
	load_step inexact
	((status == 1))
	assert_json '.status != "exact" and .deterministic == false'
	assert_succeeded check
	assert_json -s '.[0].exact == 0 and .[1].exact == 16 and all(.wrong == 0)'
}

@test "a thread that runs on because its halting IPI is late is not called exact" {
	guest --icount --model ipi-delay=200000 <<-'EOF'
		step late pmuskid stop -e instructions --at 500 --margin 1000 --json -- step-blocks 1000
	EOF
	load_step late
	assert_json '.status == "overshot" and .count > 500'
}
