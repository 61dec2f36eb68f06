// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The child writes a batch of trials to shared memory while the parent sleeps, so the two never
 * compete for their CPU. The probe was built before the fork, so its addresses are the same in
 * both. This guards against mistakes only: the probe has all of the caller's privileges.
 */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/cancel.h"
#include "process/process.h"
#include "sandbox.h"

constexpr uint64_t MAX_BATCH_SIZE = 256;
constexpr int64_t MAX_BATCH_US = 50000;
constexpr int POLL_INTERVAL_MS = 100;
/* A trial may take this long, plus a microsecond for each event of its period. */
constexpr uint64_t TRIAL_TIMEOUT_MS = 3000;
constexpr size_t SIGNAL_STACK_SIZE = 1U << 16;

/* The memory that the child writes and the parent reads. */
struct shared_state {
	struct harness harness; /* its pointers are valid only in the child */
	uint64_t heartbeat;
	int fault_signal;
	uint64_t fault_address;
	int err;
	char error_message[1024];
	uint64_t trial_count;
	struct trial trials[MAX_BATCH_SIZE];
};

struct sandbox {
	struct harness *harness;
	struct shared_state *shared;
	struct process child;
	uint64_t next_index; /* in shared->trials */
	uint64_t trial_count;
};

/* For the child's signal handler */
static struct shared_state *child_state;

static void handle_fault(int signal, siginfo_t *, void *context)
{
	const mcontext_t *registers = &((const ucontext_t *)context)->uc_mcontext;

#ifdef __aarch64__
	child_state->fault_address = registers->pc;
#else
	/* INT3 is a trap, so RIP is one byte past it. */
	child_state->fault_address = registers->gregs[REG_RIP] - (signal == SIGTRAP);
#endif
	child_state->fault_signal = signal;
	_exit(EXIT_FAILURE);
}

