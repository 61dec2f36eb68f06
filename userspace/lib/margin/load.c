// SPDX-License-Identifier: LGPL-2.1-or-later
#include <signal.h>

#include "base/sysfs.h"
#include "load.h"

#define MAX_WORKERS 4
#define BUFFER_SIZE (16U << 20)
#define CACHE_LINE_SIZE 64
#define LINES_PER_BURST 256
#define SLEEP_US 100

struct worker {
	struct load *load;
	GThread *thread;
	int cpu;
};

struct load {
	GMutex lock; /* held by the measuring thread unless @is_active */
	bool is_active;
	bool is_exiting;
	unsigned int worker_count;
	struct worker workers[MAX_WORKERS];
};

static bool wait_until_active(struct load *load)
{
	g_autoptr(GMutexLocker) locker [[maybe_unused]] = g_mutex_locker_new(&load->lock);

	return !load->is_exiting;
}

static gpointer run_worker(gpointer data)
{
	struct worker *worker = data;
	g_autofree uint8_t *buffer = g_malloc0(BUFFER_SIZE);
	size_t offset = 0;
	sigset_t all_signals;

	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, NULL);
	if (bind_to_cpu(worker->cpu))
		return NULL;
	while (wait_until_active(worker->load)) {
		for (int i = 0; i < LINES_PER_BURST;
		     i++, offset = (offset + CACHE_LINE_SIZE) % BUFFER_SIZE)
			__atomic_store_n(&buffer[offset], (uint8_t)i, __ATOMIC_RELAXED);
		if (worker == worker->load->workers)
			g_usleep(SLEEP_US);
	}
	return NULL;
}

static void add_workers(struct load *load, const cpu_set_t *requested, cpu_set_t *unused)
{
	for (int cpu = 0; cpu < CPU_SETSIZE && load->worker_count < MAX_WORKERS; cpu++) {
		struct worker *worker = &load->workers[load->worker_count];

		if (!CPU_ISSET(cpu, requested) || !CPU_ISSET(cpu, unused))
			continue;
		CPU_CLR(cpu, unused);
		*worker = (struct worker){ .load = load, .cpu = cpu };
		worker->thread = g_thread_new("load", run_worker, worker);
		load->worker_count++;
	}
}

struct load *load_new(int cpu, const cpu_set_t *allowed)
{
	g_autofree char *path =
		g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
	struct load *load = g_new0(struct load, 1);
	g_autofree char *siblings = NULL;
	cpu_set_t unused = *allowed, requested;

	g_mutex_init(&load->lock);
	g_mutex_lock(&load->lock);
	CPU_ZERO(&requested);
	CPU_SET(cpu, &requested);
	CPU_SET(cpu, &unused);
	add_workers(load, &requested, &unused);
	if (g_file_get_contents(path, &siblings, NULL, NULL) &&
	    !parse_cpu_list(g_strchomp(siblings), &requested))
		add_workers(load, &requested, &unused);
	add_workers(load, allowed, &unused);
	return load;
}

void load_set_active(struct load *load, bool is_active)
{
	if (is_active && !load->is_active)
		g_mutex_unlock(&load->lock);
	else if (!is_active && load->is_active)
		g_mutex_lock(&load->lock);
	load->is_active = is_active;
}

void load_free(struct load *load)
{
	load_set_active(load, false);
	load->is_exiting = true;
	load_set_active(load, true);
	for (unsigned int i = 0; i < load->worker_count; i++)
		g_thread_join(load->workers[i].thread);
	g_mutex_clear(&load->lock);
	g_free(load);
}
