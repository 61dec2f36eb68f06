// SPDX-License-Identifier: GPL-2.0-only
/* Intel's precise event-based sampling: record formats 0 to 6, written to the debug store. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "pmu.h"

#define GROUP_MEMORY BIT(0)
#define GROUP_REGISTERS BIT(1)
#define GROUP_VECTORS BIT(2)
#define GROUP_LBR BIT(3)

/* Data source encodings of a load. A store has only "hit the first level", in the same bit. */
#define SOURCE_L1 0x1
#define SOURCE_L3 0x4
#define SOURCE_LOCAL_DRAM 0xa

/* The PEBS part of the debug store, which follows four words for the branch trace store. */
#define DS_PEBS 0x20
#define FORMAT4_GENERAL_SLOTS 8
struct debug_store {
	uint64_t base;
	uint64_t index;
	uint64_t maximum;
	uint64_t threshold;
};

struct record {
	unsigned int words;
	uint64_t word[4 + 4 + 18 + 32 + 3 * MAX_LBR];
};

/*
 * An overflow only arms the assist, and a later event triggers it. Events in the shadow, the cycles
 * that arming takes, are passed over, which favours whatever follows a stall.
 */
void pebs_arm(struct pmu *pmu, struct pmu_counter *counter)
{
	/* A step that brings many events can hold the triggering one as well. */
	bool triggered = counter->total > counter->overflow.total + pmu_config.pebs_shadow;

	counter->pebs_armed = true;
	counter->pebs_ready_at = pmu->timing.now + pmu_config.pebs_shadow * TICKS_PER_CYCLE;
	if (counter->pebs_exact || triggered)
		pmu->pebs_triggered |= BIT_ULL(counter->index);
}

static void append_word(struct record *record, uint64_t word)
{
	record->word[record->words++] = word;
}

static uint64_t read_timestamp(CPUX86State *env)
{
	return cpu_get_tsc(env) + env->tsc_offset;
}

/* Address, source and latency. They are filled in only for the memory events. */
static void put_memory(struct record *record, const struct pmu *pmu, uint64_t counters)
{
	const uint32_t memory_events = EV_LOAD | EV_STORE | EV_LOAD_L1_HIT | EV_LOAD_L1_MISS |
				       EV_LOAD_LLC_MISS | EV_SLOW_LOAD;
	const struct pmu_step *step = &pmu->step;
	uint64_t latency = step->load_latency, source = SOURCE_L1;
	uint32_t events = 0;

	for_each_set_bit(index, counters)
		events |= pmu->counter[index].events;
	if (!(events & step->events & memory_events)) {
		record->words += 3;
		return;
	}

	if (step->events & EV_L1_MISS)
		source = step->events & EV_LLC_MISS ? SOURCE_LOCAL_DRAM : SOURCE_L3;
	if (!(step->events & EV_LOAD))
		source &= SOURCE_L1;
	/* Golden Cove has the instruction's latency below and the cache's above. */
	if (pmu_part.generation == GEN_GOLDENCOVE)
		latency |= latency << 32;
	append_word(record, step->address);
	append_word(record, source);
	append_word(record, latency);
}

static void build_fixed(struct record *record, struct pmu *pmu, uint64_t counters)
{
	static const int order[] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP };
	static const unsigned int words[] = { 18, 22, 24, 25 };
	CPUX86State *env = pmu->env;

	append_word(record, cpu_compute_eflags(env));
	append_word(record, pmu->step.next);
	for (int i = 0; i < CPU_NB_REGS; i++)
		append_word(record, env->regs[i < ARRAY_SIZE(order) ? order[i] : i]);
	/* Before format 3 this is a copy of the status register, unrelated overflows included. */
	append_word(record, pmu_part.pebs_format >= 3 ? counters : pmu->global_status | counters);
	put_memory(record, pmu, counters);
	append_word(record, pmu->step.ip);
	append_word(record, 0);
	append_word(record, read_timestamp(env));
	record->words = words[pmu_part.pebs_format];
}

static void put_branches(struct record *record, const struct pmu_lbr *lbr, unsigned int entries)
{
	for (unsigned int age = 0; age < entries; age++) {
		unsigned int slot = (lbr->top - age) % MAX_LBR;

		append_word(record, lbr->from[slot]);
		append_word(record, lbr->to[slot]);
		append_word(record, lbr->info[slot]);
	}
}

