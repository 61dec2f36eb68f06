#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Sharing a machine: status, the NMI watchdog, suspend and lockdown.
# shellcheck disable=SC2016,SC2154 # jq's variables, and what load_step sets

load ../lib

setup_file() {
	guest --smp 2 <<'END'
wait_until() {
	tries=0
	until eval "$1" || [ $((tries += 1)) = 600 ]; do usleep 50000; done
}
start_holder() {
	pmuskid record -q -e "$2" -c 100003 --backend "$1" -o held.data -- \
		sh -c 'while [ ! -e done ]; do model-loop nops 200; done' &
	holder=$!
	wait_until 'pmuskid status | grep -q "^ *[1-9][0-9]* samples"'
}
stop_holder() {
	touch done
	step "$1" wait "$holder"
	rm done
}
get_sample_count() {
	pmuskid status | awk '/ samples,/ { print $1 }'
}

step idle pmuskid status --json
pmuskid status --follow --json >out/follow &
follower=$!
wait_until '[ -s out/follow ]'

start_holder msr instructions:upp
echo "$holder" >out/holder
step held pmuskid status --json
step other-user su other -c 'pmuskid status --json'
step second-msr pmuskid measure -n 5 --backend msr
step second-perf pmuskid measure -n 5 --backend perf
step watchdog-second sysctl -w kernel.nmi_watchdog=1
sysctl -qw kernel.nmi_watchdog=0
step suspend sh -c 'echo mem >/sys/power/state'
before=$(get_sample_count)
wait_until '[ "$(get_sample_count)" -gt $((before + 20)) ]'
step resumed test "$(get_sample_count)" -gt $((before + 20))
stop_holder recorded

step storm pmuskid record -e instructions -c 2 --backend msr -o storm.data -- model-loop nops 100
kill -INT "$follower"
wait "$follower"

sysctl -qw kernel.nmi_watchdog=1
step watchdog-msr pmuskid measure -n 5 --backend msr
step watchdog-perf pmuskid measure -n 5 --backend perf
sysctl -qw kernel.nmi_watchdog=0
step watchdog-off pmuskid measure -n 5 --backend msr

echo integrity >/sys/kernel/security/lockdown
step integrity-msr pmuskid measure -n 5 --backend msr
step integrity-perf pmuskid record -e instructions:k -o k.data -- true
echo confidentiality >/sys/kernel/security/lockdown
step confidential-kernel pmuskid record -e instructions:k -o k.data -- true
step confidential-user pmuskid measure -n 5 --backend perf
END
}

assert_refused() {
	load_step "$1"
	((status == 3)) || fail "$1 exited with $status"
	assert_contains "$stderr" "$2"
}

@test "status lists sessions with owner, counter, rate and losses" {
	assert_succeeded idle
	assert_json '.sessions == []'
	assert_succeeded held
	assert_json --argjson pid "$(<"$OUT/holder")" '.sessions | length == 1 and (.[0] |
		.pid == $pid and .command == "pmuskid" and .backend == "msr" and .state == "running" and
		.period == 100003 and .samples > 0 and .dropped == 0 and (.counter | contains("pmc")))'
}

@test "another user sees that there is a session, and no more" {
	assert_succeeded other-user
	assert_json '.sessions[0] | .backend == "msr" and .state == "running" and
		([.pid, .uid, .command, .counter, .count, .samples, .target] | all(. == null))'
}

@test "status --follow streams start, stop and disarmed" {
	output=$(tail -n +2 "$OUT/follow")
	assert_json --slurp 'map(select(.session.id == 1).change) == ["open", "start", "stop", "close"] and
		any(.change == "disarmed" and .session.reason == "nmi-storm")'
}

@test "a busy PMU's error names the holder" {
	assert_refused second-msr "pmuskid (pid $(<"$OUT/holder"))"
	assert_refused second-perf "pmuskid (pid $(<"$OUT/holder"))"
}

@test "a storm disarms the session, which says why" {
	load_step storm
	((status == 1))
	assert_contains "$stderr" "no time for work"
}

@test "sampling with raw PEBS goes on after a suspend to RAM and the watchdog's attempt" {
	assert_succeeded suspend
	assert_succeeded resumed
	assert_succeeded recorded
}

@test "the NMI watchdog keeps msr out, with the remedy, and perf shares with it" {
	assert_refused watchdog-msr "sysctl kernel.nmi_watchdog=0"
	assert_succeeded watchdog-perf
	assert_succeeded watchdog-off
}

@test "lockdown refuses raw MSRs, and at its strictest the kernel" {
	assert_refused integrity-msr lockdown
	assert_succeeded integrity-perf
	assert_refused confidential-kernel lockdown
	assert_succeeded confidential-user
}
