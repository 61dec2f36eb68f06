#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Every experiment that this machine can run, with its conclusion.
# Usage: survey.sh [EXPERIMENT OPTION]...    Leaves NAME.txt here for each.
set -eu

for name in $(pmuskid experiment | awk 'NR > 1 { print $1 }'); do
	status=0
	pmuskid experiment "$name" "$@" >"$name.txt" 2>&1 || status=$?
	case $status in
	0) conclusion=$(sed -n 's/^Conclusion: \([^.]*\)\..*/\1/p' "$name.txt" | paste -sd /) ;;
	3) conclusion='not possible here' ;;
	*) cat "$name.txt" >&2 && exit "$status" ;;
	esac
	printf '%-12s%s\n' "$name" "$conclusion"
done
