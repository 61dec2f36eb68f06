// SPDX-License-Identifier: GPL-2.0-only
/* Counted and precise events, on random paths through a small program whose truth is known. */
#include "binary/insn.h"
#include "fixture.h"

#ifdef __x86_64__

#define STEPS 400000
#define LBR_DEPTH 16

/* clang-format off */
FUNCTION(branchy_loop,
	 "first: add $1, %r8; second: mov (%rsi), %rax; third: add $1, %r9; fourth: test %eax, %eax\n"
	 "fork: jz 1f\n"
	 ".rept 9; add $1, %r8; .endr; call helper; mov (%rsi), %rax\n"
	 "1: .rept 5; add $1, %r9; .endr; jc 3f\n"
	 "2: mov (%rdi), %rax; add $1, %r8; js 2b\n"
	 ".rept 30; add $1, %r8; .endr; call helper\n"
	 "3: add $1, %r8; jo 4f; .rept 3; add $1, %r8; .endr\n"
	 "4: add $1, %r9; last: jmp first");
FUNCTION(helper, "add $1, %r8; jz 1f; mov (%rsi), %rax; add $1, %r8; 1: add $1, %r9; ret");
/* clang-format on */

/* Each conditional branch has its own bias. */
static struct insn *generate_path(GRand *rng)
{
	struct insn *path = g_new(struct insn, STEPS);
	GHashTable *decoded = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	uint64_t ip = ADDRESS_OF(first), return_address = 0;

	for (size_t i = 0; i < STEPS; i++) {
		struct insn *insn = g_hash_table_lookup(decoded, (void *)ip);

		if (!insn) {
			insn = g_new(struct insn, 1);
			g_assert_true(insn_decode(EM_X86_64, (const uint8_t *)ip, 15, ip, insn));
			g_hash_table_insert(decoded, (void *)ip, insn);
		}
		path[i] = *insn;
		ip += insn->length;
		if (insn->flow == FLOW_CALL)
			return_address = ip;
		if (insn->flow == FLOW_RETURN)
			ip = return_address;
		else if (insn->flow == FLOW_COND)
			ip = g_rand_double(rng) * 6 < (double)((ip - ADDRESS_OF(first)) % 5 + 1) ?
				     insn->target :
				     ip;
		else if (insn->flow != FLOW_NEXT)
			ip = insn->target;
	}
	g_hash_table_unref(decoded);
	return path;
}

