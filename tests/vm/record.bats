#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record through every back end on the PMU model, beside perf record.
# shellcheck disable=SC2016,SC2154 # jq has variables too; load_step sets $stderr

load ../lib

BACKENDS=(perf msr user)

setup_file() {
	export PMUSKID_PATH=$ROOT/build/tests/programs:/usr/bin
	guest --smp 2 --icount --skid 7 --copy /usr/bin/gzip --copy /usr/bin/sort <<-'EOF'
		# record_step NAME ARG...: record into out/NAME
		record_step() {
			name=$1
			shift
			step "$name" pmuskid record -o "out/$name" "$@"
		}
		# The emulator's NMIs are slow in real time, which is no reason to throttle.
		echo 100 >/proc/sys/kernel/perf_cpu_time_max_percent
		awk 'BEGIN { for (i = 0; i < 40000; i++) print i * 7919 % 100003, i }' >lines

		for job in 'gzip ./gzip -kf lines' 'sort ./sort -n -o sorted lines' 'threads threads 4 200'; do
			set -- $job
			job=$1
			shift
			perf record -q -N --no-bpf-event -e instructions:u -c 100000 -o "out/$job-peer" -- "$@"
			for backend in perf msr user; do
				record_step "$job-$backend" --backend $backend -e instructions:u -c 100000 -- "$@"
			done
		done

		for backend in perf msr user; do
			record_step stacks-$backend --backend $backend -g -e instructions:u -c 100003 -- threads 2 200
			step script-$backend perf script -i out/stacks-$backend -F ip,sym --max-stack 2
			record_step pairs-$backend --backend $backend -I -e instructions:upp -c 100003 -- model-loop nops 20000
			record_step branches-$backend --backend $backend -b -e instructions:u -c 100003 -- model-loop nops 10000
			record_step varied-$backend --backend $backend -e instructions:u -- threads 2 200
		done
		for backend in perf msr; do
			record_step shared-$backend --backend $backend -e instructions:u -c 100003 -- taskset 1 threads 4 100
		done
		record_step batch --backend msr --batch -e instructions:upp -c 10007 -- model-loop nops 10000

		threads 2 100000000 &
		record_step attached --backend msr -e instructions:u -c 100003 -p $! -- sleep 0.5
		# dd gets about 900 samples, so that each function of a system call has some.
		record_step everything -a -g -e instructions -c 50021 -- dd if=/dev/zero of=/dev/null bs=1 count=30000
		kill $!
		step perf-report perf report -i out/everything --stdio --no-children -g none
		step our-report pmuskid dump -i out/everything
		step annotate pmuskid annotate -i out/everything do_syscall_64

		mkdir small
		mount -t tmpfs -o size=32k none small
		step full pmuskid record -e instructions:u -c 100003 -o small/data -- threads 2 600
		cp small/data out/full
	EOF
}

# load_samples NAME: the recording's samples as a JSON array in $output, and its first line in $header.
load_samples() {
	pmuskid dump --json -i "$OUT/$1" >"$BATS_TEST_TMPDIR/lines"
	header=$(head -n 1 "$BATS_TEST_TMPDIR/lines")
	output=$(jq -cs '.[1:]' "$BATS_TEST_TMPDIR/lines")
}

load_recording() {
	assert_succeeded "$1"
	load_samples "$1"
}

# Samples by function; where the program is stripped, by 256 bytes of code, which is finer.
PROFILE='reduce .[] as $s ({}; .["\($s.dso) \($s.symbol // $s.address[:-2])"] += 1)'

@test "real programs on two CPUs lose nothing, and agree with perf record" {
	for job in gzip sort threads; do
		load_samples "$job-peer"
		peer=$(jq -c "$PROFILE" <<<"$output")
		for backend in "${BACKENDS[@]}"; do
			echo "$job on $backend"
			load_recording "$job-$backend"
			assert_json --argjson peer "$peer" "length > 400 and ($PROFILE"' | . as $actual | $peer + . | keys |
				all(($actual[.] // 0) as $a | ($peer[.] // 0) as $b | ($a - $b | fabs) <= 2 + 4 * ($a + $b | sqrt)))'
			# Each of five threads may end within a period, on each of two CPUs.
			output=$header assert_json '.machine.emulated and .samples == .stats.produced and
				.dropped + .lost + .throttled == 0 and (.stats.count / 100000 - .samples | fabs) <= 10'
			assert_contains "$stderr" EMULATED
			assert_contains "$stderr" '0 dropped'
		done
	done
}

@test "perf script shows our stacks" {
	for backend in "${BACKENDS[@]}"; do
		assert_succeeded "script-$backend"
		# A sample in the prologue or the epilogue has no frame, and skips its caller.
		awk '$2 == "heavy" { total++; getline; n += $2 == "worker" }
			END { exit !(n > 200 && n >= 0.98 * total) }' <<<"$output"
	done
}

@test "overshoot is right for threads that share a CPU" {
	for backend in perf msr; do
		load_recording "shared-$backend"
		assert_json '(map(.tid) | unique | length) >= 4 and (map(.cpu) | unique) == [0]'
		assert_json 'length > 500 and (map(select(.overshoot == 7)) | length) >= 0.99 * length'
	done
	load_recording threads-user
	assert_json 'all(.overshoot == null)'
}

HEX='def hex: .[2:] | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 96 then 87 else 48 end));'

@test "a PEBS sample holds the record, its registers and the landing" {
	for backend in "${BACKENDS[@]}"; do
		load_recording "pairs-$backend"
		assert_json 'length >= 195 and all(.exact and .landing and .registers.rsp)'
		# In a run of one-byte instructions, bytes are instructions.
		assert_json "$HEX"'(map(select((.landing | hex) - (.ip | hex) == 8)) | length) >= 0.95 * length'
	done
}

@test "-b records the loop's branch" {
	for backend in "${BACKENDS[@]}"; do
		load_recording "branches-$backend"
		# A context switch empties the LBR, and the return from an interrupt enters it.
		assert_json "$HEX"'.[40:60] | map(select(.branches | length == 32 and
			all(.from_symbol == "nops" and (.from | hex) - (.to | hex) == 1003))) | length > 10'
	done
}

@test "--batch gives records without landings" {
	load_recording batch
	assert_json 'length >= 1000 and all(.exact and .landing == null) and .[500].symbol == "nops"'
}

@test "without -c the period varies" {
	for backend in "${BACKENDS[@]}"; do
		load_recording "varied-$backend"
		assert_json '(map(.period) | unique | length) > 10'
		assert_contains "$stderr" 'samples times period account for'
	done
}

@test "-p and -a name what was already running, and the kernel" {
	load_recording attached
	assert_json 'map(select(.symbol == "heavy" and .comm == "threads") | .tid) | unique | length == 2'
	assert_succeeded perf-report
	[[ $output =~ threads\ +threads\ +\[.\]\ heavy && $output =~ dd\ +\[kernel.kallsyms\]\ +\[k\]\ entry_SYSCALL_64 ]]
	assert_succeeded our-report
	assert_contains "$output" ' heavy+0x'
	assert_contains "$output" ' do_syscall_64+0x'
	assert_succeeded annotate
	[[ $output =~ ffffffff[0-9a-f]{8}:\ +call ]]
}

@test "a full disk leaves what was written" {
	load_step full
	((status == 1))
	assert_contains "$stderr" 'No space left on device'
	load_samples full
	assert_json 'length > 300 and any(.symbol == "heavy")'
}
