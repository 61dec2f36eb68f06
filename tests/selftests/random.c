// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded random ioctls and mappings of every kind of session, from several threads on shared
 * descriptors. PMUSKID_OPERATIONS and PMUSKID_SEED set a longer or another run.
 */
#include <linux/pmuskid_runway.h>
#include <linux/pmuskid_time.h>
#include <pthread.h>

#include "sampler.h"
#include "step.h"

#define THREADS 3
#define SLOTS 6
#define DEFAULT_OPERATIONS 9000
#define SAMPLER_ATTEMPTS 4
#define OPERATIONS_FOR_A_REPORT 50000

/* An emulated handler on the debug kernel outlasts shorter ones; overload.c tests those. */
#define MIN_EVENTS 40000
#define MIN_NS 2000000

/* Larger than the part of a lazy ring that is allocated at once */
#define LAZY_RING_SIZE (2 * RING_SIZE)

enum kind {
	SAMPLE,
	EXACT,
	STOP,
	TRACE,
	RUNWAY,
	TICK,
	METER,
	KINDS
};

static struct pmuskid_config templates[8];
static int nr_templates;
static pid_t sleeper;
static pthread_barrier_t tracees_made;

static struct slot {
	int fd;
	enum kind kind; /* of its last session; only a hint, so threads race for it freely */
} slots[SLOTS];

struct worker {
	pthread_t thread;
	GRand *random;
	uint64_t operations;
	bool reports;
	pid_t tracee;
	bool tracee_runs;
	uint64_t sessions[KINDS];
	uint64_t mappings;
	uint64_t unbalanced;
	uint64_t stray_stops;
};

static uint32_t random_below(struct worker *worker, uint32_t limit)
{
	return g_rand_int(worker->random) % limit;
}

static uint64_t random_edge_value(struct worker *worker)
{
	uint64_t power = 1ULL << random_below(worker, 64);

	return random_below(worker, 2) ? random_below(worker, 4) :
					 power - 1 + random_below(worker, 3);
}

/* Now and then, one word among the first @size bytes. */
static void corrupt_config(struct worker *worker, void *config, size_t size)
{
	uint32_t word = random_edge_value(worker);

	if (!random_below(worker, 3))
		memcpy(config + sizeof(word) * random_below(worker, size / sizeof(word)), &word,
		       sizeof(word));
}

static bool try_create_sampler(struct worker *worker, int fd)
{
	struct pmuskid_config config = templates[random_below(worker, nr_templates)];
	uint64_t min_period;

	config.ring_size = PMUSKID_MIN_RING;
	config.period = MIN_EVENTS << random_below(worker, 8);
	config.spread = random_below(worker, 2) ? config.period / 4 : 0;
	config.sample_type |= g_rand_int(worker->random) & PMUSKID_SAMPLE_OPTIONAL;
	for (uint32_t i = random_below(worker, 4); i; i--)
		config.flags |= 1U << random_below(worker, 8);
	config.pid = random_below(worker, 4) ? 0 : sleeper;
	corrupt_config(worker, &config, offsetof(struct pmuskid_config, counters[1]));
	config.ring_size = MIN(config.ring_size, RING_SIZE);
	if (!random_below(worker, 4)) {
		config.flags |= PMUSKID_CONFIG_LAZY_RINGS;
		config.ring_size = LAZY_RING_SIZE;
	}
	min_period = config.counters[0].type == PERF_TYPE_SOFTWARE ? MIN_NS : MIN_EVENTS;
	config.period += config.period > 1 && config.period < min_period ? min_period : 0;
	return !ioctl(fd, PMUSKID_IOC_CONFIGURE, &config);
}

/* Most random combinations of fields and flags are refused. */
static bool create_sampler(struct worker *worker, int fd)
{
	for (int attempt = 0; attempt < SAMPLER_ATTEMPTS; attempt++) {
		if (try_create_sampler(worker, fd))
			return true;
	}
	return false;
}

