# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# For the guest's side of the model's tests. Everything goes through Linux's own drivers.

# The dynamic loader's instruction count depends on addresses.
echo 0 >/proc/sys/kernel/randomize_va_space
modprobe msr allow_writes=on

# count_events EVENTS LOOP ROUNDS: one count a line.
count_events() {
	perf stat -x';' -o stat -e "$1" model-loop "$2" "$3" && sed -n 's/^\([0-9][0-9.]*\);.*/\1/p' stat
}

# count_loop_events EVENTS LOOP: the events of 1,000 rounds, without those of starting and ending.
count_loop_events() {
	count_events "$1" "$2" 1000 >first && count_events "$1" "$2" 2000 >second &&
		paste first second | awk '{ print $2 - $1 }' | xargs
}

# record_samples FIELDS LOOP ROUNDS PERF_RECORD_OPTION...
record_samples() {
	fields=$1 loop=$2 rounds=$3
	shift 3
	perf record -q -B -N --no-bpf-event -o data "$@" model-loop "$loop" "$rounds" &&
		perf script -i data -F "$fields" | sed 's/^ *//; s/  */ /g'
}

# record_nop_loop PERF_RECORD_OPTION...: 30 samples, each 1 instruction further into a loop of 1,002.
record_nop_loop() {
	record_samples ip nops 3000 -c 100201 "$@"
}
