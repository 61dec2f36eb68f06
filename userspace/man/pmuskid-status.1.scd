pmuskid-status(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

pmuskid-status - show who holds the counters

# SYNOPSIS

*pmuskid status* [*--follow*] [*--json*]

# DESCRIPTION

Lists the module's sessions: owner, counter, period, samples a second since the
session was opened, and losses. It asks over generic netlink, and needs no access
to /dev/pmuskid. Sessions of the *user* back end do not pass through the module,
and are not listed.

Anyone sees that a session exists, with its kind, back end and state. The rest
is shown only to the session's own user and to CAP_PERFMON.

# OPTIONS

*-f*, *--follow*
	Then print each change until Ctrl-C: *open*, *start*, *stop*, *throttled*
	(at most once a second), *disarmed* with the reason, and *close*. A session
	that closes before it can be looked up has no owner shown. After a reload of
	the module, the list is printed again and the changes continue.

*--json*
	Print JSON, with the list in *sessions*. Each change is a further line,
	with *time*, *change* and *session*.

# EXIT STATUS

3 if the module is not loaded, or the caller is outside the first network
namespace.

# SEE ALSO

*pmuskid*(1), *pmuskid-info*(1)