/* Margins are small, since every event within one is stepped. */
static bool create_exact(struct worker *worker, int fd)
{
	const pid_t targets[] = { 0, 0, sleeper, worker->tracee };
	struct pmuskid_config config;

	if (!init_session_config(&config, PMUSKID_BACKEND_PERF, "instructions"))
		return false;
	config.ring_size = PMUSKID_MIN_RING;
	config.period = MIN_EVENTS << random_below(worker, 3);
	config.spread = random_below(worker, 2) ? config.period / 4 : 0;
	config.sample_type |= g_rand_int(worker->random) &
			      (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_INTR);
	config.flags |=
		g_rand_int(worker->random) & (PMUSKID_CONFIG_THREADS | PMUSKID_CONFIG_INHERIT |
					      PMUSKID_CONFIG_PAIR | PMUSKID_CONFIG_SKID);
	config.pid = targets[random_below(worker, G_N_ELEMENTS(targets))];
	config.exact_event = PMUSKID_EXACT_INSTRUCTIONS + random_below(worker, 3);
	config.margin = random_below(worker, 2) ? random_below(worker, 200) : 0;
	corrupt_config(worker, &config, offsetof(struct pmuskid_config, counters[1]));
	config.ring_size = MIN(config.ring_size, RING_SIZE);
	config.period += config.period > 1 && config.period < MIN_EVENTS ? MIN_EVENTS : 0;
	return !ioctl(fd, PMUSKID_IOC_CONFIGURE, &config) && !ioctl(fd, PMUSKID_IOC_START, 0);
}

static void use_sampler(struct worker *worker, int fd)
{
	switch (random_below(worker, 8)) {
	case 0 ... 3:
		ioctl(fd, PMUSKID_IOC_START, 0);
		break;
	case 4 ... 5:
		ioctl(fd, PMUSKID_IOC_STOP, 0);
		break;
	case 6:
		ioctl(fd, PMUSKID_IOC_ARM, random_edge_value(worker));
		break;
	default:
		ioctl(fd, PMUSKID_IOC_PERIOD, MIN_NS + random_edge_value(worker));
	}
}

static bool create_stop(struct worker *worker, int fd)
{
	struct pmuskid_stop_config config = {
		.pid = worker->tracee,
		.flags = random_below(worker, 4),
		.nr_counters = 1,
		.counters = { INSTRUCTIONS },
	};

	corrupt_config(worker, &config, offsetof(struct pmuskid_stop_config, counters[1]));
	return !ioctl(fd, PMUSKID_IOC_STOP_ATTACH, &config);
}

static void resume_tracee(struct worker *worker)
{
	worker->tracee_runs |= !ptrace(PTRACE_CONT, worker->tracee, NULL, NULL);
}

/* Only we and the module may have stopped it. A trap flag left behind would show as SIGTRAP. */
static void halt_tracee(struct worker *worker)
{
	int status = 0;

	ptrace(PTRACE_INTERRUPT, worker->tracee, NULL, NULL);
	waitpid(worker->tracee, &status, 0);
	worker->stray_stops += status >> 16 != PTRACE_EVENT_STOP && status != W_STOPCODE(SIGSTOP);
	worker->tracee_runs = false;
}

static void use_stop(struct worker *worker, int fd)
{
	struct pmuskid_stop_target target = { .margin = random_edge_value(worker) };
	struct pmuskid_stop_result result = { 0 };

	ioctl(fd, PMUSKID_IOC_STOP_RESULT, &result);
	target.count = result.count + random_edge_value(worker);
	if (!random_below(worker, 4))
		ioctl(fd, PMUSKID_IOC_STOP_CANCEL);
	else if (!ioctl(fd, PMUSKID_IOC_STOP_ARM, &target))
		resume_tracee(worker);
}

static bool create_trace(struct worker *worker, int fd)
{
	struct pmuskid_trace_config config = {
		.pid = worker->tracee,
		.flags = random_below(worker, 2),
		.ring_size = PMUSKID_MIN_RING,
	};

	if (random_below(worker, 2)) {
		config.nr_events = 1;
		config.events[0] = (struct pmuskid_trace_event){ 1, 0, { INSTRUCTIONS } };
	}
	corrupt_config(worker, &config,
		       offsetof(struct pmuskid_trace_config, events[0].counters[1]));
	config.ring_size = MIN(config.ring_size, RING_SIZE);
	return !ioctl(fd, PMUSKID_IOC_TRACE_ATTACH, &config);
}

