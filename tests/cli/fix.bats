#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The recordings that report --fix writes.
# shellcheck disable=SC2154 # run sets $stderr

load ../lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "--fix replaces its own earlier output, and no other recording or program" {
	pmuskid record -q --backend user -e cpu-clock:u -o a.data -- true
	cp a.data b.data
	cp /bin/true program
	for victim in a.data b.data program; do
		cp "$victim" expected
		run -2 --separate-stderr pmuskid report --fix "$victim" a.data
		assert_contains "$stderr" "will not be overwritten"
		cmp "$victim" expected
	done
	umask 0
	pmuskid report --fix fixed.data a.data
	pmuskid report --fix fixed.data b.data
	[[ $(stat -c %a fixed.data) == 600 ]]
	[[ $(echo fixed.data* .pmuskid*) == 'fixed.data .pmuskid*' ]]
}

@test "--fix writes to a pipe" {
	pmuskid record -q --backend user -e cpu-clock:u -o a.data -- true
	pmuskid report --fix fixed.data a.data
	mkfifo fifo
	pmuskid report --fix fifo a.data &
	cmp fifo fixed.data
	wait $!
}

# count_impossible_stacks FILE: the number of samples whose stack is not a path of the call tree.
count_impossible_stacks() {
	perf script -i "$1" --no-inline -F ip,sym |
		awk -v RS= '$2 ~ /^(leaf|middle|outer)$/ {
			stack = ""
			for (i = 2; i <= NF && $i != "main"; i += 2)
				stack = stack $i " "
			count += i > NF || stack !~ /^((leaf )?middle )?outer run $/
		} END { print count + 0 }'
}

@test "--fix writes stacks that the program can have, from frame pointers and from DWARF" {
	cc -O0 -g -x c -o program - <<-'EOF'
		long leaf(long x) { return x / (x % 5 + 1); }
		long middle(long x) { return leaf(x) + 1; }
		long outer(long x) { return middle(x) + 1; }
		void run(void) { for (long i = 0; i < 15000000; i++) outer(i); }
		int main(void) { run(); }
	EOF
	for mode in fp dwarf,512; do
		perf record -q -N -e cpu-clock:u -F 10000 --call-graph "$mode" -o raw.data ./program
		pmuskid report --fix fixed.data raw.data
		[[ $(count_impossible_stacks fixed.data) == 0 ]]
		perf script -i raw.data -G -F ip | awk '{ print $1 }' >raw.txt
		perf script -i fixed.data -G -F ip | awk '{ print $1 }' >fixed.txt
		run ! cmp raw.txt fixed.txt
		# The first frame is the corrected IP, and the callers reach main().
		perf script -i fixed.data --no-inline -F ip,sym,symoff >stacks.txt
		diff <(perf script -i fixed.data -G -F ip,sym,symoff | awk '{ print $2 }' | grep ^leaf) \
			<(awk -v RS= '{ print $2 }' stacks.txt | grep ^leaf)
		(($(grep -c ' main+' stacks.txt) * 10 > $(wc -l <fixed.txt) * 9))
	done
}
