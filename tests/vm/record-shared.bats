#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record with short-lived tasks, idle and hot-plugged CPUs, other perf users and no privileges.
# shellcheck disable=SC2016,SC2154 # jq has variables too; load_step sets $stderr

load ../lib

BACKENDS=(perf msr user)

setup_file() {
	export PMUSKID_PATH=$ROOT/build/tests/programs
	guest --smp 2 --icount --kernel "${TEST_KERNEL:-6.1}" <<-'EOF'
		# record_step NAME ARG...: records into out/NAME
		record_step() {
			name=$1
			shift
			step "$name" pmuskid record -o "out/$name" "$@"
		}
		wait_until() {
			for _ in $(seq 500); do eval "$1" && return; usleep 10000; done
		}
		cpu1=/sys/devices/system/cpu/cpu1/online

		for backend in perf msr user; do
			record_step children-$backend --backend $backend -e instructions:u -- record-workload children 500
			record_step idle-$backend --backend $backend -a -- sleep 1.5
			echo 0 >$cpu1
			workload="echo 1 >$cpu1; usleep 20000; taskset 2 threads 1 50"
			record_step online-task-$backend --backend $backend -e instructions:u -c 100003 -- sh -c "$workload"
			echo 0 >$cpu1
			record_step online-all-$backend --backend $backend -e instructions:u -c 100003 -a -- sh -c "$workload"
			record_step replug-$backend --backend $backend -e instructions:u -c 100003 -a -- sh -c "echo 0 >$cpu1; $workload"
		done
		record_step children-fixed -e instructions:u -c 1000003 -- record-workload children 500
		record_step children-clock -e cpu-clock -F 2000 -- record-workload children 500
		record_step children-user-clock --backend user -e cpu-clock -F 10000 -- record-workload children 500
		record_step children-user-long-clock --backend user -e cpu-clock -F 2000 -- record-workload children 500
		record_step children-user-fixed --backend user -e instructions:u -c 60001 -- record-workload children 100
		record_step idle-raw -a -e r01c2 -- sleep 1.5

		for backend in perf user; do
			record_step evicted-child-$backend --backend $backend -e branches:u -c 1000003 -- \
				taskset 1 record-workload eviction child
			taskset 1 record-workload occupy >occupied &
			wait_until '[ -s occupied ]'
			record_step evicted-cpu-$backend --backend $backend -e branches:u -c 100003 -C 0 -- \
				sh -c "usleep 150000; kill $!; usleep 150000; taskset 1 threads 1 100"
			rm occupied
		done
		taskset 2 record-workload occupy >occupied &
		wait_until '[ -s occupied ]'
		record_step evicted-at-exit --backend user -e branches:u -c 100003 -- taskset 2 threads 1 200
		kill $!
		record_step evicted-self-perf -e branches:u -c 1000003 -- taskset 1 record-workload eviction self

		chmod 666 /dev/pmuskid
		chmod 777 . out
		echo 3 >/proc/sys/kernel/perf_event_paranoid
		step paranoid su user -c 'pmuskid record -e instructions:u -c 100003 -o out/paranoid -- sh -c "threads 2 50; record-workload children 100"'
		step paranoid-perf perf script -f -i out/paranoid -F comm,ip,sym
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		for job in perf-8192 perf-64 user-64; do
			for index in 1 2; do
				step memlock-$job-$index su user -c "ulimit -l ${job#*-}; pmuskid record --backend ${job%-*} -e cycles:u -o $job-$index \
					sh -c 'touch $job.$index; for _ in \$(seq 100); do [ -e $job.1 -a -e $job.2 ] && exit; usleep 10000; done'" &
			done
			wait
		done

		pmuskid status --follow --json >out/follow &
		wait_until '[ -s out/follow ]'
		rmmod pmuskid
		insmod /modules/pmuskid.ko
		wait_until '[ $(wc -l <out/follow) = 2 ]'
		pmuskid record -q -o /dev/null true
		kill -INT $!
		wait
	EOF
}

# load_recording NAME: sets $output to its samples as a JSON array, and $header to dump's first line.
load_recording() {
	echo "$1"
	assert_succeeded "$1"
	pmuskid dump --json -i "$OUT/$1" >"$BATS_TEST_TMPDIR/lines"
	header=$(head -n 1 "$BATS_TEST_TMPDIR/lines")
	output=$(jq -cs '.[1:]' "$BATS_TEST_TMPDIR/lines")
}