static void use_trace(struct worker *worker, int fd)
{
	ioctl(fd, PMUSKID_IOC_TRACE_STATUS, &(struct pmuskid_trace_status){ 0 });
	if (!random_below(worker, 4))
		ioctl(fd, PMUSKID_IOC_TRACE_PAUSE);
	else if (!ioctl(fd, PMUSKID_IOC_TRACE_START,
			&(struct pmuskid_trace_span){ random_edge_value(worker) }))
		resume_tracee(worker);
}

static bool create_runway(struct worker *worker, int fd)
{
	struct pmuskid_runway_config config = { INSTRUCTIONS };

	corrupt_config(worker, &config, sizeof(config));
	return !ioctl(fd, PMUSKID_IOC_RUNWAY, &config);
}

static void use_runway(struct worker *worker, int fd)
{
	ioctl(fd, PMUSKID_IOC_RUNWAY_SHOOT,
	      &(struct pmuskid_runway_shot){ .period = random_edge_value(worker),
					     .flags = random_below(worker, 3) });
}

static bool create_tick(struct worker *worker, int fd)
{
	uint64_t cpus = 1 + random_below(worker, 3);
	struct pmuskid_tick_config config = {
		.flags = random_below(worker, 5),
		.nr_counters = 1,
		.period = 8 * MIN_NS << random_below(worker, 4),
		.cpus = (uintptr_t)&cpus,
		.cpus_size = sizeof(cpus),
		.ring_size = PMUSKID_MIN_RING,
		.counters = { INSTRUCTIONS },
	};

	corrupt_config(worker, &config, offsetof(struct pmuskid_tick_config, counters[1]));
	config.ring_size = MIN(config.ring_size, RING_SIZE);
	config.period += config.period >= PMUSKID_MIN_TICK && config.period < MIN_NS ? MIN_NS : 0;
	return !ioctl(fd, PMUSKID_IOC_TICK, &config);
}

static void use_tick(struct worker *worker, int fd)
{
	ioctl(fd, PMUSKID_IOC_TICK_STATUS,
	      &(struct pmuskid_tick_status){ .cpu = random_edge_value(worker) });
}

static bool create_meter(struct worker *worker, int fd)
{
	struct pmuskid_meter_config config = {
		.follow = random_below(worker, 3),
		.flags = random_below(worker, 4) ? 0 : PMUSKID_METER_COUNTERS,
	};

	config.pid = config.follow == PMUSKID_FOLLOW_COMMAND ? sleeper : 0;
	corrupt_config(worker, &config, offsetof(struct pmuskid_meter_config, counters[1]));
	return !ioctl(fd, PMUSKID_IOC_METER, &config);
}

static void use_meter(struct worker *worker, int fd)
{
	struct pmuskid_provocation provocation = { random_below(worker, 8),
						   random_edge_value(worker) };
	struct pmuskid_region_stats stats;
	struct pmuskid_totals totals;
	struct pmuskid_tolls tolls = { 0 };

	switch (random_below(worker, 4)) {
	case 0:
		ioctl(fd, PMUSKID_IOC_METER_TOTALS, &totals);
		break;
	case 1:
		ioctl(fd, PMUSKID_IOC_METER_GET_TOLLS, &tolls);
		corrupt_config(worker, &tolls, sizeof(tolls));
		ioctl(fd, PMUSKID_IOC_METER_SET_TOLLS, &tolls);
		break;
	case 2:
		ioctl(fd, PMUSKID_IOC_METER_PROVOKE, &provocation);
		break;
	default:
		ioctl(fd, PMUSKID_IOC_METER_REGION,
		      &(struct pmuskid_region_query){
			      .id = random_edge_value(worker),
			      .stats = (uintptr_t)&stats,
			      .stats_size = random_below(worker, sizeof(stats)) });
	}
}

