// SPDX-License-Identifier: GPL-2.0-only
/* Time samples: one case for each way that a landing relates to its source instruction. */
#include <dlfcn.h>

#include "fixture.h"

#ifdef __x86_64__

/* clang-format off */
FUNCTION(straight,
	 "add $1, %r8; s_div: div %rcx; s_after: add $1, %r8; s_or: or %r8, %r9; s_rep: rep movsb\n"
	 "s_past: xor %eax, %eax; s_call: syscall; s_back: add $1, %r8; ret");

FUNCTION(diamond,
	 "test %edi, %edi; jz 1f\n"
	 "add $1, %r8; d_left: add $1, %r9; d_load: mov (%rsi), %rsi; d_join: add $1, %r8; ret\n"
	 "1: add $1, %r8; d_right: add $1, %r9; d_jump: jmp d_join");

FUNCTION(rarely_calls,
	 "test %edi, %edi; jz 1f; add $1, %r8; t_left: add $1, %r9; t_call: call *%rdx; ret\n"
	 "1: add $1, %r8; t_right: add $1, %r9; t_div: div %rcx\n"
	 "t_join: add $1, %r8; t_more: add $1, %r9; t_slow: jmp *(%rsi)");

FUNCTION(skipper,
	 "mov %edi, %ecx; k_load: movzbl (%rsi), %ecx; k_test: test %ecx, %ecx; k_branch: jz k_join\n"
	 "k_add: add %rcx, %r8\n"
	 "k_join: add $1, %rsi; k_second: add $1, %r9; k_third: dec %edi; jnz skipper; ret");

FUNCTION(cold_store,
	 "add $1, %r8;  cmp %esi, %edi; c_jump: jae 1f\n"
	 "c_fall: add $1, %r8; c_rest: add $1, %r9; ret; 1: mov %r8, (%rdx); c_stored: jmp c_fall");

FUNCTION(short_arm,
	 "add $1, %r8;  cmp %esi, %edi; s_jump: jae 1f; mov $1, %edx\n"
	 "2: add $1, %r8; ret; 1: add %rdx, %rdx; s_second: add %rdx, %rax; jmp 2b");

FUNCTION(rare,
	 "add $1, %r8; r_test: test %edi, %edi; r_branch: jz r_join; r_div: div %rcx\n"
	 "r_join: add $1, %r8; ret");

FUNCTION(chase,
	 "c_load: mov (%rsi), %rsi; c_test: test %rsi, %rsi; c_branch: jnz c_load; ret");

FUNCTION(compare,
	 "add $1, %r8; m_cmp: cmp %rax, (%rsi); m_branch: je m_away\n"
	 "m_next: add $1, %r8; ret; m_away: ret");

FUNCTION(toucher,
	 "f_store: movb $1, (%rsi); f_next: add $4096, %rsi; dec %edi; f_branch: jnz f_store; ret");

FUNCTION(copier, "add $1, %r8; p_load: mov (%rdi), %rax; p_store: mov %rax, (%rsi); ret");

FUNCTION(switcher,
	 "lea 7f(%rip), %rdx; w_index: movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx\n"
	 "w_jump: jmp *%rcx\n"
	 "w_dead: imul %rax, %rax\n"
	 "w_one: add $1, %r8; w_one_2: add $1, %r9; ret\n"
	 "w_two: add $2, %r8; w_two_2: add $2, %r9; ret\n"
	 ".pushsection .rodata; 7: .long w_one - 7b, w_two - 7b; .popsection");

FUNCTION(caller, "add $1, %r8; e_before: add $1, %r9; e_call: call callee; e_back: add $1, %r8; ret");
FUNCTION(callee, "add $1, %r8; jmp tail");
FUNCTION(tail, "add $1, %r8; e_return: ret");

FUNCTION(outer, "call forked; o_back: add $1, %r8; o_second: add $1, %r9; ret");
FUNCTION(forked,
	 "test %edi, %edi; jz 1f; add $1, %r8; o_left: add $1, %r9; o_left_return: ret\n"
	 "1: add $1, %r8; o_right: add $1, %r9; o_right_return: ret");

FUNCTION(unrolled,
	 "add $1, %r8; u_one: movb $1, (%rsi); u_past_one: add %rdx, %rsi\n"
	 "u_two: movb $1, (%rsi); u_past_two: add %rdx, %rsi; dec %edi; jnz unrolled; ret");

FUNCTION(repeater,
	 "add $1, %r8; x_one: add $1, %r9; mov %r9, %rdi; x_call_one: call *%rcx\n"
	 "add $1, %r8; x_two: add $1, %r9; mov %r9, %rdi; x_call_two: call *%rcx; ret");

FUNCTION(virtual, "add $1, %r8; v_before: add $1, %r9; v_call: call *%rcx; add $1, %r8; ret");
FUNCTION(method_a, "add $1, %r8; v_a: add $1, %r9; ret");
FUNCTION(method_b, "push %rbp; v_b: mov %rsp, %rbp; pop %rbp; ret");

