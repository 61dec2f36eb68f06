/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_TRACEPOINT_H
#define PMUSKID_TRACEPOINT_H

#include <linux/tracepoint.h>

/* An element of a table of probes. */
struct pmuskid_probe {
	const char *name; /* of the tracepoint */
	void *function;
	uintptr_t data;
	bool optional;		       /* the kernel's configuration may lack the tracepoint */
	struct tracepoint *tracepoint; /* while the probe is attached */
};

/* Attaches all @count probes in order, or none. Returns -EOPNOTSUPP if a tracepoint is missing. */
int pmuskid_probes_attach(struct pmuskid_probe *probes, unsigned int count);

/* Detaches in reverse order, and waits until no probe is running. */
void pmuskid_probes_detach(struct pmuskid_probe *probes, unsigned int count);

/*
 * Control-flow integrity holds a probe to its tracepoint's type, and sched_process_exit gained an
 * argument. This picks the probe that fits; it needs <trace/events/sched.h>.
 */
typedef void (*pmuskid_exit_without_group)(struct task_struct *);
#define pmuskid_exit_probe(without_group, with_group)                                             \
	__builtin_choose_expr(__same_type(&trace_sched_process_exit, pmuskid_exit_without_group), \
			      without_group, with_group)

#endif
