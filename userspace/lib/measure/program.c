// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/log.h"
#include "perfdata/perfdata.h"
#include "program.h"
#include "record/record.h"
#include "result/core_type.h"
#include "sites.h"

struct core_state {
	struct accumulator accumulator;
	GHashTable *sites;
	int64_t excess; /* what an interrupt adds to a count of instructions, or PMUSKID_UNKNOWN */
};

struct program_state {
	const struct pmuskid_measure_options *options;
	struct pmuskid_event event;
	struct pmuskid_record_options record_options;
	struct pmuskid_record_result record_result;
	struct core_state cores[PMUSKID_MAX_COUNTERS]; /* by encoding */
	bool has_sampled_skid; /* some sample of an exact session has its skid */
	/* Samples of all core types: in the recording, read so far, and used so far */
	uint64_t total_count, read_count, used_count;
};

int check_program_options(const struct pmuskid_measure_options *options)
{
	const struct pmuskid_event *event = options->event;
	int fd;

	if (!options->command[0])
		return fail(-EINVAL, "no command to run was given");
	if (options->probe || options->code || options->reach)
		return fail(
			-EINVAL,
			"a command takes the place of the probe, so give no probe and no reach");
	if (event->encodings[0].precision)
		return fail(-EINVAL, "a command is measured with a plain event; drop the p from %s",
			    event->name);
	if (event->cause == PMUSKID_CAUSE_SOFTWARE)
		return fail(-EOPNOTSUPP, "%s raises no interrupt, so it has no skid", event->name);
	if (options->backend == PMUSKID_BACKEND_USER)
		return fail(
			-EOPNOTSUPP,
			"the user back end cannot read the overshoot in another process; use the module, or 'pmuskid margin' for the command's stop lag");
	fd = device_open(&(struct pmuskid_caps){});
	if (fd < 0)
		return fail(
			fd,
			"measuring a command requires the module, although 'pmuskid margin' does not: %s",
			pmuskid_error());
	close(fd);
	return 0;
}

/* A count of branches does not say how many instructions ran, so their skid needs exact sampling. */
static int record_program(struct program_state *state, struct perfdata **data)
{
	g_autofree char *uuid = g_uuid_string_random();
	g_autofree char *path = g_strdup_printf("%s/pmuskid-%s", g_get_tmp_dir(), uuid);
	struct pmuskid_session_options *session = &state->record_options.session;
	int fd, err;

	state->record_options.output = path;
	session->exact = session->measures_skid =
		has_program_skid(&state->event) && state->event.cause != PMUSKID_CAUSE_INSTRUCTION;
	err = record_to_unnamed_file(&state->record_options, &state->record_result, &fd);
	if (session->exact && fd < 0 && (err == -EOPNOTSUPP || err == -ENODEV)) {
		log_info("the skid will be unknown, and only the overshoot measured: %s",
			 pmuskid_error());
		session->exact = session->measures_skid = false;
		err = record_to_unnamed_file(&state->record_options, &state->record_result, &fd);
	}
	state->record_options.output = NULL;
	if (!err)
		return perfdata_open_fd(fd, "the recording of the command", data);
	if (fd >= 0)
		close(fd);
	return err;
}

static int find_sampled_skid(const struct perfdata_sample *recorded, void *has_sampled_skid)
{
	*(bool *)has_sampled_skid |= recorded->sample.skid != PMUSKID_UNKNOWN;
	return 0;
}

static int64_t get_excess(const struct pmuskid_measurement *probes, const char *core_type)
{
	for (const struct pmuskid_measurement *probe = probes; probe; probe = probe->next) {
		int64_t excess = pmuskid_dist_quantile(probe->excess, 0.5);

		if (!strcmp(probe->event.encodings[0].core_type, core_type) && excess >= 0 &&
		    excess <= MAX_OVERCOUNT)
			return excess;
	}
	return PMUSKID_UNKNOWN;
}

static void init_core(struct program_state *state, unsigned int encoding,
		      const struct pmuskid_measurement *probes)
{
	struct core_state *core = &state->cores[encoding];
	struct pmuskid_measurement empty = {
		.event = state->event,
		.backend = state->record_result.backend,
		.cpu = -1,
		.period = state->options->period,
		.overshoot = pmuskid_dist_new(get_count_unit(state->event.cause)),
	};

	empty.event.encodings[0] = state->event.encodings[encoding];
	empty.event.nr_encodings = 1;
	core->excess = get_excess(probes, empty.event.encodings[0].core_type);
	if (core->excess != PMUSKID_UNKNOWN &&
	    (state->event.cause == PMUSKID_CAUSE_INSTRUCTION || state->has_sampled_skid))
		empty.skid = pmuskid_dist_new("instructions");
	core->sites = site_table_new();
	accumulator_init_from(&core->accumulator, &empty);
}

static void add_trial(const struct program_state *state, struct core_state *core,
		      const struct trial *trial)
{
	accumulator_add(&core->accumulator, trial);
	if (state->options->each)
		state->options->each(&trial->result, state->options->context);
}

