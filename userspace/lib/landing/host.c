// SPDX-License-Identifier: LGPL-2.1-or-later
/* Sampling the probe loops, deriving the model's parameters, and the cache. */
#include <math.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/fd.h"
#include "host.h"
#include "loops.h"
#include "pmu/perf_open.h"
#include "result/machine.h"

#ifdef __x86_64__

#define PERIOD_NS 40000
#define SAMPLE_COUNT 1200
#define RING_PAGES 8
#define PROBE_TIMEOUT_NS 300000000

/* Sample records are a header and an IP. */
#define SAMPLE_BYTES 16

struct probe_result {
	double landings[PROBE_LABEL_COUNT];
	double iteration_count;
};

static uint64_t get_ring_size(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/* The ring is never consumed, so it does not wrap. */
static void count_landings(const struct perf_event_mmap_page *ring, const struct probe_loop *loop,
			   struct probe_result *result)
{
	const char *data = (const char *)ring + ring->data_offset;

	for (uint64_t offset = 0; offset < get_ring_size(ring);) {
		const struct perf_event_header *header = (const void *)(data + offset);

		for (int i = 0; header->type == PERF_RECORD_SAMPLE && i < PROBE_LABEL_COUNT; i++)
			result->landings[i] += *(const uint64_t *)(header + 1) == loop->labels[i];
		offset += header->size;
	}
}

static int sample_loop(int fd, const struct probe_loop *loop, const uint8_t *data,
		       struct probe_result *result)
{
	const size_t size = (RING_PAGES + 1) * (size_t)getpagesize();
	const int64_t deadline = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + PROBE_TIMEOUT_NS;
	struct perf_event_mmap_page *ring =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	bool is_complete = false;

	if (ring == MAP_FAILED)
		return fail_errno("cannot map the ring of a landing probe");
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	while (!is_complete && read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		loop->run(loop->iteration_count, data);
		result->iteration_count += (double)loop->iteration_count;
		is_complete = get_ring_size(ring) >= SAMPLE_COUNT * SAMPLE_BYTES;
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	count_landings(ring, loop, result);
	munmap(ring, size);
	return is_complete ?
		       0 :
		       fail(-ETIMEDOUT, "a landing probe got fewer than %d samples", SAMPLE_COUNT);
}

static int run_probe(const struct probe_loop *loop, const uint8_t *data,
		     struct probe_result *result)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_IP,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, "cpu-clock:u");

	return fd < 0 ? fd : sample_loop(fd, loop, data, result);
}

/* The samples that one cycle of each iteration of a dependence chain received. */
static double get_cycle_samples(const struct probe_result *chain)
{
	return MAX((chain->landings[CHAIN_AFTER_SECOND] + chain->landings[CHAIN_AFTER_THIRD]) / 2,
		   1);
}

/* A CPU that retires the whole chain at once gives no cycle to compare with, and no handoff. */
static double get_handoff_cycles(const struct probe_result *chain)
{
	double cycle_samples = get_cycle_samples(chain);

	if (cycle_samples < SAMPLE_COUNT / 100.0)
		return 0;
	return MAX(round(2 * chain->landings[CHAIN_AFTER_CONSUMER] / cycle_samples) / 2 - 1, 0);
}

static enum landing_rule compare_landings(const struct probe_result *result, int label, int other)
{
	return result->landings[label] > result->landings[other] ? LANDING_YES : LANDING_NO;
}

int landing_measure_model(struct landing_model *model)
{
	g_autofree uint8_t *data = g_malloc(PROBE_DATA_BYTES);
	g_autoptr(GRand) rng = g_rand_new_with_seed(1);
	struct probe_result results[NR_PROBES] = {};
	const struct probe_result *multiply = &results[PROBE_MULTIPLY];
	const struct probe_result *branch = &results[PROBE_BRANCH];
	double refill_samples;

	for (size_t i = 0; i < PROBE_DATA_BYTES; i++)
		data[i] = g_rand_boolean(rng);
	for (int i = 0; i < NR_PROBES; i++) {
		int err = run_probe(&probe_loops[i], data, &results[i]);

		if (err)
			return err;
	}
	/* A branch on random bits is mispredicted in half of the iterations. */
	refill_samples = (branch->landings[BRANCH_TAKEN] + branch->landings[BRANCH_NOT_TAKEN]) /
			 (branch->iteration_count / 2);
	*model = (struct landing_model){
		.name = "measured",
		.refill_cycles = round(refill_samples * multiply->iteration_count /
				       get_cycle_samples(multiply)),
		.handoff_cycles = {
			[HANDOFF_MULTIPLY] = get_handoff_cycles(multiply),
			[HANDOFF_FLOAT] = get_handoff_cycles(&results[PROBE_FLOAT]),
			[HANDOFF_DIVIDE] = get_handoff_cycles(&results[PROBE_DIVIDE]),
		},
		.compare_lands_after_jump = compare_landings(&results[PROBE_COMPARE],
							     COMPARE_AFTER_JUMP, COMPARE_ON_JUMP),
		.divide_lands_on_itself = compare_landings(&results[PROBE_DIVIDE],
							   CHAIN_ON_PRODUCER, CHAIN_AFTER_PRODUCER),
	};
	return 0;
}

#else

int landing_measure_model(struct landing_model *)
{
	return fail(-EOPNOTSUPP, "the landing probes exist only for x86-64");
}

#endif

static bool needs_model(const json_t *origin)
{
	const char *cause = json_string_value(json_object_get(origin, "cause"));

	return !json_is_true(json_object_get(origin, "emulated")) &&
	       (!g_strcmp0(cause, pmuskid_cause_name(PMUSKID_CAUSE_CLOCK)) ||
		!g_strcmp0(cause, pmuskid_cause_name(PMUSKID_CAUSE_CYCLES)));
}

/* A cache that cannot be written only makes the next recording run the probes again. */
static void write_cache(const char *path, const json_t *json)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *text = json_dumps(json, JSON_INDENT(1));

	if (text && !g_mkdir_with_parents(directory, 0700))
		g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
					 NULL);
}

void landing_add_host_model(json_t *note)
{
	g_autofree char *path = NULL;
	json_auto_t *json = NULL;
	struct landing_model model;

	if (!needs_model(json_array_get(json_object_get(note, "origins"), 0)))
		return;
	path = g_strdup_printf("%s/pmuskid/landing-%s.json", g_get_user_cache_dir(),
			       machine_get_cpuid());
	json = json_load_file(path, 0, NULL);
	if (!landing_model_from_json(json, &model)) {
		if (landing_measure_model(&model))
			return;
		json_decref(json);
		json = landing_model_to_json(&model);
		write_cache(path, json);
	}
	json_object_set_new(note, LANDING_MODEL_KEY, landing_model_to_json(&model));
}
