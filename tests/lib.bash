# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the bats tests share. Begin a test file with: load ../lib

bats_require_minimum_version 1.5.0

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/..")
PATH=$ROOT/build:$PATH

# record keeps copies of programs under $HOME, so each test file gets its own.
export PMUSKID_CACHE=${PMUSKID_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pmuskid}
export HOME=${BATS_FILE_TMPDIR:-$BATS_RUN_TMPDIR}/home
unset XDG_CACHE_HOME
mkdir -p "$HOME"

# fail MESSAGE...
fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# vm ARG...: scripts/vm, without the descriptor that bats waits on.
vm() {
	"$ROOT/scripts/vm" "$@" 3>&-
}

# guest [VM_OPTION]... <SCRIPT: boot once, usually in setup_file, and run a
# shell script there. What it leaves in ./out is then in $OUT. In the script,
#
#	step NAME COMMAND...
#
# runs a command and keeps its results, for "load_step NAME" in any test.
guest() {
	export OUT=$BATS_FILE_TMPDIR/out
	vm --out "$OUT" "$@" -- sh -c "$(cat "$ROOT/tests/vm/guest/step.sh" -)"
}

# load_step NAME: set $status, $output, $lines and $stderr from a step, as
# "run --separate-stderr" would have. The output is also in $OUT/NAME.stdout.
# shellcheck disable=SC2034 # for the tests
load_step() {
	[[ -e $OUT/$1.status ]] || fail "the guest did not run the step $1" || return
	status=$(<"$OUT/$1.status")
	output=$(<"$OUT/$1.stdout")
	stderr=$(<"$OUT/$1.stderr")
	mapfile -t lines <"$OUT/$1.stdout"
}

# assert_succeeded NAME: load a step that must have exited with 0.
assert_succeeded() {
	load_step "$1" || return
	((status == 0)) || fail "$1 exited with $status" "$stderr"
}

# assert_each_refused <LINES: each is a step's name, its exit status, and part of its message.
assert_each_refused() {
	local name code reason

	while read -r name code reason; do
		load_step "$name"
		((status == code)) || fail "$name exited with $status"
		assert_contains "$stderr" "$reason"
	done
}

# assert_json [JQ_OPTION]... FILTER: $output must be JSON, and FILTER must give
# at least one value for it and only true ones. An ordering comparison with a
# missing key is an error (see strict.jq).
assert_json() {
	local filter=${*: -1} results

	[[ $output == *[![:space:]]* ]] || fail "no output to check: $filter" || return
	results=$(jq "${@:1:$#-1}" "$(<"$ROOT/tests/strict.jq") ($filter
		) | . != null and . != false" <<<"$output" 2>&1) || true
	[[ $(sort -u <<<"$results") == true ]] || fail "not true: $filter" "$results"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is not in:" "$1"
}

# run_selftests [VM_OPTION]... [-- NAME...]: run the named programs of
# tests/selftests, or all, in one guest. tests/run counts each of their cases.
run_selftests() {
	local options=() names out=$BATS_TEST_TMPDIR/selftests name status failed=0

	while (($#)) && [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	names=("${@:2}")
	((${#names[@]})) || mapfile -t names < <(basename -s .c "$ROOT"/tests/selftests/*.c)

	rm -rf "$out"
	vm --out "$out" "${options[@]}" -- sh -c \
		"$(<"$ROOT/tests/vm/guest/step.sh")"$'\nfor name; do step "$name" "/usr/bin/$name"; done' \
		sh "${names[@]}" || failed=1
	for name in "${names[@]}"; do
		# A program that never ran has no files, and fails for want of a plan.
		status=$(cat "$out/$name.status") || status=125
		touch "$out/$name".std{out,err}
		awk -v name="$name (${options[*]})" -v status="$status" -f "$ROOT/tests/tap.awk" \
			"$out/$name.stdout" >"$out/$name.cases"
		sed 's/^/# guest: /' "$out/$name.cases" >&3
		if grep -q ^fail "$out/$name.cases"; then
			failed=1
			grep -ahv '^ok \|^#  *\(RUN\|OK\) ' "$out/$name".std{out,err} || true
		fi
	done
	return "$failed"
}

# mask_values: replace what differs between runs and machines, which is each
# number, the width of the columns that hold them and the bars of histograms.
mask_values() {
	sed -E 's/\b0x[0-9a-f]+/0xN/g; s/-?\b[0-9]+([.,][0-9]+)*(e[-+]?[0-9]+)?/N/g
		s/#+/#/g; s/[ \t]+/ /g; s/ $//' | uniq
}

# assert_golden NAME <TEXT: TEXT must equal tests/golden/NAME. With
# UPDATE_GOLDEN=1 in the environment, that file is written instead.
assert_golden() {
	local file=$ROOT/tests/golden/$1

	if [[ -n ${UPDATE_GOLDEN-} ]]; then
		install -D -m 644 /dev/stdin "$file"
	else
		diff -u "$file" - >&2 || fail "the output differs from tests/golden/$1"
	fi
}