EVENTS='def events($symbol): map(select(.symbol == $symbol).period) | add // 0;'

# With 50 samples or more on each side, the ratio has a standard deviation of about 0.04.
@test "short-lived children get their share of the events" {
	for name in perf msr user fixed clock user-clock; do
		load_recording "children-$name"
		assert_json "$EVENTS"'events("run_in_child") / events("run_in_parent") | . > 0.8 and . < 1.2'
	done
}

@test "-a on an idle machine is not disarmed" {
	for name in "${BACKENDS[@]}" raw; do
		load_recording "idle-$name"
		output=$header assert_json '.stats.count > 0 and .stats.reason == null'
	done
}

@test "a CPU that comes online is sampled, with its mappings" {
	for name in {online-task,online-all,replug}-{perf,msr,user}; do
		load_recording "$name"
		assert_json 'map(select(.cpu == 1 and .comm == "threads" and .symbol == "heavy")) | length > 15'
	done
}

@test "sampling resumes when pinned events free the counters, and the gap is reported" {
	for name in evicted-self-perf evicted-{child,cpu}-{perf,user}; do
		load_recording "$name"
		assert_json 'map(select(.symbol == "run_after_eviction" or .symbol == "heavy")) | length > 5'
		assert_json 'all(.symbol != "run_while_evicted")'
		# The eviction lasts 20 ms or longer.
		output=$header assert_json '.stats.time_enabled - .stats.time_running > 19e6'
		assert_contains "$stderr" 'other perf users held the counters'
		run -0 pmuskid report -i "$OUT/$name"
		[[ $(tr -s '\n ' ' ' <<<"$output") =~ held\ the\ counters,\ so\ [1-9][0-9.]*%\ of\ the\ time\ was\ not\ sampled ]]
	done
}

@test "the gap is reported for a command that exits without a counter, on a CPU other than the first" {
	load_recording evicted-at-exit
	output=$header assert_json '.stats.time_running < 0.1 * .stats.time_enabled'
	assert_contains "$stderr" 'other perf users held the counters'
}

@test "record and report give the share of the events that a fixed period leaves unsampled" {
	# Each child has 100,000 of the 20 million instructions, and one sample for 60,001 of them.
	assert_succeeded children-user-fixed
	[[ $stderr =~ period\ account\ for\ (79|80)\.[0-9]% ]]
	assert_contains "$stderr" 'tasks that ended within a period'
	run -0 pmuskid report -i "$OUT/children-user-fixed"
	[[ $output =~ samples\ account\ for\ only\ (79|80)\.[0-9]% ]]
}

@test "the user clock leaves the start of a short task as a gap, and adds it to no sample" {
	load_recording children-user-clock
	assert_json 'all(.period <= 1.25e5)'
	# The size of that gap depends on the random period. At 2,000 Hz it is far above the 5% that is noted.
	load_recording children-user-long-clock
	assert_json 'all(.period <= 6.25e5)'
	assert_contains "$stderr" 'tasks that ended within a period'
}

@test "the summary matches the golden file" {
	assert_succeeded children-fixed
	sed 's/Linux .*/Linux RELEASE/' "$OUT/children-fixed.stderr" | mask_values | assert_golden record/summary.txt
}

@test "under perf_event_paranoid=3 an admitted user gets names and symbols, for children too" {
	load_recording paranoid
	assert_json 'map(select(.comm == "threads" and .symbol == "heavy").tid) | unique | length == 2'
	assert_json 'map(select(.comm == "record-workload" and .symbol == "run_in_child").pid) | unique | length > 90'
	assert_json 'all(.dso != null or .hidden)'
	assert_succeeded paranoid-perf
	[[ $output =~ threads\ +[0-9a-f]+\ heavy && $output == *run_in_child* ]]
}

@test "one user runs two recordings at once under a limit on locked memory" {
	for name in memlock-{perf-8192,perf-64,user-64}-{1,2}; do
		assert_succeeded "$name"
	done
}

@test "status --follow continues after the module is reloaded" {
	output=$(<"$OUT/follow")
	assert_json --slurp 'map(.change) == [null, null, "open", "start", "stop", "close"]'
}
