// SPDX-License-Identifier: LGPL-2.1-or-later
/* The rings hold complete perf.data records, so recording writes them without decoding them. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "base/cancel.h"
#include "base/fd.h"
#include "base/log.h"
#include "build_id_cache.h"
#include "describe.h"
#include "landing/host.h"
#include "periods.h"
#include "pmu/session/session.h"
#include "process/process.h"
#include "record.h"

/* The rings are drained at least this often, which bounds the data that SIGKILL can lose. */
constexpr int DRAIN_INTERVAL_MS = 250;
constexpr int FIRST_DRAIN_INTERVAL_MS = 4;
constexpr int SIGTERM_TIMEOUT_MS = 2000;

struct recording {
	const struct pmuskid_record_options *options;
	struct pmuskid_session *session;
	struct writer *writer;
	struct synthesis synthesis;
	struct build_id_cache *build_id_cache;
	json_t *note;
	struct process command;
	struct periods periods;
	int target_pidfd; /* of options->session.pid, or -1 */
	int *unnamed_fd;  /* for record_to_unnamed_file(), or NULL */
};

static bool has_command(const struct pmuskid_record_options *options)
{
	return options->command && *options->command;
}

static bool is_command_sampled(const struct pmuskid_record_options *options)
{
	return !options->session.pid && !options->session.cpu_wide;
}

static int open_target(struct recording *recording)
{
	const struct pmuskid_record_options *options = recording->options;
	pid_t pid = options->session.pid;

	if (pid && options->session.cpu_wide)
		return fail(-EINVAL, "record a process or whole CPUs, not both");
	if (is_command_sampled(options) && !has_command(options))
		return fail(
			-EINVAL,
			"name a command to run after --, a process with -p, or CPUs with -a or -C");
	if (!pid)
		return 0;
	recording->target_pidfd = pidfd_open(pid, 0);
	if (recording->target_pidfd >= 0)
		return 0;
	if (errno == ESRCH || errno == EINVAL || errno == ENOENT)
		return fail(-ESRCH, "there is no process %d; a thread id is not accepted", pid);
	return fail_errno("cannot open process %d", pid);
}

static int spawn_command(struct recording *recording)
{
	const struct spawn_options options = { .argv = recording->options->command,
					       .redirects_stdout = recording->unnamed_fd };

	return has_command(recording->options) ? process_spawn(&recording->command, &options) : 0;
}

static int open_session_and_spawn(struct recording *recording)
{
	struct pmuskid_session_options options = recording->options->session;
	int err;

	options.sideband = true;
	options.inherit = !options.cpu_wide;
	options.threads = options.pid;
	options.on_exec = is_command_sampled(recording->options);
	if (options.on_exec && session_needs_template(&options)) {
		err = pmuskid_session_open(&options, &recording->session);
		if (err)
			return err;
		return spawn_command(recording);
	}
	err = spawn_command(recording);
	if (err)
		return err;
	if (options.on_exec)
		options.pid = recording->command.pid;
	return pmuskid_session_open(&options, &recording->session);
}

static int write_records(const struct iovec *iov, int iov_count, void *context)
{
	struct recording *recording = context;
	const struct perf_event_header *first = iov->iov_base;
	uint64_t sample_type = recording->synthesis.attr->sample_type;

	if (!iov->iov_len)
		return 0;
	if (first->type != PERF_RECORD_SAMPLE || recording->session->is_draining_mixed_records)
		build_id_cache_scan(recording->build_id_cache, iov, iov_count);
	if (sample_type & PERF_SAMPLE_PERIOD)
		periods_scan(&recording->periods, sample_type, iov, iov_count,
			     writer_get_size(recording->writer));
	return writer_append(recording->writer, iov, iov_count);
}

static int write_synthesized_records(struct recording *recording)
{
	GByteArray *records = recording->synthesis.records;
	int err = write_records(&(struct iovec){ records->data, records->len }, 1, recording);

	g_byte_array_set_size(records, 0);
	return err;
}

