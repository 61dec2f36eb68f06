# SPDX-License-Identifier: GPL-2.0-only
# The text and JSON of each experiment, against golden files.

load ../lib
load ../measure

@test "experiment" {
	run_in_each_format <<-'EOF'
		for experiment in list far-branch sti int3 ilp precise aliasing; do
			run_formats "experiment-$experiment" experiment "$experiment" -n 40
		done
		# With 40 samples, one or two on the control's move would leave the precise peak open.
		run_formats experiment-div experiment div -n 80
	EOF
	# The control's landings are uniform, so any instruction may be its commonest.
	sed -Ei '/^ +control /s/ on (the divide|([0-9]+ past )?the next instruction)$/ on LANDING/' \
		"$OUT/experiment-div.txt.stdout"
	assert_golden_steps experiment 16
}
