// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/measure.h>

#include "cli.h"

static struct pmuskid_measure_options measure;
static enum pmuskid_format format;
static const char *event_name;
static const char *each_path;
static const char *asm_text, *asm_path;
static GPtrArray *axes;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name, "what to count (default: instructions, or cpu-clock without a PMU)"),
	CLI_BACKEND(&measure.backend),
	{ 'n', "samples", OPTION_NUMBER, &measure.samples, "N",
	  "how many (default: 10000, or what 1.5 s allow; all of a command's)" },
	{ 'c', "count", OPTION_NUMBER, &measure.period, "N",
	  "events from arming to overflow (default: few, and varied)" },
	{ 'C', "cpu", OPTION_TEXT, &measure.cpus, "LIST",
	  "run on the first of these CPUs of each core type" },
	{ 0, "probe", OPTION_TEXT, &measure.probe, "NAME",
	  "nops, branches, loads, stall, divide, miss, mispredict or syscall (default: the event's)" },
	{ 0, "asm", OPTION_TEXT, &asm_text, "TEXT",
	  "a probe of your own, for the system's assembler: the body of a loop" },
	{ 0, "asm-file", OPTION_TEXT, &asm_path, "FILE", "the same from a file" },
	{ 0, "sweep", OPTION_LIST, &axes, "KEY=A,B",
	  "measure each event, period, cpu, precision, backend or probe; may be repeated" },
	{ 0, "reach", OPTION_NUMBER, &measure.reach, "N",
	  "instructions to wait for each interrupt (default: 16777216)" },
	{ 0, "each", OPTION_OUTPUT, &each_path, "FILE", "also write every sample to FILE, as CSV" },
	CLI_JSON(&format),
	CLI_CSV(&format),
	{},
};

static int run_once(void)
{
	const char *const probe_inputs[] = { asm_path, NULL };
	const char *const *inputs = (const char *const *)measure.command ?: probe_inputs;
	bool is_each_on_stdout = !g_strcmp0(each_path, "-");
	struct pmuskid_measurement *measurement;
	struct pmuskid_event event;
	int err;

	if (is_each_on_stdout && format != PMUSKID_FORMAT_TEXT)
		return fail(-EINVAL, "--each - takes standard output, so --json and --csv cannot");
	err = pmuskid_event_choose(event_name, "instructions", &event);
	if (err)
		return err;
	measure.event = &event;
	err = each_path ? pmuskid_measure_to_file(&measure, each_path, inputs, &measurement) :
			  pmuskid_measure(&measure, &measurement);
	if (err)
		return err;
	if (!is_each_on_stdout)
		pmuskid_measurement_print(measurement, format, result_stream);
	pmuskid_measurement_free(measurement);
	return 0;
}

static int run_sweep(void)
{
	struct pmuskid_sweep *sweep;
	int err;

	if (each_path)
		return fail(-EINVAL, "--each takes a single measurement, so no --sweep");
	g_ptr_array_add(axes, NULL);
	err = pmuskid_sweep_run(&measure, event_name, (const char *const *)axes->pdata, &sweep);
	if (err)
		return err;
	pmuskid_sweep_print(sweep, format, result_stream);
	pmuskid_sweep_free(sweep);
	return 0;
}

static int run_measure(char **operands)
{
	struct pmuskid_probe_code *code = NULL;
	int err = 0;

	if (!!asm_text + !!asm_path + !!measure.probe > 1)
		return fail(-EINVAL, "give only one of --probe, --asm and --asm-file");
	if (asm_text)
		err = pmuskid_probe_assemble("asm", asm_text, &code);
	if (asm_path)
		err = pmuskid_probe_assemble_file(asm_path, &code);
	measure.code = code;
	measure.command = *operands ? operands : NULL;
	if (!err)
		err = axes ? run_sweep() : run_once();
	pmuskid_probe_code_free(code);
	return err;
}

const struct command measure_command = {
	.name = "measure",
	.summary = "Measure the skid on a probe, or in a program",
	.usage = "[-- COMMAND [ARG]...]",
	.details =
		"With cycles or cpu-clock, it shows where interrupts land after a known stall.\n"
		"Ctrl-C keeps what was measured.\n\n"
		"Examples: pmuskid measure -e branches:pp --backend msr\n"
		"          pmuskid measure -e instructions -- gzip -k big.tar\n"
		"          pmuskid measure --asm 'imul %rax, %rax; nop'\n"
		"          pmuskid measure --sweep event=instructions,branches --sweep precision=none,pp --csv",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_measure,
};
