// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/log.h"
#include "result/load.h"
#include "result/machine.h"
#include "result/margin_rule.h"
#include "stop_calibration.h"
#include "stop_setup.h"
#include "stopper.h"

constexpr unsigned int MARGIN_TRIALS = 200;
constexpr unsigned int DETERMINISM_TRIALS = 8;

/* A few hundred trials show little of the tail, and a step is far cheaper than a second run. */
constexpr uint64_t MIN_MARGIN = 32;

uint64_t get_stop_margin(uint64_t max_lag)
{
	return MAX(get_safe_margin(max_lag), MIN_MARGIN);
}

static int load_margin(const char *path, struct stop_setup *setup)
{
	const char *cause, *cpuid;
	json_auto_t *saved = NULL;
	json_t *margin, *lag, *machine;
	int err = result_load(path, &saved);

	if (err)
		return err;
	machine = json_object_get(saved, "machine");
	cause = json_string_value(json_object_get(machine, "cause"));
	cpuid = json_string_value(json_object_get(machine, "cpuid"));
	if (cause && strcmp(cause, pmuskid_cause_name(setup->event.cause)) != 0)
		return fail(-EINVAL, "%s is about another event; measure %s instead", path,
			    setup->event.name);
	if (cpuid && strcmp(cpuid, machine_get_cpuid()) != 0)
		log_info("%s comes from another CPU model; its margin may not suit this one", path);

	margin = json_object_get(saved, "margin");
	lag = json_object_get(json_object_get(saved, "overshoot"), "max");
	if (json_is_integer(margin) && json_integer_value(margin) >= 0)
		setup->margin = json_integer_value(margin);
	else if (json_is_integer(lag) && (uint64_t)json_integer_value(lag) <= UINT32_MAX)
		setup->margin = get_stop_margin(json_integer_value(lag));
	else
		return fail(-EINVAL,
			    "%s has no margin or overshoot; save one with 'pmuskid margin --json'",
			    path);
	return 0;
}

static int validate_event(struct pmuskid_event *event)
{
	if (event->cause != PMUSKID_CAUSE_INSTRUCTION && event->cause != PMUSKID_CAUSE_BRANCH &&
	    event->cause != PMUSKID_CAUSE_COND_BRANCH)
		return fail(
			-EINVAL,
			"%s does not fall on the same instruction in every run; use instructions, branches or cond-branches",
			event->name);
	return restrict_to_user_mode(event);
}

int prepare_stop(const struct pmuskid_stop_options *options, struct stop_setup *setup)
{
	bool measures_margin = !options->margin_given && !options->margin_file;
	struct stop_calibration calibration;
	int err;

	if (!options->event)
		return fail(-EINVAL, "a stop needs an event to count");
	if (options->margin_given && options->margin_file)
		return fail(-EINVAL, "give a margin or a file to take it from, not both");
	*setup = (struct stop_setup){
		.event = *options->event,
		.backend = options->backend,
		.margin = options->margin,
		.margin_source = options->margin_given ? "given" :
				 measures_margin       ? "measured" :
							 "saved",
		.is_deterministic = true,
		.single_step = options->singly,
		.yields_at_stops = options->yield,
	};
	err = validate_event(&setup->event);
	if (!err && options->margin_file)
		err = load_margin(options->margin_file, setup);
	if (!err)
		err = choose_step_backend(&setup->backend);
	if (err || (options->unchecked && !measures_margin))
		return err;

	err = calibrate_stop(*setup, measures_margin ? MARGIN_TRIALS : DETERMINISM_TRIALS,
			     &calibration);
	if (err)
		return err;
	if (measures_margin)
		setup->margin = get_stop_margin(calibration.max_lag);
	setup->is_deterministic = !*calibration.nondeterminism_reason;
	if (setup->is_deterministic)
		return 0;
	err = fail(-EOPNOTSUPP, "%s is not deterministic on this CPU: %s", setup->event.name,
		   calibration.nondeterminism_reason);
	if (!options->inexact)
		return fail(err, "%s; %s", pmuskid_error(),
			    setup->event.cause == PMUSKID_CAUSE_COND_BRANCH ?
				    "only an inexact stop is possible" :
				    "count cond-branches, or accept an inexact stop");
	log_info("%s", pmuskid_error());
	return 0;
}

int pmuskid_stopper_open(const struct pmuskid_stop_options *options, pid_t pid,
			 struct pmuskid_stopper **stopper)
{
	struct stop_setup setup;
	int err = prepare_stop(options, &setup);

	return err ? err : stopper_new(&setup, pid, stopper);
}