FUNCTION(method_c, "mov (%rsi), %rax; v_c: add $1, %rax; ret");
FUNCTION(method_d, "mov (%rsi), %rax; v_d: not %rax; ret");

FUNCTION(two_slow,
	 "test %edi, %edi; jz 1f; add $1, %r8; a_left: add $1, %r9; a_div: div %rcx\n"
	 "a_join: add $1, %r8; ret\n"
	 "1: add $1, %r8; a_right: cmp %r8, %r9; a_load: cmp (%rsi), %r8; a_branch: jne a_join; ret");

/* Opcode 0x06 is invalid. A sweep that resumes after it takes the next 8 bytes for an immediate. */
FUNCTION(skips_invalid,
	 "jmp i_div; .byte 0x06, 0x48, 0xb8; i_div: div %rcx; i_after: add $1, %r8; nop; ret");
FUNCTION(runs_invalid,
	 ".byte 0x06, 0x48, 0xb8; .rept 16; add $1, %r8; .endr\n"
	 "n_div: div %rcx; n_after: add $1, %r8; ret");

FUNCTION(modulo,
	 "q_start: add %rdi, %rax; q_extend: cqo; q_div: idiv %rcx; q_move: mov %rdx, %rax\n"
	 "dec %edi; jnz modulo; ret");

FUNCTION(hasher,
	 "h_mul: imul %rcx, %rax; h_load: movzbl (%rsi), %edx; h_xor: xor %rdx, %rax\n"
	 "h_after: inc %rsi; dec %edi; jnz hasher; ret");

FUNCTION(dot_product,
	 "mov (%rsi), %rdx; g_mul: imul %rcx, %rdx; g_add: add %rdx, %rax\n"
	 "g_after: add $8, %rsi; dec %edi; jnz dot_product; ret");

FUNCTION(scatter,
	 "add %rdx, %rsi; b_miss: mov %eax, (%rsi); b_hit: mov %rax, (%r8); b_after: dec %edi\n"
	 "jnz scatter; ret");

FUNCTION(locker,
	 "j_lock: lock incl (%rsi); j_store: movb $0, (%r8); j_after: dec %edi; jnz locker; ret");

FUNCTION(two_calls,
	 "add $1, %r8; c_entry: test %edi, %edi; jz 1f; call shared_callee; ret\n"
	 "1: c_call: call shared_callee; c_back: ret");
FUNCTION(shared_callee, "add $1, %r8; add $1, %r9; c_body: ret");

FUNCTION(guard,
	 "add $1, %r8; l_test: test %edi, %edi; l_branch: jz l_shared\n"
	 "l_head: add $1, %r8; l_second: test %esi, %esi; jz 1f; l_call: call *%rdx\n"
	 "l_shared: add $1, %r9; l_more: add $1, %r10; l_last: add $1, %r11; 1: ret");

FUNCTION(label_one, "y_start: add $1, %r8; y_div: div %rcx");
asm(".type label_two, @function; label_two: add $1, %r8; ret; .size label_two, . - label_two");

/* Long enough to be decoded as an excerpt. */
FUNCTION(sparse,
	 ".rept 100; add $1, %r8; .endr; test %edi, %edi; jz 1f; z_before: add $1, %r8\n"
	 "z_jump: jmp z_join; 1: .rept 100; add $1, %r8; .endr; test %esi, %esi; jz 2f\n"
	 "z_dead: add $1, %r9; z_join: call callee; z_back: add $1, %r8; 2: ret");
/* Two switches. Only the first leads to e_case, and neither has a sample. */
FUNCTION(sparse_switches,
	 "test %edi, %edi; jz 1f; lea 7f(%rip), %rdx; movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx\n"
	 "e_jump: jmp *%rcx\n"
	 "1: lea 8f(%rip), %rdx; movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx; jmp *%rcx\n"
	 "2: .rept 100; add $1, %r8; .endr; ret; 3: ret; e_case: add $1, %r9; ret\n"
	 ".pushsection .rodata; 7: .rept 6; .long 2b - 7b; .endr; .long e_case - 7b\n"
	 "8: .long 2b - 8b, 3b - 8b; .popsection");

FUNCTION(out_of_line,
	 "test %edi, %edi; jz 1f; add $1, %r8; o_inline: add $1, %r9; o_join: add $1, %r10; ret\n"
	 "1: add $2, %r8; jmp o_join");

/* libc exports toascii() as it is, and rawmemchr() as an ifunc. */
FUNCTION(importer,
	 "call toascii@plt; i_back: add $1, %r8; call rawmemchr@plt; i_end: add $1, %r8; ret");

FUNCTION(register_compare,
	 "add $1, %r8; cmp %rax, %rsi; g_branch: je 1f; g_next: add $1, %r8; 1: ret");
/* clang-format on */

static struct fixture create_cpu_fixture(const char *cpuid)
{
	return fixture_create(cpuid, make_user_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK));
}

static struct fixture create_timer_fixture(void)
{
	return create_cpu_fixture(SKYLAKE);
}

#define ASSERT_CORRECTED(fixture, label, operator, count) \
	g_assert_cmpuint(fixture_get_row(fixture, ADDRESS_OF(label)).corrected, operator, count)

