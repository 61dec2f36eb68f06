// SPDX-License-Identifier: LGPL-2.1-or-later
#include "descendant.h"

constexpr long BASE_OPTIONS = TRACEE_OPTIONS | PTRACE_O_EXITKILL;

struct descendant_search {
	GPtrArray *running_tids;     /* in the order of creation */
	GPtrArray *unannounced_tids; /* stopped at their start before their parent's clone event */
	uint64_t created_count;
};

/* Returns the id that the clone event @stop announces, once that thread is stopped at its start. */
static pid_t collect_new_thread(struct descendant_search *search, const struct tracee_stop *stop)
{
	pid_t tid = get_event_tid(stop);
	struct tracee_stop first_stop;
	int err = 0;

	search->created_count++;
	if (!g_ptr_array_remove(search->unannounced_tids, GINT_TO_POINTER(tid)))
		err = tracee_wait(tid, WAIT_GROUP_STOPS, &first_stop);
	return err ? err : tid;
}

/* Returns 0 to continue, the id of descendant number @index, or a negative errno. */
static pid_t handle_next_stop(struct descendant_search *search, uint64_t index)
{
	struct tracee_stop stop;
	int err = tracee_wait(-1, WAIT_CANCELLABLE, &stop);
	pid_t new_tid;

	if (err)
		return err;
	/* An exec by another thread ends the leader, and then takes over its id. */
	if (get_ptrace_event(&stop) == PTRACE_EVENT_EXEC) {
		g_ptr_array_remove(search->running_tids, GINT_TO_POINTER(get_event_tid(&stop)));
		g_ptr_array_add(search->running_tids, GINT_TO_POINTER(stop.tid));
	}
	if (stop.has_exited || get_ptrace_event(&stop) == PTRACE_EVENT_EXIT) {
		g_ptr_array_remove(search->running_tids, GINT_TO_POINTER(stop.tid));
		tracee_detach(stop.tid, 0);
		return 0;
	}
	if (!g_ptr_array_find(search->running_tids, GINT_TO_POINTER(stop.tid), NULL)) {
		g_ptr_array_add(search->unannounced_tids, GINT_TO_POINTER(stop.tid));
		return 0;
	}
	if (is_clone_event(&stop)) {
		new_tid = collect_new_thread(search, &stop);
		if (new_tid < 0 || search->created_count == index) {
			g_ptr_array_remove(search->running_tids, GINT_TO_POINTER(stop.tid));
			tracee_detach(stop.tid, 0);
			return new_tid;
		}
		g_ptr_array_add(search->running_tids, GINT_TO_POINTER(new_tid));
		err = tracee_continue(new_tid, PTRACE_CONT, 0);
	}
	return err ? err : tracee_continue(stop.tid, PTRACE_CONT, stop.info.si_signo);
}

pid_t run_until_descendant(pid_t root, uint64_t index)
{
	g_autoptr(GPtrArray) running_tids = g_ptr_array_new(), unannounced_tids = g_ptr_array_new();
	struct descendant_search search = { running_tids, unannounced_tids, 0 };
	struct tracee_stop stop;
	pid_t ret;

	tracee_set_options(root, BASE_OPTIONS | TRACEE_INHERIT_OPTIONS | PTRACE_O_TRACEEXIT);
	g_ptr_array_add(running_tids, GINT_TO_POINTER(root));
	ret = tracee_continue(root, PTRACE_CONT, 0);
	while (!ret && running_tids->len)
		ret = handle_next_stop(&search, index);

	for (unsigned int i = 0; i < unannounced_tids->len; i++)
		tracee_detach(GPOINTER_TO_INT(unannounced_tids->pdata[i]), 0);
	/* Newest first: the parent in a vfork() cannot stop until its child has run. */
	for (unsigned int i = running_tids->len; i--;) {
		if (tracee_interrupt(GPOINTER_TO_INT(running_tids->pdata[i]), &stop))
			tracee_detach(stop.tid, stop.info.si_signo);
	}
	if (!ret)
		return fail(-ESRCH,
			    "the command has no thread %" PRIu64 ": it created only %" PRIu64
			    " threads and processes",
			    index, search.created_count);
	if (ret > 0)
		tracee_set_options(ret, BASE_OPTIONS);
	return ret;
}
