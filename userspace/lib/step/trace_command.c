// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/cancel.h"
#include "base/log.h"
#include "trace_command.h"
#include "trace_module.h"
#include "trace_user.h"

int validate_trace_options(const struct pmuskid_trace_options *options)
{
	if ((options->argv && options->argv[0]) == (options->pid > 0))
		return fail(-EINVAL, "give either a command to run or a process to attach to");
	if (options->nr_events > PMUSKID_TRACE_MAX_EVENTS)
		return fail(-EINVAL, "a trace takes at most %d events", PMUSKID_TRACE_MAX_EVENTS);
	return 0;
}

static int prepare_trace(const struct pmuskid_trace_options *options, struct trace_setup *setup)
{
	int err = validate_trace_options(options);

	if (err)
		return err;
	*setup = (struct trace_setup){
		.event_count = options->nr_events,
		.backend = options->backend,
		.single_step = options->singly,
	};
	for (unsigned int i = 0; i < setup->event_count; i++) {
		setup->events[i] = options->events[i];
		if (setup->events[i].encodings[0].perf.type == PERF_TYPE_SOFTWARE)
			return fail(-EINVAL,
				    "%s is no hardware event, and a trace has its own clock",
				    setup->events[i].name);
		err = restrict_to_user_mode(&setup->events[i]);
		if (err)
			return err;
	}
	err = choose_step_backend(&setup->backend);
	setup->ops = setup->backend == PMUSKID_BACKEND_USER ? &trace_user_backend :
							      &trace_module_backend;
	return err;
}

/* Completes @tracer_options from @options, and fills in all of @result but its profile. */
static int calibrate_and_trace(const struct pmuskid_trace_options *options,
			       struct tracer_options tracer_options, struct trace_result *result)
{
	int err = prepare_trace(options, &result->setup);

	if (!err)
		err = calibrate_trace(&result->setup, &result->cost);
	if (err)
		return err;
	if (result->cost.btf == PMUSKID_BTF_IGNORED)
		log_info(
			"this CPU or its hypervisor ignores DEBUGCTL.BTF, so every instruction is stepped: counts stay exact, but it is slower and times are coarse");
	result->dsos = dso_table_new();
	tracer_options.setup = &result->setup;
	tracer_options.spawn.argv = options->argv;
	tracer_options.spawn.disables_aslr = !options->aslr;
	tracer_options.pid = options->pid;
	tracer_options.function = options->function;
	tracer_options.dsos = result->dsos;
	return run_tracer(&tracer_options, &result->summary);
}

int run_trace_command(const struct pmuskid_trace_options *options, bool redirects_stdout,
		      const struct record_consumer *log, struct trace_result *result)
{
	const struct tracer_options tracer_options = {
		.spawn.redirects_stdout = redirects_stdout,
		.inherits = !options->no_inherit,
		.consumer = { trace_profile_add, trace_profile_end_thread, &result->profile },
	};
	int err;

	trace_profile_init(&result->profile, &result->cost, log);
	err = calibrate_and_trace(options, tracer_options, result);
	if (!err)
		trace_profile_finish(&result->profile);
	return err;
}

void trace_result_clear(struct trace_result *result)
{
	if (result->profile.index)
		trace_profile_clear(&result->profile);
	g_clear_pointer(&result->dsos, g_hash_table_unref);
}

struct caller_callback {
	pmuskid_stretch_fn on_record;
	void *context;
};

static int pass_to_caller(struct traced_thread *, const struct pmuskid_stretch *record, void *data)
{
	const struct caller_callback *callback = data;
	int ret = callback->on_record(record, callback->context);

	return MIN(ret, 0);
}

int pmuskid_trace_run(const struct pmuskid_trace_options *options, pmuskid_stretch_fn on_record,
		      void *context)
{
	CANCEL_SCOPE;
	struct caller_callback callback = { on_record, context };
	const struct tracer_options tracer_options = { .consumer = { pass_to_caller, NULL,
								     &callback } };
	g_auto(trace_result) result = {};
	int err = calibrate_and_trace(options, tracer_options, &result);

	return err ? err : (int)MAX(result.summary.exit_status, 0);
}
