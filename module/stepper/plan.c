// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "plan.h"

#define CACHE_HASH_BITS 11

/* Most runs are short, so an entry ends after the exits that its run has, and the code follows. */
struct cached_run {
	struct hlist_node node;
	unsigned long start;
	const u64 *code;
	u16 ambiguous_until; /* from before this offset, a trap's address may fit two branches */
	struct x86_run run;
};

#define CODE_BUFFER_SIZE (X86_RUN_BYTES + X86_LOOKAHEAD)
#define MAX_ENTRY_SIZE (sizeof(struct cached_run) + CODE_BUFFER_SIZE)

/* Steps run with interrupts off, so entries are appended to a fixed buffer, which is reset when full. */
struct pmuskid_run_cache {
	DECLARE_HASHTABLE(runs, CACHE_HASH_BITS);
	size_t capacity; /* of entries[], in bytes */
	size_t used_size;
	u64 code_buffer[CODE_BUFFER_SIZE / sizeof(u64)];
	u8 entries[] __aligned(sizeof(u64));
};

void pmuskid_plan_init(struct pmuskid_step_plan *plan)
{
	plan->run = &plan->single_step_run;
}

struct pmuskid_run_cache *pmuskid_run_cache_create(size_t size, int node)
{
	struct pmuskid_run_cache *cache = kvzalloc_node(size, GFP_KERNEL_ACCOUNT, node);

	if (cache)
		cache->capacity = size - sizeof(*cache);
	return cache;
}

/*
 * Copies whole words, and returns the number of bytes. A page that is not present ends the copy; the
 * thread will fault on it too, and the step after that fault is planned again.
 */
static unsigned int fetch_code(u64 *to, unsigned long from, unsigned int size)
{
	unsigned int copied = 0, bytes_in_page;

	pagefault_disable();
	if (user_access_begin((void __user *)from, size)) {
		for (; copied < size; copied += sizeof(u64))
			unsafe_get_user(to[copied / sizeof(u64)], (u64 __user *)(from + copied),
					end);
end:
		user_access_end();
	}
	pagefault_enable();

	/* The word that failed may have begun in a page that is present. */
	bytes_in_page = PAGE_SIZE - offset_in_page(from + copied);
	if (copied < size && bytes_in_page < sizeof(u64) &&
	    !copy_from_user_nofault((u8 *)to + copied, (void __user *)(from + copied),
				    bytes_in_page))
		copied += bytes_in_page;
	return copied;
}

/* The module is not notified when user code is rewritten or unmapped. */
static bool is_code_unchanged(const struct cached_run *cached)
{
	unsigned int i, words = DIV_ROUND_UP(cached->run.size, sizeof(u64));
	u64 __user *code = (u64 __user *)cached->start;
	const u64 *cached_code = cached->code;
	bool is_same = false;
	u64 word;

	pagefault_disable();
	if (user_access_begin(code, words * sizeof(u64))) {
		for (i = 0; i < words; i++) {
			unsafe_get_user(word, code + i, end);
			if (word != cached_code[i])
				goto end;
		}
		is_same = true;
end:
		user_access_end();
	}
	pagefault_enable();
	return is_same;
}

/* Whether a return could lead to @address, because the bytes before it could be a call. */
static bool is_after_call(unsigned long address)
{
	unsigned int length;
	u8 before[8];

	if (copy_from_user_nofault(before, (void __user *)address - sizeof(before), sizeof(before)))
		return true;
	for (length = 2; length < sizeof(before); length++) {
		const u8 *call = before + sizeof(before) - length;

		if (call[0] == 0xff ? (call[1] >> 3 & 7) == 2 : call[0] == 0xe8 && length == 5)
			return true;
	}
	return false;
}

/* Whether a later branch of @run may have the same target as conditional branch number @exit. */
static bool has_shared_target(const struct x86_run *run, unsigned long start, unsigned int exit)
{
	long target = run->exits[exit].end + (long)run->exits[exit].displacement;

	while (++exit < run->cond_count) {
		if (run->exits[exit].end + (long)run->exits[exit].displacement == target)
			return true;
	}
	if (run->last.kind == X86_DIRECT)
		return run->size + (long)run->last.displacement == target;
	/* An indirect call is not ambiguous: it can be recognised by the return address that it pushes. */
	return run->last.kind == X86_INDIRECT ||
	       (run->last.kind == X86_RETURN && is_after_call(start + target));
}