static const struct {
	const char *name;
	uint32_t share; /* of 64 sessions; the rare ones calibrate themselves, which is slow */
	bool (*create_session)(struct worker *worker, int fd);
	void (*use)(struct worker *worker, int fd);
	unsigned long map; /* the request that gives something to map */
} kinds[] = {
	[SAMPLE] = { "sample", 34, create_sampler, use_sampler, PMUSKID_IOC_RING },
	[EXACT] = { "exact", 10, create_exact, use_sampler, PMUSKID_IOC_RING },
	[STOP] = { "stop", 6, create_stop, use_stop, PMUSKID_IOC_RING },
	[TRACE] = { "trace", 6, create_trace, use_trace, PMUSKID_IOC_TRACE_RING },
	[RUNWAY] = { "runway", 4, create_runway, use_runway, PMUSKID_IOC_RING },
	[TICK] = { "tick", 2, create_tick, use_tick, PMUSKID_IOC_TICK_RING },
	[METER] = { "meter", 2, create_meter, use_meter, PMUSKID_IOC_METER_PAGE },
};

static enum kind random_session_type(struct worker *worker)
{
	uint32_t draw = random_below(worker, 64);
	enum kind kind = 0;

	while (draw >= kinds[kind].share)
		draw -= kinds[kind++].share;
	return kind;
}

static void create_session(struct worker *worker, struct slot *slot)
{
	enum kind kind = random_session_type(worker);

	if (!kinds[kind].create_session(worker, slot->fd))
		return;
	worker->sessions[kind]++;
	__atomic_store_n(&slot->kind, kind, __ATOMIC_RELAXED);
}

/* Any number, of any kind of session, with a structure of a few random words. */
static void send_random_ioctl(struct worker *worker, int fd)
{
	uint32_t number = random_below(worker, 8) << 4 | random_below(worker, 8),
		 words[128] = { 0 };
	uint32_t size = random_below(worker, 2) ? 8 * random_below(worker, sizeof(words) / 8) : 0;
	int new_fd;

	for (uint32_t i = random_below(worker, 6); i; i--)
		words[random_below(worker, 16)] =
			random_below(worker, 2) ? random_edge_value(worker) : (uint32_t)sleeper;
	new_fd = ioctl(fd, _IOC(random_below(worker, 4), PMUSKID_IOC_MAGIC, number, size),
		       size ? words : NULL);
	if (new_fd > 0)
		close(new_fd);
}

static void corrupt_mapping(struct worker *worker, int fd, enum kind kind)
{
	int file = ioctl(fd, kinds[kind].map, random_below(worker, 3));
	const uint32_t max_sizes[] = { 1, PMUSKID_MIN_RING * 9 / 8, LAZY_RING_SIZE * 9 / 8 };
	size_t size =
		1 + random_below(worker, max_sizes[random_below(worker, G_N_ELEMENTS(max_sizes))]);
	int access = PROT_READ | (random_below(worker, 4) ? PROT_WRITE : 0);
	/* The page faults make a lazy ring grow. */
	struct perf_event_mmap_page *control =
		mmap(NULL, size, access, MAP_SHARED | MAP_POPULATE, file, 0);

	close(file);
	if (control == MAP_FAILED)
		return;
	worker->mappings++;
	if (access & PROT_WRITE) {
		control->data_tail =
			random_below(worker, 2) ? control->data_head : random_edge_value(worker);
		control->data_size = random_edge_value(worker);
	}
	munmap(control, size);
}

static void check_balance(struct worker *worker, int fd)
{
	struct pmuskid_stats stats = query_stats(fd);

	worker->unbalanced += stats.produced != stats.delivered + stats.dropped;
}

/* The slot's number stays valid, so other threads may be in the middle of using its old file. */
static void reopen_slot(struct slot *slot)
{
	int fresh = open_device();

	if (fresh < 0)
		return;
	dup2(fresh, slot->fd);
	close(fresh);
}

