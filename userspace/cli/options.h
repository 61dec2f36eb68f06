/* SPDX-License-Identifier: GPL-2.0-only */
/* Option parsing, from a command's table. */
#ifndef PMUSKID_CLI_OPTIONS_H
#define PMUSKID_CLI_OPTIONS_H

#include "cli.h"

struct parsed_options {
	char **operands;
	bool requests_help;
	bool prints_data; /* standard output is for a program to read, so lines are not wrapped */
	bool writes_file;
};

[[nodiscard]] int parse_options(const struct command *command, int argc, char **argv,
				struct parsed_options *parsed);

#endif