static enum pmuskid_label choose_label(const struct pmuskid_sample *sample)
{
	if (sample->flags & PMUSKID_EXTRA_LATE)
		return PMUSKID_LABEL_LATE;
	if (sample->landing_in_kernel)
		return PMUSKID_LABEL_KERNEL;
	return sample->flags & PMUSKID_EXTRA_THROTTLED ? PMUSKID_LABEL_THROTTLED :
							 PMUSKID_LABEL_CLEAN;
}

/* A user-mode counter omits the kernel's instructions, so a landing in the kernel has no skid. */
static int64_t get_skid(const struct core_state *core, const struct pmuskid_sample *sample)
{
	const struct pmuskid_measurement *overall = core->accumulator.measurement;
	int64_t instruction_count = overall->event.cause == PMUSKID_CAUSE_INSTRUCTION ?
					    sample->overshoot :
					    sample->skid;

	if (!overall->skid || instruction_count == PMUSKID_UNKNOWN ||
	    sample->flags & PMUSKID_EXTRA_LATE || sample->landing_in_kernel)
		return PMUSKID_UNKNOWN;
	return MAX(instruction_count - core->excess, 0);
}

/* With options->samples, selects that many evenly: the first ones would all be of the start-up. */
static bool select_sample(struct program_state *state)
{
	uint64_t limit = state->options->samples ?: state->total_count;
	bool is_selected;

	state->read_count++;
	is_selected =
		(__uint128_t)state->read_count * limit / state->total_count > state->used_count;
	state->used_count += is_selected;
	return is_selected;
}

static int handle_sample(const struct perfdata_sample *recorded, void *context)
{
	const struct pmuskid_sample *sample = &recorded->sample;
	struct program_state *state = context;
	struct core_state *core = &state->cores[recorded->event];
	const struct pmuskid_measurement *overall = core->accumulator.measurement;
	struct pmuskid_site *site;
	struct trial trial;
	int64_t value;

	if (!select_sample(state))
		return 0;
	trial_init(&trial, sample->period);
	trial.result.label = choose_label(sample);
	trial.result.landed = sample->has_landing;
	trial.result.landing = sample->landing;
	/* A late sample of an exact session counts from the event that it missed, not from an overflow. */
	if (!state->record_options.session.exact || trial.result.label != PMUSKID_LABEL_LATE)
		trial.result.overshoot = sample->overshoot;
	trial.result.skid = get_skid(core, sample);
	value = overall->skid ? trial.result.skid : trial.result.overshoot;
	add_trial(state, core, &trial);
	if (value == PMUSKID_UNKNOWN)
		return 0;
	site = site_table_add(core->sites, recorded->ip.dso, recorded->ip.address, value);
	site_add_value(&site->skid, overall->skid, trial.result.skid);
	site_add_value(&site->overshoot, overall->overshoot, trial.result.overshoot);
	return 0;
}

/* The module counts lost interrupts for the whole session, so they go to the first core type. */
static void add_lost_trials(struct program_state *state, struct core_state *core)
{
	const struct pmuskid_stats *stats = &state->record_result.stats;
	struct trial trial;

	trial_init(&trial, state->options->period);
	/* An exact session also counts the events that it passed while it was late for another. */
	trial.result.label =
		state->record_options.session.exact ? PMUSKID_LABEL_LATE : PMUSKID_LABEL_LOST;
	/* If only some of the samples were used, so is that share of the losses. */
	for (uint64_t i = stats->lost * state->used_count / MAX(stats->produced, 1); i; i--)
		add_trial(state, core, &trial);
}

int measure_program(const struct pmuskid_measure_options *options,
		    const struct pmuskid_measurement *probes, struct pmuskid_measurement **list)
{
	struct program_state state = {
		.options = options,
		.event = *options->event,
		.record_options = { .session = { .event = &state.event,
						 .backend =
							 options->backend ?: PMUSKID_BACKEND_PERF,
						 .period = options->period,
						 .cpus = options->cpus },
				    .command = options->command },
	};
	struct pmuskid_measurement **tail = list;
	g_autoptr(perfdata) data = NULL;
	int err;

	/* As for a probe: a timer keeps running in the kernel, so excluding it would hide samples. */
	if (!state.event.privilege_given && state.event.cause != PMUSKID_CAUSE_CLOCK)
		state.event.kernel = false;
	err = record_program(&state, &data);
	if (!err && state.record_options.session.exact)
		err = perfdata_walk(data, find_sampled_skid, &state.has_sampled_skid);
	if (err)
		return err;
	for (unsigned int i = 0; i < state.event.nr_encodings; i++)
		init_core(&state, i, probes);
	state.total_count = data->samples;
	err = perfdata_walk(data, handle_sample, &state);
	for (struct core_state *core = state.cores; core < state.cores + state.event.nr_encodings;
	     core++) {
		g_autoptr(GHashTable) sites = core->sites;
		g_autoptr(pmuskid_measurement) measurement = NULL;

		if (!*list && core->accumulator.measurement->samples)
			add_lost_trials(&state, core);
		measurement = accumulator_finish(&core->accumulator);
		if (!measurement->samples)
			continue;
		measurement->program =
			program_new(options->command[0], state.record_result.command_status, sites);
		*tail = g_steal_pointer(&measurement);
		tail = &(*tail)->next;
	}
	if (!err && !*list)
		return fail(-ENODATA,
			    "%s gave no sample of %s; let it run longer, or shorten the period",
			    options->command[0], state.event.name);
	return err;
}
