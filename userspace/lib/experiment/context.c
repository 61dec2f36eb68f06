// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Arms are interleaved, so that a change in clock frequency or load affects all alike. Only the
 * running arm holds a counter: the msr back end has a single session, and PDIR a single counter.
 */
#include "base/cancel.h"
#include "base/format.h"
#include "base/log.h"
#include "context.h"
#include "kernel_symbols.h"
#include "result/core_type.h"

constexpr uint64_t MIN_ROUNDS = 10;
constexpr uint64_t MAX_TRIALS_PER_ROUND = 1000;

enum pmuskid_conclusion test_majority(uint64_t count, uint64_t total)
{
	if (rate_at_least(count, total, CONFIDENCE) > 0.5)
		return PMUSKID_CONCLUSION_EFFECT;
	return rate_at_most(count, total, CONFIDENCE) < 0.5 ? PMUSKID_CONCLUSION_NONE :
							      PMUSKID_CONCLUSION_UNKNOWN;
}

void append_answer(struct experiment_context *context, const char *format, ...)
{
	g_autofree char *sentence = FORMAT_ARGUMENTS(format);

	g_string_append_printf(context->answer, "%s%s", context->answer->len ? " " : "", sentence);
}

struct arm *find_arm(struct experiment_context *context, const char *name)
{
	for (unsigned int i = 0; i < context->arm_count; i++) {
		if (!strcmp(context->arms[i].options.name, name))
			return &context->arms[i];
	}
	return NULL;
}

static struct arm *append_arm(struct experiment_context *context, struct arm_options options,
			      const char *unit)
{
	struct arm *arm = &context->arms[context->arm_count++];

	options.recipe.name = options.name;
	options.samples = options.samples ?: context->samples;
	*arm = (struct arm){ options, .values = pmuskid_dist_new(unit), .harness.smi_fd = -1 };
	return arm;
}

static void destroy_last_arm(struct experiment_context *context)
{
	struct arm *arm = &context->arms[--context->arm_count];

	if (!arm->measurement && arm->accumulator.measurement)
		arm->measurement = accumulator_finish(&arm->accumulator);
	pmuskid_measurement_free(arm->measurement);
	pmuskid_dist_free(arm->values);
	pmuskid_dist_free(arm->shares);
	harness_close(&arm->harness);
}

void experiment_context_destroy(struct experiment_context *context)
{
	while (context->arm_count)
		destroy_last_arm(context);
	while (context->skipped_count)
		g_free(context->skipped_arms[--context->skipped_count].reason);
	kernel_symbols_free(context->kernel_symbols);
	g_string_free(context->answer, TRUE);
}

struct arm *add_manual_arm(struct experiment_context *context, const char *name, const char *unit)
{
	struct arm *arm = append_arm(context, (struct arm_options){ .name = name }, unit);

	arm->measurement = g_new0(struct pmuskid_measurement, 1);
	arm->measurement->event = context->event;
	arm->measurement->backend = context->backend;
	return arm;
}

/* Builds the arm's probe and warms it up. */
static int start_arm(const struct experiment_context *context, struct arm *arm)
{
	const struct arm_options *options = &arm->options;
	g_autoptr(GByteArray) body = g_byte_array_new();
	const struct pmuskid_probe_code code = expand_recipe(&options->recipe, body);
	struct pmuskid_event event;
	const struct pmuskid_measure_options measure_options = {
		.event = &event,
		.backend = context->backend,
		.period = options->period,
		.reach = options->reach,
		.probe = options->probe,
		.code = options->probe ? NULL : &code,
	};
	int err = parse_event_with_modifiers(options->event ?: context->event.name,
					     options->modifiers ?: "", &event);

	if (!err)
		err = event_restrict_to_cpu(&event, context->cpu);
	if (err)
		return err == -EINVAL ? -EOPNOTSUPP : err;
	if (options->precision && event.encodings[0].precision != options->precision)
		return fail(-EOPNOTSUPP, "%s gets the precision %s here", event.name,
			    pmuskid_precision_name(event.encodings[0].precision));
	err = harness_open(&arm->harness, &measure_options, context->cpu);
	if (err)
		return err;
	arm->harness.samples_branches = options->samples_branches;
	arm->harness.context = arm;
	if (options->overflows_on_trigger)
		arm->harness.period =
			probe_find_trigger(&arm->harness.probe)->prior_event_count + 1;
	err = harness_attach(&arm->harness);
	harness_detach(&arm->harness);
	arm->harness.on_sample = options->on_sample;
	if (!err)
		accumulator_init(&arm->accumulator, &arm->harness);
	return err;
}

