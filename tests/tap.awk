# SPDX-License-Identifier: GPL-2.0-only
# Turn one program's TAP into a line for each case: "pass", "fail" or "skip",
# then its name. Give the program's name and exit status with -v.
#
# A program that crashes, runs nothing or falls short of its plan fails too.

/^1\.\.[0-9]+/ {
	planned = substr($1, 4) + 0
	if (!planned && toupper($0) ~ /# SKIP/) {
		print "skip", name ":", $0
		skipped_whole = 1
	}
}

/^(not )?ok( |$)/ {
	outcome = /^not/ ? "fail" : toupper($0) ~ /# (SKIP|XFAIL)/ ? "skip" : "pass"
	failed += outcome == "fail"
	ran++
	sub(/^(not )?ok *[0-9]* */, "")
	print outcome, name ":", $0
}

# The cases that a test ran inside a guest: see selftests in lib.bash.
/^# guest: (pass|fail|skip) / {
	print substr($0, 10)
}

END {
	if (skipped_whole)
		exit
	if (!ran || ran != planned)
		printf "fail %s: ran %d of %d cases, exit status %d\n", name, ran, planned, status
	else if (status && !failed)
		print "fail", name ": exit status", status
}
