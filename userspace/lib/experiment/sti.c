// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include <linux/pmuskid_runway.h>

#include "base/log.h"
#include "result/core_type.h"
#include "sti.h"

constexpr uint64_t TRIALS_PER_ROUND = 50;
/* Past the driver's own instructions after the arming, and far before the STI */
constexpr int MIN_PERIOD = 1024;
constexpr int PERIOD_RANGE = 256;
constexpr uint64_t STI_OFFSET = PMUSKID_RUNWAY_MASKED * PMUSKID_RUNWAY_STEP;
constexpr int64_t SHADOW_POSITION = 1;

struct sti_state {
	struct experiment_context *context;
	int fd;
	uint64_t sti_address;
};

/* The STI is one byte shorter than the other instructions. */
static void add_landing(struct arm *arm, int64_t offset)
{
	int64_t position = (offset + (offset > 0)) / PMUSKID_RUNWAY_STEP;

	arm->measurement->samples++;
	pmuskid_dist_add(arm->values, position,
			 position >= -PMUSKID_RUNWAY_MASKED && position <= PMUSKID_RUNWAY_OPEN);
}

static int run_round(unsigned int is_control, uint64_t round, void *data)
{
	struct sti_state *state = data;
	struct experiment_context *context = state->context;

	for (uint64_t i = 0; i < MIN(context->samples - round * TRIALS_PER_ROUND, TRIALS_PER_ROUND);
	     i++) {
		struct pmuskid_runway_shot trial = {
			.period = MIN_PERIOD + g_random_int_range(0, PERIOD_RANGE),
			.flags = is_control ? PMUSKID_RUNWAY_UNMASKED : 0,
		};

		if (ioctl(state->fd, PMUSKID_IOC_RUNWAY_SHOOT, &trial))
			return fail_device(state->fd, "cannot run the ring-0 probe");
		state->sti_address = trial.start + STI_OFFSET;
		add_landing(&context->arms[is_control ? STI_ON_NMI : STI_OFF_NMI],
			    (int64_t)(trial.nmi - state->sti_address));
		add_landing(&context->arms[is_control ? STI_ON_MASKABLE : STI_OFF_MASKABLE],
			    (int64_t)(trial.maskable - state->sti_address));
	}
	report_progress("samples", round * TRIALS_PER_ROUND, context->samples);
	return 0;
}

static void summarize_arm(struct arm *arm, uint64_t sti_address)
{
	struct pmuskid_measurement *measurement = arm->measurement;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(arm->values, &measurement->nr_landings);

	arm->after_count = dist_count_above(arm->values, SHADOW_POSITION);
	arm->next_count = dist_count_above(arm->values, 0) - arm->after_count;
	arm->before_count = pmuskid_dist_count(arm->values) - dist_count_above(arm->values, 0);
	measurement->landings = g_new0(struct pmuskid_landing, measurement->nr_landings + 1);
	for (size_t i = 0; i < measurement->nr_landings; i++) {
		int64_t offset = bins[i].value * PMUSKID_RUNWAY_STEP - (bins[i].value > 0);

		measurement->landings[i] = (struct pmuskid_landing){
			.address = sti_address + offset,
			.count = bins[i].count,
			.symbol = g_strdup_printf("sti%c0x%" PRIx64, offset < 0 ? '-' : '+',
						  (uint64_t)ABS(offset)),
			.instruction = g_strdup(offset ? "incl (%rdi)" : "sti"),
		};
	}
	measurement_sort_landings(measurement);
}