static int add_probe_arm(struct experiment_context *context, const struct arm_options *options)
{
	struct arm *arm = append_arm(context, *options, "instructions");
	int err = options->skip_reason ? fail(-EOPNOTSUPP, "%s", options->skip_reason) :
					 start_arm(context, arm);

	if (!(options->is_optional || options->is_auxiliary || options->skip_reason) ||
	    !is_unavailable_error(err))
		return err;
	context->skipped_arms[context->skipped_count].name = options->name;
	context->skipped_arms[context->skipped_count++].reason = g_strdup(pmuskid_error());
	destroy_last_arm(context);
	return 0;
}

int run_interleaved(unsigned int arm_count, uint64_t round_count,
		    int (*run)(unsigned int index, uint64_t round, void *data), void *data)
{
	int err = 0;

	/* Reversing the order in every other round cancels a linear drift. */
	for (uint64_t round = 0; round < round_count && !err && !is_cancelled(); round++) {
		for (unsigned int i = 0; i < arm_count && !err; i++)
			err = run(round % 2 ? arm_count - 1 - i : i, round, data);
	}
	report_progress(NULL, 0, 0);
	return err;
}

static uint64_t get_round_count(const struct experiment_context *context)
{
	return MAX(context->samples / MAX_TRIALS_PER_ROUND, MIN_ROUNDS);
}

static int run_arm_round(unsigned int index, uint64_t round, void *data)
{
	struct experiment_context *context = data;
	struct arm *arm = &context->arms[index];
	uint64_t round_count = get_round_count(context);
	uint64_t trial_count =
		arm->options.samples / round_count + (round < arm->options.samples % round_count);
	int err = trial_count ? harness_attach(&arm->harness) : 0;
	struct trial trial;

	for (; trial_count && !err && !is_cancelled(); trial_count--) {
		err = harness_run_trial(&arm->harness, &trial);
		if (err)
			break;
		accumulator_add(&arm->accumulator, &trial);
		if (arm->options.on_trial)
			arm->options.on_trial(arm, &trial);
		report_progress("samples", arm->accumulator.measurement->samples,
				arm->options.samples);
	}
	harness_detach(&arm->harness);
	return err;
}

int run_probe_arms(struct experiment_context *context, const struct arm_options *options,
		   size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = add_probe_arm(context, &options[i]);
	if (!err)
		err = run_interleaved(context->arm_count, get_round_count(context), run_arm_round,
				      context);

	for (struct arm *arm = context->arms; arm < context->arms + context->arm_count && !err;
	     arm++) {
		arm->measurement = accumulator_finish(&arm->accumulator);
		for (size_t i = 0; i < arm->measurement->nr_landings; i++) {
			struct pmuskid_landing *landing = &arm->measurement->landings[i];

			/* Loading the kernel's symbols is slow, so a landing under 10% does not cause it. */
			if (!is_kernel_address(landing->address) ||
			    (!context->kernel_symbols &&
			     landing->count * 10 < arm->measurement->samples))
				continue;
			g_free(landing->symbol);
			landing->symbol =
				format_kernel_address(&context->kernel_symbols, landing->address);
		}
	}
	return err;
}