/* Half of 1000 samples, give or take the 40 that one cycle of each execution amounts to. */
#define ASSERT_SPLIT_EVENLY(fixture, label)                                             \
	do {                                                                            \
		struct pmuskid_blame row = fixture_get_row(fixture, ADDRESS_OF(label)); \
		g_assert_cmpfloat_with_epsilon((double)row.corrected, 500, 40);         \
		g_assert_cmpint(row.evidence, ==, PMUSKID_EVIDENCE_SPLIT);              \
	} while (0)

static void test_straight(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, s_after, 900);
	ADD_LANDINGS(&fixture, s_rep, 500);
	ADD_LANDINGS(&fixture, s_back, 300);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, s_div, 900, "predecessor");
	ASSERT_ATTRIBUTED(&fixture, s_rep, 500, "rep");
	ASSERT_ATTRIBUTED(&fixture, s_call, 300, "predecessor");
	ASSERT_NOT_ATTRIBUTED(&fixture, s_or);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(s_after)).raw, ==, 900);
}

static void test_join_with_one_slow_side(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, d_left, 3);
	ADD_LANDINGS(&fixture, d_right, 3);
	ADD_LANDINGS(&fixture, d_join, 800);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, d_load, 800, "predecessor");
}

/* The load lies just before the landing, but the samples are all on the other side. */
static void test_join_with_a_side_that_never_ran(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, d_jump, 200);
	ADD_LANDINGS(&fixture, d_join, 200);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, d_jump, 200, "predecessor");
	ASSERT_NOT_ATTRIBUTED(&fixture, d_load);
}

static void assert_candidates(const struct fixture *fixture, uint64_t landing, uint64_t a,
			      uint64_t b)
{
	json_auto_t *json = fixture_get_json(fixture);
	json_t *row, *candidate;
	uint64_t sum = 0;
	size_t i, j;

	json_array_foreach(json_object_get(json, "instructions"), i, row) {
		if (strtoull(json_string_value(json_object_get(row, "address")), NULL, 16) !=
		    landing - fixture->bias)
			continue;
		g_assert_cmpuint(json_array_size(json_object_get(row, "candidates")), ==, 2);
		json_array_foreach(json_object_get(row, "candidates"), j, candidate)
			sum += strtoull(json_string_value(json_object_get(candidate, "address")),
					NULL, 16) +
			       fixture->bias;
	}
	g_assert_cmphex(sum, ==, a + b);
}

static void test_join_with_two_slow_sides(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, a_left, 3);
	ADD_LANDINGS(&fixture, a_right, 3);
	ADD_LANDINGS(&fixture, a_join, 800);
	fixture_open_report(&fixture);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(a_join)).ambiguous, ==, 800);
	assert_candidates(&fixture, ADDRESS_OF(a_join), ADDRESS_OF(a_div), ADDRESS_OF(a_load));
}

static void test_no_sign_that_it_ran(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, r_test, 5);
	ADD_LANDINGS(&fixture, r_join, 800);
	fixture_open_report(&fixture);
	ASSERT_NOT_ATTRIBUTED(&fixture, r_div);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(r_join)).ambiguous, ==, 800);
	assert_candidates(&fixture, ADDRESS_OF(r_join), ADDRESS_OF(r_div), ADDRESS_OF(r_branch));
}

static void test_mispredict(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, k_join, 1000);
	ADD_LANDINGS(&fixture, k_second, 1000);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, k_branch, 2000, "inferred");
}

/* The restart raises the pace after the join, and no sample shows that the skipped arm ran. */
static void test_mispredict_before_a_busy_join(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, k_test, 2000);
	ADD_LANDINGS(&fixture, k_join, 3600);
	ADD_LANDINGS(&fixture, k_second, 3700);
	ADD_LANDINGS(&fixture, k_third, 1100);
	fixture_open_report(&fixture);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(k_branch)).corrected, >=,
			 3600 + 3700);
}

/* A misprediction exposes the latency of a cache hit after it, but does not cause a miss. */
static void test_restart(void)
{
	for (int load = 300; load <= 30000; load *= 100) {
		g_auto(owned_fixture) fixture = create_timer_fixture();

		ADD_LANDINGS(&fixture, k_join, 1000);
		ADD_LANDINGS(&fixture, k_second, 1000);
		ADD_LANDINGS(&fixture, k_test, load);
		fixture_open_report(&fixture);
		ASSERT_CORRECTED(&fixture, k_branch, >=, 2240);
		if (load == 300)
			ASSERT_CORRECTED(&fixture, k_load, <=, 60);
		else
			ASSERT_CORRECTED(&fixture, k_load, >=, load - 2000);
	}
}

static void test_mispredict_before_a_store(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, c_jump, 130);
	ADD_LANDINGS(&fixture, c_rest, 2);
	ADD_LANDINGS(&fixture, c_stored, 500);
	fixture_open_report(&fixture);
	ASSERT_CORRECTED(&fixture, c_jump, >=, 350);
}

