/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The model's part in translation: describe each instruction and emit the calls to retire.c.
 * QEMU's translate.c includes this, after the emitters by which instructions are recognised.
 */

static bool pmu_followed(const DisasContext *s)
{
	return s->flags & HF_PMU_MASK;
}

static bool pmu_is_one_of(X86GenFunc gen, const X86GenFunc *list)
{
	while (*list && *list != gen)
		list++;
	return *list;
}

#define PMU_IS(...) pmu_is_one_of(decode->e.gen, (const X86GenFunc[]){ __VA_ARGS__, NULL })

/* QEMU emits a NOP as a move that has no destination. */
static bool pmu_is_nop(const X86DecodedInsn *decode)
{
	return PMU_IS(gen_MOV) && decode->op[0].unit == X86_OP_SKIP;
}

static bool pmu_is_serialize(const DisasContext *s, const X86DecodedInsn *decode)
{
	return PMU_IS(gen_multi0F) && decode->b == 0x01 && s->modrm == 0xe8 &&
	       !(s->prefix & (PREFIX_DATA | PREFIX_REPZ | PREFIX_REPNZ)) && x86_pmu_has_serialize();
}

static enum pmu_class pmu_classify(const DisasContext *s, const X86DecodedInsn *decode)
{
	if (PMU_IS(gen_CPUID, gen_LFENCE, gen_MFENCE, gen_INT3, gen_INT, gen_IRET, gen_WRMSR) ||
	    pmu_is_serialize(s, decode))
		return CLASS_SERIALIZING;
	if (PMU_IS(gen_MUL, gen_IMUL, gen_IMUL3, gen_MULX))
		return CLASS_MULTIPLY;
	/* QEMU has no cache, so it decodes CLFLUSH and CLFLUSHOPT as NOPs. */
	if (pmu_is_nop(decode) && decode->b == 0xae && extract32(s->modrm, 3, 3) == 7)
		return CLASS_FLUSH;
	return CLASS_SIMPLE;
}

static uint16_t pmu_branch_events(const X86DecodedInsn *decode)
{
	uint16_t indirect = PMU_IS(gen_JMP_m, gen_CALL_m) ? EV_INDIRECT : 0;

	if (PMU_IS(gen_Jcc, gen_JCXZ, gen_LOOP, gen_LOOPE, gen_LOOPNE))
		return EV_COND_NOT_TAKEN;
	if (PMU_IS(gen_JMP, gen_JMP_m))
		return EV_JUMP | indirect;
	if (PMU_IS(gen_CALL, gen_CALL_m))
		return EV_CALL | indirect;
	if (PMU_IS(gen_RET))
		return EV_RETURN;
	if (PMU_IS(gen_SYSCALL, gen_SYSRET, gen_SYSENTER, gen_SYSEXIT, gen_INT, gen_INT3, gen_IRET,
		   gen_JMPF, gen_JMPF_m, gen_CALLF, gen_CALLF_m, gen_RETF, gen_RSM))
		return EV_FAR;
	return 0;
}

static bool pmu_has_memory_operand(const X86DecodedInsn *decode)
{
	return decode->op[0].has_ea || decode->op[1].has_ea || decode->op[2].has_ea;
}

static uint16_t pmu_memory_events(const X86DecodedInsn *decode)
{
	if (PMU_IS(gen_LEA) || pmu_is_nop(decode) || decode->e.special == X86_SPECIAL_NoLoadEA)
		return 0;
	if (pmu_has_memory_operand(decode))
		return (decode->op[0].has_ea ? EV_STORE : 0) |
		       (decode->op[1].has_ea || decode->op[2].has_ea ? EV_LOAD : 0);
	if (PMU_IS(gen_PUSH, gen_CALL, gen_CALL_m))
		return EV_STORE;
	return PMU_IS(gen_POP, gen_RET) ? EV_LOAD : 0;
}

static bool pmu_is_divide(const X86DecodedInsn *decode)
{
	return PMU_IS(gen_DIV, gen_IDIV, gen_VDIV, gen_VSQRT);
}

static uint8_t pmu_register_of(const X86DecodedOp *op, uint8_t none)
{
	if (op->has_ea || (op->unit != X86_OP_INT && op->unit != X86_OP_SSE))
		return none;
	return (op->n & 15) + (op->unit == X86_OP_SSE ? PMU_REG_VECTOR : 0);
}

