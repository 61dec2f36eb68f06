/* SPDX-License-Identifier: GPL-2.0-only */
/* What report, annotate and diff have in common. */
#ifndef PMUSKID_CLI_REPORT_H
#define PMUSKID_CLI_REPORT_H

#include <pmuskid/report.h>

#include "cli.h"

struct report_arguments {
	struct pmuskid_report_options options;
	GPtrArray *calibrations;
	enum pmuskid_format format;
};

/* clang-format off */

/* From row @index on, the options of @parsed that apply to any number of recordings. */
#define CLI_PROFILE_OPTIONS(index, parsed)							\
	[index] = CLI_EVENT(&(parsed).options.event, "only this event of the recording"),	\
	{ 0, "calibration", OPTION_LIST, &(parsed).calibrations, "FILE",			\
	  "a skid saved by 'measure --json'; may be repeated" },				\
	{ 0, "comms", OPTION_TEXT, &(parsed).options.comms, "NAMES", "only these commands" },	\
	{ 0, "dsos", OPTION_TEXT, &(parsed).options.dsos, "NAMES",				\
	  "only these programs and libraries" }

/* All options of @parsed, as the first rows of a command that reads one recording. */
#define CLI_RECORDING_OPTIONS(parsed)								\
	[0] = { 'i', "input", OPTION_TEXT, &(parsed).options.input, "FILE",			\
	  "the recording (perf.data); - is standard input" },					\
	CLI_PROFILE_OPTIONS(1, parsed),								\
	{ 0, "pid", OPTION_TEXT, &(parsed).options.pids, "IDS", "only these processes" },	\
	{ 0, "tid", OPTION_TEXT, &(parsed).options.tids, "IDS", "only these threads" },		\
	CLI_JSON(&(parsed).format),								\
	CLI_CSV(&(parsed).format)

/* clang-format on */

int open_report(struct report_arguments *parsed, struct pmuskid_report **report);

#endif