static void build_adaptive(struct record *record, struct pmu *pmu, uint64_t counters)
{
	CPUX86State *env = pmu->env;
	uint64_t groups = 0;

	for_each_set_bit(index, counters)
		if (pmu->counter[index].pebs_adaptive)
			groups = pmu->pebs_groups;

	append_word(record, groups);
	append_word(record, pmu->step.ip);
	append_word(record, counters);
	append_word(record, read_timestamp(env));
	if (groups & GROUP_MEMORY) {
		put_memory(record, pmu, counters);
		append_word(record, 0);
	}
	if (groups & GROUP_REGISTERS) {
		append_word(record, cpu_compute_eflags(env));
		append_word(record, pmu->step.next);
		for (int i = 0; i < CPU_NB_REGS; i++)
			append_word(record, env->regs[i]);
	}
	if (groups & GROUP_VECTORS)
		for (int i = 0; i < 2 * CPU_NB_REGS; i++)
			append_word(record, env->xmm_regs[i / 2].ZMM_Q(i % 2));
	if (groups & GROUP_LBR)
		put_branches(record, &pmu->lbr, MIN(extract64(groups, 24, 8) + 1, MAX_LBR));
	record->word[0] |= (uint64_t)record->words * sizeof(uint64_t) << 48;
}

/* The assist uses linear addresses, so what the current page tables lack is out of its reach. */
static bool access_guest_memory(struct pmu *pmu, uint64_t address, void *data, size_t size,
				bool write)
{
	if (!cpu_memory_rw_debug(env_cpu(pmu->env), address, data, size, write))
		return true;
	warn_report_once("PMU model: PEBS cannot reach %#" PRIx64 " from %#" PRIx64
			 "; silicon would take a page fault",
			 address, pmu->step.ip);
	return false;
}

static void reload_counter(struct pmu *pmu, struct pmu_counter *counter)
{
	unsigned int slot = counter->index;
	uint64_t value;

	if (slot >= FIRST_FIXED && pmu_part.pebs_format < 5)
		slot = slot - FIRST_FIXED + FORMAT4_GENERAL_SLOTS;
	if (!access_guest_memory(
		    pmu, pmu->ds_area + DS_PEBS + sizeof(struct debug_store) + slot * sizeof(value),
		    &value, sizeof(value), false))
		return;
	counter_write(counter, value);
	pmu->global_status &= ~BIT_ULL(counter->index);
}

/* Returns why the record was not written, or NULL. */
static const char *store_record(struct pmu *pmu, struct record *record, bool *interrupt)
{
	uint64_t address = pmu->ds_area + DS_PEBS;
	size_t size = record->words * sizeof(uint64_t);
	struct debug_store ds;

	if (!access_guest_memory(pmu, address, &ds, sizeof(ds), false))
		return "unmapped";
	if (ds.index < ds.base || ds.index + size > ds.maximum) {
		*interrupt = ds.index >= ds.threshold;
		return "full";
	}
	if (!access_guest_memory(pmu, ds.index, record->word, size, true))
		return "unmapped";
	ds.index += size;
	access_guest_memory(pmu, address + offsetof(struct debug_store, index), &ds.index,
			    sizeof(ds.index), true);
	*interrupt = ds.index >= ds.threshold;
	return NULL;
}

/* Write one record for all of @counters. Without a record, a counter is not reloaded. */
void pebs_record(struct pmu *pmu, uint64_t counters)
{
	struct record record = {};
	bool interrupt = false;
	const char *failure;

	if (pmu_part.pebs_format >= PEBS_FIRST_ADAPTIVE)
		build_adaptive(&record, pmu, counters);
	else
		build_fixed(&record, pmu, counters);
	failure = store_record(pmu, &record, &interrupt);
	log_count(failure ? STAT_RECORDS_DROPPED : STAT_RECORDS);

	for_each_set_bit(index, counters) {
		struct pmu_counter *counter = &pmu->counter[index];
		struct pmu_cause cause = { counter, counter->overflow, pmu_mark(pmu, counter),
					   !failure };

		counter->pebs_armed = false;
		if (failure) {
			log_drop(pmu, &cause, failure);
		} else {
			log_record(pmu, &cause);
			reload_counter(pmu, counter);
		}
		if (interrupt) {
			pmu->global_status |= STATUS_PEBS_BUFFER;
			interrupt_request(pmu, LINE_COUNTERS, cause);
		}
	}
}