static void test_mispredict_around_an_unobserved_arm(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, s_jump, 80);
	ADD_LANDINGS(&fixture, s_second, 800);
	fixture_open_report(&fixture);
	ASSERT_CORRECTED(&fixture, s_jump, >=, 700);
}

/* The restart inflates the branch's frequency, so the refills add only two cycles to each execution. */
static void test_mispredict_of_a_biased_branch(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, s_jump, 320);
	ADD_LANDINGS(&fixture, s_second, 900);
	fixture_open_report(&fixture);
	ASSERT_CORRECTED(&fixture, s_jump, >=, 500);
}

static void test_no_restart_from_few_samples(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, s_jump, 4);
	ADD_LANDINGS(&fixture, s_second, 18);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(s_second) + 3, .count = 3);
	fixture_open_report(&fixture);
	g_assert_cmpint(fixture_get_row(&fixture, ADDRESS_OF(s_jump)).evidence, ==,
			PMUSKID_EVIDENCE_INFERRED);
	ASSERT_ATTRIBUTED(&fixture, s_second, 3, "predecessor");
}

static void test_even_flow_is_no_mispredict(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, k_second, 100);
	ADD_LANDINGS(&fixture, k_third, 100);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, k_join, 100, "predecessor");
	ASSERT_NOT_ATTRIBUTED(&fixture, k_branch);
}

static void test_miss_at_the_head_of_a_loop(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, c_test, 1000);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, c_load, 1000, "predecessor");
}

/* The same opcodes, on a processor that fuses them and on one that does not. */
static void test_fusion(void)
{
	g_auto(owned_fixture) apart = create_timer_fixture();
	g_auto(owned_fixture) fused = create_timer_fixture();

	ADD_LANDINGS(&apart, m_branch, 1000);
	ADD_LANDINGS(&apart, m_next, 50);
	fixture_open_report(&apart);
	ASSERT_ATTRIBUTED(&apart, m_cmp, 1000, "predecessor");
	ASSERT_ATTRIBUTED(&apart, m_branch, 50, "predecessor");

	ADD_LANDINGS(&fused, m_next, 1000);
	fixture_open_report(&fused);
	ASSERT_ATTRIBUTED(&fused, m_cmp, 1000, "fused");
}

/* On Intel the pair retires as one, so the landing follows the jump on either path. */
static void test_fusion_by_cpu(void)
{
	g_auto(owned_fixture) intel = create_timer_fixture();
	g_auto(owned_fixture) zen = create_cpu_fixture(ZEN_3);

	for (struct fixture *fixture = &intel; fixture; fixture = fixture == &intel ? &zen : NULL) {
		ADD_LANDINGS(fixture, m_next, 3);
		ADD_LANDINGS(fixture, m_away, 4);
		ADD_LANDINGS(fixture, g_next, 5);
		fixture_open_report(fixture);
		/* A compare of registers cannot stall, so the jump keeps the pair's samples. */
		ASSERT_ATTRIBUTED(fixture, g_branch, 5, "predecessor");
	}
	ASSERT_ATTRIBUTED(&intel, m_cmp, 7, "fused");
	ASSERT_ATTRIBUTED(&zen, m_branch, 7, "predecessor");
}

/* The same landings are a fault only if the clock shows that the thread spends time in the kernel. */
static void test_fault(void)
{
	for (int interval = 1000; interval <= 4000; interval *= 4) {
		g_auto(owned_fixture) fixture = create_timer_fixture();

		ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(f_store), .count = 730,
			    .interval = interval);
		ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(f_next), .count = 270, .interval = interval);
		fixture_open_report(&fixture);
		if (interval == 4000)
			ASSERT_ATTRIBUTED(&fixture, f_store, 1000, "fault");
		else
			ASSERT_ATTRIBUTED(&fixture, f_store, 270, "predecessor");
	}
}

static void test_fault_after_load(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(p_store), .count = 800, .interval = 3000);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(p_store) + 3, .count = 200, .interval = 3000);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, p_store, 1000, "fault");
}

/* Zen 3 is known to land on the divide. For an unknown CPU, the samples show where it lands. */
static void test_divide(void)
{
	const char *const cpuids[] = { ZEN_3, UNKNOWN_CPU };
	g_auto(owned_fixture) intel = create_timer_fixture();
	g_auto(owned_fixture) unknown = create_cpu_fixture(UNKNOWN_CPU);

	for (size_t i = 0; i < G_N_ELEMENTS(cpuids); i++) {
		g_auto(owned_fixture) fixture = create_cpu_fixture(cpuids[i]);

		ADD_LANDINGS(&fixture, q_div, 900);
		fixture_open_report(&fixture);
		ASSERT_ATTRIBUTED(&fixture, q_div, 900, "fused");
	}
	for (struct fixture *fixture = &intel; fixture;
	     fixture = fixture == &intel ? &unknown : NULL) {
		ADD_LANDINGS(fixture, q_div, 50);
		ADD_LANDINGS(fixture, q_move, 900);
		fixture_open_report(fixture);
		ASSERT_ATTRIBUTED(fixture, q_extend, 50, "predecessor");
		ASSERT_ATTRIBUTED(fixture, q_div, 900, "predecessor");
	}
}

