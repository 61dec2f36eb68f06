/* SPDX-License-Identifier: GPL-2.0-only */
/* The description of a command. Its option table drives both parsing and --help. */
#ifndef PMUSKID_CLI_H
#define PMUSKID_CLI_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <glib.h>

#include <pmuskid/text.h>

#define fail(err, ...) (pmuskid_set_error(__VA_ARGS__), (err))

enum option_type {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_OUTPUT,	 /* const char *: a file to write, or "-" for standard output */
	OPTION_MODE,	 /* const char *: one of the argument's "a|b", or "" if none follows */
	OPTION_LIST,	 /* GPtrArray * of const char *, NULL until the first use */
	OPTION_NUMBER,	 /* uint64_t, from 1; decimal or 0x, and 10k, 5M, 1G */
	OPTION_INDEX,	 /* uint64_t, from 0 */
	OPTION_FRACTION, /* double, above 0 and below 1, from 0.99, 1e-6 or 95% */
	OPTION_PID,	 /* pid_t */
	OPTION_DURATION, /* uint64_t nanoseconds, from 500ns, 20us, 5ms or 1.5s */
	OPTION_BACKEND,	 /* enum pmuskid_backend */
	OPTION_JSON,	 /* sets an enum pmuskid_format */
	OPTION_CSV,
};

struct cli_option {
	char letter; /* or 0 */
	const char *name;
	enum option_type type;
	void *value;
	const char *argument; /* its name in the help; NULL if there is none */
	const char *help;
};

#define CLI_EVENT(value, help) { 'e', "event", OPTION_TEXT, value, "EVENT", help }
#define CLI_BACKEND(value) \
	{ 0, "backend", OPTION_BACKEND, value, "NAME", "auto (default), perf, msr or user" }
#define CLI_JSON(value) { 0, "json", OPTION_JSON, value, NULL, "print JSON" }
#define CLI_CSV(value) { 0, "csv", OPTION_CSV, value, NULL, "print CSV" }

enum operands {
	OPERANDS_NONE,
	OPERANDS_ANY,	  /* mixed with the options */
	OPERANDS_COMMAND, /* the first one ends the options */
};

struct command {
	const char *name;
	const char *summary;		  /* one line */
	const char *usage;		  /* what follows "[OPTION]..." */
	const char *details;		  /* more help, with an example; may be NULL */
	const struct cli_option *options; /* ends with {} */
	enum operands operands;
	bool streams;	    /* a line is a record, and is never wrapped */
	bool interruptible; /* Ctrl-C and SIGTERM call pmuskid_interrupt() */
	/* Gets the operands, NULL-terminated. Returns a library error, or else the exit status. */
	int (*run)(char **operands);
};

extern const struct command info_command;
extern const struct command measure_command;
extern const struct command record_command;
extern const struct command dump_command;
extern const struct command report_command;
extern const struct command annotate_command;
extern const struct command diff_command;
extern const struct command experiment_command;
extern const struct command margin_command;
extern const struct command compare_command;
extern const struct command stop_command;
extern const struct command time_command;
extern const struct command trace_command;
extern const struct command tick_command;
extern const struct command status_command;

/* Where a command prints its result: stdout, or a wrapper that fits text to the terminal. */
extern FILE *result_stream;

/* Sets @input from the option -i, else from the one operand, else to perf.data. */
int get_input_operand(char **operands, const char **input);

#endif
