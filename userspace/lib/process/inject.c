// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/syscall.h>

#include "inject.h"
#include "maps.h"

#ifdef __x86_64__

constexpr uint64_t RED_ZONE_SIZE = 128;

/* Returns the address of a SYSCALL instruction in the tracee's vDSO, or 0. */
static uint64_t find_syscall_instruction(pid_t tid)
{
	g_autoptr(GArray) mappings = process_read_code_mappings(tid);

	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct process_mapping *mapping =
			&g_array_index(mappings, struct process_mapping, i);
		size_t size = mapping->end - mapping->start;
		g_autofree uint8_t *code = strcmp(mapping->path, "[vdso]") ? NULL : g_malloc(size);
		const uint8_t *match;

		if (!code)
			continue;
		match = memmem(code, tracee_read_memory(tid, mapping->start, code, size),
			       "\x0f\x05", 2);
		return match ? mapping->start + (match - code) : 0;
	}
	return 0;
}

/* Resumes until a syscall stop, or for PTRACE_CONT until a SIGSTOP. False if the tracee is exiting. */
static bool resume_until_stop(pid_t tid, enum __ptrace_request request)
{
	struct tracee_stop stop;

	do {
		if (request == PTRACE_CONT)
			tracee_send_signal(tid, SIGSTOP);
		if (tracee_resume(tid, request, 0, &stop) || stop.has_exited)
			return false;
		if (get_ptrace_event(&stop) == PTRACE_EVENT_EXIT) {
			ptrace(PTRACE_CONT, tid, NULL, NULL);
			return false;
		}
	} while (request == PTRACE_CONT ? stop.info.si_signo != SIGSTOP : !stop.is_syscall);
	return true;
}

bool tracee_ignore_signal(pid_t tid, int signal)
{
	const uint64_t action[4] = { (uintptr_t)SIG_IGN }, all_signals = UINT64_MAX;
	struct user_regs_struct saved_regs, regs;
	uint64_t saved_mask;

	if (!tracee_is_64bit(tid) || tracee_get_registers(tid, &saved_regs))
		return false;
	regs = saved_regs;
	regs.rip = find_syscall_instruction(tid);
	regs.rax = SYS_rt_sigaction;
	regs.orig_rax = -1; /* an interrupted system call is restarted only after this one */
	regs.eflags &= ~X86_EFLAGS_TF;
	regs.rdi = signal;
	regs.rsi = regs.rsp - RED_ZONE_SIZE - sizeof(action);
	regs.rdx = 0;
	regs.r10 = sizeof(saved_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(action); i++) {
		if (ptrace(PTRACE_POKEDATA, tid, regs.rsi + i * sizeof(*action), action[i]))
			return false;
	}
	if (!regs.rip || ptrace(PTRACE_GETSIGMASK, tid, sizeof(saved_mask), &saved_mask) ||
	    tracee_set_registers(tid, &regs))
		return false;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(all_signals), &all_signals);
	for (int stop_count = 0; stop_count < 2; stop_count++) {
		if (!resume_until_stop(tid, PTRACE_SYSCALL))
			return false;
	}
	if (!resume_until_stop(tid, PTRACE_CONT))
		return false;
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(saved_mask), &saved_mask);
	return !tracee_set_registers(tid, &saved_regs);
}

#else

bool tracee_ignore_signal(pid_t, int)
{
	return false;
}

#endif
