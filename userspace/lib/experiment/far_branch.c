// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Arming is itself a system call, whose return is the first far branch in ring 0; so a period of 2
 * leaves the counter at -1 for the probe's own call. Cores differ in the ring that they charge a
 * far branch to, so the landing has to show which branch it was.
 */
#include "binary/running.h"
#include "far_branch.h"
#include "kernel_symbols.h"
#include "measure/position.h"

constexpr uint64_t PERIOD = 2;
/* With both rings counted, the SYSCALL comes between the two returns. */
constexpr uint64_t BOTH_RINGS_PERIOD = 3;
constexpr uint64_t REACH = 200000;
constexpr uint64_t SYSCALL_LENGTH = 2;

static uint64_t get_syscall_address(const struct arm *arm)
{
	return (uintptr_t)arm->harness.probe.code + probe_find_trigger(&arm->harness.probe)->offset;
}

/* The targets of the two far branches are the kernel's entry point and the return address. */
static void count_landing(struct arm *arm, const struct trial *trial)
{
	uint64_t landing = trial->result.landing;

	if (!trial->result.landed)
		return;
	arm->trial_count++;
	arm->hit_count += landing == get_syscall_address(arm) + SYSCALL_LENGTH ||
			  (landing && landing == arm->options.handler_address);
	arm->kernel_count += is_kernel_address(landing);
	if (trial->landing_position != PMUSKID_UNKNOWN) {
		int64_t distance =
			probe_get_trigger_distance(&arm->harness.probe, trial->landing_position);

		pmuskid_dist_add(arm->values, distance, distance >= 0);
	}
}

/* An exact record is of an instruction that caused the event: the return, or else the call. */
static void inspect_record(const struct pmuskid_sample *sample, void *context)
{
	struct arm *arm = context;

	arm->trial_count++;
	arm->hit_count += sample->misc & PERF_RECORD_MISC_EXACT_IP &&
			  (is_kernel_address(sample->ip) || sample->ip == get_syscall_address(arm));
	pmuskid_dist_add(arm->values, (int64_t)sample->ip, 1);
}

static void inspect_branches(const struct pmuskid_sample *sample, void *context)
{
	struct arm *arm = context;
	uint64_t syscall_address = get_syscall_address(arm);

	arm->trial_count++;
	for (uint64_t i = 0; i < sample->nr_branches; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		if (branch->from == syscall_address ||
		    (is_kernel_address(branch->from) &&
		     branch->to == syscall_address + SYSCALL_LENGTH)) {
			arm->hit_count++;
			pmuskid_dist_add(arm->values, (int64_t)branch->from, 1);
			return;
		}
	}
}

static void describe_landings(struct experiment_context *context, const struct arm *arm)
{
	const char *top_symbol = arm->measurement->landings[0].symbol;

	context->conclusion = test_majority(arm->trial_count - arm->hit_count, arm->trial_count);
	if (context->conclusion == PMUSKID_CONCLUSION_UNKNOWN)
		append_answer(
			context,
			"The samples do not settle whether the interrupt lands on the branch's target.");
	else if (context->conclusion == PMUSKID_CONCLUSION_NONE)
		append_answer(context, "The interrupt lands on the far branch's target, at %s.",
			      top_symbol);
	else if (arm->kernel_count * 2 > arm->trial_count)
		append_answer(context, "The interrupt lands inside the kernel, most often at %s.",
			      top_symbol);
	else
		append_answer(
			context,
			"Although ring 0 alone is counted, the interrupt lands in user mode, %" PRId64
			" instructions past the return.",
			get_median(arm->values));
}

/* @arm is NULL if it was skipped. */
static void describe_recovery(struct experiment_context *context, const char *source,
			      const struct arm *arm)
{
	uint64_t address = arm && arm->hit_count ? (uint64_t)get_median(arm->values) : 0;
	g_autofree char *symbol = is_kernel_address(address) ?
					  format_kernel_address(&context->kernel_symbols, address) :
					  NULL;

	if (arm && arm->hit_count)
		append_answer(context, "%s names the branch, at %s, in %.0f%% of the samples.",
			      source, symbol ?: "the SYSCALL",
			      to_percent(arm->hit_count, arm->trial_count));
	else if (arm && arm->trial_count)
		append_answer(context, "%s does not recover the branch.", source);
}

static void draw_conclusion(struct experiment_context *context)
{
	describe_landings(context, find_arm(context, "ring-0"));
	describe_recovery(context, "PEBS", find_arm(context, "pebs"));
	describe_recovery(context, "The LBR", find_arm(context, "lbr"));
}

static int run_far_branch(struct experiment_context *context)
{
	uint64_t entry_address = kernel_find_running_symbol("entry_SYSCALL_64");
	struct arm_options arms[] = {
		{ "ring-0", "k", .handler_address = entry_address, .on_trial = count_landing },
		{ "ring-3", "u", .handler_address = entry_address, .on_trial = count_landing },
		{ "pebs", "kpp", PMUSKID_PRECISION_PEBS, .is_auxiliary = true,
		  .on_sample = inspect_record },
		{ "lbr", "uk", .samples_branches = true, .is_auxiliary = true,
		  .period = BOTH_RINGS_PERIOD, .on_sample = inspect_branches },
	};

	if (context->event.privilege_given)
		return fail(-EINVAL, "this experiment chooses the rings itself; drop the :u");
	for (size_t i = 0; i < G_N_ELEMENTS(arms); i++) {
		arms[i].probe = "syscall";
		arms[i].reach = REACH;
		arms[i].period = arms[i].period ?: PERIOD;
	}
	return run_probe_arms(context, arms, G_N_ELEMENTS(arms));
}

const struct experiment_type far_branch_experiment = {
	.name = "far-branch",
	.question =
		"Where does a system call's far branch interrupt, and do PEBS or the LBR name it?",
	.method =
		"A counter of far branches in ring 0 stands at -1 when a probe calls getppid(). The control counts them in ring 3.",
	.event = "far-branches",
	.causes = CAUSE_BIT(FAR_BRANCH),
	.is_x86_only = true,
	.run = run_far_branch,
	.draw_conclusion = draw_conclusion,
};