/* A chain of a 3-cycle multiply and a 1-cycle XOR, as each CPU samples it. */
static void test_late_operand(void)
{
	g_auto(owned_fixture) zen = create_cpu_fixture(ZEN_3);
	g_auto(owned_fixture) intel = create_timer_fixture();
	g_auto(owned_fixture) unknown = create_cpu_fixture(UNKNOWN_CPU);

	ADD_LANDINGS(&zen, h_load, 250);
	ADD_LANDINGS(&zen, h_after, 750);
	fixture_open_report(&zen);
	ASSERT_ATTRIBUTED(&zen, h_mul, 750, "dependence");
	ASSERT_ATTRIBUTED(&zen, h_xor, 250, "predecessor");

	ADD_LANDINGS(&intel, h_load, 750);
	ADD_LANDINGS(&intel, h_after, 250);
	fixture_open_report(&intel);
	ASSERT_ATTRIBUTED(&intel, h_mul, 750, "predecessor");

	ADD_LANDINGS(&unknown, h_load, 250);
	ADD_LANDINGS(&unknown, h_after, 750);
	fixture_open_report(&unknown);
	g_assert_cmpuint(fixture_get_row(&unknown, ADDRESS_OF(h_after)).ambiguous, ==, 500);
	assert_candidates(&unknown, ADDRESS_OF(h_after), ADDRESS_OF(h_mul), ADDRESS_OF(h_xor));
}

static void test_producer_off_critical_path(void)
{
	g_auto(owned_fixture) fixture = create_cpu_fixture(ZEN_3);

	ADD_LANDINGS(&fixture, g_after, 1000);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, g_add, 1000, "predecessor");
}

static void test_store_behind_lock(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, j_store, 600);
	ADD_LANDINGS(&fixture, j_after, 400);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, j_lock, 1000, "predecessor");
}

static void test_full_store_queue(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, b_hit, 400);
	ADD_LANDINGS(&fixture, b_after, 600);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, b_miss, 1000, "dependence");
}

/* The branch's target ran, but another path leads there, so the branch may never be taken. */
static void test_branch_without_evidence_of_both_outcomes(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, l_test, 10);
	ADD_LANDINGS(&fixture, l_second, 200);
	ADD_LANDINGS(&fixture, l_call, 5);
	ADD_LANDINGS(&fixture, l_more, 3);
	fixture_open_report(&fixture);
	ASSERT_NOT_ATTRIBUTED(&fixture, l_branch);
	ASSERT_ATTRIBUTED(&fixture, l_head, 200, "predecessor");
}

/* Both heads stall, but the target's stall is what its frequency explains. */
static void test_branch_with_ordinary_stall_at_shared_target(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, l_test, 10);
	ADD_LANDINGS(&fixture, l_second, 100);
	ADD_LANDINGS(&fixture, l_call, 5);
	ADD_LANDINGS(&fixture, l_more, 30);
	ADD_LANDINGS(&fixture, l_last, 30);
	fixture_open_report(&fixture);
	ASSERT_NOT_ATTRIBUTED(&fixture, l_branch);
}

static void test_fall_through_label(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, label_two, 500);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, y_div, 500, "predecessor");
}

static void test_excerpt(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, z_jump, 1);
	ADD_LANDINGS(&fixture, z_join, 2);
	ADD_LANDINGS(&fixture, z_back, 3);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, z_before, 1, "predecessor");
	ASSERT_ATTRIBUTED(&fixture, z_jump, 2, "predecessor");
	ASSERT_ATTRIBUTED(&fixture, e_return, 3, "predecessor");
}

static void test_jump_tables_of_excerpt(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, e_case, 2);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, e_jump, 2, "predecessor");
}

static void test_code_layout(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, o_join, 2);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, o_inline, 2, "predecessor");
}

static void map_library(struct fixture *fixture, const void *function)
{
	char path[PATH_MAX] = "";
	Dl_info info;

	g_assert_true(dladdr(function, &info));
	g_strlcpy(path, info.dli_fname, sizeof(path));
	append_header(fixture, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 4 + sizeof(path) / 8);
	append_word(fixture, 1 | 1ULL << 32);
	append_word(fixture, (uintptr_t)info.dli_fbase);
	append_word(fixture, 4 << 20);
	append_word(fixture, 0);
	g_byte_array_append(fixture->bytes, (const guint8 *)path, sizeof(path));
}

static uint64_t sum_corrected(const struct fixture *fixture, const char *symbol)
{
	struct pmuskid_blame row;
	uint64_t count = 0;

	for (size_t i = 0; pmuskid_report_get(fixture->report, i, &row); i++)
		count += g_strcmp0(row.symbol, symbol) ? 0 : row.corrected;
	return count;
}

static void test_plt_stubs(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();
	const void *implementation = dlsym(RTLD_DEFAULT, "rawmemchr");

	map_library(&fixture, implementation);
	ADD_LANDINGS(&fixture, i_back, 5);
	ADD_LANDINGS(&fixture, i_end, 1);
	ADD_SAMPLES(&fixture, .ip = (uintptr_t)implementation, .count = 3);
	fixture_open_report(&fixture);
	g_assert_cmpuint(sum_corrected(&fixture, "toascii"), ==, 5);
	g_assert_cmpuint(sum_corrected(&fixture, "rawmemchr@plt"), ==, 3);
}

