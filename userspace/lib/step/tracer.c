// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cancel.h"
#include "function_filter.h"
#include "process/task_status.h"
#include "tracer.h"

struct tracer {
	const struct tracer_options *options;
	const struct trace_backend *backend;
	struct tracer_summary *summary;
	struct function_filter filter;
	pid_t root_pid;
	bool has_root_exited;
	GPtrArray *processes; /* in the order of creation */
	GHashTable *threads;  /* by tid */
};

static struct traced_thread *find_thread(const struct tracer *tracer, pid_t tid)
{
	return g_hash_table_lookup(tracer->threads, GINT_TO_POINTER(tid));
}

static struct traced_process *get_process(struct tracer *tracer, pid_t tid)
{
	pid_t pid = read_task_status(tid).tgid;
	struct traced_process *process;

	for (unsigned int i = 0; i < tracer->processes->len; i++) {
		process = tracer->processes->pdata[i];
		if (process->pid == pid)
			return process;
	}
	process = g_new(struct traced_process, 1);
	*process = (struct traced_process){
		.pid = pid,
		.address_map = address_map_new(tid, tracer->options->dsos),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.is_sigtrap_ignored = is_signal_ignored(tid, SIGTRAP),
	};
	/* Until its next exec, a process that was not traced from its last one may have patched code. */
	process->address_map->may_be_patched = true;
	g_ptr_array_add(tracer->processes, process);
	return process;
}

static struct traced_thread *add_thread(struct tracer *tracer, pid_t tid)
{
	struct traced_thread *thread = g_new(struct traced_thread, 1);
	struct traced_process *process = get_process(tracer, tid);

