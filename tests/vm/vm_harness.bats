#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The test bed itself: the other tests are valid only if it reports failures.
# shellcheck disable=SC2016,SC2154 # the guest expands its own variables; bats sets $stderr

load ../lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "arguments, output, files and the exit status pass through unchanged" {
	local words=('' 'a  b' "it's" '"$HOME" \n `id`' $'two\nlines' '*' -- 'é') status=0

	head -c 3000000 /dev/urandom >'a file'
	mkdir directory
	printf 'b\na\n' >directory/lines
	vm --copy 'a file' --copy directory --copy "$(command -v sort)" --out results -- sh -c '
		printf "%s\0" "$@" >out/arguments
		./sort directory/lines >out/sorted
		su user -c "id -u >out/user"
		setsid sleep 1000 &
		cat "a file"
		echo error-text >/dev/stderr
		exit 42' sh "${words[@]}" >stdout 2>stderr || status=$?
	[ "$status" = 42 ]
	cmp stdout 'a file'
	[ "$(tail -n 1 stderr)" = error-text ]
	printf '%s\0' "${words[@]}" | cmp - results/arguments
	[ "$(<results/sorted)" = $'a\nb' ]
	[ "$(<results/user)" = 1000 ]
}

@test "the default guest is the one that the documentation describes" {
	run -0 --separate-stderr vm -- sh -c '
		uname -r; nproc; cat /proc/sys/kernel/nmi_watchdog; stat -c %F /dev/pmuskid
		grep -ow -m1 pti /proc/cpuinfo; pmuskid --version; perf --version
		insmod /modules/kvm_intel.ko && modprobe kvm && ls -d /sys/module/kvm*'
	[[ ${lines[*]} == '6.1.'*' 1 0 character special file pti pmuskid '*' perf version '*/kvm*/kvm_intel ]]
}

@test "a CPU sees each change that another makes to its code" {
	run -0 --separate-stderr vm --no-module --smp 2 -- model-patch
	[ "$output" = '1000 0' ]
}

@test "a kernel warning fails a command that succeeded, and is shown" {
	run -125 --separate-stderr vm --no-module -- sh -c \
		'[ ! -e /dev/pmuskid ] && insmod /modules/fault_injection.ko && echo done'
	[ "$output" = 'done' ]
	assert_contains "$stderr" 'injected warning'
}

@test "a kernel crash fails the run" {
	run -125 --separate-stderr vm -- sh -c 'echo c >/proc/sysrq-trigger'
	assert_contains "$stderr" 'Kernel panic'
}

@test "a hang fails the run" {
	run -125 --separate-stderr vm --timeout 1 -- sleep 1000
	assert_contains "$stderr" 'the guest hung'
}

@test "bad options are refused before anything is built" {
	local options

	for options in '--cpu z80' '--kernel 2.6' '--smp 0' '--copy absent' '--model x' '--colour on' \
		'--cpu arm64 --skid 3'; do
		# shellcheck disable=SC2086 # several words
		run -2 vm $options -- true
	done
	run -2 vm --
}

@test "the TAP parser counts a crash, a short plan and an empty run as failures" {
	list_results() {
		printf '%b' "$2" | awk -v name=t -v status="$1" -f "$ROOT/tests/tap.awk" | cut -d' ' -f1 | xargs
	}
	[ "$(list_results 1 '1..3\nok 1 a\nnot ok 2 b\nok 3 # SKIP why\n')" = 'pass fail skip' ]
	[ "$(list_results 0 '1..2\nok 1 a\n')" = 'pass fail' ]
	[ "$(list_results 139 '1..1\nok 1 a\n')" = 'pass fail' ]
	[ "$(list_results 0 '')" = fail ]
	[ "$(list_results 0 '1..1\n# guest: fail x\nok 1 a\n')" = 'fail pass' ]
}

@test "--help prints the options" {
	run -0 vm --help
	assert_contains "$output" '--cpu NAME'
}