static int start_recording(struct recording *recording)
{
	const struct pmuskid_record_options *options = recording->options;
	struct synthesis *synthesis = &recording->synthesis;
	pid_t command_pid = recording->command.pid;
	int err;

	recording->note = describe_session(recording->writer, options, recording->session);
	if (!recording->unnamed_fd)
		landing_add_host_model(recording->note);
	err = writer_begin(recording->writer, recording->note);
	if (err)
		return err;
	synthesis->attr = pmuskid_session_attr(recording->session, 0, NULL, NULL);
	recording->build_id_cache = build_id_cache_new(synthesis->attr, options->session.cpu_wide);
	/* Only the user back end has frequency mode; the module starts each task at a random point. */
	if (synthesis->attr->freq && synthesis->attr->inherit)
		periods_track_last_samples(&recording->periods);
	synthesize_kernel(synthesis, writer_get_feature(recording->writer, FEATURE_BUILD_ID));
	if (is_command_sampled(options)) {
		/* Counting starts shortly before exec sets the command's name. */
		synthesize_comm(synthesis, command_pid, command_pid, "pmuskid-exec");
	} else {
		/* With the session started first, every mapping is in a record or in /proc. */
		err = pmuskid_session_start(recording->session);
		if (err)
			return err;
		synthesize_processes(synthesis, options->session.pid ?: -1);
	}
	err = write_synthesized_records(recording);
	if (!err)
		err = writer_checkpoint(recording->writer);
	if (!err && has_command(options))
		err = process_start(&recording->command);
	if (!err)
		err = writer_commit(recording->writer);
	if (err || !recording->unnamed_fd)
		return err;
	*recording->unnamed_fd = open(options->output, O_RDONLY | O_CLOEXEC);
	err = *recording->unnamed_fd < 0 ? fail_errno("cannot open %s", options->output) : 0;
	unlink(options->output);
	return err;
}

static int drain_rings(struct recording *recording)
{
	static const struct perf_event_header round_end = { RECORD_FINISHED_ROUND, 0,
							    sizeof(round_end) };
	uint64_t initial_size = writer_get_size(recording->writer);
	int err = pmuskid_session_drain(recording->session, write_records, recording);

	if (err || writer_get_size(recording->writer) == initial_size)
		return err;
	err = writer_append_bytes(recording->writer, &round_end, sizeof(round_end));
	if (err)
		return err;
	return writer_checkpoint(recording->writer);
}

static int record_until_end(struct recording *recording)
{
	struct pollfd poll_fds[] = {
		{ .fd = recording->command.pid ? recording->command.pidfd : -1, .events = POLLIN },
		{ .fd = recording->target_pidfd, .events = POLLIN },
		{ .fd = pmuskid_session_fd(recording->session), .events = POLLIN },
	};
	bool has_ended = false;
	int err = 0;

	/* Short intervals at first put the program's mappings in the file before most samples. */
	for (int timeout_ms = FIRST_DRAIN_INTERVAL_MS; !err && !has_ended;
	     timeout_ms = MIN(4 * timeout_ms, DRAIN_INTERVAL_MS)) {
		if (poll(poll_fds, G_N_ELEMENTS(poll_fds), timeout_ms) < 0 && errno != EINTR)
			return fail_errno("cannot wait for samples");
		has_ended = poll_fds[0].revents || poll_fds[1].revents || is_cancelled();
		if (has_ended)
			err = pmuskid_session_stop(recording->session);
		if (!err)
			err = drain_rings(recording);
	}
	return err;
}

/* The sum of the samples' periods, or PMUSKID_UNKNOWN if it is not comparable with the count. */
static int64_t get_sampled_count(const struct recording *recording,
				 const struct pmuskid_stats *stats)
{
	const struct pmuskid_event *event = &recording->session->event;
	const struct perf_event_attr *attr = recording->synthesis.attr;

	/* A clock and IBS count at every privilege level; :u and :k only discard their samples. */
	if ((event->cause == PMUSKID_CAUSE_CLOCK ||
	     event->encodings[0].precision == PMUSKID_PRECISION_IBS) &&
	    !(event->user && event->kernel))
		return PMUSKID_UNKNOWN;
	if (attr->sample_type & PERF_SAMPLE_PERIOD)
		return (int64_t)recording->periods.sum;
	return (int64_t)(stats->delivered * attr->sample_period);
}

