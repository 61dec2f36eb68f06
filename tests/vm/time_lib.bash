# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # bats sets $output
# Functions shared by the tests of "time" and "tick".

# list_json_keys: print each key path in $output once, without array indices, the machine's keys
# and the interrupt sources, which differ between runs.
list_json_keys() {
	jq -r 'del(.machine[]?, (.. | .sources? | arrays)[]) | paths | map(strings) | join(".")' \
		<<<"$output" | LC_ALL=C sort -u
}
