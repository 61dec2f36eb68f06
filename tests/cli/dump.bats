#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# dump, and through it the reader, on recordings from real machines and from perf on this one.
# shellcheck disable=SC2016 # for an inner shell

load ../lib

REAL=$ROOT/../shared/data/perf
PATH=$ROOT/build/tests/programs:$PATH

# read_samples FILE: dump's samples as one JSON array in $output, and its first line in $description.
read_samples() {
	pmuskid dump --json -i "$1" >"$BATS_TEST_TMPDIR/lines" 2>"$BATS_TEST_TMPDIR/notices"
	description=$(head -n 1 "$BATS_TEST_TMPDIR/lines")
	output=$(tail -n +2 "$BATS_TEST_TMPDIR/lines" | jq -cs 'map(del(.branches, .callchain))')
	notices=$(<"$BATS_TEST_TMPDIR/notices")
}

require_real_files() {
	[[ -d $REAL ]] || skip "the recordings from real machines are not at $REAL"
}

# perf_record FILE ARG...
perf_record() {
	perf record -q -N --no-bpf-event -e cpu-clock:u -c 200000 -o "$@" 3>&-
}

setup_file() {
	make -s -C "$ROOT" build/tests/programs/model-loop
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	HOME=$BATS_TEST_TMPDIR
}

@test "every real recording gives its samples, in time order" {
	require_real_files
	while read -r name count; do
		pmuskid dump --csv -i "$REAL/$name.perf.data" | tail -n +2 >rows
		[[ $(wc -l <rows) == "$count" ]] || fail "$name: $(wc -l <rows) samples"
		cut -d, -f1 rows | sort -nc
	done <<-EOF
		armv7-cycles 700
		coffeelake-pebs-lbr-callchain 29
		cometlake-pebs-attr136 7
		cometlake-pipe-compressed2 547
		haswell-pebs-group-lost 191
		raptorlake-hybrid-pebs 7
		sandybridge-lbr-callchain 1856
		sandybridge-throttle 14980
		skylake-pebs-lbr 13
		skylakesp-lbr-throttled 3740
		skylakew-pipe-attr136 9
		westmere-lbr-branches 9232
		zen2-cycles-zstd 34
		zen4-branchstack 8
	EOF
}

@test "pairs come from precise recordings only" {
	require_real_files
	read_samples "$REAL/coffeelake-pebs-lbr-callchain.perf.data"
	assert_json 'map(select(.landing)) | length == 29 and (map(select(.landing != .ip)) | length) == 28'
	read_samples "$REAL/sandybridge-lbr-callchain.perf.data"
	assert_json 'all(.landing == null)'
	read_samples "$REAL/skylake-pebs-lbr.perf.data"
	assert_json 'all(.exact and .landing == null and .overshoot == null)'
}

@test "events, losses and throttling of real recordings" {
	require_real_files
	read_samples "$REAL/haswell-pebs-group-lost.perf.data"
	assert_json 'map(.event) | unique == ["branch-instructions:pp", "cycles:pp", "instructions:pp"]'
	output=$description assert_json '.lost == 2 and .schema == 1 and .machine.emulated == false'
	read_samples "$REAL/skylakesp-lbr-throttled.perf.data"
	assert_contains "$notices" 'throttled 926 times'
	read_samples "$REAL/raptorlake-hybrid-pebs.perf.data"
	assert_json 'all(.event == "cpu_core/cycles:ppp/")'
}

@test "branches are those that perf script prints" {
	require_real_files
	cp "$REAL/skylake-pebs-lbr.perf.data" data
	diff <(pmuskid dump --csv -i data | tail -n +2 | sed 's/.*,//' | xargs -n 1) \
		<(perf script -i data -F brstack | xargs -n 1 | cut -d/ -f1-3,6)
}

@test "a local file never stands in for another machine's" {
	require_real_files
	read_samples "$REAL/skylakew-pipe-attr136.perf.data"
	assert_json 'all(.symbol == null)'
}

@test "addresses, files and names agree with perf script across fork and exec" {
	perf_record data -g sh -c 'seq 200000 | sort -R | gzip >/dev/null; (i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done)'
	read_samples data
	assert_json 'length > 100'
	diff <(jq -r '.[] | select(.mode == "user") | "\(.comm) \(.tid) \(.ip[2:]) (\(.dso))"' <<<"$output" | sort) \
		<(perf script -i data -G -F comm,tid,ip,dso | awk '$3 !~ /^ffff/ { $1 = $1; print }' | sort)
}