static int write_stats(struct recording *recording, struct pmuskid_record_result *result)
{
	int err = pmuskid_session_stats(recording->session, &result->stats);
	json_t *stats;

	if (err)
		return err;
	if (recording->periods.last_samples && !result->stats.dropped &&
	    get_sampled_count(recording, &result->stats) != PMUSKID_UNKNOWN)
		err = periods_distribute_remainder(&recording->periods, result->stats.count,
						   recording->writer);
	if (err)
		return err;
	result->accounted = get_sampled_count(recording, &result->stats);
	stats = describe_stats(&result->stats, result->backend);
	json_set_members(stats, "sampled_count", result->accounted, "dropped_sideband",
			 result->stats.dropped_sideband);
	json_object_set_new(recording->note, "stats", stats);
	/* For the user back end, the kernel has written these records itself. */
	if (result->backend != PMUSKID_BACKEND_USER)
		synthesize_losses(&recording->synthesis, PMUSKID_SAMPLE_ID(0), &result->stats);
	return write_synthesized_records(recording);
}

/* Completes the file as far as possible. @earlier_error has priority over any later one. */
static int finish_recording(struct recording *recording, int earlier_error,
			    struct pmuskid_record_result *result)
{
	g_autofree char *earlier_message = g_strdup(pmuskid_error());
	int stats_error, finish_error, err;

	if (earlier_error)
		pmuskid_session_stop(recording->session);
	result->backend = pmuskid_session_backend(recording->session);
	stats_error = write_stats(recording, result);
	build_id_cache_finish(recording->build_id_cache, recording->writer);
	finish_error = writer_finish(recording->writer, recording->note);
	result->size = writer_get_size(recording->writer);
	err = earlier_error ?: finish_error ?: stats_error;
	if (!err)
		return 0;
	return fail(err, "%s; %s holds what was recorded until then",
		    earlier_error ? earlier_message : pmuskid_error(), recording->options->output);
}

/* Returns its exit status, or -1 if it was terminated. After a recording error it may finish. */
static int end_command(struct process *command, bool has_recording_failed)
{
	if (has_recording_failed && !process_poll_exit(command, 0))
		log_info("recording has stopped: %s; waiting for %s", pmuskid_error(),
			 command->name);
	while (has_recording_failed && !is_cancelled() &&
	       !process_poll_exit(command, DRAIN_INTERVAL_MS))
		;
	if (process_poll_exit(command, 0) && !is_cancelled()) {
		int status = process_wait(command);

		return MAX(status, -1);
	}

	/* The terminal has sent SIGINT to the command too, so its handler gets time to run. */
	if (!process_poll_exit(command, DRAIN_INTERVAL_MS))
		kill(command->pid, SIGTERM);
	if (process_poll_exit(command, SIGTERM_TIMEOUT_MS)) {
		process_wait(command);
	} else {
		log_info("%s (process %d) ignores SIGTERM, and is left running", command->name,
			 command->pid);
		process_close(command);
	}
	return -1;
}

/* @fd is NULL for pmuskid_record(). */
int record_to_unnamed_file(const struct pmuskid_record_options *options,
			   struct pmuskid_record_result *result, int *fd)
{
	CANCEL_SCOPE;
	struct recording recording = { .options = options,
				       .synthesis.records = g_byte_array_new(),
				       .target_pidfd = -1,
				       .unnamed_fd = fd };
	int err = open_target(&recording);

	*result = (struct pmuskid_record_result){ .accounted = PMUSKID_UNKNOWN,
						  .command_status = -1 };
	if (fd)
		*fd = -1;
	if (!err)
		err = writer_open_recording(options->output, options->command, &recording.writer);
	if (!err)
		err = open_session_and_spawn(&recording);
	if (!err)
		err = start_recording(&recording);
	if (!err) {
		err = finish_recording(&recording, record_until_end(&recording), result);
		g_clear_pointer(&recording.session, pmuskid_session_close);
		if (has_command(options))
			result->command_status = end_command(&recording.command, err);
	} else {
		pmuskid_session_close(recording.session);
		if (recording.command.pid)
			process_wait(&recording.command);
	}
	close_if_valid(&recording.target_pidfd);
	build_id_cache_free(recording.build_id_cache);
	periods_clear(&recording.periods);
	writer_free(recording.writer);
	json_decref(recording.note);
	g_byte_array_unref(recording.synthesis.records);
	return err;
}

int pmuskid_record(const struct pmuskid_record_options *options,
		   struct pmuskid_record_result *result)
{
	return record_to_unnamed_file(options, result, NULL);
}
