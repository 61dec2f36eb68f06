#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The README's commands, as they stand there.

load ../lib

# extract_commands TEXT: the block of commands that follows the line with that text.
extract_commands() {
	sed -n "/$1/,/^\`\`\`\$/p" "$ROOT/README.md" | grep ^pmuskid
}

@test "the commands that need no PMU run on this machine" {
	cd "$BATS_TEST_TMPDIR"
	extract_commands 'neither the module nor a PMU' >script
	(($(wc -l <script) >= 5))
	run -0 bash -e script
	assert_contains "$output" orrected
}

@test "the commands that use the counters run in the guest" {
	local script

	script=$(extract_commands 'These use the counters')
	(($(wc -l <<<"$script") >= 5))
	run -0 vm --skid uniform:10-14 -- sh -ec "$script"
	assert_contains "$output" "No sessions."
}

@test "every link in the README and the manual leads to a file" {
	local page link

	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		while read -r link; do
			[ -e "${page%/*}/$link" ] || fail "$page: $link"
		done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
	done
}
