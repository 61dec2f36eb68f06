# shellcheck shell=bash
# Helpers for the tests of measure, margin, experiment, compare and info. Needs lib.bash.

# list_json_keys: each key path of the JSON on standard input, sorted, with the type of its value.
list_json_keys() {
	jq -r 'paths as $path | "\($path | map(strings // "[]") | join(".")) \(getpath($path) | type)"' |
		LC_ALL=C sort -u
}

# drop_variable_rows: delete the rows whose presence depends on where timer ticks fall.
drop_variable_rows() {
	sed -E '/^Label /,/^$/d; /^Commonest landings/,/^$/{/%/d}; /^ .*\|/d; /^ +[-0-9]+.* [0-9.]+%.*#*$/{/[a-z]/!d}; /^$/d'
}

# assert_golden_step STEP FILE: the step's output matches tests/golden/FILE, apart from its values.
assert_golden_step() {
	assert_succeeded "$1" || return
	case $2 in
	*.keys) list_json_keys ;;
	*) drop_variable_rows | mask_values ;;
	esac <"$OUT/$1.stdout" | assert_golden "$2"
}

# with_closed_stdout COMMAND...: run it, whatever its status, with a pipe that has no reader.
with_closed_stdout() {
	local fd

	exec {fd}> >(true)
	wait $!
	"$@" >&"$fd" || true
	exec {fd}>&-
}

# run_in_each_format <SCRIPT: boot a guest in which "run_formats NAME ARG..." runs pmuskid as the
# steps NAME.txt, NAME.keys (for JSON) and, where the command has it, NAME.csv.
run_in_each_format() {
	# shellcheck disable=SC2016 # for the guest's shell
	guest --icount --cpu sapphirerapids --skid cycles:30 <<<'
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
		run_formats() {
			name=$1
			shift
			step "$name.txt" pmuskid "$@"
			step "$name.keys" pmuskid "$@" --json
			case $1 in measure | margin) step "$name.csv" pmuskid "$@" --csv ;; esac
		}'$'\n'"$(cat)"
}

# assert_golden_steps COMMAND STEP_COUNT: each step COMMAND-FILE matches tests/golden/COMMAND/FILE.
assert_golden_steps() {
	local files=("$OUT/$1"-*.status) file

	((${#files[@]} == $2)) || fail "$1 has ${#files[@]} steps, not $2"
	for file in "${files[@]}"; do
		file=$(basename "$file" .status)
		assert_golden_step "$file" "$1/${file#*-}"
	done
}
