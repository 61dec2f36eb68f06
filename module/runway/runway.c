// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probe runs no code of the caller's and has no loop: interrupts are disabled for 4,096
 * increments of one word, which take some microseconds.
 *
 * Perf delivers the PMI as an NMI, so an irq_work raised by that NMI emulates a maskable PMI. An
 * irq_work does not receive the interrupted registers, but interrupts are precise, so the number of
 * completed increments gives its landing.
 */
#include <linux/pmuskid_runway.h>
#include <linux/uaccess.h>

#include "core/access.h"
#include "core/counter.h"
#include "runway.h"

#define RUNWAY_STEPS (PMUSKID_RUNWAY_MASKED + PMUSKID_RUNWAY_OPEN)

struct pmuskid_runway {
	struct pmuskid_session session;
	struct perf_event *event;
	struct irq_work maskable_work;
	u64 trial_count;
	u64 nmi_count;

	/* The current trial. The interrupt handlers that write these run on the caller's CPU. */
	u32 steps;
	u32 steps_at_maskable;
	u64 nmi_ip;
};

#define to_runway(base) container_of(base, struct pmuskid_runway, session)

static void on_maskable_interrupt(struct irq_work *work)
{
	struct pmuskid_runway *runway = container_of(work, struct pmuskid_runway, maskable_work);

	WRITE_ONCE(runway->steps_at_maskable, READ_ONCE(runway->steps));
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct pmuskid_runway *runway = event->overflow_handler_context;

	WRITE_ONCE(runway->nmi_ip, regs->ip);
	irq_work_queue(&runway->maskable_work);
}

/*
 * Returns the address of the first increment. Interrupts are disabled on entry and on return.
 * Lockdep does not see the STI, which is safe because no lock is taken meanwhile.
 */
static noinline u64 run_probe(u32 *steps, u32 unmasked)
{
	u64 start;

	/* clang-format off */
	asm volatile("lea 1f(%%rip), %[start]\n"
		     "test %[unmasked], %[unmasked]\n"
		     "jz 1f\n"
		     "sti\n"
		     "1:\n"
		     ".rept " __stringify(PMUSKID_RUNWAY_MASKED) "\n"
		     "incl (%%rdi)\n"
		     ".endr\n"
		     "sti\n"
		     ".rept " __stringify(PMUSKID_RUNWAY_OPEN) "\n"
		     "incl (%%rdi)\n"
		     ".endr\n"
		     "cli\n"
		     : [start] "=&r" (start)
		     : "D" (steps), [unmasked] "r" (unmasked)
		     : "memory", "cc");
	/* clang-format on */
	return start;
}

static int run_trial(struct pmuskid_runway *runway, struct pmuskid_runway_shot *trial)
{
	struct perf_event *event = runway->event;
	bool active;
	u32 steps;

	runway->steps = 0;
	runway->steps_at_maskable = 0;
	runway->nmi_ip = 0;
	/* Enabling ends any throttling, so that perf does not restart the counter in the trial. */
	perf_event_period(event, PMUSKID_MAX_PERIOD);
	perf_event_enable(event);

	preempt_disable();
	local_irq_disable();
	active = pmuskid_counter_is_active(event);
	if (active) {
		/* Later periods remain PMUSKID_MAX_PERIOD, so the counter overflows only once. */
		pmuskid_counter_reload_local(event, trial->period);
		trial->start = run_probe(&runway->steps, trial->flags & PMUSKID_RUNWAY_UNMASKED);
	}
	/* An interrupt in the probe has left lockdep believing that interrupts are enabled. */
	local_irq_disable();
	local_irq_enable();
	preempt_enable();

	perf_event_disable(event);
	irq_work_sync(&runway->maskable_work);
	if (!active)
		return pmuskid_reason_to_error(UNSCHEDULED);

	steps = READ_ONCE(runway->steps_at_maskable);
	trial->nmi = READ_ONCE(runway->nmi_ip);
	trial->maskable = 0;
	/* At PMUSKID_RUNWAY_MASKED steps the landing is ambiguous; report it as after the STI. */
	if (steps && steps < RUNWAY_STEPS)
		trial->maskable = trial->start + steps * PMUSKID_RUNWAY_STEP +
				  (steps >= PMUSKID_RUNWAY_MASKED);
	runway->trial_count++;
	runway->nmi_count += !!trial->nmi;
	return 0;
}

static long runway_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	void __user *data = (void __user *)arg;
	struct pmuskid_runway_shot trial;
	int err;

	if (PMUSKID_UNSIZED(cmd) != PMUSKID_UNSIZED(PMUSKID_IOC_RUNWAY_SHOOT))
		return -ENOTTY;
	/* Check on each call, because the file may outlive its opener's privileges. */
	err = pmuskid_check_kernel_access();
	if (!err)
		err = copy_struct_from_user(&trial, sizeof(trial), data, _IOC_SIZE(cmd));
	if (err)
		return err;
	if (trial.flags & ~PMUSKID_RUNWAY_UNMASKED ||
	    pmuskid_counter_get_task(to_runway(session)->event) != current)
		return -EINVAL;
	if (trial.period < 2 || trial.period > PMUSKID_RUNWAY_MASKED)
		return pmuskid_reason_to_error(PERIOD);
	err = run_trial(to_runway(session), &trial);
	return err ?: pmuskid_copy_out(data, _IOC_SIZE(cmd), &trial, sizeof(trial));
}

static int runway_create(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct pmuskid_runway *runway = to_runway(session);
	struct pmuskid_runway_config config;
	struct perf_event_attr attr = {
		.sample_period = PMUSKID_MAX_PERIOD,
		.disabled = 1,
		.pinned = 1,
		.exclude_user = 1,
	};
	struct perf_event *event;
	int err = pmuskid_check_kernel_access();

	if (!err)
		err = copy_struct_from_user(&config, sizeof(config), arg, size);
	if (err)
		return err;
	if (config.counter.precise || config.counter.index)
		return -EINVAL;
	/* A paravirtual Xen guest's kernel runs in ring 3, where STI faults. */
	if (cpu_feature_enabled(X86_FEATURE_XENPV))
		return pmuskid_reason_to_error(EVENT);

	runway->maskable_work = IRQ_WORK_INIT_HARD(on_maskable_interrupt);
	event = pmuskid_counter_create_core(&config.counter, 1, &attr, -1, current, on_overflow,
					    runway);
	if (IS_ERR(event))
		return PTR_ERR(event);
	runway->event = event;
	session->backend = PMUSKID_BACKEND_PERF;
	session->counter = config.counter;
	session->target = pmuskid_pid_get(0);
	return 0;
}

static void runway_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	struct pmuskid_runway *runway = to_runway(session);

	stats->count =
		perf_event_read_value(runway->event, &stats->time_enabled, &stats->time_running);
	stats->produced = runway->nmi_count;
	stats->delivered = runway->nmi_count;
	stats->lost = runway->trial_count - runway->nmi_count;
}

static void runway_destroy(struct pmuskid_session *session)
{
	struct pmuskid_runway *runway = to_runway(session);

	if (!runway->event)
		return;
	perf_event_release_kernel(runway->event);
	irq_work_sync(&runway->maskable_work);
}

const struct pmuskid_session_type pmuskid_runway_type = {
	.name = "runway",
	.nr = _IOC_NR(PMUSKID_IOC_RUNWAY),
	.size = sizeof(struct pmuskid_runway),
	.create = runway_create,
	.ioctl = runway_ioctl,
	.stats = runway_get_stats,
	.destroy = runway_destroy,
};
