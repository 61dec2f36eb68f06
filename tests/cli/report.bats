#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# report and annotate, on recordings from real machines and from perf on this one.
# shellcheck disable=SC2016 # jq's variables

load ../lib

REAL=$ROOT/../shared/data/perf
MARKUP_NAME='=<b>&"x'

setup_file() {
	[[ $(uname -m) == x86_64 ]] || skip "the loops are for x86-64"
	cd "$BATS_FILE_TMPDIR" || return
	cat >slow.c <<-'C'
		__attribute__((noinline)) unsigned long slow(unsigned long n, unsigned long d)
		{
			unsigned long x = 1;

			while (n--) {
				x = ~x / d; /* the <slow> line */
				asm volatile("nop" : "+r"(x));
			}
			return x;
		}

		int main(int argc, char **argv)
		{
			return slow(10000000, argc + 2) == 1;
		}
	C
	cc -O1 -g -Wl,--build-id -o slow slow.c
	objcopy --redefine-sym "slow=$MARKUP_NAME"$'\e[2J' slow "$MARKUP_NAME"
	strip -o stripped slow
	cp slow changed
	for program in slow "$MARKUP_NAME" stripped changed; do
		perf record -q -N -g --buildid-mmap -e cpu-clock:u -c 100000 -o "$program.data" \
			"./$program" 3>&-
	done
	cc -O0 -Wl,--build-id -o changed slow.c
	DIVIDE=0x$(objdump -d slow | awk '/\tdiv/ { print $1 }' | tr -d :)
	export DIVIDE
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

read_report() {
	run -0 --separate-stderr pmuskid report --json -i "$@"
	assert_json '.samples == ([.instructions[].raw] | add)'
	assert_json '.samples == .ambiguous + ([.instructions[].corrected] | add)'
	assert_json '([.events[].total_events] | add) as $total | .instructions |
		$total == (map(.raw_events) | add) and
		$total == (map(.corrected_events + .ambiguous_events) | add)'
}

@test "every file from a real machine gives its samples, and its pairs" {
	[[ -d $REAL ]] || skip "the recordings from real machines are not at $REAL"
	while read -r name samples pairs; do
		read_report "$REAL/$name.perf.data"
		assert_json "[.samples, .pairs.count] == [$samples, $pairs]"
		pmuskid report -i "$REAL/$name.perf.data" --html page.html --fix fixed.data >/dev/null
		pmuskid annotate -i "$REAL/$name.perf.data" >/dev/null
		read_report fixed.data
		assert_json ".samples == $samples and .already_corrected"
	done <<-EOF
		armv7-cycles 700 0
		coffeelake-pebs-lbr-callchain 29 29
		cometlake-pebs-attr136 7 0
		cometlake-pipe-compressed2 547 0
		haswell-pebs-group-lost 191 0
		raptorlake-hybrid-pebs 7 0
		sandybridge-lbr-callchain 1856 0
		sandybridge-throttle 14980 0
		skylake-pebs-lbr 13 0
		skylakesp-lbr-throttled 3740 0
		skylakew-pipe-attr136 9 0
		westmere-lbr-branches 9232 0
		zen2-cycles-zstd 34 0
		zen4-branchstack 8 0
	EOF
}

@test "pairs without their binary are in bytes, and events are kept apart" {
	[[ -d $REAL ]] || skip "the recordings from real machines are not at $REAL"
	read_report "$REAL/coffeelake-pebs-lbr-callchain.perf.data"
	assert_json '.pairs | .record_gap.unit == "bytes" and .same == 1 and .user_to_kernel == 1'
	read_report "$REAL/sandybridge-throttle.perf.data"
	assert_json '[.events[].samples] | length == 2 and add == 14980'
	read_report "$REAL/sandybridge-throttle.perf.data" -e instructions
	assert_json '[.instructions[].event] | unique == ["instructions"]'
	assert_json '.notes | any(test("--calibration"))'
}

@test "the divide gets the samples that perf gives to the instruction after it" {
	read_report slow.data
	assert_json '.schema == 1 and (.machine.emulated | type) == "boolean"'
	assert_json --arg at "$DIVIDE" '.samples as $all | .instructions[0] | .address == $at and
		.dso == "slow" and .symbol == "slow" and .line == 6 and .evidence == "predecessor" and
		.corrected > $all / 2 and .raw < .corrected / 2'
}

@test "standard input, --top, text and CSV" {
	run -0 pmuskid report --json --top 1 -i - <slow.data
	assert_json --arg at "$DIVIDE" '[.instructions[].address] == [$at]'
	run -0 pmuskid report -i slow.data
	[[ $output =~ predecessor\ +slow:$DIVIDE\ +slow\+0x[0-9a-f]+\ +div.*slow.c:6 ]]
	run -0 --separate-stderr pmuskid report -i slow.data --csv
	[[ ${lines[0]} == event,dso,address,symbol,raw,corrected,* ]]
	[[ ${lines[1]} == "cpu-clock:u,slow,$DIVIDE,slow,"* ]]
}

@test "annotate by default, by symbol and by address" {
	for target in '' slow "slow:$DIVIDE" "$PWD/slow:$DIVIDE"; do
		run -0 pmuskid annotate -i slow.data ${target:+"$target"}
		assert_contains "$output" 'slow.c:6  x = ~x / d;'
		[[ $output =~ %\ +${DIVIDE#0x}:\ +div[^$'\n']*predecessor ]]
	done
	run -0 pmuskid annotate -i slow.data slow --json
	assert_json '.functions[0] | .corrected == ([.instructions[].corrected] | add)'
	assert_json '.functions[0].instructions | max_by(.corrected) | .source | test("~x / d")'
}

@test "annotate says what it cannot find" {
	run -1 pmuskid annotate -i slow.data slwo
	assert_contains "$output" "did you mean 'slow'"
	run -1 pmuskid annotate -i slow.data slow:0x9999999
	assert_contains "$output" 'has no function there'
	run -1 pmuskid annotate -i slow.data nowhere:0x10
	run -2 pmuskid annotate -i slow.data slow:0xzz
	run -2 pmuskid annotate slow.data slow
	run -2 pmuskid report -i slow.data -e cycles
	run -1 pmuskid report -i missing.data
}

@test "a stripped program is corrected and annotated" {
	PMUSKID_PATH='' read_report stripped.data
	assert_json --arg at "$DIVIDE" '.instructions[0] | .address == $at and .evidence == "predecessor"'
	run -0 pmuskid annotate -i stripped.data "stripped:$DIVIDE"
	[[ $output =~ ${DIVIDE#0x}:\ +div ]]
}

@test "a changed program leaves addresses, and says why" {
	mkdir -p elsewhere
	cd elsewhere
	read_report ../changed.data
	assert_json '.notes | any(test("changed.*no code"))'
	assert_json '.instructions[0] | .evidence == "uncorrected" and .raw == .corrected'
}

@test "perf reads the right line and leaf from a fixed file, which is not corrected twice" {
	pmuskid report -i slow.data --fix fixed.data >/dev/null
	line=$(perf report -i fixed.data --stdio --no-children -g none --sort srcline | grep -m 1 '^ .*%')
	assert_contains "$line" slow.c:6
	leaf=$(perf script -i fixed.data -F ip --max-stack 1 | awk NF | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }')
	[[ $leaf == *"${DIVIDE: -3}" ]]

	read_report fixed.data
	assert_json --arg at "$DIVIDE" '.instructions[0].address == $at and all(.instructions[]; .raw == .corrected)'
	run -1 pmuskid report -i fixed.data --fix again.data
	assert_contains "$output" 'corrected already'
	[[ ! -e again.data ]]
}

@test "no output replaces the recording" {
	cp slow.data own.data
	ln -sf own.data link.data
	run -2 pmuskid report -i own.data --fix link.data
	run -2 pmuskid report -i own.data --html own.data
	cmp slow.data own.data
}

@test "a page replaces only a page" {
	cp slow program
	cp slow.c source.c
	cp slow.data other.data
	echo '{}' >skid.json
	sha256sum program source.c other.data skid.json >checksums
	for file in program source.c other.data skid.json; do
		run -2 pmuskid report -i slow.data --html "$file"
		assert_contains "$output" 'will not be overwritten'
	done
	sha256sum --quiet -c checksums
	pmuskid report -i slow.data --html page >/dev/null
	pmuskid report -i slow.data --html page >/dev/null
}

@test "a page is as private as its recording, and is written although the pipe is closed" {
	umask 022
	install -m 600 slow.data private.data
	install -m 644 slow.data public.data
	pmuskid report -i private.data --html private.html | true
	pmuskid report -i public.data --html public.html >/dev/null
	[[ $(stat -c %a private.html public.html | xargs) == '600 644' ]]
	[[ $(tail -n 1 private.html) == *'</html>' ]]
}

@test "samples are weighted by their period" {
	cat >faults.c <<-'C'
		#include <sys/mman.h>

		#define TOUCH(pages, delay) \
			volatile char *memory = mmap(0, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
			madvise((void *)memory, pages * 4096, MADV_NOHUGEPAGE); \
			for (long i = 0; i < pages; i++) { \
				memory[i * 4096] = 1; \
				for (volatile int k = 0; k < delay; k++); \
			}

		void sparse(void) { TOUCH(2000, 100000) }
		void dense(void) { TOUCH(18000, 0) }
		int main(void) { sparse(); dense(); }
	C
	cc -O1 -fno-inline -o faults faults.c
	perf record -q -N -e page-faults:u -F 4000 -o faults.data ./faults 3>&-
	expected=$(perf script -i faults.data -F period,ip,sym | awk '$3 == "dense" { sum += $1 } END { print sum }')
	read_report faults.data
	assert_json --argjson expected "$expected" '.instructions[0] |
		.symbol == "dense" and .raw_events == $expected and .corrected_events == $expected'
	percent=$(jq '100 * .instructions[0].raw_events / .events[0].total_events' <<<"$output")
	run -0 pmuskid report -i faults.data
	assert_contains "$(grep -m 1 ' dense+' <<<"$output")" "$(printf '%.1f%%' "$percent")"
	run -0 pmuskid annotate -i faults.data dense
	assert_contains "$output" "($(printf '%.1f%%' "$percent"))"
}

@test "the note for samples without code names the cause" {
	cat >data.s <<-'ASM'
		.globl main
		.type main, @function
		main:	mov $100000000, %eax
			jmp 1f
			.byte 0x48, 0xb8 /* decodes as a movabs that swallows the loop */
		1:	imul %edx, %edx
			dec %eax
			jnz 1b
			ret
		.size main, . - main
		.section .note.GNU-stack
	ASM
	cc -o data data.s
	perf record -q -N -e cpu-clock:u -o data.data ./data 3>&-
	read_report data.data
	assert_json '.notes | any(test("outside any known function")) | not'
	assert_json '.instructions[0].evidence != "uncorrected" or (.notes | any(test("cannot be decoded")))'
}

@test "an instruction in a system header leads to the user's own line" {
	cat >inlined.cc <<-'C'
		#include <numeric>
		volatile unsigned long divisor = 1000003;
		int main()
		{
			unsigned long sum = 0;
			for (unsigned long i = 1; i < 500000; i++)
				sum += std::gcd(i, divisor);
			return !sum;
		}
	C
	c++ -std=c++17 -O2 -g -o inlined inlined.cc
	perf record -q -N -e cpu-clock:u -o inlined.data ./inlined 3>&-
	read_report inlined.data
	assert_json '.instructions[0].inlined | length > 1 and (.[0].file | test("include/c")) and
		(.[-1] | .function == "main" and .line == 7)'
	run -0 pmuskid report inlined.data
	assert_contains "$output" 'inlined.cc:7 > '
	run -0 pmuskid report inlined.data --sort userline --json
	assert_json '.rows[0] | .line == 7 and (.file | endswith("/inlined.cc"))'
	run -0 pmuskid report inlined.data --folded
	assert_contains "$output" 'inlined;main;std::gcd'
	for target in inlined.cc:7 std::gcd; do
		run -0 pmuskid annotate -i inlined.data --json "$target"
		assert_json '[.functions[].symbol] == ["main"]'
	done
}

@test "notes say when the event had no counter, sampling was disarmed or sideband records were dropped" {
	pmuskid record --backend user -e cpu-clock:u -o whole.data -- ./slow 2>/dev/null
	read_report whole.data
	assert_json '.notes | any(test("held the counters|disarmed|fork records")) | not'
	# Each replacement keeps the length of the saved statistics.
	perl -pe 's/("time_running": ?)(\d+)/sprintf("%s%*d", $1, length $2, $2 \/ 4)/ge;
		s/("reason": ?)null/$1"xx"/g; s/("dropped_sideband": ?)0/${1}7/g' whole.data >partial.data
	read_report partial.data
	assert_json '.notes | any(test("held the counters, so 7[45]")) and any(test("disarmed.*xx"))'
	assert_json '.notes | any(startswith("7 mmap, comm or fork records were dropped"))'
}

@test "a note says that a group's member is not corrected, and its samples stay where they are" {
	perf record -q -N -e '{cpu-clock/period=100000/u,task-clock:u}:S' -o group.data ./slow 3>&-
	read_report group.data
	assert_json '.notes | map(select(test("leader"))) |
		length == 1 and (.[0] | test("^task-clock.*: not corrected"))'
	assert_json '.instructions | map(select(.event | startswith("task-clock"))) |
		length > 0 and all(.raw == .corrected and .evidence == "uncorrected")'
	assert_json '.instructions[0] | (.event | startswith("cpu-clock")) and .address == env.DIVIDE'
}

@test "a fixed copy can go to standard output" {
	run -0 bash -c 'set -o pipefail; pmuskid report -i slow.data --fix - | pmuskid report -i - --json'
	assert_json '.already_corrected and .samples > 0'
}

@test "the page is self-contained, and its links lead somewhere" {
	pmuskid report -i slow.data --html page.html >/dev/null
	page=$(<page.html)
	assert_contains "$page" '<svg'
	assert_contains "$page" '<div class=flame><a '
	assert_contains "$page" '/* the &lt;slow&gt; line */'
	run -1 grep -E '<script|<link|src=|url\(|href=[^#]' page.html
	grep -o 'href=#[^> ]*' page.html | cut -c 7- | sort -u >links
	# The function table, the instructions and the source lines are all link targets.
	[[ $(cut -c 1 links | uniq | xargs) == 'f i s' ]]
	[[ -s links && -z $(grep -o ' id=[^>]*' page.html | cut -c 5- | sort -u | comm -13 - links) ]]
}

@test "names stay text in a page, in CSV and in the terminal" {
	pmuskid report -i "$MARKUP_NAME.data" --html page.html >text
	pmuskid annotate -i "$MARKUP_NAME.data" >>text
	pmuskid report -i "$MARKUP_NAME.data" --csv >csv
	run -1 grep -F $'\e' text csv page.html
	run -1 grep -F '<b>' page.html
	assert_contains "$(<page.html)" '=&lt;b&gt;&amp;&quot;x\x1b[2J'
	assert_contains "$(<text)" "$MARKUP_NAME\\x1b[2J"
	assert_contains "$(<csv)" ",\"'=<b>&\"\"x\","
}

@test "a calibration that is not one is refused" {
	pmuskid report -i slow.data --json >report.json
	run -1 pmuskid report -i slow.data --calibration report.json
	assert_contains "$output" "not a result of 'pmuskid measure"
	run -1 pmuskid report -i slow.data --calibration slow.c
	assert_contains "$output" 'not JSON'
}