static void run_operation(struct worker *worker)
{
	struct slot *slot = &slots[random_below(worker, SLOTS)];
	enum kind kind = __atomic_load_n(&slot->kind, __ATOMIC_RELAXED);

	if (!random_below(worker, 8))
		kind = random_below(worker, KINDS);
	switch (random_below(worker, 128)) {
	case 0:
		reopen_slot(slot);
		break;
	case 1 ... 16:
		create_session(worker, slot);
		break;
	case 17 ... 60:
		kinds[kind].use(worker, slot->fd);
		break;
	case 61 ... 72:
		corrupt_mapping(worker, slot->fd, kind);
		break;
	case 73 ... 84:
		check_balance(worker, slot->fd);
		break;
	case 85 ... 90:
		poll(&(struct pollfd){ .fd = slot->fd, .events = POLLIN }, 1, 0);
		break;
	case 91 ... 98:
		spin(2 + 2 * random_below(worker, TEST_PERIOD / 4));
		break;
	default:
		send_random_ioctl(worker, slot->fd);
	}
}

static void *run_worker(void *context)
{
	struct worker *worker = context;
	g_autoptr(GTimer) timer = g_timer_new();

	/* Each thread is its own tracee's tracer. A tracee must inherit no session. */
	worker->tracee = tracee_spawn((struct spawn_options){});
	worker->stray_stops =
		worker->tracee <= 0 || start_reference_loop(worker->tracee, LOOP_NOPS, ENDLESS);
	pthread_barrier_wait(&tracees_made);
	for (int i = 0; i < SLOTS; i++)
		reopen_slot(&slots[i]);

	for (uint64_t done = 1; done <= worker->operations; done++) {
		run_operation(worker);
		if (worker->tracee_runs && !random_below(worker, 4))
			halt_tracee(worker);
		if (worker->reports && done * THREADS % OPERATIONS_FOR_A_REPORT < THREADS)
			fprintf(stderr, "# about %" PRIu64 " after %.0f s\n", done * THREADS,
				g_timer_elapsed(timer, NULL));
	}
	tracee_kill(worker->tracee);
	return NULL;
}

static uint64_t get_setting(const char *name, uint64_t default_value)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : default_value;
}

FIXTURE(random)
{
	struct worker workers[THREADS];
};

FIXTURE_SETUP(random)
{
	static const char *const events[] = { "cpu-clock", "instructions", "branches:pp", "ops:p" };

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(events); i++)
		nr_templates += init_session_config(
			&templates[nr_templates],
			i % 2 ? PMUSKID_BACKEND_MSR : PMUSKID_BACKEND_PERF, events[i / 2]);
	for (int i = 0; i < SLOTS; i++)
		slots[i].fd = open_device();
	pthread_barrier_init(&tracees_made, NULL, THREADS);
	sleeper = fork();
	if (sleeper)
		return;
	for (;;)
		usleep(20000);
}

FIXTURE_TEARDOWN(random)
{
	kill_and_reap_child(sleeper);
}

TEST_F_TIMEOUT(random, operations, 7200)
{
	uint64_t operations = get_setting("PMUSKID_OPERATIONS", DEFAULT_OPERATIONS);
	struct worker all = { 0 };

	for (int i = 0; i < THREADS; i++) {
		struct worker *worker = &self->workers[i];

		*worker = (struct worker){
			.random =
				g_rand_new_with_seed(THREADS * get_setting("PMUSKID_SEED", 1) + i),
			.operations = (operations + i) / THREADS,
			.reports = !i,
		};
		ASSERT_EQ(0, pthread_create(&worker->thread, NULL, run_worker, worker));
	}
	for (struct worker *worker = self->workers; worker < self->workers + THREADS; worker++) {
		pthread_join(worker->thread, NULL);
		EXPECT_EQ(0, worker->unbalanced);
		EXPECT_EQ(0, worker->stray_stops);
		for (int kind = 0; kind < KINDS; kind++)
			all.sessions[kind] += worker->sessions[kind];
		all.mappings += worker->mappings;
	}
	TH_LOG("%" PRIu64 " operations, %" PRIu64 " mappings", operations, all.mappings);
	for (int kind = 0; kind < KINDS; kind++)
		TH_LOG("%" PRIu64 " %s sessions", all.sessions[kind], kinds[kind].name);
	EXPECT_LT(operations / 1000, MIN(all.sessions[SAMPLE], all.mappings));

	for (int i = 0; i < SLOTS; i++)
		reopen_slot(&slots[i]);
	EXPECT_EQ(0, query_caps(slots[0].fd).msr_holder);
}

TEST_HARNESS_MAIN