	*thread = (struct traced_thread){
		.tid = tid,
		.process = process,
		.setup = tracer->options->setup,
		.consumer = &tracer->options->consumer,
		.stepper = { .tid = tid,
			     .is_sigtrap_ignored = &process->is_sigtrap_ignored,
			     .single_step = true,
			     .runs_to_breakpoint = true,
			     .has_rseq_exclusion = tracer->options->inherits, },
	};
	g_ptr_array_add(process->threads, thread);
	g_hash_table_insert(tracer->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

/* Passes on the last records of @thread and frees it, and its process with the last thread. */
static int remove_thread(struct tracer *tracer, struct traced_thread *thread, bool detaches)
{
	struct traced_process *process = thread->process;
	int err = 0;

	if (thread->is_backend_open) {
		err = tracer->backend->flush(thread);
		tracer->backend->close(thread);
	}
	if (detaches)
		ptrace_stepper_detach(&thread->stepper, thread->is_stopped, thread->pending_signal);
	if (thread->consumer->on_thread_end)
		thread->consumer->on_thread_end(thread, thread->consumer->context);
	if (thread->stepper.disturbance)
		tracer->summary->disturbance = thread->stepper.disturbance;
	if (process->rseq_owner == thread)
		process->rseq_owner = NULL;
	g_hash_table_remove(tracer->threads, GINT_TO_POINTER(thread->tid));
	g_ptr_array_remove(process->threads, thread);
	if (!process->threads->len) {
		g_ptr_array_remove(tracer->processes, process);
		g_ptr_array_unref(process->threads);
		address_map_free(process->address_map);
		g_free(process);
	}
	return err;
}

/* Makes each thread of @process that may be running user code stop soon. */
static void interrupt_threads(const struct traced_process *process)
{
	for (unsigned int i = 0; i < process->threads->len; i++) {
		const struct traced_thread *thread = process->threads->pdata[i];

		if (!thread->is_stopped && !thread->is_in_syscall)
			tracee_request_stop(thread->tid);
	}
}

static int update_breakpoints(struct tracer *tracer, struct traced_process *process)
{
	struct breakpoint_set entries;
	bool is_unchanged;
	int err;

	if (!tracer->filter.name)
		return 0;
	err = find_function_entries(&tracer->filter, process->address_map, &entries);
	if (err)
		return err;
	is_unchanged = process->breakpoint_generation &&
		       !memcmp(entries.addresses, process->breakpoints.addresses,
			       sizeof(entries.addresses));
	process->breakpoints = entries;
	if (is_unchanged)
		return 0;
	process->breakpoint_generation++;
	interrupt_threads(process);
	return 0;
}

static int start_tracing(struct tracer *tracer, struct traced_thread *thread)
{
	if (!thread->is_backend_open) {
		int err = tracer->backend->open(thread);

		if (err) {
			tracer->backend->close(thread);
			return err;
		}
		thread->is_backend_open = true;
	}
	thread->is_tracing = true;
	thread->stepper.runs_to_breakpoint = false;
	return tracer->backend->start(thread, get_call_span(&thread->call));
}

static int enter_call(struct tracer *tracer, struct traced_thread *thread)
{
	const struct breakpoint_set *breakpoints = &thread->process->breakpoints;

	for (unsigned int i = 0; i < breakpoints->count; i++) {
		if (breakpoints->addresses[i] != REG_IP(&thread->stepper.regs))
			continue;
		thread->call = begin_call(&thread->stepper.regs, breakpoints->resolvers[i]);
		tracer->summary->call_count += !thread->call.resolver;
		tracee_clear_breakpoints(thread->tid);
		thread->breakpoint_generation = 0;
		return start_tracing(tracer, thread);
	}
	/* The breakpoint has been removed since the thread was resumed. */
	return 0;
}

static int leave_call(struct tracer *tracer, struct traced_thread *thread)
{
	thread->call = (struct traced_call){};
	thread->is_tracing = false;
	thread->stepper.runs_to_breakpoint = true;
	return tracer->backend->pause_recording(thread);
}

static int handle_span_end(struct tracer *tracer, struct traced_thread *thread)
{
	struct symbol *resolver = thread->call.resolver;
	struct user_regs_struct regs;
	enum span_end_reason reason;
	int err = tracee_get_registers(thread->tid, &regs);

	if (err)
		return err;
	reason = classify_span_end(thread, &regs);
	if (reason == SPAN_CALL_SUSPENDED) {
		tracer->summary->disturbance =
			"a call was left by longjmp() as in a coroutine switch, and whatever it ran after being resumed is missing";
	} else if (reason != SPAN_CALL_ENDED) {
		tracer->summary->stack_switch_count += reason == SPAN_STACK_SWITCH;
		thread->call.is_on_other_stack = reason != SPAN_STACK_RETURN;
		return start_tracing(tracer, thread);
	}
	err = leave_call(tracer, thread);
	if (err || !resolver)
		return err;
	set_ifunc_implementation(
		&tracer->filter, resolver,
		address_map_resolve(thread->process->address_map, REG_RESULT(&regs)));
	for (unsigned int i = 0; !err && i < tracer->processes->len; i++)
		err = update_breakpoints(tracer, tracer->processes->pdata[i]);
	return err;
}

/* Buffered records must be decoded while the mappings that they ran in still exist. */
static int flush_threads(const struct tracer *tracer, const struct traced_process *process)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < process->threads->len; i++) {
		struct traced_thread *thread = process->threads->pdata[i];

		if (thread->is_backend_open)
			err = tracer->backend->flush(thread);
	}
	return err;
}

/* Such a write ignores page protections, so it can patch any code. */
static bool is_memory_file_write(pid_t tid, const struct __ptrace_syscall_info *syscall)
{
	uint64_t number = syscall->entry.nr;
	g_autofree char *link = NULL, *path = NULL;

	if (number != SYS_write && number != SYS_pwrite64 && number != SYS_writev &&
	    number != SYS_pwritev && number != SYS_pwritev2)
		return false;
	link = g_strdup_printf("/proc/%d/fd/%d", tid, (int)syscall->entry.args[0]);
	path = g_file_read_link(link, NULL);
	return path && g_str_has_suffix(path, "/mem");
}

/* The written process is not identified, since its id may be of another namespace. */
static int handle_code_patch(const struct tracer *tracer, bool is_complete)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < tracer->processes->len; i++) {
		const struct traced_process *process = tracer->processes->pdata[i];

		process->address_map->may_be_patched = true;
		if (is_complete)
			address_map_invalidate(process->address_map);
		else
			err = flush_threads(tracer, process);
	}
	return err;
}

