# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # the variables are for the benchmarks
# What the benchmarks share. They read programs with objdump, not with our decoder.

. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

programs=$root/build/tests/programs

# KEEP=DIR keeps the recordings there, and a later run scores them again.
work=${KEEP:-$(mktemp -d)}
[[ -n ${KEEP-} ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"

# A copy, so that a build during a long run does not disturb it.
pmuskid=$work/pmuskid

# build PROGRAM...: the CLI, and programs of tests/programs.
build() {
	run_locked "$root/build/.lock" make -s -C "$root" user "${@/#/build/tests/programs/}"
	install "$root/build/pmuskid" "$pmuskid"
}

# disassemble FILE: a JSON array of {address, text, label, line}, by rising address.
disassemble() {
	objdump -dl --no-show-raw-insn "$1" | awk -F '\t' -v OFS='\t' '
		/^[0-9a-f]+ <.*>:$/ { label = $0; gsub(/.*<|>:/, "", label); next }
		/^\/.*:[0-9]+/ { line = $0; sub(/ .*/, "", line); sub(/.*:/, "", line); next }
		/^ +[0-9a-f]+:\t/ { gsub(/[ :]/, "", $1); print "0x" $1, $2, label, line; label = "" }' |
		jq -Rn '[inputs | split("\t") | {address: .[0], text: .[1], label: .[2], line: .[3]}]'
}

# measure_cost COMMAND...: the least processor and wall seconds of five runs, and the most MiB.
measure_cost() {
	local TIMEFORMAT='%3U %3S %3R'

	for _ in 1 2 3 4 5; do
		{ time "$@" >/dev/null 2>&1; } 2>&1
	done | awk '{ cpu = $1 + $2 } NR == 1 || cpu < least { least = cpu }
		NR == 1 || $3 < wall { wall = $3 } END { printf "%s %s ", least, wall }'
	command time -o memory -f %M "$@" >/dev/null 2>&1
	echo $(($(<memory) / 1024))
}
