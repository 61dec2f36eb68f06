// SPDX-License-Identifier: GPL-2.0-only
#include "help.h"

#define HELP_COLUMN 26

/* The cursor is at column @indent, where continuation lines start too. */
static void print_wrapped(const char *text, int indent)
{
	pmuskid_text_wrap(stdout, text, indent, indent, pmuskid_text_get_width(stdout) - 1);
}

static void print_option(const struct cli_option *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("%6s", "");

	column += printf("--%s", option->name);
	if (option->argument)
		column += printf(" %s", option->argument);
	if (column > HELP_COLUMN - 2) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", HELP_COLUMN - column, "");
	print_wrapped(option->help, HELP_COLUMN);
}

static const struct cli_option help_option = { 'h', "help", .help = "print this" };

void print_command_help(const struct command *command)
{
	printf("Usage: pmuskid %s [OPTION]...%s%s\n", command->name, command->usage ? " " : "",
	       command->usage ?: "");
	print_wrapped(command->summary, 0);
	putchar('\n');
	for (const struct cli_option *option = command->options; option->name; option++)
		print_option(option);
	print_option(&help_option);
	if (command->details) {
		putchar('\n');
		print_wrapped(command->details, 0);
	}
}

void print_command_list(const struct command *const *commands, size_t command_count)
{
	puts("Usage: pmuskid COMMAND [OPTION]...");
	print_wrapped("Measure, explain and correct the skid of performance-counter interrupts.",
		      0);
	putchar('\n');
	for (size_t i = 0; i < command_count; i++)
		print_wrapped(commands[i]->summary, printf("  %-12s", commands[i]->name));
	print_wrapped("\nRun 'pmuskid COMMAND --help' for its options. Start with 'pmuskid info'.",
		      0);
}