/* The handlers have their own stack, because the probe may have corrupted the stack pointer. */
static void install_fault_handlers(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	const struct sigaction action = { .sa_sigaction = handle_fault,
					  .sa_flags = SA_SIGINFO | SA_ONSTACK };
	const stack_t stack = { .ss_sp = g_malloc(SIGNAL_STACK_SIZE),
				.ss_size = SIGNAL_STACK_SIZE };

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	sigaltstack(&stack, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaction(signals[i], &action, NULL);
}

static int run_batch(struct shared_state *shared, uint64_t requested_count)
{
	int64_t deadline = g_get_monotonic_time() + MAX_BATCH_US;
	int err;

	/* Waiting for the parent was a context switch, but not one of the next trial. */
	harness_reset_disturbances(&shared->harness);
	shared->trial_count = 0;
	do {
		err = harness_run_trial(&shared->harness, &shared->trials[shared->trial_count]);
	} while (!err && ++shared->trial_count < MIN(requested_count, MAX_BATCH_SIZE) &&
		 g_get_monotonic_time() < deadline);
	return err;
}

/* The child: each message on @socket requests a batch, and each reply says that it is done. */
static void serve_requests(int socket, void *context)
{
	struct shared_state *shared = context;
	uint64_t requested_count = 0;

	child_state = shared;
	install_fault_handlers();
	shared->harness.heartbeat = &shared->heartbeat;
	shared->err = harness_attach(&shared->harness);
	for (;;) {
		g_strlcpy(shared->error_message, pmuskid_error(), sizeof(shared->error_message));
		if (send(socket, "", 1, MSG_NOSIGNAL) < 0 ||
		    TEMP_FAILURE_RETRY(
			    recv(socket, &requested_count, sizeof(requested_count), 0)) <= 0)
			return;
		shared->err = run_batch(shared, requested_count);
	}
}

/* Reaps a child that has exited, and fails with the reason. */
static int fail_child_exited(struct sandbox *sandbox)
{
	const struct probe *probe = &sandbox->harness->probe;
	int wait_status = process_kill(&sandbox->child), signal = sandbox->shared->fault_signal;
	struct pmuskid_landing fault = { .address = sandbox->shared->fault_address };
	g_autofree char *symbol = NULL, *instruction = NULL;

	if (!signal && WIFSIGNALED(wait_status))
		return fail(-EIO, "the probe was killed: %s", g_strsignal(WTERMSIG(wait_status)));
	if (!signal)
		return fail(-EIO, "the probe ended its process; it must fall through");
	probe_describe_landing(probe, &fault);
	symbol = fault.symbol;
	instruction = fault.instruction;
	if (!instruction ||
	    fault.address - (uintptr_t)probe->code >=
		    probe->body_offset + probe->body_size * (uint64_t)probe->copy_count)
		return fail(
			-EIO,
			"the probe faulted outside its own code (%s); it must fall through, with the stack as it found it",
			g_strsignal(signal));
	return fail(-EIO, "the probe faulted at %s, '%s': %s", symbol, instruction,
		    g_strsignal(signal));
}

/* The timeout is counted in polls, so that a suspension with Ctrl-Z uses up only one of them. */
static int wait_for_reply(struct sandbox *sandbox)
{
	uint64_t timeout_ms = TRIAL_TIMEOUT_MS + sandbox->harness->period / 1000;
	struct pollfd pollfd = { .fd = sandbox->child.socket, .events = POLLIN };
	struct shared_state *shared = sandbox->shared;
	uint64_t elapsed_ms = 0, last_heartbeat = 0;
	char reply;

	while (poll(&pollfd, 1, POLL_INTERVAL_MS) <= 0) {
		uint64_t heartbeat = __atomic_load_n(&shared->heartbeat, __ATOMIC_RELAXED);

		if (is_cancelled())
			return fail(-EINTR, "interrupted before the probe had run");
		/* While the heartbeat is 0, the child is still opening its session. */
		elapsed_ms = heartbeat == last_heartbeat && heartbeat ?
				     elapsed_ms + POLL_INTERVAL_MS :
				     0;
		last_heartbeat = heartbeat;
		if (elapsed_ms >= timeout_ms)
			return fail(
				-ETIMEDOUT,
				"the probe did not end within %" PRIu64
				" s; it is the body of a loop, and must fall through. If it is only slow, lower the reach",
				timeout_ms / 1000);
	}
	if (recv(sandbox->child.socket, &reply, sizeof(reply), 0) <= 0)
		return fail_child_exited(sandbox);
	if (shared->err < 0)
		return fail(shared->err, "%.*s", (int)sizeof(shared->error_message),
			    shared->error_message);
	return 0;
}

int sandbox_open(struct harness *harness, struct sandbox **result)
{
	struct shared_state *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct spawn_options options = { .function = serve_requests, .context = shared };
	struct sandbox *sandbox;
	int err;

	if (shared == MAP_FAILED)
		return fail_errno("cannot allocate memory for the probe process");
	shared->harness = *harness;
	*result = sandbox = g_new(struct sandbox, 1);
	*sandbox = (struct sandbox){ .harness = harness, .shared = shared };
	err = process_spawn(&sandbox->child, &options);
	if (!err)
		err = process_start(&sandbox->child);
	if (!err)
		err = wait_for_reply(sandbox);
	harness->event = shared->harness.event;
	harness->backend = shared->harness.backend;
	return err;
}

void sandbox_close(struct sandbox *sandbox)
{
	if (!sandbox)
		return;
	process_kill(&sandbox->child);
	munmap(sandbox->shared, sizeof(*sandbox->shared));
	g_free(sandbox);
}

int sandbox_run_trial(struct sandbox *sandbox, uint64_t remaining_count, struct trial *trial)
{
	int err;

	if (sandbox->next_index == sandbox->trial_count) {
		if (send(sandbox->child.socket, &remaining_count, sizeof(remaining_count),
			 MSG_NOSIGNAL) < 0)
			return fail_child_exited(sandbox);
		err = wait_for_reply(sandbox);
		if (err)
			return err;
		sandbox->next_index = 0;
		sandbox->trial_count = CLAMP(sandbox->shared->trial_count, 1, MAX_BATCH_SIZE);
	}
	*trial = sandbox->shared->trials[sandbox->next_index++];
	return 0;
}