/* Only the kernel's samples can tell a faulting store from a slow load before it. */
static void test_fault_by_call_chain(void)
{
	for (int faults = 0; faults < 2; faults++) {
		struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE };
		g_auto(owned_fixture) fixture = fixture_create(SKYLAKE, attr);

		ADD_LANDINGS(&fixture, p_store, 100);
		ADD_SAMPLES(&fixture, .ip = KERNEL_ADDRESS,
			    .landing = faults ? ADDRESS_OF(p_store) : ADDRESS_OF(s_back),
			    .count = 900);
		fixture_open_report(&fixture);
		if (faults)
			ASSERT_ATTRIBUTED(&fixture, p_store, 100, "fault");
		else
			ASSERT_ATTRIBUTED(&fixture, p_load, 100, "predecessor");
	}
}

static void test_jump_table(void)
{
	g_auto(owned_fixture) slow = create_timer_fixture();
	g_auto(owned_fixture) missed = create_timer_fixture();

	ADD_LANDINGS(&slow, w_index, 2);
	ADD_LANDINGS(&slow, w_one, 500);
	ADD_LANDINGS(&slow, w_two, 500);
	fixture_open_report(&slow);
	ASSERT_ATTRIBUTED(&slow, w_jump, 1000, "predecessor");
	ASSERT_NOT_ATTRIBUTED(&slow, w_dead);

	ADD_LANDINGS(&missed, w_one_2, 500);
	ADD_LANDINGS(&missed, w_two_2, 500);
	fixture_open_report(&missed);
	ASSERT_ATTRIBUTED(&missed, w_jump, 1000, "inferred");
}

static void test_call_and_return(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, e_before, 10);
	ADD_LANDINGS(&fixture, callee, 20);
	ADD_LANDINGS(&fixture, e_back, 500);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, e_return, 500, "predecessor");
	ASSERT_ATTRIBUTED(&fixture, e_call, 20, "predecessor");
}

/* Two returns share a misprediction, unless one of them hardly runs. */
static void test_copied_epilogue(void)
{
	for (int right = 1; right <= 40; right *= 40) {
		g_auto(owned_fixture) fixture = create_timer_fixture();

		ADD_LANDINGS(&fixture, o_left, 40);
		ADD_LANDINGS(&fixture, o_right, right);
		ADD_LANDINGS(&fixture, o_second, 1000);
		fixture_open_report(&fixture);
		/* It keeps a cycle for each execution. */
		ASSERT_CORRECTED(&fixture, o_back, <=, 40);
		if (right == 1) {
			ASSERT_CORRECTED(&fixture, o_left_return, >=, 960);
			continue;
		}
		ASSERT_SPLIT_EVENLY(&fixture, o_left_return);
		ASSERT_SPLIT_EVENLY(&fixture, o_right_return);
	}
}

static void test_indirect_call(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, v_before, 40);
	ADD_LANDINGS(&fixture, v_a, 500);
	ADD_LANDINGS(&fixture, v_b, 500);
	ADD_LANDINGS(&fixture, t_left, 1);
	fixture_open_report(&fixture);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(v_call)).corrected, >=, 1000);
	ASSERT_NOT_ATTRIBUTED(&fixture, t_call);
}

/* One sample in an unrelated function does not limit the refill of heads that are loads. */
static void test_indirect_call_to_loads(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, v_before, 40);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(v_before) + 4, .count = 40);
	ADD_LANDINGS(&fixture, v_c, 300);
	ADD_LANDINGS(&fixture, v_d, 300);
	ADD_LANDINGS(&fixture, v_a, 1);
	fixture_open_report(&fixture);
	ASSERT_CORRECTED(&fixture, v_call, >=, 300);
}

static void test_unrolled_faults(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(u_one), .count = 300, .interval = 3000);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(u_past_one), .count = 200, .interval = 3000);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(u_two), .count = 300, .interval = 3000);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(u_past_two), .count = 200, .interval = 3000);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, u_one, 500, "fault");
	ASSERT_ATTRIBUTED(&fixture, u_two, 500, "fault");
}

/* Copies of one call share a misprediction. Calls that differ stay ambiguous. */
static void test_unrolled_calls(void)
{
	g_auto(owned_fixture) copies = create_timer_fixture();
	g_auto(owned_fixture) others = create_timer_fixture();

	ADD_LANDINGS(&copies, x_one, 40);
	ADD_LANDINGS(&copies, x_two, 40);
	ADD_LANDINGS(&copies, v_a, 1000);
	fixture_open_report(&copies);
	ASSERT_SPLIT_EVENLY(&copies, x_call_one);
	ASSERT_SPLIT_EVENLY(&copies, x_call_two);

	ADD_LANDINGS(&others, x_one, 40);
	ADD_LANDINGS(&others, v_before, 40);
	ADD_LANDINGS(&others, v_a, 1000);
	fixture_open_report(&others);
	g_assert_cmpuint(fixture_get_row(&others, ADDRESS_OF(v_a)).ambiguous, >=, 960);
}