static int handle_syscall(struct tracer *tracer, struct traced_thread *thread,
			  const struct __ptrace_syscall_info *syscall)
{
	struct address_map *map = thread->process->address_map;

	thread->is_in_syscall = syscall->op == PTRACE_SYSCALL_INFO_ENTRY;
	if (thread->is_in_syscall)
		thread->is_patching_code = is_memory_file_write(thread->tid, syscall);
	if (thread->is_patching_code)
		return handle_code_patch(tracer, !thread->is_in_syscall);
	if (thread->is_in_syscall) {
		uint64_t number = syscall->entry.nr;
		bool is_mprotect = number == SYS_mprotect || number == SYS_pkey_mprotect;
		bool is_executable = syscall->entry.args[2] & PROT_EXEC;

		thread->is_mapping_code = number == SYS_mremap ||
					  ((number == SYS_mmap || is_mprotect) && is_executable);
		map->may_be_patched |= is_mprotect && is_executable;
		return thread->is_mapping_code ? flush_threads(tracer, thread->process) : 0;
	}
	if (!thread->is_mapping_code)
		return 0;
	thread->is_mapping_code = false;
	address_map_invalidate(map);
	return update_breakpoints(tracer, thread->process);
}

/* At the first stop of @thread, and after each exec. */
static int set_up_thread(struct tracer *tracer, struct traced_thread *thread, bool is_exec)
{
	struct traced_process *process = thread->process;
	int err = 0;

	if (!tracee_is_64bit(thread->tid)) {
		if (process->pid == tracer->root_pid)
			return fail(-EOPNOTSUPP, "only 64-bit programs can be traced");
		tracer->summary->detached_count++;
		return remove_thread(tracer, thread, true);
	}
	if (is_exec) {
		address_map_invalidate(process->address_map);
		process->address_map->may_be_patched = false;
		thread->breakpoint_generation = 0;
	}
	if (!tracer->filter.name)
		return thread->is_tracing ? 0 : start_tracing(tracer, thread);
	if (thread->is_tracing)
		err = leave_call(tracer, thread);
	return err ? err : update_breakpoints(tracer, process);
}

/* A thread that calls exec takes over the id of its process. */
static void rename_exec_thread(struct tracer *tracer, const struct tracee_stop *stop)
{
	struct traced_thread *thread = find_thread(tracer, get_event_tid(stop));
	struct traced_thread *leader = find_thread(tracer, stop->tid);

	if (!thread || thread == leader)
		return;
	if (leader)
		remove_thread(tracer, leader, false);
	g_hash_table_remove(tracer->threads, GINT_TO_POINTER(thread->tid));
	thread->tid = stop->tid;
	thread->stepper.tid = stop->tid;
	g_hash_table_insert(tracer->threads, GINT_TO_POINTER(thread->tid), thread);
}

/* At PTRACE_EVENT_EXIT the thread's memory can still be read. A killed thread may skip that stop. */
static int handle_exit(struct tracer *tracer, struct traced_thread *thread,
		       const struct tracee_stop *stop)
{
	bool is_root = stop->tid == tracer->root_pid;
	int err = thread ? remove_thread(tracer, thread, false) : 0;

	if (!is_root) {
		tracee_detach(stop->tid, 0);
	} else if (!stop->has_exited) {
		/* The root stays a tracee, so that its exit status is reported here. */
		int resume_err = tracee_continue(stop->tid, PTRACE_CONT, 0);

		err = err ? err : resume_err;
	} else {
		tracer->has_root_exited = true;
		tracer->summary->exit_status = to_exit_status(stop->wait_status);
	}
	return err;
}

static int handle_thread_stop(struct tracer *tracer, struct traced_thread *thread,
			      struct tracee_stop *stop)
{
	bool is_exec = get_ptrace_event(stop) == PTRACE_EVENT_EXEC;
	int ret = 0;

	thread->is_stopped = true;
	if (thread->is_tracing)
		ret = tracer->backend->handle_stop(thread, stop);
	else if (ptrace_stepper_handle_stop(&thread->stepper, stop) == STEPPER_BREAKPOINT)
		ret = enter_call(tracer, thread);
	thread->pending_signal = stop->info.si_signo;
	if (ret > 0)
		ret = handle_span_end(tracer, thread);
	if (ret)
		return ret;
	if (stop->is_syscall)
		return handle_syscall(tracer, thread, &stop->syscall);
	/* These stops come after a system call has returned; other ptrace events are within one. */
	if (!get_ptrace_event(stop) || get_ptrace_event(stop) == PTRACE_EVENT_STOP)
		thread->is_in_syscall = false;
	return is_exec || thread->stop_count == 1 ? set_up_thread(tracer, thread, is_exec) : 0;
}

