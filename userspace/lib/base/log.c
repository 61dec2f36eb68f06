// SPDX-License-Identifier: LGPL-2.1-or-later
/* The error text, messages and progress. */
#include "format.h"
#include "log.h"

#define PROGRESS_INTERVAL_US 250000

static thread_local char error_text[1024];
static void (*message_callback)(const char *text);
static void (*progress_callback)(const char *label, uint64_t done, uint64_t total);

const char *pmuskid_version(void)
{
	return PMUSKID_VERSION;
}

const char *pmuskid_error(void)
{
	return error_text;
}

void pmuskid_set_error(const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	g_strlcpy(error_text, text, sizeof(error_text));
}

int pmuskid_set_errno_error(const char *format, ...)
{
	int err = errno;
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	pmuskid_set_error("%s: %s", text, g_strerror(err));
	if (err == EINVAL || err == EOPNOTSUPP || err == ENODEV || err == EBUSY || err == EPERM)
		return -EIO;
	return -err;
}

void pmuskid_set_notice(void (*callback)(const char *text))
{
	message_callback = callback;
}

void log_info(const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	if (message_callback)
		message_callback(text);
}

void pmuskid_set_progress(void (*callback)(const char *label, uint64_t done, uint64_t total))
{
	progress_callback = callback;
}

void report_progress(const char *label, uint64_t done, uint64_t total)
{
	static thread_local int64_t next_update_us;
	int64_t now_us;

	if (!progress_callback)
		return;
	if (!total) {
		next_update_us = 0;
		progress_callback(label, done, 0);
		return;
	}
	now_us = g_get_monotonic_time();
	if (now_us < next_update_us)
		return;
	/* The first call only sets the deadline, so that a short run displays nothing. */
	if (next_update_us)
		progress_callback(label, done, total);
	next_update_us = now_us + PROGRESS_INTERVAL_US;
}
