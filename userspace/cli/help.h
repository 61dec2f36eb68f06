/* SPDX-License-Identifier: GPL-2.0-only */
/* The output of --help. */
#ifndef PMUSKID_CLI_HELP_H
#define PMUSKID_CLI_HELP_H

#include "cli.h"

void print_command_list(const struct command *const *commands, size_t command_count);
void print_command_help(const struct command *command);

#endif