/* The truth, from the opcode bytes of the few instructions above and not from the product's decoder. */
static bool is_event(const struct insn *insn, enum pmuskid_cause cause)
{
	const uint8_t *code = (const uint8_t *)insn->address;
	bool is_conditional =
		(code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
	bool is_return = code[0] == 0xc3;

	switch (cause) {
	case PMUSKID_CAUSE_COND_BRANCH:
		return is_conditional;
	case PMUSKID_CAUSE_BRANCH: /* CALL and both forms of JMP */
		return is_conditional || is_return || code[0] == 0xe8 || code[0] == 0xe9 ||
		       code[0] == 0xeb;
	case PMUSKID_CAUSE_LOAD: /* MOV from memory; RET loads its address */
		return (code[0] == 0x48 && code[1] == 0x8b) || is_return;
	default:
		return true;
	}
}

struct scenario {
	enum pmuskid_cause cause;
	int min_skid, max_skid; /* skid */
	bool counted, lbr, calibrated;
	bool is_time; /* the skid is @max_skid cycles, and not instructions */
};

static struct perf_event_attr make_attr(const struct scenario *scenario)
{
	static const uint64_t codes[] = { [PMUSKID_CAUSE_INSTRUCTION] = 0xc0,
					  [PMUSKID_CAUSE_BRANCH] = 0xc4,
					  [PMUSKID_CAUSE_COND_BRANCH] = 0x1c4,
					  [PMUSKID_CAUSE_LOAD] = 0x81d0 };
	struct perf_event_attr attr = make_user_attr(PERF_TYPE_RAW, codes[scenario->cause]);

	attr.branch_sample_type = scenario->lbr ? PERF_SAMPLE_BRANCH_ANY : 0;
	return attr;
}

static void add_sample(struct fixture *fixture, const struct scenario *scenario,
		       const struct insn *path, size_t source, size_t landing)
{
	struct perf_branch_entry branches[LBR_DEPTH];
	struct sample_spec sample = { .ip = path[landing].address, .counted = scenario->counted };

	for (size_t i = source + 1; i < landing; i++)
		sample.overshoot += is_event(&path[i], scenario->cause);
	sample.branches = branches;
	for (size_t i = landing; scenario->lbr && i && sample.nr_branches < LBR_DEPTH; i--) {
		if (path[i].address != path[i - 1].address + path[i - 1].length)
			branches[sample.nr_branches++] =
				(struct perf_branch_entry){ .from = path[i - 1].address,
							    .to = path[i].address };
	}
	fixture_add_samples(fixture, sample);
}

/*
 * The landing of an interrupt that takes @cycles, on a core that retires one instruction a cycle.
 * A branch that goes the other way than last time stalls the next instruction for 12 more.
 */
static size_t find_time_landing(const struct insn *path, size_t source, int cycles)
{
	size_t landing = source + 1;

	for (; cycles > 0; landing++) {
		size_t previous = landing - 2;

		cycles--;
		if (path[landing - 1].flow != FLOW_COND)
			continue;
		while (previous && path[previous].address != path[landing - 1].address)
			previous--;
		cycles -= path[previous + 1].address != path[landing].address ? 12 : 0;
	}
	return landing;
}

struct errors {
	double raw, corrected; /* the parts of the samples that are out of place */
	uint64_t moved;
};

static struct errors run_scenario(struct scenario scenario, guint32 seed)
{
	g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
	g_autofree struct insn *path = generate_path(rng);
	g_autofree uint64_t *truth = g_new0(uint64_t, ADDRESS_OF(helper) + 64 - ADDRESS_OF(first));
	g_auto(owned_fixture) fixture = fixture_create(SKYLAKE, make_attr(&scenario));
	struct errors errors = { 1, 1, 0 };
	struct pmuskid_blame blame;

	while (fixture.samples < 20000) {
		size_t source = g_rand_int_range(rng, 1000, STEPS - 1000);

		if (!is_event(&path[source], scenario.cause))
			continue;
		truth[path[source].address - ADDRESS_OF(first)]++;
		add_sample(&fixture, &scenario, path, source,
			   scenario.is_time ? find_time_landing(path, source, scenario.max_skid) :
					      source + 1 +
						      g_rand_int_range(rng, scenario.min_skid,
								       scenario.max_skid + 1));
	}
	if (scenario.calibrated)
		fixture_write_calibration(&fixture, SKYLAKE, "any", scenario.cause,
					  scenario.min_skid, scenario.max_skid);
	fixture_open_report(&fixture);
	for (size_t i = 0; pmuskid_report_get(fixture.report, i, &blame); i++) {
		uint64_t expected = truth[blame.address + fixture.bias - ADDRESS_OF(first)];

		errors.raw -= (double)MIN(blame.raw, expected) / (double)fixture.samples;
		errors.corrected -=
			(double)MIN(blame.corrected, expected) / (double)fixture.samples;
		errors.moved += blame.raw != blame.corrected;
		if (blame.evidence != PMUSKID_EVIDENCE_NONE)
			g_assert_cmpuint(expected, >, 0);
	}
	g_test_message("raw %.3f, corrected %.3f", errors.raw, errors.corrected);
	return errors;
}

static const enum pmuskid_cause distorted_causes[] = { PMUSKID_CAUSE_BRANCH,
						       PMUSKID_CAUSE_COND_BRANCH,
						       PMUSKID_CAUSE_LOAD };

static void assert_error_below(struct scenario scenario, double limit)
{
	for (size_t i = 0; i < G_N_ELEMENTS(distorted_causes); i++) {
		struct errors errors;

		scenario.cause = distorted_causes[i];
		errors = run_scenario(scenario, i);
		g_assert_cmpfloat(errors.raw, >, 0.6);
		g_assert_cmpfloat(errors.corrected, <, limit);
	}
}

static void test_overshoot_and_lbr(void)
{
	struct scenario scenario = { PMUSKID_CAUSE_INSTRUCTION, 0, 25, .counted = true,
				     .lbr = true };

	g_assert_cmpfloat(run_scenario(scenario, 1).corrected, <, 1e-9);
	assert_error_below(scenario, 1e-9);
}

static void test_overshoot(void)
{
	assert_error_below((struct scenario){ .min_skid = 10, .max_skid = 60, .counted = true },
			   0.1);
}

static void test_calibration(void)
{
	assert_error_below((struct scenario){ .min_skid = 10, .max_skid = 60, .calibrated = true },
			   0.1);
	/* So short a skid leaves whole blocks without a sample, and those cannot be blamed. */
	assert_error_below((struct scenario){ .min_skid = 3, .max_skid = 3, .calibrated = true },
			   0.4);
}

static void test_time_skid(void)
{
	struct scenario scenario = {
		.min_skid = 40, .max_skid = 40, .is_time = true, .counted = true
	};

	assert_error_below(scenario, 0.18);
	scenario.counted = false;
	scenario.calibrated = true;
	assert_error_below(scenario, 0.18);
}

static void test_calibration_and_lbr(void)
{
	assert_error_below(
		(struct scenario){ .min_skid = 2, .max_skid = 20, .calibrated = true, .lbr = true },
		0.03);
}

static void test_left_alone(void)
{
	struct scenario no_evidence = { .cause = PMUSKID_CAUSE_BRANCH,
					.min_skid = 10,
					.max_skid = 60 };
	struct scenario even = { PMUSKID_CAUSE_INSTRUCTION, 10, 60, .calibrated = true };

	g_assert_cmpuint(run_scenario(no_evidence, 1).moved, ==, 0);
	g_assert_cmpuint(run_scenario(even, 1).moved, ==, 0);
}

static struct fixture create_instruction_fixture(void)
{
	return fixture_create(SKYLAKE,
			      make_user_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS));
}

