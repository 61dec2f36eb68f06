#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A recording names the code that ran, whatever has happened to its files since.
# shellcheck disable=SC2016 # jq expands its own variables

load ../lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD
	cat >loop.c <<-'EOF'
		__attribute__((noipa)) unsigned long NAME(unsigned long count)
		{
			volatile unsigned long value = 1, divisor = 7;

			while (count--)
				value = ~value / divisor;
			return value;
		}
		int main(void) { return NAME(8000000) == 1; }
	EOF
}

# build_program OUTPUT FUNCTION BUILD_ID_STYLE
build_program() {
	cc -O1 -g -DNAME="$2" -Wl,--build-id="$3" -o "$1" loop.c
}

record() {
	pmuskid record -q --backend user -e cpu-clock:u -o p.data "$@"
}

perf_record() {
	perf record -q -N -e cpu-clock:u "$@"
}

# assert_symbols FILE NAME...: exactly these functions have more than 10 samples.
assert_symbols() {
	local actual

	actual=$(pmuskid dump --json -i "$1" | jq -rs '.[1:] | map(.symbol // "unknown") |
		group_by(.) | map(select(length > 10)[0]) | join(" ")')
	[[ $actual == "${*:2}" ]] || fail "expected symbols: ${*:2}" "actual symbols: $actual"
}

@test "a recording survives a rebuild, with and without a build id" {
	for style in sha1 none; do
		build_program program old "$style"
		record ./program
		build_program program new "$style"
		assert_symbols p.data old
		assert_symbols - old < <(cat p.data)
		[[ $(stat -Lc %a .debug/.build-id/*/*/elf | sort -u | head -1) == 600 ]]
		HOME=/nonexistent assert_symbols p.data unknown
	done
}

@test "a program that is overwritten during the recording keeps both versions" {
	for style in sha1 none; do
		build_program program first "$style"
		build_program next second "$style"
		record -- sh -c './program; sleep 0.4; cp next program; ./program'
		rm program next
		assert_symbols p.data first second
	done
}

@test "perf finds our copy of a rebuilt program" {
	build_program program old sha1
	record ./program
	build_program program new sha1
	run perf script -i p.data -F ip,sym
	assert_contains "$output" " old"
}

@test "perf's recording without a build id is tied to the inode and to its own clock" {
	build_program program old none
	build_program next new none
	perf_record -o - ./program >pipe.data
	perf_record -k mono -o clock.data ./program
	assert_symbols pipe.data old
	assert_symbols clock.data old

	sleep 0.1
	cp -p next program
	touch pipe.data clock.data
	assert_symbols pipe.data unknown
	assert_symbols clock.data unknown

	perf_record -o file.data ./program
	ln next next.link
	mv next program
	assert_symbols file.data unknown
}

@test "more DSOs are recorded and read than the descriptor limit allows open" {
	cc -O1 -g -DNAME=spin -shared -fPIC -Wl,--build-id=none -o library.so loop.c
	objcopy --only-keep-debug library.so library.debug
	objcopy -S --add-gnu-debuglink=library.debug library.so
	tee library{1..300}.so <library.so >/dev/null
	cc -x c -o main - <<-'EOF'
		#include <dlfcn.h>
		int main(int argc, char **argv)
		{
			while (*++argv)
				((long (*)(long))dlsym(dlopen(*argv, RTLD_NOW), "spin"))(100000);
		}
	EOF
	ulimit -Sn 200
	record -F 10000 ./main ./library[0-9]*.so
	ulimit -Sn 32
	run --separate-stderr pmuskid report --json --top 100000 p.data
	assert_json '[.instructions[] | select(.symbol == "spin")] |
		all(.line != null) and (map(.path) | unique | length) > 200'
}
