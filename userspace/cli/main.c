// SPDX-License-Identifier: GPL-2.0-only
/* Finds the command, and turns its return value into a message and an exit status. */
#include "help.h"
#include "options.h"
#include "signals.h"

enum {
	EXIT_USAGE = 2,
	EXIT_IMPOSSIBLE = 3,
};

/* In the order of --help */
static const struct command *const commands[] = {
	&info_command,	   &measure_command, &record_command,	  &dump_command,   &report_command,
	&annotate_command, &diff_command,    &experiment_command, &margin_command, &compare_command,
	&stop_command,	   &time_command,    &trace_command,	  &tick_command,   &status_command,
};

FILE *result_stream;

static void print_progress(const char *label, uint64_t done, uint64_t total)
{
	static bool is_displayed;

	if (total)
		fprintf(stderr, "\r%s: %" PRIu64 " of %" PRIu64 "\033[K", label, done, total);
	else if (is_displayed)
		fputs("\r\033[K", stderr);
	is_displayed = total;
}

static void print_message(const char *text)
{
	g_autofree char *escaped = pmuskid_text_escape(text);

	print_progress(NULL, 0, 0);
	fprintf(stderr, "pmuskid: %s\n", escaped);
}

static int run_command(const struct command *command, int argc, char **argv)
{
	struct parsed_options parsed;
	int ret = parse_options(command, argc, argv, &parsed);

	if (ret)
		return fail(ret, "%s (see 'pmuskid %s --help')", pmuskid_error(), command->name);
	if (parsed.requests_help) {
		print_command_help(command);
		return 0;
	}
	result_stream = parsed.prints_data ? stdout : pmuskid_text_open_wrapper(stdout) ?: stdout;
	pmuskid_operation_begin();
	set_up_signals(command->interruptible);
	if (parsed.writes_file)
		defer_sigpipe();
	ret = command->run(parsed.operands);
	pmuskid_operation_end();
	if (result_stream != stdout)
		fclose(result_stream);
	return ret;
}

static int dispatch_command(int argc, char **argv)
{
	static const char *const help_words[] = { "--help", "-h", "help", NULL };
	static const char *const version_words[] = { "--version", "-V", "version", NULL };
	char *help_arguments[] = { argc > 1 ? argv[1] : "", "--help", NULL };
	const char *names[G_N_ELEMENTS(commands) + 1] = {};

	if (!argc || (argc == 1 && g_strv_contains(help_words, argv[0]))) {
		print_command_list(commands, G_N_ELEMENTS(commands));
		return argc ? 0 : EXIT_USAGE;
	}
	if (g_strv_contains(help_words, argv[0])) {
		argc = 2;
		argv = help_arguments;
	}
	if (g_strv_contains(version_words, argv[0])) {
		printf("pmuskid %s\n", pmuskid_version());
		return 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		names[i] = commands[i]->name;
		if (!strcmp(argv[0], names[i]))
			return run_command(commands[i], argc, argv);
	}
	return pmuskid_fail_unknown("command", argv[0], names);
}

int main(int argc, char **argv)
{
	int ret;

	pmuskid_set_notice(print_message);
	if (isatty(STDERR_FILENO))
		pmuskid_set_progress(print_progress);
	ret = dispatch_command(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && ret >= 0)
		ret = pmuskid_set_errno_error("cannot write the results");
	deliver_deferred_sigpipe();
	if (ret >= 0)
		return ret;

	print_message(pmuskid_error());
	switch (-ret) {
	case EINVAL:
		return EXIT_USAGE;
	case EOPNOTSUPP:
	case ENODEV:
	case EBUSY:
	case EPERM:
		return EXIT_IMPOSSIBLE;
	default:
		return EXIT_FAILURE;
	}
}