static int handle_stop(struct tracer *tracer, struct tracee_stop *stop)
{
	struct traced_thread *thread;
	int err;

	if (get_ptrace_event(stop) == PTRACE_EVENT_EXEC)
		rename_exec_thread(tracer, stop);
	thread = find_thread(tracer, stop->tid);
	if (thread)
		thread->process->address_map->tid = thread->tid;
	if (stop->has_exited || get_ptrace_event(stop) == PTRACE_EVENT_EXIT)
		return handle_exit(tracer, thread, stop);
	thread = thread ?: add_thread(tracer, stop->tid);
	thread->stop_count++;
	/* PTRACE_INTERRUPT fails if the child has come and gone before its parent's event. */
	if (is_clone_event(stop) && !find_thread(tracer, get_event_tid(stop)) &&
	    tracee_request_stop(get_event_tid(stop)))
		add_thread(tracer, get_event_tid(stop));
	err = handle_thread_stop(tracer, thread, stop);
	/* A thread that has been killed refuses every request, and is about to report its exit. */
	return err && find_thread(tracer, stop->tid) && !tracee_is_stopped(stop->tid) ? 0 : err;
}

static int resume_thread(struct tracer *tracer, struct traced_thread *thread)
{
	const struct traced_process *process = thread->process;
	int err;

	if (!thread->is_stopped)
		return 0;
	if (!thread->is_tracing &&
	    thread->breakpoint_generation != process->breakpoint_generation) {
		err = tracee_set_breakpoints(thread->tid, process->breakpoints.addresses,
					     process->breakpoints.count);
		if (err)
			return err;
		thread->breakpoint_generation = process->breakpoint_generation;
	}
	err = thread->is_tracing ?
		      tracer->backend->resume(thread, thread->pending_signal) :
		      ptrace_stepper_resume(&thread->stepper, 0, thread->pending_signal);
	thread->is_stopped = err;
	return err;
}

static bool is_stopped_in_rseq(const struct traced_thread *thread)
{
	return thread->is_stopped && ptrace_stepper_is_in_rseq(&thread->stepper);
}

/* A thread is stepped through a restartable sequence only while no other runs user code. */
static int resume_process(struct tracer *tracer, struct traced_process *process)
{
	bool is_any_running = false;
	int err = 0;

	if (process->rseq_owner && process->rseq_owner->is_stopped &&
	    !is_stopped_in_rseq(process->rseq_owner))
		process->rseq_owner = NULL;
	for (unsigned int i = 0; i < process->threads->len; i++) {
		struct traced_thread *thread = process->threads->pdata[i];

		is_any_running |= !thread->is_stopped && !thread->is_in_syscall;
		if (!process->rseq_owner && is_stopped_in_rseq(thread)) {
			process->rseq_owner = thread;
			interrupt_threads(process);
		}
	}
	if (process->rseq_owner)
		return is_any_running ? 0 : resume_thread(tracer, process->rseq_owner);
	for (unsigned int i = 0; !err && i < process->threads->len; i++)
		err = resume_thread(tracer, process->threads->pdata[i]);
	return err;
}

/* Resumes every thread that may run, and handles the next stops. */
static int run_round(struct tracer *tracer)
{
	unsigned int flags = WAIT_CANCELLABLE;
	struct tracee_stop stop;
	int err = 0;

	for (unsigned int i = 0; !err && i < tracer->processes->len; i++)
		err = resume_process(tracer, tracer->processes->pdata[i]);
	/* waitpid() prefers some tracees, so a fast one would starve the others without this loop. */
	while (!err) {
		err = tracee_wait(tracer->options->inherits ? -1 : tracer->root_pid, flags, &stop);
		if (err)
			return err == -EAGAIN ? 0 : err;
		err = handle_stop(tracer, &stop);
		if (g_hash_table_size(tracer->threads) < 2)
			break;
		flags |= WAIT_NONBLOCKING;
	}
	return err;
}

