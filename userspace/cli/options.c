// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>

#include <pmuskid/session.h>

#include "options.h"

#define FIRST_LONG_KEY 256

static int parse_duration(const char *option, const char *text, uint64_t *ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *end;
	double value = g_ascii_strtod(text, &end);

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++, value *= 1000) {
		if (!strcmp(end, units[i]) && value >= 1 && value < 1e18) {
			*ns = (uint64_t)(value + 0.5);
			return 0;
		}
	}
	return fail(-EINVAL, "--%s takes a time with its unit, such as 20us, 5ms or 1.5s, not '%s'",
		    option, text);
}

static int parse_fraction(const char *option, const char *text, double *fraction)
{
	char *end;

	*fraction = g_ascii_strtod(text, &end);
	if (*end == '%') {
		*fraction /= 100;
		end++;
	}
	if (*end || !(*fraction > 0 && *fraction < 1))
		return fail(
			-EINVAL,
			"--%s takes a share between 0 and 1, such as 0.99, 1e-6 or 95%%, not '%s'",
			option, text);
	return 0;
}

static int set_format(enum pmuskid_format *format, enum pmuskid_format requested)
{
	if (*format != PMUSKID_FORMAT_TEXT && *format != requested)
		return fail(-EINVAL, "give --json or --csv, not both");
	*format = requested;
	return 0;
}

static int set_option(const struct cli_option *option, char *text)
{
	g_autofree char *name = g_strconcat("--", option->name, NULL);
	GPtrArray **list = option->value;
	uint64_t number;
	int err;

	switch (option->type) {
	case OPTION_FLAG:
		*(bool *)option->value = true;
		break;
	case OPTION_TEXT:
	case OPTION_OUTPUT:
		if (!*text)
			return fail(-EINVAL, "--%s needs a value", option->name);
		*(const char **)option->value = text;
		break;
	case OPTION_MODE:
		*(const char **)option->value = text ?: "";
		break;
	case OPTION_LIST:
		if (!*list)
			*list = g_ptr_array_new();
		g_ptr_array_add(*list, text);
		break;
	case OPTION_NUMBER:
	case OPTION_INDEX:
		return pmuskid_parse_number(name, text, option->type == OPTION_NUMBER,
					    option->value);
	case OPTION_PID:
		err = pmuskid_parse_number(name, text, 1, &number);
		if (err)
			return err;
		if (number > INT32_MAX)
			return fail(-EINVAL, "--%s: %s is not a process id", option->name, text);
		*(pid_t *)option->value = (pid_t)number;
		break;
	case OPTION_FRACTION:
		return parse_fraction(option->name, text, option->value);
	case OPTION_DURATION:
		return parse_duration(option->name, text, option->value);
	case OPTION_BACKEND:
		return pmuskid_backend_parse(text, option->value);
	case OPTION_JSON:
		return set_format(option->value, PMUSKID_FORMAT_JSON);
	case OPTION_CSV:
		return set_format(option->value, PMUSKID_FORMAT_CSV);
	}
	return 0;
}

static int fail_unknown_option(const struct command *command, const char *word)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, TRUE);
	g_autofree char *typed = g_strndup(word, strcspn(word, "="));

	if (optopt >= FIRST_LONG_KEY)
		return fail(-EINVAL, "%s takes no value", typed);
	if (optopt)
		return fail(-EINVAL, "unknown option '-%c'", optopt);
	g_ptr_array_add(names, g_strdup("--help"));
	for (const struct cli_option *option = command->options; option->name; option++)
		g_ptr_array_add(names, g_strconcat("--", option->name, NULL));
	return pmuskid_fail_unknown("option", typed, (const char *const *)names->pdata);
}

/* Whether @word, up to any comma, is one of the modes of @option rather than an operand */
static bool is_mode(const struct cli_option *option, const char *word)
{
	g_auto(GStrv) modes = g_strsplit(option->argument, "|", 0);
	g_autofree char *name = g_strndup(word, strcspn(word, ","));

	return g_strv_contains((const char *const *)modes, name);
}

int parse_options(const struct command *command, int argc, char **argv,
		  struct parsed_options *parsed)
{
	g_autoptr(GString) letters =
		g_string_new(command->operands == OPERANDS_COMMAND ? "+:" : ":");
	g_autoptr(GArray) long_options = g_array_new(TRUE, TRUE, sizeof(struct option));
	const struct cli_option *options = command->options;
	struct option entry = { .name = "help", .val = 'h' };
	uint64_t seen_mask = 0;
	int key, i, err;

	*parsed = (struct parsed_options){ .prints_data = command->streams };
	g_array_append_val(long_options, entry);
	g_string_append_c(letters, 'h');
	for (i = 0; options[i].name; i++) {
		entry = (struct option){ options[i].name, !!options[i].argument, NULL,
					 FIRST_LONG_KEY + i };
		if (options[i].type == OPTION_MODE)
			entry.has_arg = optional_argument;
		g_array_append_val(long_options, entry);
		if (options[i].letter)
			g_string_append_printf(letters, "%c%s", options[i].letter,
					       entry.has_arg == required_argument ? ":" : "");
	}

	while ((key = getopt_long(argc, argv, letters->str, (void *)long_options->data, NULL)) !=
	       -1) {
		if (key == 'h') {
			parsed->requests_help = true;
			return 0;
		}
		if (key == ':')
			return fail(-EINVAL, "%s needs a value", argv[optind - 1]);
		if (key == '?')
			return fail_unknown_option(command, argv[optind - 1]);
		for (i = 0; key != FIRST_LONG_KEY + i && key != options[i].letter; i++)
			;
		if (options[i].type == OPTION_MODE && !optarg) {
			if (key >= FIRST_LONG_KEY && optind < argc &&
			    is_mode(&options[i], argv[optind]))
				optarg = argv[optind++];
			else if (*(const char **)options[i].value)
				continue;
		}
		/* Keeping only the last of two values would silently drop the other. */
		if (options[i].argument && options[i].type != OPTION_LIST && seen_mask & 1ULL << i)
			return fail(-EINVAL, "--%s can be given only once", options[i].name);
		seen_mask |= (uint64_t)!!optarg << i;
		if (options[i].type == OPTION_OUTPUT && strcmp(optarg, "-") != 0)
			parsed->writes_file = true;
		else if (options[i].type == OPTION_OUTPUT || options[i].type == OPTION_JSON ||
			 options[i].type == OPTION_CSV)
			parsed->prints_data = true;
		err = set_option(&options[i], optarg);
		if (err)
			return err;
	}
	if (command->operands == OPERANDS_NONE && optind < argc)
		return fail(-EINVAL, "unexpected argument '%s'", argv[optind]);
	parsed->operands = argv + optind;
	return 0;
}

int get_input_operand(char **operands, const char **input)
{
	if (*operands && (*input || operands[1]))
		return fail(-EINVAL, "this command reads one recording, and '%s' is a second",
			    operands[*input ? 0 : 1]);
	*input = *input ?: *operands ?: "perf.data";
	return 0;
}