/* Neither call has a sample, so only a call chain shows which of them ran. */
static void test_caller_from_call_chain(void)
{
	for (int has_chain = 0; has_chain < 2; has_chain++) {
		g_auto(owned_fixture) fixture = create_timer_fixture();

		ADD_LANDINGS(&fixture, c_entry, 5);
		ADD_LANDINGS(&fixture, shared_callee, 6);
		ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(c_body),
			    .caller = has_chain ? ADDRESS_OF(c_back) : 0);
		fixture_open_report(&fixture);
		ASSERT_CORRECTED(&fixture, c_call, ==, has_chain ? 6 : 0);
	}
}

static void test_unknown_caller(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, method_b, 100);
	fixture_open_report(&fixture);
	g_assert_cmpuint(fixture_get_row(&fixture, ADDRESS_OF(method_b)).ambiguous, ==, 100);
}

static void test_lbr(void)
{
	struct perf_event_attr attr = make_user_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	struct perf_branch_entry jump = { .from = ADDRESS_OF(a_branch),
					  .to = ADDRESS_OF(a_join),
					  .predicted = 1 };
	struct perf_branch_entry call = { .from = ADDRESS_OF(v_call),
					  .to = ADDRESS_OF(two_slow),
					  .predicted = 1 };
	struct perf_branch_entry miss = { .from = ADDRESS_OF(k_branch),
					  .to = ADDRESS_OF(k_join),
					  .mispred = 1 };
	struct perf_branch_entry hit = { .from = ADDRESS_OF(k_branch),
					 .to = ADDRESS_OF(k_join),
					 .predicted = 1 };
	g_auto(owned_fixture) fixture = { 0 };

	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	fixture = fixture_create(SKYLAKE, attr);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(a_branch), .count = 20);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(a_join), .count = 300, .branches = &jump,
		    .nr_branches = 1);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(a_join), .count = 500, .branches = &call,
		    .nr_branches = 1);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(k_second), .count = 3, .branches = &miss,
		    .nr_branches = 1);
	ADD_SAMPLES(&fixture, .ip = ADDRESS_OF(k_second), .count = 700, .branches = &hit,
		    .nr_branches = 1);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, a_branch, 300, "lbr");
	ASSERT_ATTRIBUTED(&fixture, a_div, 500, "lbr");
	ASSERT_ATTRIBUTED(&fixture, k_branch, 3, "lbr");
	ASSERT_ATTRIBUTED(&fixture, k_join, 700, "lbr");
}

static void test_undecodable_bytes(void)
{
	g_auto(owned_fixture) fixture = create_timer_fixture();

	ADD_LANDINGS(&fixture, i_after, 100);
	ADD_LANDINGS(&fixture, n_after, 200);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, i_div, 100, "predecessor");
	ASSERT_ATTRIBUTED(&fixture, n_div, 200, "predecessor");
}

static void test_chains_without_landings(void)
{
	struct perf_event_attr attr = make_user_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	const uint64_t addresses[] = { ADDRESS_OF(s_div), ADDRESS_OF(s_or), ADDRESS_OF(d_load),
				       ADDRESS_OF(k_add) };

	attr.precise_ip = 2;
	for (int has_landing = 0; has_landing < 2; has_landing++) {
		g_auto(owned_fixture) fixture = fixture_create(SKYLAKE, attr);
		json_auto_t *json = NULL;

		for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
			ADD_SAMPLES(&fixture, .ip = addresses[i], .exact = true,
				    .landing = addresses[i] + 3 * has_landing);
		fixture_open_report(&fixture);
		json = fixture_get_json(&fixture);
		g_assert_cmpint(json_integer_value(
					json_object_get(json_object_get(json, "pairs"), "count")),
				==, 4 * has_landing);
	}
}

static void test_synchronous(void)
{
	g_auto(owned_fixture) fixture = fixture_create(
		SKYLAKE, make_user_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS));

	ADD_LANDINGS(&fixture, p_store, 100);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, p_store, 100, "synchronous");
}

/* perf asks for cpu-clock:ppp when there is no PMU. It is no more precise for that. */
static void test_precise_timer(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .precise_ip = 3 };
	g_auto(owned_fixture) fixture = fixture_create(SKYLAKE, attr);
	json_auto_t *json = NULL;

	ADD_LANDINGS(&fixture, s_after, 100);
	fixture_open_report(&fixture);
	ASSERT_ATTRIBUTED(&fixture, s_div, 100, "predecessor");
	json = fixture_get_json(&fixture);
	g_assert_cmpint(
		json_integer_value(json_object_get(json_object_get(json, "pairs"), "count")), ==,
		0);
}