static long get_ptrace_options(const struct tracer_options *options)
{
	return TRACEE_OPTIONS | PTRACE_O_TRACEEXIT |
	       (options->inherits ? TRACEE_INHERIT_OPTIONS : 0) |
	       (options->pid ? 0 : PTRACE_O_EXITKILL);
}

static int spawn_root(struct tracer *tracer)
{
	pid_t pid = tracee_spawn(tracer->options->spawn);
	struct traced_thread *thread;

	if (pid < 0)
		return pid;
	tracer->root_pid = pid;
	tracee_set_options(pid, get_ptrace_options(tracer->options));
	thread = add_thread(tracer, pid);
	thread->is_stopped = true;
	thread->stop_count = 1;
	return set_up_thread(tracer, thread, true);
}

/* Returns whether it found a new thread. Those that exit or are traced already are skipped. */
static bool attach_to_other_threads(struct tracer *tracer)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", tracer->root_pid);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	unsigned int previous_count = g_hash_table_size(tracer->threads);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		if (!find_thread(tracer, tid) &&
		    !tracee_attach(tid, get_ptrace_options(tracer->options)))
			add_thread(tracer, tid);
	}
	return g_hash_table_size(tracer->threads) > previous_count;
}

static int attach_to_root(struct tracer *tracer)
{
	struct traced_process *process;
	int err = tracee_attach(tracer->options->pid, get_ptrace_options(tracer->options));

	if (err)
		return err;
	tracer->root_pid = tracer->options->pid;
	process = add_thread(tracer, tracer->root_pid)->process;
	if (tracer->options->inherits)
		tracer->root_pid = process->pid;
	while (tracer->options->inherits && attach_to_other_threads(tracer))
		;
	err = update_breakpoints(tracer, process);
	for (unsigned int i = 0; !err && i < process->breakpoints.count; i++) {
		if (process->breakpoints.resolvers[i])
			err = fail(
				-EINVAL,
				"%s is an IFUNC whose resolver may have run already; name the implementation",
				tracer->filter.name);
	}
	return err;
}

/* Newest first: neither the parent in a vfork() nor a dead leader can stop before the later ones. */
static int detach_from_all(struct tracer *tracer)
{
	int first_err = 0;

	while (tracer->processes->len) {
		struct traced_process *process =
			tracer->processes->pdata[tracer->processes->len - 1];
		int err;

		tracer->summary->detached_count +=
			process->pid != tracer->root_pid && process->threads->len == 1;
		err = remove_thread(tracer, process->threads->pdata[process->threads->len - 1],
				    true);
		first_err = first_err ? first_err : err;
	}
	return first_err;
}

int run_tracer(const struct tracer_options *options, struct tracer_summary *summary)
{
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) processes = g_ptr_array_new();
	struct tracer tracer = { options, options->setup->ops, summary, .processes = processes,
				 .threads = threads };
	g_autofree char *message = NULL;
	int err, detach_err;
	bool kills_root;

	*summary = (struct tracer_summary){ .exit_status = PMUSKID_UNKNOWN };
	function_filter_init(&tracer.filter, options->function);
	err = options->pid ? attach_to_root(&tracer) : spawn_root(&tracer);
	while (!err && !tracer.has_root_exited)
		err = run_round(&tracer);
	/* ECHILD: the attached threads have exited, but the leader was not among them. */
	if ((err == -EINTR && is_cancelled() && tracer.root_pid) ||
	    (err == -ECHILD && options->pid))
		err = 0;
	if (!err && options->function && !tracer.filter.was_found)
		err = fail(-ENOENT, "neither the program nor its libraries have a function %s",
			   options->function);
	message = g_strdup(pmuskid_error());

	kills_root = !options->pid && tracer.root_pid && !tracer.has_root_exited;
	if (kills_root)
		kill(tracer.root_pid, SIGKILL);
	detach_err = detach_from_all(&tracer);
	if (kills_root) {
		tracee_kill(tracer.root_pid);
		summary->exit_status = 128 + SIGKILL;
	}
	function_filter_clear(&tracer.filter);
	return err ? fail(err, "%s", message) : detach_err;
}
