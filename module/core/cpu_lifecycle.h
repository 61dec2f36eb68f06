/* SPDX-License-Identifier: GPL-2.0-only */
/* CPU hotplug and system suspend, presented to clients as starting and stopping a CPU. */
#ifndef PMUSKID_CPU_LIFECYCLE_H
#define PMUSKID_CPU_LIFECYCLE_H

#include <linux/list.h>

/**
 * struct pmuskid_cpu_client - a user of per-CPU PMU state
 * @start: called for each online CPU at registration and after resume, and for a CPU that comes
 *	online. If it fails, it must undo its own work
 * @stop: called for each online CPU at unregistration and before suspend, and for a CPU that goes
 *	offline. It is also called for a CPU on which @start failed after registration
 * @report_error: optional; receives an error of @start after registration. The CPU stays online
 *
 * The callbacks run in the hotplug thread of @cpu and may sleep. They run under the CPU hotplug
 * lock, so they must not take it, nor any lock that is held around registration or unregistration,
 * such as a session's.
 */
struct pmuskid_cpu_client {
	int (*start)(struct pmuskid_cpu_client *client, unsigned int cpu);
	void (*stop)(struct pmuskid_cpu_client *client, unsigned int cpu);
	void (*report_error)(struct pmuskid_cpu_client *client, int err);

	/* private: initially zero */
	bool registered;
	struct list_head node;
	struct hlist_node hotplug_node;
};

/*
 * Starts @client on every online CPU. If that fails on one, stops it on the others and returns the
 * error. Returns -EBUSY during a suspend transition.
 */
int pmuskid_cpu_client_register(struct pmuskid_cpu_client *client);

/* Stops @client on every online CPU. Does nothing if it is not registered. */
void pmuskid_cpu_client_unregister(struct pmuskid_cpu_client *client);

int pmuskid_cpu_lifecycle_init(void);
void pmuskid_cpu_lifecycle_exit(void);

#endif