static void draw_conclusion(struct experiment_context *context)
{
	const struct arm *nmi = &context->arms[STI_OFF_NMI],
			 *maskable = &context->arms[STI_OFF_MASKABLE];
	const struct arm *control = &context->arms[STI_ON_MASKABLE];
	uint64_t total = nmi->measurement->samples;
	enum pmuskid_conclusion nmi_is_prompt = test_majority(nmi->before_count, total);
	enum pmuskid_conclusion maskable_waits = test_majority(maskable->after_count, total);

	if (test_majority(control->before_count, control->measurement->samples) !=
	    PMUSKID_CONCLUSION_EFFECT) {
		append_answer(
			context,
			"Even with interrupts on, too few land ahead of the STI: the samples are too few, or the skid is longer than the runway.");
	} else if (nmi_is_prompt == PMUSKID_CONCLUSION_EFFECT &&
		   maskable_waits == PMUSKID_CONCLUSION_EFFECT) {
		context->conclusion = PMUSKID_CONCLUSION_EFFECT;
		append_answer(
			context,
			"The NMI lands inside the masked region (%.0f%%). The maskable interrupt waits for the STI and its shadow (%.0f%%), and lands %" PRId64
			" instructions after the STI at the earliest, so a sampler built on it attributes the whole region to that address.",
			to_percent(nmi->before_count, total),
			to_percent(maskable->after_count, total),
			pmuskid_dist_quantile(maskable->values, 0));
	} else if (nmi_is_prompt == PMUSKID_CONCLUSION_NONE) {
		context->conclusion = PMUSKID_CONCLUSION_NONE;
		append_answer(
			context,
			"The counter's own interrupt waits for the STI too, so here it sees no more of a masked region than a maskable one does.");
	} else if (maskable_waits == PMUSKID_CONCLUSION_NONE) {
		context->conclusion = PMUSKID_CONCLUSION_NONE;
		append_answer(context,
			      "The maskable interrupt does not wait for the STI and its shadow.");
	} else {
		append_answer(context, "The samples do not settle where the two interrupts land.");
	}
	append_answer(context, "An interrupt raised from the NMI stands in for a maskable PMI.");
}

static int open_kernel_probe(struct sti_state *state)
{
	struct experiment_context *context = state->context;
	const struct pmuskid_runway_config config = { .counter = context->event.encodings[0].perf };
	g_autofree char *event_name = g_strdup(context->event.name);
	int err = parse_event_with_modifiers(event_name, "k", &context->event);
	struct pmuskid_caps caps;

	if (!err)
		err = event_restrict_to_cpu(&context->event, context->cpu);
	if (err)
		return err;
	if (context->backend > PMUSKID_BACKEND_PERF)
		return fail(-EOPNOTSUPP, "the ring-0 probe is part of the perf back end; use that");
	context->backend = PMUSKID_BACKEND_PERF;
	state->fd = device_open(&caps);
	if (state->fd < 0)
		return fail(state->fd, "the ring-0 probe is in the module: %s", pmuskid_error());
	if (ioctl(state->fd, PMUSKID_IOC_RUNWAY, &config))
		return fail_device(state->fd, "cannot open the ring-0 probe");
	return 0;
}

static int run_sti(struct experiment_context *context)
{
	static const char *const names[] = { "maskable", "nmi", "control-maskable", "control-nmi" };
	static const char *const titles[] = { "off: maskable", "off: NMI", "on: maskable",
					      "on: NMI" };
	uint64_t round_count = (context->samples + TRIALS_PER_ROUND - 1) / TRIALS_PER_ROUND;
	struct sti_state state = { .context = context, .fd = -1 };
	int err = open_kernel_probe(&state);

	for (int i = 0; i < NR_STI_ARMS; i++)
		add_manual_arm(context, names[i], "instructions")->options.title = titles[i];
	if (!err)
		err = run_interleaved(2, round_count, run_round, &state);
	if (state.fd >= 0)
		close(state.fd);
	for (int i = 0; i < NR_STI_ARMS; i++)
		summarize_arm(&context->arms[i], state.sti_address);
	return err;
}

const struct experiment_type sti_experiment = {
	.name = "sti",
	.question = "Where do an NMI and a maskable interrupt land if interrupts are off?",
	.method =
		"The counter overflows on a ring-0 runway of 4,096 instructions with interrupts off, then STI, then 2,048 more. Its NMI raises a maskable interrupt. In the control, interrupts are on throughout.",
	.event = "instructions",
	.causes = CAUSE_BIT(INSTRUCTION),
	.is_x86_only = true,
	.run = run_sti,
	.draw_conclusion = draw_conclusion,
};