/* The end of the last branch in @run that a trap cannot be attributed to, or 0. */
static unsigned int find_ambiguous_end(const struct pmuskid_step_plan *plan,
				       const struct x86_run *run, unsigned long start)
{
	unsigned int exit = run->cond_count;

	if (!plan->needs_branch_source)
		return 0;
	if (exit > X86_RUN_EXITS)
		return run->exits[min(exit - X86_RUN_EXITS, X86_RUN_EXITS - 1U)].end;
	while (exit--) {
		if (has_shared_target(run, start, exit))
			return run->exits[exit].end;
		/* With the count, only the last one can be confused, with the run's final branch. */
		if (plan->has_cond_count)
			break;
	}
	return 0;
}

static noinline const struct cached_run *load_run(struct pmuskid_step_plan *plan, unsigned long ip)
{
	struct pmuskid_run_cache *cache = plan->cache;
	unsigned int size = fetch_code(cache->code_buffer, ip, X86_RUN_BYTES);
	size_t exit_count, code_offset, code_size;
	struct cached_run *cached;

	if (cache->used_size + MAX_ENTRY_SIZE > cache->capacity) {
		hash_init(cache->runs);
		cache->used_size = 0;
	}
	cached = (struct cached_run *)&cache->entries[cache->used_size];
	x86_scan(&cached->run, (const u8 *)cache->code_buffer, size, true, false);
	cached->start = ip;
	cached->ambiguous_until = find_ambiguous_end(plan, &cached->run, ip);

	exit_count = min_t(size_t, cached->run.cond_count, X86_RUN_EXITS);
	code_offset = ALIGN(cache->used_size + offsetof(struct cached_run, run.exits[exit_count]),
			    sizeof(u64));
	code_size = ALIGN(cached->run.size, sizeof(u64));
	cached->code = memcpy(&cache->entries[code_offset], cache->code_buffer, code_size);

	/* An empty run has no code to compare, and one that a missing page cut short will grow. */
	if (code_size && (size == X86_RUN_BYTES || cached->run.last.kind != X86_UNKNOWN)) {
		hash_add(cache->runs, &cached->node, ip);
		cache->used_size = code_offset + code_size;
	}
	return cached;
}

static const struct cached_run *find_run(struct pmuskid_step_plan *plan, unsigned long ip)
{
	struct cached_run *cached;

	hash_for_each_possible(plan->cache->runs, cached, node, ip) {
		if (cached->start != ip)
			continue;
		if (is_code_unchanged(cached))
			return cached;
		hash_del(&cached->node);
		break;
	}
	return load_run(plan, ip);
}

/* Whether a trap at the second instruction can only mean that BTF was ignored. */
static bool is_btf_test(const struct x86_run *run)
{
	unsigned int i;

	if (run->first.kind != X86_PLAIN || run->last.kind == X86_INDIRECT ||
	    run->last.kind == X86_INDIRECT_CALL || run->cond_count > X86_RUN_EXITS)
		return false;
	for (i = 0; i < run->cond_count; i++) {
		if (run->exits[i].end + (long)run->exits[i].displacement == run->first.length)
			return false;
	}
	return run->last.kind != X86_DIRECT ||
	       run->size + (long)run->last.displacement != run->first.length;
}

static const struct x86_run *choose_run(struct pmuskid_step_plan *plan, unsigned long ip,
					u64 budget)
{
	const struct cached_run *cached;

	/* Scanning again from each instruction on the way would make a long run quadratic. */
	if (ip < plan->single_step_until && ip - plan->start <= plan->run->size && !plan->uses_btf)
		return NULL;

	cached = find_run(plan, ip);
	plan->single_step_until = ip + cached->run.size;
	if (!x86_run_fits(&cached->run, plan->counts_branches, budget))
		return NULL;
	plan->single_step_until = ip + cached->ambiguous_until;
	if (cached->ambiguous_until &&
	    (!plan->has_event_count || cached->run.cond_count > X86_RUN_EXITS))
		return NULL;
	return plan->btf == PMUSKID_BTF_WORKS || is_btf_test(&cached->run) ? &cached->run : NULL;
}

