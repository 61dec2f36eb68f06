# SPDX-License-Identifier: GPL-2.0-only
# The text, JSON and CSV of measure, margin and info, against golden files.

load ../lib
load ../measure

setup_file() {
	run_in_each_format <<-'EOF'
		run_formats measure-plain measure -n 100
		run_formats measure-precise measure -n 100 -e cycles:pp
		# p99 takes 100 known values, and a timer sample that lands in the kernel has none.
		run_formats measure-sweep measure -n 150 --sweep event=branches,cpu-clock --sweep precision=none,pp
		step measure-each.csv sh -c 'pmuskid measure -n 1 --each each.csv >/dev/null; cut -d, -f2- each.csv'
		run_formats margin-default margin -n 20 --reach 100k
		run_formats info-default info
		run_formats info-events info --events
		run_formats info-event info -e branches:upp
	EOF
}

@test "measure" {
	assert_golden_steps measure 10
}

@test "margin" {
	assert_golden_steps margin 3
}

@test "info" {
	assert_golden_steps info 6
}