@test "text with call chains has the form that stackcollapse-perf.pl reads" {
	perf_record data -g sh -c 'seq 100000 | gzip >/dev/null'
	pmuskid dump -i data >text
	count=$(perf script -i data -G -F ip | wc -l)
	[[ $count -gt 0 && $(grep -cE '^\S.* [0-9]+/[0-9]+ .*: +200000 cpu-clock:u: *$' text) == "$count" ]]
	[[ $(grep -c '^$' text) == "$count" ]]
	run -1 grep -vP '^(#.*|\S.*cpu-clock:u: |\t0x[0-9a-f]+ .+\+0x[0-9a-f]+ \(\S+\)|)$' text
}

@test "a pipe, compressed or not, reads like a file" {
	for option in -z --no-buffering; do
		perf_record - "$option" model-loop chain 300000 | tee data | pmuskid dump -i - >piped
		pmuskid dump -i data | diff - piped
		[[ $(wc -l <piped) == $(perf script -i - -F ip <data | wc -l) ]]
		grep -q 'model-loop)$' piped
	done
}

@test "a directory by perf record --threads gives all its samples" {
	for option in -z -g; do
		rm -rf parts
		perf_record parts --threads "$option" sh -c 'model-loop chain 300000 & model-loop chain 300000; wait'
		pmuskid dump --csv -i parts | tail -n +2 >rows
		[[ $(wc -l <rows) == $(perf script -i parts -G -F ip | wc -l) ]]
		cut -d, -f1 rows | sort -nc
		grep -q 'model-loop,0x[0-9a-f]*,chain' rows
	done
	run -1 pmuskid dump -i parts/data
	assert_contains "$output" 'name its directory'
}

@test "perf's default without a PMU, cpu-clock:ppp, is not taken for precise" {
	perf record -q -N --no-bpf-event -e cpu-clock:uppp -g -o data model-loop chain 300000 3>&-
	read_samples data
	assert_json 'length > 0 and all(has("landing") | not)'
}

@test "names stay text in the terminal, CSV and JSON" {
	local name=$'=a,"b\e[31m\xff'

	cp "$(command -v model-loop)" "$name"
	perf_record data "./$name" chain 300000
	run -0 pmuskid dump -i data
	assert_contains "$output" '=a,"b\x1b[31m\xff'
	[[ $output != *$'\e'* ]]
	run -0 pmuskid dump --csv -i data
	assert_contains "$output" ",\"'=a,\"\"b\\x1b[31m\\xff\","
	read_samples data
	assert_json 'any(.comm == "=a,\"b\u001b[31m\ufffd")'
}

@test "a changed binary leaves addresses, and says why" {
	cp "$(command -v model-loop)" app
	perf_record data ./app chain 300000
	read_samples data
	assert_json 'any((.dso | endswith("/app")) and .symbol)'
	mkdir kept
	mv app kept
	cp "$(command -v gzip)" app
	read_samples data
	assert_json 'map(select(.dso | endswith("/app"))) | length > 0 and all(.address and .symbol == null)'
	assert_contains "$notices" 'app: it has changed since it was recorded'
	PMUSKID_PATH=/nonexistent:kept read_samples data
	assert_json 'any((.dso | endswith("/app")) and .symbol)'
}

@test "a recording that was cut short gives what it has, and the offset" {
	perf_record data model-loop chain 600000
	head -c "$(($(od -An -tu8 -j40 -N8 data) + $(od -An -tu8 -j48 -N8 data) - 100))" data >short
	read_samples short
	assert_json 'length > 10'
	assert_contains "$notices" 'short was cut short at offset '
}

@test "what is not a recording is refused" {
	run -1 pmuskid dump
	assert_contains "$output" 'there is no perf.data here'
	run -1 pmuskid dump -i absent
	assert_contains "$output" 'cannot open absent: No such file'
	run -1 pmuskid dump -i /dev/zero
	assert_contains "$output" 'is not a perf.data file'
	run -1 pmuskid dump -i .
	assert_contains "$output" 'is a directory'
	printf PERFILE2 >data
	run -1 pmuskid dump -i data
	assert_contains "$output" 'damaged at offset 8'
}