/* A memory operand waits for its base register. */
static uint8_t pmu_source_of(const X86DecodedInsn *decode, int n)
{
	if (decode->op[n].has_ea && decode->mem.base >= 0)
		return decode->mem.base;
	return pmu_register_of(&decode->op[n], PMU_REG_NO_SOURCE);
}

static union pmu_insn pmu_describe(DisasContext *s, const X86DecodedInsn *decode)
{
	union pmu_insn insn = {
		.events = EV_INSTRUCTION | pmu_branch_events(decode) | pmu_memory_events(decode) |
			  (pmu_is_divide(decode) ? EV_DIVIDE : 0),
		.class = pmu_classify(s, decode),
		.length = cur_insn_len(s),
		.user = CPL(s) != 0,
		.result = PMU_REG_NO_RESULT,
		.source = { PMU_REG_NO_SOURCE, PMU_REG_NO_SOURCE },
	};

	if ((s->prefix & PREFIX_LOCK) && x86_pmu_has_speculative_locks())
		insn.events |= EV_SPECULATIVE_LOCK;
	if (pmu_is_nop(decode))
		return insn;
	insn.result = pmu_register_of(&decode->op[0], PMU_REG_NO_RESULT);
	insn.source[0] = pmu_source_of(decode, 1);
	insn.source[1] = pmu_source_of(decode, 2);
	return insn;
}

/* After decoding, before any of the instruction's own code. */
static void gen_pmu_begin(DisasContext *s, X86DecodedInsn *decode)
{
	union pmu_insn previous = s->pmu_insn;

	if (!pmu_followed(s))
		return;
	s->pmu_insn = pmu_describe(s, decode);

	/* Coast, unless this begins the block, follows a lock or needs the counters up to date. */
	if ((s->flags & HF_PMU_COAST_MASK) && previous.raw &&
	    !(previous.events & EV_SPECULATIVE_LOCK) && !PMU_IS(gen_RDPMC, gen_RDMSR, gen_WRMSR)) {
		s->pmu_insn.skipped = previous.skipped + 1;
		gen_pmu_amend(s, 0, 0);
		tcg_gen_st_tl(eip_cur_tl(s), tcg_env, offsetof(CPUX86State, pmu.ip));
		return;
	}

	/* The call may leave the block, and a REP prefix tells unwinding that this is stored. */
	if (s->cc_op_dirty)
		tcg_gen_movi_i32(cpu_cc_op, s->cc_op);
	gen_helper_pmu_insn(tcg_env, eip_cur_tl(s), tcg_constant_i64(s->pmu_insn.raw));
}

/* Once the effective address, if there is one, is in A0. */
static void gen_pmu_address(DisasContext *s, X86DecodedInsn *decode)
{
	TCGv address = s->A0;

	if (!pmu_followed(s) || (s->flags & HF_PMU_COAST_MASK) ||
	    !((s->pmu_insn.events & (EV_LOAD | EV_STORE)) || s->pmu_insn.class == CLASS_FLUSH))
		return;
	if (!pmu_has_memory_operand(decode)) {
		address = tcg_temp_new();
		tcg_gen_subi_tl(address, cpu_regs[R_ESP],
				s->pmu_insn.events & EV_STORE ? 1 << mo_pushpop(s, s->dflag) : 0);
	}
	tcg_gen_st_tl(address, tcg_env, offsetof(CPUX86State, pmu.address));
}

/* On a path where the instruction in flight turns out to have other events than announced. */
static void gen_pmu_amend(DisasContext *s, uint16_t remove, uint16_t add)
{
	union pmu_insn insn = s->pmu_insn;

	if (!pmu_followed(s))
		return;
	insn.events = (insn.events & ~remove) | add;
	tcg_gen_st_i64(tcg_constant_i64(insn.raw), tcg_env, offsetof(CPUX86State, pmu.insn));
}

/* At the end of a block. The next one may be in a ring that is not followed, or be a trap. */
static void gen_pmu_end(DisasContext *s)
{
	if (pmu_followed(s) && ((s->pmu_insn.events & EV_FAR) || (s->flags & HF_TF_MASK)))
		gen_helper_pmu_settle(tcg_env);
}
