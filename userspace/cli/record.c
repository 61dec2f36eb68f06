// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid record */
#include <pmuskid/record.h>

#include "cli.h"

#define DEFAULT_USER_STACK_SIZE 8192

static struct pmuskid_record_options record = { .output = "perf.data" };
static struct pmuskid_event event;
static const char *event_name, *call_graph, *clock_name;
static uint64_t ring_size, margin;
static bool quiet;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name, "the event (default: cycles, or cpu-clock without a PMU)"),
	{ 'c', "count", OPTION_NUMBER, &record.session.period, "N",
	  "a sample every N events exactly" },
	{ 'F', "freq", OPTION_NUMBER, &record.session.frequency, "HZ",
	  "about HZ samples a second, with a period that varies (default: 4000)" },
	{ 'o', "output", OPTION_OUTPUT, &record.output, "FILE",
	  "where to write (default: perf.data)" },
	{ 'p', "pid", OPTION_PID, &record.session.pid, "PID",
	  "a running process, with its threads and the children to come" },
	{ 'a', "all-cpus", OPTION_FLAG, &record.session.cpu_wide, NULL, "everything on every CPU" },
	{ 'C', "cpu", OPTION_TEXT, &record.session.cpus, "LIST",
	  "everything on these CPUs, as in 0-3,8; with -p, that process on them" },
	{ 'g', "call-graph", OPTION_MODE, &call_graph, "fp|dwarf",
	  "call stacks, by frame pointer (default) or from a copy of the stack" },
	{ 'k', "clockid", OPTION_TEXT, &clock_name, "CLOCK",
	  "the clock of the timestamps, such as monotonic for a JIT compiler" },
	{ 'd', "data", OPTION_FLAG, &record.session.memory, NULL,
	  "the data address and latency of a precise event, and IBS's registers" },
	{ 'b', "branch-any", OPTION_FLAG, &record.session.branches, NULL,
	  "the last branches taken (LBR)" },
	{ 'I', "intr-regs", OPTION_FLAG, &record.session.registers, NULL, "the general registers" },
	{ 0, "exact", OPTION_FLAG, &record.session.exact, NULL,
	  "no skid: interrupt early and step to each sample (default event: instructions)" },
	{ 0, "margin", OPTION_NUMBER, &margin, "N",
	  "with --exact, interrupt N events early (default: follow the overshoots)" },
	CLI_BACKEND(&record.session.backend),
	{ 0, "batch", OPTION_FLAG, &record.session.batch, NULL,
	  "msr: many PEBS records for each interrupt, and no landings" },
	{ 0, "ring-size", OPTION_NUMBER, &ring_size, "BYTES",
	  "each CPU's buffer, rounded up to a power of two" },
	{ 'q', "quiet", OPTION_FLAG, &quiet, NULL, "print no summary" },
	{},
};

/* As in perf: fp, dwarf, or dwarf,BYTES */
static int parse_call_graph(const char *mode, struct pmuskid_session_options *session)
{
	uint64_t size = DEFAULT_USER_STACK_SIZE;

	session->callchain = true;
	if (!*mode || !strcmp(mode, "fp"))
		return 0;
	if (strcmp(mode, "dwarf") != 0 &&
	    (!g_str_has_prefix(mode, "dwarf,") ||
	     !g_ascii_string_to_unsigned(mode + strlen("dwarf,"), 10, 1, UINT16_MAX - 7, &size,
					 NULL)))
		return fail(
			-EINVAL,
			"--call-graph takes fp, dwarf, or dwarf,BYTES with up to 65528 bytes, not '%s'",
			mode);
	session->user_stack_size = (size + 7) / 8 * 8;
	return 0;
}

static int parse_clock(const char *name, struct pmuskid_session_options *session)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{ "1", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic", CLOCK_MONOTONIC },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
	};
	const char *suffix = name + (g_str_has_prefix(name, "CLOCK_") ? strlen("CLOCK_") : 0);

	for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
		if (!g_ascii_strcasecmp(suffix, clocks[i].name)) {
			session->clock_id = clocks[i].id;
			return 0;
		}
	}
	return fail(-EINVAL, "--clockid takes monotonic or monotonic_raw, not '%s'", name);
}

static int run_record(char **operands)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	struct pmuskid_record_result result;
	g_autofree char *line = NULL;
	gsize size = 0;
	int err;

	if (record.session.period && record.session.frequency)
		return fail(-EINVAL, "give a period with -c or a frequency with -F, not both");
	if (ring_size > PMUSKID_MAX_RING)
		return fail(-EINVAL, "--ring-size can be at most %u", PMUSKID_MAX_RING);
	if ((call_graph && parse_call_graph(call_graph, &record.session)) ||
	    (clock_name && parse_clock(clock_name, &record.session)))
		return -EINVAL;
	if (margin > PMUSKID_MAX_PERIOD)
		return fail(-EINVAL, "--margin can be at most %llu", PMUSKID_MAX_PERIOD);
	if (record.session.exact && !event_name)
		event_name = "instructions:u";
	err = pmuskid_event_choose(event_name, record.session.batch ? "cycles:pp" : "cycles",
				   &event);
	if (err)
		return err;
	g_file_get_contents("/proc/self/cmdline", &line, &size, NULL);
	for (size_t at = 0; at < size; at += strlen(line + at) + 1)
		g_ptr_array_add(words, line + at);

	record.session.event = &event;
	record.session.margin = margin;
	record.session.cpu_wide |= record.session.cpus && !record.session.pid;
	if (ring_size)
		record.session.ring_size =
			MAX(1UL << g_bit_storage(ring_size - 1), PMUSKID_MIN_RING);
	record.command = operands;
	record.command_line = (char *const *)words->pdata;

	err = pmuskid_record(&record, &result);
	if (!err && !quiet)
		pmuskid_record_print(&record, &result, stderr);
	return err;
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample a program into a perf.data file",
	.usage = "[--] [COMMAND [ARG]...]",
	.details =
		"Recording ends with the command, with the process, or at Ctrl-C. With -p, -a or -C a command only sets how long it lasts. An earlier FILE is kept as FILE.old.\n\n"
		"Example: pmuskid record -e instructions:pp -c 100003 -- gzip -k big",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_record,
};
