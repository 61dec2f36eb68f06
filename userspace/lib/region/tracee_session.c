// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "pmu/backend.h"
#include "session.h"
#include "shared/irq_overhead.h"
#include "tracee_session.h"

int tracee_session_open(struct tracee_session *session, pid_t tid,
			const struct pmuskid_meter_options *options,
			const struct pmuskid_meter *context)
{
	session->fd = time_session_open(options, PMUSKID_FOLLOW_TRACEE, tid);
	return session->fd < 0 ? session->fd :
				 time_session_set_overheads(session->fd, &context->overheads);
}

int tracee_session_begin(struct tracee_session *session)
{
	return time_session_read_totals(session->fd, &session->start);
}

int tracee_session_end(struct tracee_session *session, struct pmuskid_timing *timing)
{
	struct pmuskid_totals totals;
	int err = time_session_read_totals(session->fd, &totals);

	if (err)
		return err;
	if (totals.missed)
		return fail(-EPERM, "timing a function after a set-uid exec requires CAP_PERFMON");
	*timing = (struct pmuskid_timing){ .known = totals.known };
	cost_add(timing->gross, totals.gross);
	cost_subtract(timing->gross, session->start.gross);
	breakdown_subtract(breakdown_of(timing), breakdown_of(&totals),
			   breakdown_of(&session->start));
	timing->disturbed = breakdown_get_total(&timing->ledger, PMUSKID_NS) > 0;
	return 0;
}

#ifdef __x86_64__

/* The kernel's path depends a little on the program, which may lack rseq or have other signals. */
constexpr uint64_t SPREAD_MARGIN_DIVISOR = 8;

void run_calibration_loop(int socket, void *context);
extern const char calibration_loop_syscall[];

/* clang-format off */
__asm__(".pushsection .text\n"
	"run_calibration_loop:\n"
	"	mov $" G_STRINGIFY(SYS_getppid) ", %eax\n"
	"calibration_loop_syscall:\n"
	"	syscall\n"
	"	jmp run_calibration_loop\n"
	".popsection\n");
/* clang-format on */

struct stop_calibrator {
	pid_t tid;
	struct tracee_session session;
	struct overhead_samples samples[PMUSKID_TRACER_STOPS];
};

/*
 * Runs the loop to its next breakpoint, and sets @net to the cost. @stop_count selects the stops at
 * a system call on the way: 0 for none, 2 for its entry and exit, and 3 for a signal's after those.
 */
static int run_to_breakpoint(struct stop_calibrator *calibrator, unsigned int stop_count,
			     __u64 *net)
{
	struct pmuskid_timing timing;
	struct tracee_stop stop = {};
	int err = tracee_session_begin(&calibrator->session);

	for (unsigned int i = 0; !err && stop.info.si_signo != SIGTRAP; i++) {
		if (i == 2 && stop_count == 3)
			tracee_send_signal(calibrator->tid, SIGSTOP);
		err = tracee_resume(calibrator->tid, stop_count ? PTRACE_SYSCALL : PTRACE_CONT, 0,
				    &stop);
		if (!err && stop.has_exited) {
			calibrator->tid = 0;
			err = fail(-EINTR, "the calibration process was killed");
		}
	}
	if (!err)
		err = tracee_session_end(&calibrator->session, &timing);
	for (unsigned int unit = 0; !err && unit < PMUSKID_UNITS; unit++)
		net[unit] = timing.gross[unit] - breakdown_get_total(&timing.ledger, unit);
	return err;
}

/* Begins and ends at the breakpoint on the system call. */
static int run_trial(struct stop_calibrator *calibrator)
{
	static const unsigned int stop_counts[] = { 0, 2, 3 };
	static const __u64 move_cost[PMUSKID_UNITS] = { [PMUSKID_INSTRUCTIONS] = 1 };
	struct overhead_samples *samples = calibrator->samples;
	__u64 syscall[G_N_ELEMENTS(stop_counts)][PMUSKID_UNITS], move[PMUSKID_UNITS];

	for (size_t i = 0; i < G_N_ELEMENTS(stop_counts); i++) {
		int err = run_to_breakpoint(calibrator, stop_counts[i], syscall[i]);

		if (!err)
			err = run_to_breakpoint(calibrator, 0, move);
		if (err)
			return err;
	}
	insert_overhead_sample(&samples[PMUSKID_TRACER_STOP_BREAKPOINT], move, move_cost);
	insert_overhead_sample(&samples[PMUSKID_TRACER_STOP_SYSCALL], syscall[1], syscall[0]);
	insert_overhead_sample(&samples[PMUSKID_TRACER_STOP_OTHER], syscall[2], syscall[1]);
	return 0;
}

static int run_trials(struct stop_calibrator *calibrator)
{
	const uint64_t breakpoints[TRACEE_MAX_BREAKPOINTS] = { (uintptr_t)calibration_loop_syscall,
							       (uintptr_t)run_calibration_loop,
							       UNUSED_BREAKPOINT,
							       UNUSED_BREAKPOINT };
	int err = tracee_set_breakpoints(calibrator->tid, breakpoints, TRACEE_MAX_BREAKPOINTS);
	__u64 unused_cost[PMUSKID_UNITS];

	for (unsigned int i = 0; !err && i < 2; i++)
		err = run_to_breakpoint(calibrator, 0, unused_cost);
	for (unsigned int i = 0; !err && i < OVERHEAD_SAMPLES; i++)
		err = run_trial(calibrator);
	return err;
}

int calibrate_stop_overheads(const struct pmuskid_meter_options *options,
			     const struct pmuskid_meter *context, struct pmuskid_toll *overheads)
{
	struct stop_calibrator calibrator = {
		.tid = tracee_spawn((struct spawn_options){ .function = run_calibration_loop }),
	};
	int err;

	if (calibrator.tid < 0)
		return calibrator.tid;
	err = tracee_session_open(&calibrator.session, calibrator.tid, options, context);
	if (!err)
		err = run_trials(&calibrator);
	tracee_kill(calibrator.tid);
	close_if_valid(&calibrator.session.fd);
	for (unsigned int type = 0; !err && type < PMUSKID_TRACER_STOPS; type++) {
		/* A sample of a system call has the stops at its entry and at its exit. */
		unsigned int stop_count = type == PMUSKID_TRACER_STOP_SYSCALL ? 2 : 1;
		struct pmuskid_toll *overhead = &overheads[type];

		summarize_overhead(overhead, &calibrator.samples[type]);
		for_each_unit(unit) {
			overhead->cost[unit] /= stop_count;
			overhead->spread[unit] = overhead->spread[unit] / stop_count +
						 overhead->cost[unit] / SPREAD_MARGIN_DIVISOR;
		}
	}
	return err;
}

#else

int calibrate_stop_overheads(const struct pmuskid_meter_options *, const struct pmuskid_meter *,
			     struct pmuskid_toll *)
{
	return fail(-EOPNOTSUPP, "timing a function is supported only on x86-64");
}

#endif
