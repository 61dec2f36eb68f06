// SPDX-License-Identifier: LGPL-2.1-or-later
#include <signal.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "binary/running.h"
#include "int3.h"

#define LEADING_NOPS 128 /* so that the period is above every core's minimum */
#define TRAILING_NOPS 8000
#define ENTRY_STUB_SIZE 16 /* the handler's first bytes, which contain no jump */

DECLARE_FRAGMENT(after_call);
DECLARE_FRAGMENT(int3);
DECLARE_FRAGMENT(cpuid);
DECLARE_FRAGMENT(lfence);
DECLARE_FRAGMENT(serialize);

static bool has_serialize(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && edx & 1U << 14;
#else
	return false;
#endif
}

static void add_skid(struct arm *arm, const struct trial *trial)
{
	pmuskid_dist_add(arm->values, trial->result.skid, trial->result.skid != PMUSKID_UNKNOWN);
}

/*
 * INT3 enters the kernel, whose instructions have no position. In the handler's entry stub, the
 * landing's offset in bytes is an upper bound on the skid. Beyond the stub, the skid is unknown.
 */
static void add_trap_skid(struct arm *arm, const struct trial *trial)
{
	uint64_t offset = trial->result.landing - arm->options.handler_address;

	arm->trial_count += trial->result.landed;
	if (trial->result.landed && arm->options.handler_address && offset < ENTRY_STUB_SIZE)
		pmuskid_dist_add(arm->values, (int64_t)offset + 1, 1);
	else if (!trial->result.skid)
		pmuskid_dist_add(arm->values, 0, 1);
}

static struct arm_options make_treatment(const char *name, const char *title,
					 struct code_fragment code)
{
	const struct probe_recipe recipe = { .body = { { FRAGMENT(nop), LEADING_NOPS },
						       { FRAGMENT(syscall), 1 },
						       { FRAGMENT(after_call), 1 },
						       { code, 1 },
						       { FRAGMENT(nop), TRAILING_NOPS } },
					     .trigger = probe_after_call };

	return (struct arm_options){ name, .title = title, .recipe = recipe,
				     .overflows_on_trigger = true, .on_trial = add_skid };
}

static enum pmuskid_conclusion test_treatment(const struct arm *arm, const struct arm *control,
					      bool is_trap)
{
	enum shift shift = median_shift(control->values, arm->values);

	/* INT3's values are upper bounds, and are representative only if most trials have one. */
	if (is_trap &&
	    (shift == SHIFT_HIGHER || test_majority(pmuskid_dist_count(arm->values),
						    arm->trial_count) != PMUSKID_CONCLUSION_EFFECT))
		return PMUSKID_CONCLUSION_UNKNOWN;
	if (shift == SHIFT_UNKNOWN)
		return PMUSKID_CONCLUSION_UNKNOWN;
	return shift == SHIFT_LOWER ? PMUSKID_CONCLUSION_EFFECT : PMUSKID_CONCLUSION_NONE;
}

static void draw_conclusion(struct experiment_context *context)
{
	const struct arm *control = &context->arms[ARM_NOP];

	if (!pmuskid_dist_count(control->values)) {
		append_answer(context, "No sample of the control has a known skid.");
		return;
	}
	append_answer(context, "With a NOP there, the skid is %" PRId64 ".",
		      get_median(control->values));
	for (unsigned int i = ARM_INT3; i < context->arm_count; i++) {
		struct arm *arm = &context->arms[i];
		enum pmuskid_conclusion conclusion = test_treatment(arm, control, i == ARM_INT3);

		if (conclusion == PMUSKID_CONCLUSION_EFFECT)
			append_answer(context, "%s shrinks it to %" PRId64 "%s.",
				      arm->options.title, get_median(arm->values),
				      i == ARM_INT3 ? ", with the landing in the kernel's handler" :
						      "");
		else if (conclusion == PMUSKID_CONCLUSION_NONE)
			append_answer(context, "%s does not shrink it.", arm->options.title);
		else if (i == ARM_INT3 && arm->trial_count > 2 * pmuskid_dist_count(arm->values))
			append_answer(
				context,
				arm->options.handler_address ?
					"INT3 does not absorb the latency: it lands further into the kernel, after an unknown number of instructions." :
					"INT3 moves the landing into the kernel, whose addresses only root may see.");
		else
			append_answer(context, "The samples do not settle what %s does.",
				      arm->options.title);
		arm->is_tested = true;
		arm->conclusion = conclusion;
		context->conclusion = MAX(context->conclusion, conclusion);
	}
}

static void ignore_trap(int)
{
}

static int run_int3(struct experiment_context *context)
{
	const struct sigaction action = { .sa_handler = ignore_trap };
	struct arm_options arms[] = {
		[ARM_NOP] = make_treatment("control", "a NOP", FRAGMENT(nop)),
		[ARM_INT3] = make_treatment("int3", "INT3", FRAGMENT(int3)),
		make_treatment("cpuid", "CPUID", FRAGMENT(cpuid)),
		make_treatment("lfence", "LFENCE", FRAGMENT(lfence)),
		make_treatment("serialize", "SERIALIZE", FRAGMENT(serialize)),
	};
	sigset_t trap, old_mask;
	struct sigaction old_action;
	int err;

	arms[ARM_INT3].reach = 64 * TRAILING_NOPS; /* each iteration costs a signal */
	arms[ARM_INT3].handler_address = kernel_find_running_symbol("asm_exc_int3");
	arms[ARM_INT3].on_trial = add_trap_skid;
	if (!has_serialize())
		arms[G_N_ELEMENTS(arms) - 1].skip_reason = "this CPU lacks the instruction";
	/* The kernel kills a thread that traps with the signal blocked. */
	sigemptyset(&trap);
	sigaddset(&trap, SIGTRAP);
	sigaction(SIGTRAP, &action, &old_action);
	pthread_sigmask(SIG_UNBLOCK, &trap, &old_mask);
	err = run_probe_arms(context, arms, G_N_ELEMENTS(arms));
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	sigaction(SIGTRAP, &old_action, NULL);
	return err;
}

const struct experiment_type int3_experiment = {
	.name = "int3",
	.question = "Does INT3, CPUID, LFENCE or SERIALIZE after a system call shrink the skid?",
	.method =
		"The counter overflows on the first instruction after a system call. The instruction under test comes next, and then a runway of NOPs. In the control it is a NOP too.",
	.event = "instructions",
	.causes = CAUSE_BIT(INSTRUCTION),
	.is_x86_only = true,
	.run = run_int3,
	.draw_conclusion = draw_conclusion,
};
