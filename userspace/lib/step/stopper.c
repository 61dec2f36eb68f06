// SPDX-License-Identifier: LGPL-2.1-or-later
#include "stop_module.h"
#include "stop_user.h"
#include "stopper.h"

const char *pmuskid_stop_status_name(enum pmuskid_stop_status status)
{
	static const char *const names[] = { "exact", "overshot", "exited", "inexact", "yielded" };

	return status < G_N_ELEMENTS(names) ? names[status] : "unknown";
}

int stopper_new(const struct stop_setup *setup, pid_t tid, struct pmuskid_stopper **result)
{
	g_autoptr(pmuskid_stopper) stopper = NULL;
	struct user_regs_struct regs;
	int err;

	if (tracee_get_registers(tid, &regs))
		return fail(-EINVAL, "thread %d is not this thread's tracee, or is not stopped",
			    tid);
	stopper = g_new(struct pmuskid_stopper, 1);
	*stopper = (struct pmuskid_stopper){
		.setup = *setup,
		.backend = setup->backend == PMUSKID_BACKEND_USER ? &stop_user_backend :
								    &stop_module_backend,
		.tid = tid,
		.counts_branches = setup->event.cause != PMUSKID_CAUSE_INSTRUCTION,
		.device_fd = -1,
	};
	stopper->stepper = (struct ptrace_stepper){
		.tid = tid,
		.is_sigtrap_ignored = &stopper->is_sigtrap_ignored,
		.counts_branches = stopper->counts_branches,
		.single_step = setup->single_step,
	};
	err = stopper->backend->open(stopper);
	if (!err)
		*result = g_steal_pointer(&stopper);
	return err;
}

static void close_counters(struct pmuskid_stopper *stopper)
{
	if (stopper->device_fd >= 0)
		close(stopper->device_fd);
	stopper->device_fd = -1;
	counter_group_close(&stopper->counters);
}

void pmuskid_stopper_close(struct pmuskid_stopper *stopper)
{
	if (stopper)
		close_counters(stopper);
	g_free(stopper);
}

void stopper_detach(struct pmuskid_stopper *stopper)
{
	close_counters(stopper);
	ptrace_stepper_detach(&stopper->stepper, !stopper->is_running, 0);
}

uint64_t pmuskid_stopper_margin(const struct pmuskid_stopper *stopper)
{
	return stopper->setup.margin;
}

void pmuskid_stopper_set_margin(struct pmuskid_stopper *stopper, uint64_t margin)
{
	stopper->setup.margin = margin;
}

static enum pmuskid_stop_status get_stop_status(const struct pmuskid_stopper *stopper,
						bool is_halted, bool has_exited,
						const struct pmuskid_stop_result *result)
{
	if (has_exited)
		return result->count > stopper->target ? PMUSKID_STOP_OVERSHOT :
							 PMUSKID_STOP_EXITED;
	if (!is_halted)
		return PMUSKID_STOP_YIELDED;
	if (result->state == PMUSKID_STOP_STATE_OVERSHOT)
		return PMUSKID_STOP_OVERSHOT;
	return stopper->setup.is_deterministic ? PMUSKID_STOP_EXACT : PMUSKID_STOP_INEXACT;
}

int pmuskid_stopper_run(struct pmuskid_stopper *stopper, uint64_t target, int signal,
			struct pmuskid_stop *stop)
{
	struct pmuskid_stop_result result = {};
	struct tracee_stop last_stop = {};
	int is_halted, err = 0;

	if (!stopper->has_yielded || target != stopper->target) {
		stopper->target = target;
		err = stopper->backend->arm(stopper);
	}
	stopper->has_yielded = false;
	if (err == -ERANGE)
		return fail(-EINVAL, "event %" PRIu64 " has passed already", target);
	if (err)
		return err;

	do {
		is_halted = stopper->backend->resume(stopper, signal, &last_stop, &result);
		signal = last_stop.info.si_signo;
	} while (!is_halted && !last_stop.has_exited && !stopper->setup.yields_at_stops);
	err = is_halted ? MIN(is_halted, 0) : stopper->backend->read(stopper, &result);
	stopper->is_running = err == -EINTR;
	if (err)
		return err;
	if (result.state == PMUSKID_STOP_STATE_UNCOUNTED)
		return fail(-EBUSY, COUNTER_EVICTED_MESSAGE);

	*stop = (struct pmuskid_stop){
		.status = get_stop_status(stopper, is_halted, last_stop.has_exited, &result),
		.wait_status = last_stop.wait_status,
		.target = target,
		.count = result.count,
		.steps = result.steps,
	};
	stopper->has_yielded = stop->status == PMUSKID_STOP_YIELDED;
	err = last_stop.has_exited ? 0 : tracee_get_registers(stopper->tid, &stop->registers);
	stop->ip = REG_IP(&stop->registers);
#ifdef __x86_64__
	/* RF depends on how the kernel was entered, and the program cannot read it. */
	stop->registers.eflags &= ~X86_EFLAGS_RF;
#endif
	return err;
}
