// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>

#include "base/fd.h"
#include "task_status.h"

/* The numbers of fields of /proc/TID/stat, as in proc_pid_stat(5) */
constexpr int STAT_COMM = 2;
constexpr int STAT_SIGIGNORE = 33;

static uint64_t parse_field(const char *text, const char *label, int base)
{
	const char *field = text ? strstr(text, label) : NULL;

	return field ? strtoull(field + strlen(label), NULL, base) : 0;
}

struct task_status read_task_status(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return (struct task_status){
		.tgid = (pid_t)parse_field(text, "\nTgid:", 10),
		.thread_count = parse_field(text, "\nThreads:", 10),
		.deliverable_signals =
			(parse_field(text, "\nSigPnd:", 16) | parse_field(text, "\nShdPnd:", 16)) &
			~parse_field(text, "\nSigBlk:", 16),
	};
}

/* Each stop needs this, and the kernel formats "stat" in a fraction of the time of "status". */
bool is_signal_ignored(pid_t tid, int signal)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", tid, tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	for (int number = STAT_COMM; field && number < STAT_SIGIGNORE; number++)
		field = strchr(field + 1, ' ');
	return field && strtoull(field, NULL, 10) & SIGNAL_BIT(signal);
}