static void test_exact_before_a_join(void)
{
	g_auto(owned_fixture) fixture = create_instruction_fixture();

	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(fork), .counted = true, .overshoot = 0, .count = 5);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(fork), .counted = true, .overshoot = 2, .count = 7);
	ADD_SAMPLES(&fixture, .ip = KERNEL_ADDRESS, .counted = true, .overshoot = 2, .count = 3);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, fourth, 5, "overshoot");
	ASSERT_ATTRIBUTED(&fixture, second, 7, "overshoot");
}

static void test_uneven_block(void)
{
	g_auto(owned_fixture) fixture = create_instruction_fixture();

	ADD_LANDINGS(&fixture, third, 500);
	fixture_write_calibration(&fixture, SKYLAKE, "instructions", PMUSKID_CAUSE_INSTRUCTION, 40,
				  40);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, first, 100, "block");
	ASSERT_ATTRIBUTED(&fixture, fork, 100, "block");
}

static void test_foreign_calibration(void)
{
	g_auto(owned_fixture) fixture = create_instruction_fixture();

	ADD_LANDINGS(&fixture, third, 1);
	fixture_write_calibration(&fixture, SANDY_BRIDGE, "instructions", PMUSKID_CAUSE_INSTRUCTION,
				  1, 2);
	g_assert_cmpint(fixture_try_open_report(&fixture), ==, -EBADMSG);
	g_assert_nonnull(strstr(pmuskid_error(), "another CPU"));

	fixture_write_calibration(&fixture, SKYLAKE, "branches", PMUSKID_CAUSE_BRANCH, 1, 2);
	g_assert_cmpint(fixture_try_open_report(&fixture), ==, -EBADMSG);
	g_assert_nonnull(strstr(pmuskid_error(), "another event"));
}

static struct fixture create_precise_fixture(const char *cpuid)
{
	struct perf_event_attr attr =
		make_user_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);

	attr.precise_ip = 2;
	return fixture_create(cpuid, attr);
}

static void test_pebs_next(void)
{
	g_auto(owned_fixture) fixture = create_precise_fixture(SANDY_BRIDGE);

	ADD_LANDINGS(&fixture, third, 10);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(fork), .exact = true, .count = 4);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, second, 10, "pebs-next");
	ASSERT_ATTRIBUTED(&fixture, fork, 4, "precise");
}

