// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/cancel.h"
#include "base/log.h"
#include "measure.h"
#include "program.h"
#include "result/core_type.h"
#include "sandbox.h"

constexpr uint64_t DEFAULT_SAMPLES = 10000;
constexpr int64_t DEFAULT_DURATION_US = 1500000;
constexpr uint64_t EXCESS_SAMPLES = 50;

struct measure_context {
	const struct pmuskid_measure_options *options;
	const char *progress_label;
	struct pmuskid_measurement **list_tail;
};

int parse_event_with_modifiers(const char *name, const char *modifiers, struct pmuskid_event *event)
{
	g_autofree char *text =
		g_strconcat(name, *modifiers && !strchr(name, '/') ? ":" : "", modifiers, NULL);

	return pmuskid_event_parse(text, event);
}

/* @sandbox may be NULL. @deadline applies only to the default number of samples. */
static int run_trials(struct measure_context *context, struct harness *harness,
		      struct sandbox *sandbox, int64_t deadline)
{
	const struct pmuskid_measure_options *options = context->options;
	uint64_t trial_count = options->samples ?: DEFAULT_SAMPLES;
	struct accumulator accumulator;
	struct trial trial;
	int err = 0;

	accumulator_init(&accumulator, harness);
	for (uint64_t i = 0; i < trial_count && !is_cancelled(); i++) {
		err = sandbox ? sandbox_run_trial(sandbox, trial_count - i, &trial) :
				harness_run_trial(harness, &trial);
		if (err)
			break;
		accumulator_add(&accumulator, &trial);
		if (options->each)
			options->each(&trial.result, options->context);
		if (!options->samples && g_get_monotonic_time() > deadline)
			break;
		report_progress(context->progress_label, i, trial_count);
	}
	report_progress(NULL, 0, 0);
	*context->list_tail = accumulator_finish(&accumulator);
	context->list_tail = &(*context->list_tail)->next;
	return err == -EINTR ? 0 : err;
}

static int measure_core_type(const struct pmuskid_event *event, int cpu, void *data)
{
	struct measure_context *context = data;
	struct pmuskid_measure_options options = *context->options;
	int64_t deadline =
		g_get_monotonic_time() + DEFAULT_DURATION_US / options.event->nr_encodings;
	struct sandbox *sandbox = NULL;
	struct harness harness;
	int err;

	options.event = event;
	err = harness_open(&harness, &options, cpu);
	if (!err)
		err = options.code ? sandbox_open(&harness, &sandbox) : harness_attach(&harness);
	if (!err)
		err = run_trials(context, &harness, sandbox, deadline);
	sandbox_close(sandbox);
	harness_close(&harness);
	return err;
}

static int measure_probe(const struct pmuskid_measure_options *options, const char *progress_label,
			 struct pmuskid_measurement **list)
{
	struct measure_context context = { options, progress_label, list };

	return run_on_each_core_type(options->event, options->cpus, measure_core_type, &context);
}

/* Many CPUs count an interrupt as an instruction. A probe shows by how much, for each core type. */
static int measure_command(const struct pmuskid_measure_options *options,
			   struct pmuskid_measurement **list)
{
	struct pmuskid_event event = *options->event;
	const struct pmuskid_measure_options probe_options = { .event = &event,
							       .backend = options->backend,
							       .samples = EXCESS_SAMPLES,
							       .cpus = options->cpus };
	g_autoptr(pmuskid_measurement) probes = NULL;
	int err = check_program_options(options);

	if (!err && has_program_skid(&event) && event.cause != PMUSKID_CAUSE_INSTRUCTION)
		err = pmuskid_event_parse("instructions:u", &event);
	if (!err && has_program_skid(&event))
		err = measure_probe(&probe_options, "probe samples", &probes);
	return err ? err : measure_program(options, probes, list);
}

int run_measurement(const struct pmuskid_measure_options *options, const char *progress_label,
		    struct pmuskid_measurement **measurement)
{
	g_autoptr(pmuskid_measurement) list = NULL;
	int err;

	if (!options->event)
		return fail(-EINVAL, "a measurement needs an event");
	if (options->probe && options->code)
		return fail(-EINVAL, "give a built-in probe or code of your own, not both");
	err = options->command ? measure_command(options, &list) :
				 measure_probe(options, progress_label, &list);
	if (!err)
		*measurement = g_steal_pointer(&list);
	return err;
}

int pmuskid_measure(const struct pmuskid_measure_options *options,
		    struct pmuskid_measurement **measurement)
{
	CANCEL_SCOPE;
	return run_measurement(options, "samples", measurement);
}
