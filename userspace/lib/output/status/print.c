// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sessions and their changes, as text and JSON. */
#include <pwd.h>

#include <pmuskid/status.h>

#include "base/text.h"
#include "output/result/print.h"
#include "pmu/backend.h"

static const char *const state_names[] = { "stopped", "running", "disarmed" };
static const char *const change_names[] = { "open",	 "start",    "stop",
					    "throttled", "disarmed", "close" };

/* A newer module may send values that have no name here. */
#define GET_NAME(names, value) ((value) < G_N_ELEMENTS(names) ? (names)[value] : "unknown")

static double get_sample_rate(const struct pmuskid_session_status *session)
{
	return 1e9 * (double)session->stats.produced / (double)MAX(session->age, 1);
}

static json_t *session_counter_to_json(const struct pmuskid_session_status *session)
{
	if (!session->backend)
		return json_null();
	return counter_to_json(&session->counter, session->backend == PMUSKID_BACKEND_MSR);
}

static json_t *session_to_json(const struct pmuskid_session_status *session)
{
	const struct pmuskid_stats *stats = &session->stats;
	json_t *json =
		json_make_object("id", session->id, "kind", session->kind, "backend",
				 session->backend ? pmuskid_backend_name(session->backend) : NULL,
				 "state", GET_NAME(state_names, session->state), "reason",
				 get_reason_name(session->reason ?: stats->reason));
	json_auto_t *details = json_make_object(
		"command", session->comm, "counter", session_counter_to_json(session), "pid",
		session->pid, "uid", session->uid, "target",
		session->target < 0 ? PMUSKID_UNKNOWN : session->target, "period", session->period,
		"age_ns", session->age, "count", stats->count, "samples", stats->produced,
		"samples_per_second", (int64_t)get_sample_rate(session), "dropped", stats->dropped,
		"lost", stats->lost, "late", stats->late, "throttled", stats->throttled);
	const char *key;
	json_t *value;

	json_object_foreach(details, key, value)
		json_object_set(json, key, session->detailed ? value : json_null());
	return json;
}

static void print_title(const struct pmuskid_session_status *session, FILE *out)
{
	const struct passwd *user = session->detailed ? getpwuid(session->uid) : NULL;
	g_autofree char *comm = pmuskid_text_escape(session->comm);

	fprintf(out, "session %" PRIu64 " (%s%s%s) of ", session->id, session->kind,
		session->backend ? ", " : "",
		session->backend ? pmuskid_backend_name(session->backend) : "");
	if (!session->detailed)
		fputs("an owner not shown", out);
	else if (user)
		fprintf(out, "%s, pid %d, user %s", comm, session->pid, user->pw_name);
	else
		fprintf(out, "%s, pid %d, uid %u", comm, session->pid, session->uid);
}

static void print_reason(unsigned int reason, const char *prefix, FILE *out)
{
	if (!reason)
		return;
	fail_reason(reason, 0);
	fprintf(out, "%s%s", prefix, pmuskid_error());
}

static void print_session(const struct pmuskid_session_status *session, FILE *out)
{
	const struct pmuskid_stats *stats = &session->stats;
	json_auto_t *counter = session_counter_to_json(session);

	fprintf(out, "%-9s", GET_NAME(state_names, session->state));
	print_title(session, out);
	print_reason(session->reason ?: stats->reason, "\n         ", out);
	fputc('\n', out);
	if (!session->detailed || !session->backend)
		return;
	fprintf(out, "         %s, period %" PRIu64 ", on ", json_string_value(counter),
		session->period);
	if (session->target < 0)
		fputs("whole CPUs\n", out);
	else
		fprintf(out, "task %d\n", session->target);
	fprintf(out,
		"         %llu samples, %.0f a second; %llu dropped, %llu lost, %llu late, %llu throttled\n",
		stats->produced, get_sample_rate(session), stats->dropped, stats->lost, stats->late,
		stats->throttled);
}

void pmuskid_status_print(const struct pmuskid_session_status *sessions, size_t count,
			  enum pmuskid_format format, FILE *out)
{
	if (format == PMUSKID_FORMAT_JSON)
		return result_print(
			json_set_members(result_new("status", machine_to_json()), "sessions",
					 json_make_array(session_to_json, sessions, count)),
			out);
	if (!count)
		fputs("No sessions.\n", out);
	for (size_t i = 0; i < count; i++)
		print_session(&sessions[i], out);
}

void pmuskid_change_print(enum pmuskid_change change, const struct pmuskid_session_status *session,
			  enum pmuskid_format format, FILE *out)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *time = format == PMUSKID_FORMAT_JSON ? g_date_time_format_iso8601(now) :
								g_date_time_format(now, "%T");

	if (format == PMUSKID_FORMAT_JSON)
		return result_print(json_make_object("time", time, "change",
						     GET_NAME(change_names, change), "session",
						     session_to_json(session)),
				    out);
	fprintf(out, "%s %-10s", time, GET_NAME(change_names, change));
	print_title(session, out);
	print_reason(change == PMUSKID_CHANGE_DISARMED ? session->reason : 0, ": ", out);
	fputc('\n', out);
}
