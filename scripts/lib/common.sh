# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What every script shares: the checkout, the cache, messages and locks.

set -euo pipefail
shopt -s inherit_errexit nullglob

# shellcheck disable=SC2034 # for the scripts that source this file
root=$(realpath "${BASH_SOURCE[0]%/*}/../..")
cache=${PMUSKID_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pmuskid}
PATH=$PATH:/usr/sbin:/sbin

log_message() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# die MESSAGE [STATUS]
die() {
	log_message "$1"
	exit "${2:-1}"
}

# The comment at the head of the running script is its help text.
print_help() {
	sed -n '3,/^[^#]\|^$/s/^# \?//p' "$0"
}

# run_locked FILE COMMAND...: run a command or function, in a subshell, holding FILE.
run_locked() (
	mkdir -p "${1%/*}"
	exec {lock}>"$1"
	flock "$lock"
	"${@:2}"
)

# run_heavy_build COMMAND...: a build of minutes. One runs at a time, at low priority.
run_heavy_build() {
	run_locked "${PMUSKID_HEAVY_LOCK:-$cache/heavy.lock}" nice "$@"
}

# run_quietly COMMAND...: show an external command's output only if it fails.
run_quietly() {
	local output

	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

# compute_digest: a short fingerprint of standard input.
compute_digest() {
	sha256sum | cut -c1-12
}

# get_cached_directory NAME FUNCTION [ARG]...: print a cache directory, which FUNCTION DIR
# ARG... fills the first time. The function's text and its arguments are part
# of the key, so checkouts that differ can share the cache. Entries are made in
# place, since some record their own path, and never change once complete.
# Do not call this from a condition: there, bash would ignore FUNCTION's errors.
get_cached_directory() {
	local dir

	dir=$cache/$1-$({ declare -f "$2" && echo "${@:3}"; } | compute_digest)
	[[ -e $dir/.complete ]] || run_locked "$dir.lock" fill_cache "$dir" "${@:2}" >&2
	echo "$dir"
}

fill_cache() {
	[[ ! -e $1/.complete ]] || return 0
	log_message "preparing $1 (once)"
	rm -rf "$1"
	mkdir -p "$1"
	"$2" "$1" "${@:3}"
	touch "$1/.complete"
}

# is_unchanged STAMP PATH...: is nothing under the paths newer than STAMP?
is_unchanged() {
	[[ -e $1 && -z $(find "${@:2}" -newer "$1" -print -quit 2>/dev/null) ]]
}

# await_slot N: until fewer than N background jobs run. "wait -n" also returns for one long over.
await_slot() {
	while (($(jobs -pr | wc -l) >= $1)); do
		wait -n || true
	done
}
