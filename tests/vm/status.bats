# SPDX-License-Identifier: GPL-2.0-only
# The output of "pmuskid status". tests/vm/sharing.bats checks its values.

load ../lib

setup_file() {
	guest --icount <<'EOF'
step idle pmuskid status
cat >query <<'END'
pmuskid status >out/owner.txt
pmuskid status --json >out/owner.json
su other -c 'pmuskid status' >out/other.txt
su other -c 'pmuskid status --json' >out/other.json
END
pmuskid tick --watchdog 1s -- pmuskid record -q -e instructions:u -c 1000003 -o held.data -- sh query

# follow FILE [OPTION]: print the changes of one session, which lasts until its owner is printed.
follow() {
	pmuskid status --follow $2 >"$1" &
	until [ -s "$1" ]; do usleep 10000; done
	pmuskid tick --watchdog 1s -- sh -c "until [ \$(wc -l <$1) -ge 3 ]; do usleep 10000; done"
	kill -INT $!
	wait
}
follow out/follow.txt
follow out/follow.json --json
EOF
}

mask_numbers() {
	sed -E 's/\b(0x[0-9a-f]+|[0-9]+)\b/N/g'
}

@test "the text matches the golden files" {
	assert_succeeded idle
	[[ $output == 'No sessions.' ]]
	for name in owner other follow; do
		mask_numbers <"$OUT/$name.txt" | assert_golden "status/$name.txt"
	done
}

@test "the JSON matches the golden files" {
	for name in owner other follow; do
		jq -c '(.machine, .time | values) |= type' "$OUT/$name.json" | mask_numbers |
			assert_golden "status/$name.json"
	done
}