static void test_pairs(void)
{
	g_auto(owned_fixture) fixture = create_precise_fixture(SKYLAKE);
	json_auto_t *expected_gaps = json_pack("[[ii][ii]]", 0, 5, 3, 2);
	json_auto_t *json = NULL;
	int count, forward, backward, same, kernel, gap;
	json_t *histogram;

	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(first), .landing = ADDRESS_OF(second), .exact = true,
		    .count = 5);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(first), .landing = ADDRESS_OF(fork), .exact = true,
		    .count = 2);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(last), .landing = ADDRESS_OF(second), .exact = true,
		    .count = 3);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(third), .landing = ADDRESS_OF(third), .exact = true);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(third), .landing = KERNEL_ADDRESS, .exact = true,
		    .count = 4);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, first, 7, "precise");
	json = fixture_get_json(&fixture);
	g_assert_cmpint(json_unpack(json, "{s{sisisisisis{so}s{si}}}", "pairs", "count", &count,
				    "forward", &forward, "backward", &backward, "same", &same,
				    "user_to_kernel", &kernel, "record_gap", "histogram",
				    &histogram, "record_gap_backward", "max", &gap),
			==, 0);
	g_assert_cmpint(count, ==, 15);
	g_assert_cmpint(forward, ==, 7);
	g_assert_cmpint(backward, ==, 3);
	g_assert_cmpint(same, ==, 1);
	g_assert_cmpint(kernel, ==, 4);
	g_assert_cmpint(gap, ==, 1);
	g_assert_true(json_equal(histogram, expected_gaps));
}

/* Evidence that contradicts the code, and itself. fixture_open_report() checks that the counts add up. */
static void test_any_evidence(void)
{
	const gint32 size = (gint32)(ADDRESS_OF(helper) + 32 - ADDRESS_OF(first));

	for (guint32 seed = 0; seed < 60; seed++) {
		g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
		struct perf_event_attr attr = make_user_attr(PERF_TYPE_HARDWARE, seed % 6);
		g_auto(owned_fixture) fixture = { 0 };
		const char *names[] = { "cycles",	"instructions", "cache-references",
					"cache-misses", "branches",	"branch-misses" };

		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
		attr.precise_ip = seed % 7 == 6;
		fixture = fixture_create(SKYLAKE, attr);
		for (int i = g_rand_int_range(rng, 1, 400); i--;) {
			struct perf_branch_entry branches[4] = { 0 };

			for (size_t j = 0; j < G_N_ELEMENTS(branches); j++) {
				branches[j].from =
					ADDRESS_OF(first) + g_rand_int_range(rng, 0, size);
				branches[j].to = ADDRESS_OF(first) + g_rand_int_range(rng, 0, size);
			}
			ADD_SAMPLES(
				&fixture, .ip = ADDRESS_OF(first) + g_rand_int_range(rng, 0, size),
				.count = 1 << g_rand_int_range(rng, 0, 5),
				.counted = g_rand_boolean(rng),
				.overshoot = g_rand_int(rng) >> g_rand_int_range(rng, 12, 32),
				.branches = branches, .nr_branches = g_rand_int_range(rng, 0, 5));
		}
		if (g_rand_boolean(rng))
			fixture_write_calibration(&fixture, SKYLAKE, names[seed % 6],
						  seed % 6 == 4 ? PMUSKID_CAUSE_BRANCH :
								  PMUSKID_CAUSE_OTHER,
						  0, g_rand_int_range(rng, 0, 700));
		fixture_open_report(&fixture);
	}
}

#endif

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#ifdef __x86_64__
	g_test_add_func("/counts/exact-before-a-join", test_exact_before_a_join);
	g_test_add_func("/counts/overshoot-and-lbr", test_overshoot_and_lbr);
	g_test_add_func("/counts/overshoot", test_overshoot);
	g_test_add_func("/counts/calibration", test_calibration);
	g_test_add_func("/counts/calibration-and-lbr", test_calibration_and_lbr);
	g_test_add_func("/counts/time-skid", test_time_skid);
	g_test_add_func("/counts/left-alone", test_left_alone);
	g_test_add_func("/counts/uneven-block", test_uneven_block);
	g_test_add_func("/counts/foreign-calibration", test_foreign_calibration);
	g_test_add_func("/counts/pebs-next", test_pebs_next);
	g_test_add_func("/counts/pairs", test_pairs);
	g_test_add_func("/counts/any-evidence", test_any_evidence);
#endif
	return g_test_run();
}