/* Any landings at all, even between instructions: nothing is lost, and --fix agrees. */
static void test_any_landings(void)
{
	for (guint32 seed = 0; seed < 40; seed++) {
		g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
		g_auto(owned_fixture) fixture = create_timer_fixture();
		g_autofree char *path = g_strconcat(fixture.path, ".fixed", NULL);
		struct fixture fixed = { .bias = fixture.bias };
		struct pmuskid_blame row;

		for (int i = g_rand_int_range(rng, 1, 300); i--;)
			ADD_SAMPLES(
				&fixture,
				.ip = ADDRESS_OF(straight) +
				      g_rand_int_range(rng, 0,
						       ADDRESS_OF(a_branch) - ADDRESS_OF(straight)),
				.count = 1 << g_rand_int_range(rng, 0, 8));
		fixture_open_report(&fixture);
		g_assert_cmpint(pmuskid_report_fix(fixture.report, path), ==, 0);
		g_assert_cmpint(
			pmuskid_report_open(&(struct pmuskid_report_options){ .input = path },
					    &fixed.report),
			==, 0);
		for (size_t i = 0; pmuskid_report_get(fixture.report, i, &row); i++) {
			struct pmuskid_blame after =
				fixture_get_row(&fixed, row.address + fixture.bias);

			g_assert_cmpuint(after.raw, ==, row.corrected + row.ambiguous);
			g_assert_cmpuint(after.corrected, ==, after.raw);
		}
		g_assert_cmpint(pmuskid_report_fix(fixed.report, fixture.path), ==, -EALREADY);
		pmuskid_report_close(fixed.report);
		g_unlink(path);
	}
}

#endif

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#ifdef __x86_64__
	g_test_add_func("/time/straight", test_straight);
	g_test_add_func("/time/join/busy", test_mispredict_before_a_busy_join);
	g_test_add_func("/time/join/one-slow-side", test_join_with_one_slow_side);
	g_test_add_func("/time/join/side-that-never-ran", test_join_with_a_side_that_never_ran);
	g_test_add_func("/time/join/two-slow-sides", test_join_with_two_slow_sides);
	g_test_add_func("/time/join/no-sign-that-it-ran", test_no_sign_that_it_ran);
	g_test_add_func("/time/mispredict", test_mispredict);
	g_test_add_func("/time/mispredict-before-store", test_mispredict_before_a_store);
	g_test_add_func("/time/mispredict-around-unobserved-arm",
			test_mispredict_around_an_unobserved_arm);
	g_test_add_func("/time/mispredict-of-biased-branch", test_mispredict_of_a_biased_branch);
	g_test_add_func("/time/restart", test_restart);
	g_test_add_func("/time/no-restart-from-few-samples", test_no_restart_from_few_samples);
	g_test_add_func("/time/even-flow", test_even_flow_is_no_mispredict);
	g_test_add_func("/time/miss-at-loop-head", test_miss_at_the_head_of_a_loop);
	g_test_add_func("/time/fusion", test_fusion);
	g_test_add_func("/time/fusion-by-cpu", test_fusion_by_cpu);
	g_test_add_func("/time/join/code-layout", test_code_layout);
	g_test_add_func("/time/jump-tables-of-excerpt", test_jump_tables_of_excerpt);
	g_test_add_func("/time/plt-stubs", test_plt_stubs);
	g_test_add_func("/time/fault", test_fault);
	g_test_add_func("/time/fault-by-call-chain", test_fault_by_call_chain);
	g_test_add_func("/time/jump-table", test_jump_table);
	g_test_add_func("/time/call-and-return", test_call_and_return);
	g_test_add_func("/time/copied-epilogue", test_copied_epilogue);
	g_test_add_func("/time/indirect-call", test_indirect_call);
	g_test_add_func("/time/indirect-call-to-loads", test_indirect_call_to_loads);
	g_test_add_func("/time/unrolled-faults", test_unrolled_faults);
	g_test_add_func("/time/unrolled-calls", test_unrolled_calls);
	g_test_add_func("/time/unknown-caller", test_unknown_caller);
	g_test_add_func("/time/fault-after-load", test_fault_after_load);
	g_test_add_func("/time/divide", test_divide);
	g_test_add_func("/time/late-operand", test_late_operand);
	g_test_add_func("/time/producer-off-critical-path", test_producer_off_critical_path);
	g_test_add_func("/time/full-store-queue", test_full_store_queue);
	g_test_add_func("/time/branch-without-evidence-of-both-outcomes",
			test_branch_without_evidence_of_both_outcomes);
	g_test_add_func("/time/ordinary-stall-at-shared-target",
			test_branch_with_ordinary_stall_at_shared_target);
	g_test_add_func("/time/fall-through-label", test_fall_through_label);
	g_test_add_func("/time/excerpt", test_excerpt);
	g_test_add_func("/time/store-behind-lock", test_store_behind_lock);
	g_test_add_func("/time/chains-without-landings", test_chains_without_landings);
	g_test_add_func("/time/caller-from-call-chain", test_caller_from_call_chain);
	g_test_add_func("/time/lbr", test_lbr);
	g_test_add_func("/time/undecodable-bytes", test_undecodable_bytes);
	g_test_add_func("/time/synchronous", test_synchronous);
	g_test_add_func("/time/precise-timer", test_precise_timer);
	g_test_add_func("/time/any-landings", test_any_landings);
#endif
	return g_test_run();
}
