# SPDX-License-Identifier: GPL-2.0-only
# jq orders null below every number, so ".missing < 1" is true. These definitions shadow the
# builtins behind <, <=, > and >=, and make operands of different types an error.
def check_ordered($a; $b):
	if $a != null and ($a | type) == ($b | type) then .
	else error("cannot order \($a | tojson) and \($b | tojson)") end;
def _less($a; $b): check_ordered($a; $b) | $a != $b and ([$a, $b] | min) == $a;
def _lesseq($a; $b): $a == $b and $a != null or _less($a; $b);
def _greater($a; $b): _less($b; $a);
def _greatereq($a; $b): _lesseq($b; $a);
