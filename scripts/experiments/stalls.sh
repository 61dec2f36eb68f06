#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Which x86 instructions make interrupts land just after them? It runs without a PMU too.
# Usage: stalls.sh [MEASURE OPTION]...
set -eu

# Prints the share of the samples that land just after the first instruction of the probe.
print_share_after() {
	awk -F, 'NR > 1 && $NF != "" { total++; after += $NF == 0 }
		END { if (!total) exit 1; printf "%5.1f%%", 100 * after / total }' "$1"
}

samples=$(mktemp)
trap 'rm -f "$samples"' EXIT
event=cycles
pmuskid info -e cycles >/dev/null 2>&1 || event=cpu-clock

echo "Samples of $event on the next instruction, among 24 NOPs:"
for instruction in nop 'imul %rax, %rax' 'sqrtsd %xmm0, %xmm0' pause mfence 'lock incl (%r12)'; do
	pmuskid measure -e "$event" --each "$samples" "$@" \
		--asm "$instruction; .rept 24; nop; .endr" >/dev/null
	print_share_after "$samples"
	echo "  $instruction"
done