/* Not inlined, so that a step to a branch does not pay for the buffer. */
static noinline void load_single_step(struct pmuskid_step_plan *plan, struct pt_regs *regs)
{
	u64 code[DIV_ROUND_UP(2 * X86_MAX_LENGTH + X86_LOOKAHEAD, sizeof(u64))] = {};
	unsigned int size = fetch_code(code, regs->ip, 2 * X86_MAX_LENGTH);

	x86_scan(&plan->single_step_run, (const u8 *)code, size, user_64bit_mode(regs), true);
}

void pmuskid_plan_step(struct pmuskid_step_plan *plan, struct pt_regs *regs, u64 budget)
{
	const struct x86_run *run = NULL;

	if (budget && user_64bit_mode(regs) && plan->btf <= PMUSKID_BTF_WORKS && plan->cache)
		run = choose_run(plan, regs->ip, budget);
	if (!run)
		load_single_step(plan, regs);
	plan->uses_btf = run;
	plan->run = run ?: &plan->single_step_run;
	plan->start = regs->ip;
}

/* Only for a step that uses BTF. */
static const struct cached_run *get_cached_run(const struct pmuskid_step_plan *plan)
{
	return container_of(plan->run, struct cached_run, run);
}

static bool is_unconditional_branch(enum x86_kind kind)
{
	return (kind >= X86_DIRECT && kind <= X86_SYSCALL) || kind == X86_IRET || kind == X86_TRAP;
}

static unsigned int count_run_events(const struct x86_run *run, enum pmuskid_exact_event event)
{
	if (event == PMUSKID_EXACT_INSTRUCTIONS)
		return run->instructions;
	return run->cond_count +
	       (event == PMUSKID_EXACT_BRANCHES && is_unconditional_branch(run->last.kind));
}

unsigned int pmuskid_plan_count_events(const struct pmuskid_step_plan *plan,
				       enum pmuskid_exact_event event, unsigned long size)
{
	struct x86_run prefix;

	if (size && size == plan->run->size)
		return count_run_events(plan->run, event);
	if (!size || size > plan->run->size || !plan->uses_btf)
		return 0;
	/* The scan ends with an unknown instruction at @size, which has not run. */
	x86_scan(&prefix, (const u8 *)get_cached_run(plan)->code, size, true, false);
	prefix.instructions--;
	return count_run_events(&prefix, event);
}

bool pmuskid_plan_is_ambiguous(const struct pmuskid_step_plan *plan)
{
	return plan->uses_btf && get_cached_run(plan)->ambiguous_until;
}

unsigned int pmuskid_plan_count_to_trap(const struct pmuskid_step_plan *plan,
					enum pmuskid_exact_event event, unsigned long ip,
					u64 counted_events)
{
	const struct x86_run *run = plan->run;
	unsigned int run_events = count_run_events(run, event), exit_events = 0;

	/* A REP string instruction traps at each iteration, and counts when it has ended. */
	if (!plan->uses_btf)
		return ip == plan->start && (run->last.kind == X86_STRING || !run->size) ?
			       0 :
			       run_events;
	for (unsigned int i = 0; i < run->cond_count; i++) {
		const struct x86_exit *exit = &run->exits[i];
		unsigned int events;

		if (plan->start + exit->end + exit->displacement != ip)
			continue;
		events = event == PMUSKID_EXACT_INSTRUCTIONS ? exit->instructions : i + 1;
		if (events > counted_events)
			return exit_events ?: events;
		exit_events = events;
	}
	return exit_events && run_events > counted_events ? exit_events : run_events;
}

unsigned long pmuskid_plan_find_event(const struct pmuskid_step_plan *plan,
				      enum pmuskid_exact_event event, unsigned int index)
{
	const struct x86_run *run = plan->run;
	unsigned int offset = 0;

	if (event != PMUSKID_EXACT_INSTRUCTIONS && index < run->cond_count)
		return plan->start + run->exits[index].end - run->exits[index].length;
	if (event != PMUSKID_EXACT_INSTRUCTIONS || index == run->instructions - 1)
		return plan->start + run->size - run->last.length;
	while (index--)
		offset += x86_decode_flow((const u8 *)get_cached_run(plan)->code + offset,
					  run->size - offset, true)
				  .length;
	return plan->start + offset;
}
