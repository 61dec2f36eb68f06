/* SPDX-License-Identifier: GPL-2.0-only */
/* What QEMU sees of the model: the calls that hooks.patch inserts. */
#ifndef PMU_HOOKS_H
#define PMU_HOOKS_H

#include "cpu.h"

/* Things that an instruction does at most once. */
enum pmu_event {
	/* Known from the encoding, and for a conditional branch from its direction. */
	EV_INSTRUCTION = 1 << 0,
	EV_COND_TAKEN = 1 << 1,
	EV_COND_NOT_TAKEN = 1 << 2,
	EV_JUMP = 1 << 3,
	EV_CALL = 1 << 4,
	EV_RETURN = 1 << 5,
	EV_FAR = 1 << 6,
	EV_INDIRECT = 1 << 7,
	EV_DIVIDE = 1 << 8,
	EV_LOAD = 1 << 9,
	EV_STORE = 1 << 10,
	/* Not instructions: an interrupt, and its transfer of control. */
	EV_INTERRUPT = 1 << 11,
	EV_VECTORING = 1 << 12,
	/* Set only with speclock=on. */
	EV_SPECULATIVE_LOCK = 1 << 13,
	/* Found by timing.c. */
	EV_COND_MISS = 1 << 16,
	EV_INDIRECT_MISS = 1 << 17,
	EV_L1_MISS = 1 << 18,
	EV_LLC_MISS = 1 << 19,
	EV_LOAD_L1_HIT = 1 << 20,
	EV_LOAD_L1_MISS = 1 << 21,
	EV_LOAD_LLC_MISS = 1 << 22,
	EV_SLOW_LOAD = 1 << 23,
	EV_RETURN_MISS = 1 << 24,

	EV_COND = EV_COND_TAKEN | EV_COND_NOT_TAKEN,
	EV_NEAR_TAKEN = EV_COND_TAKEN | EV_JUMP | EV_CALL | EV_RETURN,
	EV_TAKEN = EV_NEAR_TAKEN | EV_FAR,
	EV_BRANCH = EV_TAKEN | EV_COND_NOT_TAKEN,
	EV_BRANCH_MISS = EV_COND_MISS | EV_INDIRECT_MISS | EV_RETURN_MISS,
	EV_NEEDS_TIMING = 0x1ff << 16,
};

/* What the pipeline must know about an instruction beyond its events. */
enum pmu_class {
	CLASS_SIMPLE,
	CLASS_MULTIPLY,
	CLASS_FLUSH,
	CLASS_SERIALIZING,
};

/* Registers 0 to 15 are the integer ones, 16 to 31 the vector ones. */
#define PMU_REG_VECTOR 16
#define PMU_REG_NO_SOURCE 32
#define PMU_REG_NO_RESULT 33
#define PMU_REGS 34

/* One instruction, as a constant in translated code. Never zero, since it has a length. */
union pmu_insn {
	uint64_t raw;
	struct {
		uint16_t events;
		uint16_t class : 2;
		uint16_t length : 4;
		/* Instructions that ran before this one unannounced; see follow.c. */
		uint16_t skipped : 10;
		uint8_t user;
		uint8_t result;
		uint8_t source[2];
	};
};

enum pmu_access {
	PMU_NOT_MINE,
	PMU_DONE,
	PMU_FAULT,
};

void x86_pmu_realize(X86CPU *cpu);
bool x86_pmu_has_serialize(void);
bool x86_pmu_has_speculative_locks(void);
void x86_pmu_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx,
		   uint32_t *edx);
enum pmu_access x86_pmu_rdmsr(CPUX86State *env, uint32_t msr, uint64_t *value);
enum pmu_access x86_pmu_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value);
bool x86_pmu_rdpmc(CPUX86State *env, uint32_t index, uint64_t *value);
uint32_t *x86_pmu_apic_register(CPUX86State *env, int index);

/* The one call in the other direction. */
void apic_raise_vector(DeviceState *apic, int vector);

void x86_pmu_cancel(CPUX86State *env);
bool x86_pmu_retire_in_flight(CPUX86State *env);
bool x86_pmu_holds_nmi(CPUX86State *env);
bool x86_pmu_delay_self_ipi(DeviceState *apic, int vector);
void x86_pmu_switch_guest_mode(CPUX86State *env);
void x86_pmu_halt(CPUX86State *env);
void x86_pmu_before_vectoring(CPUX86State *env, int vector, bool software, bool hardware);
void x86_pmu_after_vectoring(CPUX86State *env);

#endif
