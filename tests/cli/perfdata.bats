#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Code that is not simply a mapped ELF file with symbols, and samples that stand for several events.
# shellcheck disable=SC2016 # jq expands its own variables

load ../lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(uname -m) == x86_64 ]] || skip "the test programs contain x86-64 code"
}

teardown() {
	[[ ! -e map-path ]] || rm -f "$(<map-path)"
	[[ -z ${background_pid-} ]] || kill "$background_pid"
}

perf_record() {
	perf record -q -N -e cpu-clock:u -o p.data "$@"
}

# dump_samples: set $output to the array of samples.
dump_samples() {
	output=$(pmuskid dump --json -i p.data | jq -s '.[1:]')
}

# assert_hot_symbols NAME...: exactly these functions have over a fifth of the samples, in this order.
assert_hot_symbols() {
	dump_samples
	assert_json --arg expected "$*" 'length as $total | group_by(.symbol) |
		map(select(length * 5 > $total)) | sort_by(.[0].time) |
		map(.[0].symbol) | join(" ") == $expected'
}

build_jit_compiler() {
	cc -x c -o jit - <<-'EOF'
		#include <stdint.h>
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <time.h>
		#include <unistd.h>

		/* 0: imul %rax,%rax; dec %rdi; jnz 0b; ret */
		static const char loop[10] = "\x48\x0f\xaf\xc0\x48\xff\xcf\x75\xf7\xc3";

		static uint64_t get_time(void)
		{
			struct timespec now;

			clock_gettime(CLOCK_MONOTONIC, &now);
			return now.tv_sec * 1000000000 + now.tv_nsec;
		}

		int main(int argc, char **argv)
		{
			char *code = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[64];
			uint64_t header[] = { 0x14a695444, 62UL << 32 | 40, 0, get_time(), 0 };
			FILE *file;

			sprintf(path, argv[1], getpid());
			fputs(path, fopen("map-path", "w"));
			file = fopen(path, "w+");
			if (strstr(path, ".dump")) {
				mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
				fwrite(header, sizeof(header), 1, file);
			}
			for (char **name = argv + 2; *name; name++) {
				uint64_t size = 56 + strlen(*name) + 1 + sizeof(loop), address = (uint64_t)code;
				uint64_t load[] = { size << 32, get_time(), 0, address, address, 10, size };

				if (strstr(path, ".dump")) {
					fwrite(load, sizeof(load), 1, file);
					fwrite(*name, strlen(*name) + 1, 1, file);
					fwrite(loop, sizeof(loop), 1, file);
				} else {
					fprintf(file, "%lx a %s\n", address, *name);
				}
				mprotect(code, 4096, PROT_WRITE);
				memcpy(code, loop, sizeof(loop));
				mprotect(code, 4096, PROT_READ | PROT_EXEC);
				((void (*)(long))code)(50000000);
			}
		}
	EOF
}

@test "a perf map file names generated code" {
	build_jit_compiler
	perf_record ./jit /tmp/perf-%d.map stale 'JS:*f node_modules/@scope/a.js:1'
	assert_hot_symbols 'JS:*f node_modules/@scope/a.js:1'
}

@test "a jitdump file gives the code that an address held at each time, in either clock" {
	build_jit_compiler
	for clock in '' -kmono; do
		perf_record $clock ./jit jit-%d.dump first second
		assert_hot_symbols first second
		run --separate-stderr pmuskid report --json p.data
		assert_json '.instructions[0].instruction | test("^(imul|dec|jne) ")'
	done
}

@test "text that is copied to anonymous memory keeps its symbols" {
	cc -O1 -no-pie -Wl,--section-start=hot=0x800000 -x c -o program - <<-'EOF'
		#include <string.h>
		#include <sys/mman.h>

		[[gnu::section("hot"), gnu::noipa]] void spin(void)
		{
			for (volatile long i = 0; i < 50000000; i++);
		}

		int main(void)
		{
			char copy[256];

			memcpy(copy, spin, sizeof(copy));
			mmap(spin, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			memcpy(spin, copy, sizeof(copy));
			mprotect(spin, 4096, PROT_READ | PROT_EXEC);
			spin();
		}
	EOF
	perf_record ./program
	assert_hot_symbols spin
}

@test "a file in another mount namespace is found through its process" {
	unshare -rm true || skip "mount namespaces are not permitted"
	mkdir real mounted
	cc -x c -o real/program - <<<'void spin(void) { for (;;); } int main(void) { spin(); }'
	unshare -rm sh -c 'mount --bind real mounted && exec mounted/program' 3>&- &
	background_pid=$!
	until [[ $(<"/proc/$!/comm") == program ]]; do sleep 0.01; done
	perf_record -p $! -- sleep 0.3
	assert_hot_symbols spin
}

@test "a stripped Go program has its function names" {
	command -v go || skip "Go is not installed"
	cat >main.go <<-'EOF'
		package main
		var divisor uint64 = 7
		//go:noinline
		func hot(x uint64) uint64 { for i := 0; i < 20000000; i++ { x = ^x / divisor }; return x }
		func main() { println(hot(1)) }
	EOF
	CGO_ENABLED=0 go build -ldflags='-s -w' -o program main.go
	perf_record ./program
	assert_hot_symbols main.hot
}

@test "each member of a group has the samples and periods that perf gives it" {
	perf record -q -N -e '{cpu-clock,page-faults}:Su' -o p.data awk 'BEGIN { while (i < 300000) a[i++] }'
	expected=$(perf script -i p.data -F event,period | awk '/page-faults/ { print $1 }' | jq -s .)
	dump_samples
	assert_json --argjson expected "$expected" \
		'map(select(.event | test("page-faults")).period) | length > 0 and . == $expected'
}

@test "the name term of an event names it in the recording" {
	pmuskid record -q --backend user -e cpu-clock/name=timer/u -o p.data -- true
	[[ $(perf evlist -i p.data) == timer ]]
}
