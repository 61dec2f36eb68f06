# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Usage: bash trace-loop.bash ITERATION_COUNT
# A workload with much code: each iteration takes thousands of different branches in the interpreter.

for ((i = 0; i < $1; i++)); do
	printf -v text %5d $((i * i))
	[[ $text != *4* ]] || echo "${text// /0}"
done >/dev/null
