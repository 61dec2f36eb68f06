// SPDX-License-Identifier: LGPL-2.1-or-later
#include "aliasing.h"
#include "base/cancel.h"
#include "base/text.h"
#include "binary/insn.h"
#include "div.h"
#include "experiment.h"
#include "far_branch.h"
#include "ilp.h"
#include "int3.h"
#include "pmu/event/cpu.h"
#include "precise.h"
#include "result/core_type.h"
#include "sti.h"

constexpr uint64_t DEFAULT_SAMPLES = 1000;

const struct experiment_type *const experiment_types[] = {
	&div_experiment, &far_branch_experiment, &sti_experiment,      &int3_experiment,
	&ilp_experiment, &precise_experiment,	 &aliasing_experiment, NULL,
};

static int run_on_core_type(const struct pmuskid_event *event, int cpu, void *data)
{
	struct pmuskid_experiment *experiment = data;
	struct experiment_context *context = &experiment->results[experiment->result_count++];
	int err;

	context->event = *event;
	context->backend = experiment->options.backend;
	context->cpu = cpu;
	context->samples = experiment->options.samples ?: DEFAULT_SAMPLES;
	context->answer = g_string_new(NULL);
	err = experiment->type->run(context);
	if (!err)
		experiment->type->draw_conclusion(context);
	if (cpu_get_native()->emulated)
		append_answer(context, "This describes the emulator's model, not silicon.");
	return err;
}

static int find_type(const char *name, const struct experiment_type **type)
{
	const char *names[G_N_ELEMENTS(experiment_types)] = {};

	for (size_t i = 0; experiment_types[i]; i++) {
		*type = experiment_types[i];
		names[i] = experiment_types[i]->name;
		if (!g_strcmp0(name, names[i]))
			return 0;
	}
	pmuskid_fail_unknown("experiment", name ?: "", names);
	return -EINVAL;
}

static int choose_event(const struct experiment_type *type, const char *name,
			struct pmuskid_event *event)
{
	bool accepts_clock = type->causes & CAUSE_BIT(CLOCK);
	int err;

	if (type->is_x86_only && EM_NATIVE != EM_X86_64)
		return fail(-EOPNOTSUPP, "experiment %s is about x86 instructions", type->name);
	err = accepts_clock ? pmuskid_event_choose(name, type->event, event) :
			      pmuskid_event_parse(name ?: type->event, event);
	if (err == -ENODEV && !accepts_clock)
		return fail(
			err,
			"experiment %s needs counters, and this machine has no PMU; div and aliasing run without",
			type->name);
	if (err)
		return fail(err, "experiment %s: %s", type->name, pmuskid_error());
	if (!(type->causes & 1U << event->cause))
		return fail(-EINVAL, "experiment %s needs an event like %s, which %s is not",
			    type->name, type->event, event->name);
	if (event->encodings[0].precision || (event->privilege_given && event->kernel))
		return fail(-EINVAL,
			    "experiment %s chooses the modifiers itself; drop them from %s",
			    type->name, event->name);
	return 0;
}

int pmuskid_experiment_run(const struct pmuskid_experiment_options *options,
			   struct pmuskid_experiment **result)
{
	CANCEL_SCOPE;
	struct pmuskid_experiment *experiment = g_new0(struct pmuskid_experiment, 1);
	int err = find_type(options->name, &experiment->type);
	struct pmuskid_event event;

	experiment->options = *options;
	if (!err)
		err = choose_event(experiment->type, options->event, &event);
	if (!err)
		err = run_on_each_core_type(&event, options->cpus, run_on_core_type, experiment);
	if (err)
		pmuskid_experiment_free(experiment);
	else
		*result = experiment;
	return err;
}

void pmuskid_experiment_free(struct pmuskid_experiment *experiment)
{
	for (unsigned int i = 0; experiment && i < experiment->result_count; i++)
		experiment_context_destroy(&experiment->results[i]);
	g_free(experiment);
}

enum pmuskid_conclusion pmuskid_experiment_conclusion(const struct pmuskid_experiment *experiment)
{
	return experiment->results[0].conclusion;
}
