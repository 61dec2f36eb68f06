// SPDX-License-Identifier: LGPL-2.1-or-later
#include "measure/sites.h"
#include "process/tracee.h"
#include "step/address_map.h"
#include "step/counters.h"
#include "traced_program.h"

constexpr int64_t SIGTERM_TIMEOUT_US = 2000000;
constexpr unsigned long EXIT_POLL_INTERVAL_US = 10000;
/* A library may have replaced another at the same address, but reading the mappings is slow. */
constexpr uint64_t STOPS_PER_MAP_REFRESH = 64;

struct traced_thread {
	struct counter_group counter;
	uint64_t period;
	uint64_t stop_count;
	struct address_map *map;
};

static void close_counter(void *, void *thread, void *)
{
	counter_group_close(&((struct traced_thread *)thread)->counter);
}

static void free_thread(void *data)
{
	struct traced_thread *thread = data;

	counter_group_close(&thread->counter);
	address_map_free(thread->map);
	g_free(thread);
}

/* A @period of 0 gives the thread no counter. */
static int add_thread(struct traced_program *program, pid_t tid, uint64_t period)
{
	struct traced_thread *thread = g_new(struct traced_thread, 1);
	int err = 0;

	*thread = (struct traced_thread){ .period = period,
					  .map = address_map_new(tid, program->dsos) };
	g_hash_table_insert(program->threads, GINT_TO_POINTER(tid), thread);
	if (period)
		err = counter_group_open(&thread->counter, &program->margin->event, tid, period);
	/* -ESRCH: the thread has been killed since it stopped. */
	return err == -ESRCH ? 0 : err;
}

static void add_to_site(struct traced_program *program, struct traced_thread *thread, int64_t lag)
{
	struct user_regs_struct registers;
	struct code_location location;
	struct pmuskid_site *site;

	if (tracee_get_registers(thread->map->tid, &registers))
		return;
	if (!(++thread->stop_count % STOPS_PER_MAP_REFRESH))
		address_map_invalidate(thread->map);
	location = address_map_resolve(thread->map, REG_IP(&registers));
	site = site_table_add(program->sites, location.dso, location.address, lag);
	site_add_value(&site->stop_lag, program->margin->stop_lag, lag);
}

/* For a thread that has exited or has its overflow signal. Returns 1 if it has set *@lag. */
static int read_lag(struct traced_program *program, struct traced_thread *thread, bool has_exited,
		    uint64_t next_period, int64_t *lag)
{
	uint64_t count;

	if (!counter_group_read(&thread->counter, &count))
		return fail(-EBUSY, NO_COUNTER_MESSAGE);
	/* A signal before the period has passed is left over from the previous one. */
	if (count < thread->period)
		return 0;
	*lag = count - thread->period < program->margin->reach ? (int64_t)(count - thread->period) :
								 PMUSKID_UNKNOWN;
	if (has_exited)
		return *lag == PMUSKID_UNKNOWN;
	if (*lag != PMUSKID_UNKNOWN)
		add_to_site(program, thread, *lag);
	thread->period = next_period;
	return counter_group_arm(&thread->counter, next_period, true) ?: 1;
}

/* Handles one ptrace stop or exit, and resumes the thread. Returns 1 if it has set *@lag. */
static int handle_next_stop(struct traced_program *program, unsigned int wait_flags,
			    uint64_t period, int64_t *lag)
{
	struct traced_thread *thread;
	struct tracee_stop stop;
	int ret = tracee_wait(-1, wait_flags, &stop);

	if (ret)
		return ret;
	/* An exec gives the thread a new address space, and the id of its process. */
	if (get_ptrace_event(&stop) == PTRACE_EVENT_EXEC) {
		g_hash_table_remove(program->threads, GINT_TO_POINTER(get_event_tid(&stop)));
		g_hash_table_remove(program->threads, GINT_TO_POINTER(stop.tid));
	}
	thread = g_hash_table_lookup(program->threads, GINT_TO_POINTER(stop.tid));
	if (thread && thread->counter.fd_count && (stop.has_exited || is_tracer_sigstop(&stop)))
		ret = read_lag(program, thread, stop.has_exited, period, lag);
	if (stop.has_exited) {
		g_hash_table_remove(program->threads, GINT_TO_POINTER(stop.tid));
		if (stop.tid == program->pid)
			program->exit_status = to_exit_status(stop.wait_status);
		return ret;
	}
	if (!thread)
		ret = add_thread(program, stop.tid, period);
	return tracee_continue(stop.tid, PTRACE_CONT, is_tracer_sigstop(&stop) ? 0 : stop.info.si_signo) ?:
		       ret;
}

int traced_program_start(struct traced_program *program, char *const *command,
			 const struct pmuskid_margin *margin, uint64_t period)
{
	int err;

	*program = (struct traced_program){
		.margin = margin,
		.name = command[0],
		.pid = tracee_spawn(
			(struct spawn_options){ .argv = command, .redirects_stdout = true }),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		.dsos = dso_table_new(),
		.sites = site_table_new(),
	};
	if (program->pid < 0)
		return program->pid;
	tracee_set_options(program->pid,
			   TRACEE_OPTIONS | TRACEE_INHERIT_OPTIONS | PTRACE_O_EXITKILL);
	err = add_thread(program, program->pid, period);
	if (!err)
		return tracee_continue(program->pid, PTRACE_CONT, 0);
	tracee_kill(program->pid);
	return err;
}

int traced_program_measure(struct traced_program *program, uint64_t period, int64_t *lag)
{
	int ret;

	do
		ret = handle_next_stop(program, WAIT_CANCELLABLE, period, lag);
	while (!ret);
	return MIN(ret, 0);
}

static void send_signal(void *tid, void *, void *signal)
{
	kill(GPOINTER_TO_INT(tid), GPOINTER_TO_INT(signal));
}

/* The program's handler for SIGTERM runs only while the tracer keeps resuming it. */
static void terminate_program(struct traced_program *program)
{
	int64_t deadline = g_get_monotonic_time() + SIGTERM_TIMEOUT_US;
	int64_t unused_lag;
	int ret;

	g_hash_table_foreach(program->threads, send_signal, GINT_TO_POINTER(SIGTERM));
	do {
		if (g_get_monotonic_time() > deadline)
			g_hash_table_foreach(program->threads, send_signal,
					     GINT_TO_POINTER(SIGKILL));
		ret = handle_next_stop(program, WAIT_NONBLOCKING, 0, &unused_lag);
		if (ret == -EAGAIN)
			g_usleep(EXIT_POLL_INTERVAL_US);
	} while (!ret || ret == -EAGAIN);
	program->exit_status = -1;
}

struct pmuskid_program *traced_program_finish(struct traced_program *program)
{
	g_autofree char *earlier_error = g_strdup(pmuskid_error());
	struct pmuskid_program *result;
	int64_t unused_lag;

	g_hash_table_foreach(program->threads, close_counter, NULL);
	if (traced_program_measure(program, 0, &unused_lag) == -EINTR)
		terminate_program(program);
	pmuskid_set_error("%s", earlier_error);
	result = program_new(program->name, program->exit_status, program->sites);
	g_hash_table_unref(program->sites);
	g_hash_table_unref(program->threads);
	g_hash_table_unref(program->dsos);
	return result;
}
