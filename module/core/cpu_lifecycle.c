// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perf permanently detaches the events of a CPU that goes offline. The boot CPU suspends without
 * going offline: it loses its MSRs, and perf neither saves its counts nor reprograms its counters.
 * So clients are stopped in both cases, and started again afterwards.
 */
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>
#include <linux/suspend.h>

#include "cpu_lifecycle.h"

/* Protects @clients and @suspended. It is taken before the CPU hotplug lock. */
static DEFINE_MUTEX(clients_lock);
static LIST_HEAD(clients);
static bool suspended;
static enum cpuhp_state hotplug_state;

static int start_client(unsigned int cpu, struct hlist_node *node)
{
	struct pmuskid_cpu_client *client = hlist_entry(node, typeof(*client), hotplug_node);
	int err = client->start(client, cpu);

	if (!READ_ONCE(client->registered))
		return err;
	/* Returning the error would keep the CPU offline. */
	if (err && client->report_error)
		client->report_error(client, err);
	return 0;
}

static int stop_client(unsigned int cpu, struct hlist_node *node)
{
	struct pmuskid_cpu_client *client = hlist_entry(node, typeof(*client), hotplug_node);

	client->stop(client, cpu);
	return 0;
}

int pmuskid_cpu_client_register(struct pmuskid_cpu_client *client)
{
	int err = -EBUSY;

	mutex_lock(&clients_lock);
	if (!suspended)
		err = cpuhp_state_add_instance(hotplug_state, &client->hotplug_node);
	if (!err) {
		WRITE_ONCE(client->registered, true);
		list_add_tail(&client->node, &clients);
	}
	mutex_unlock(&clients_lock);
	return err;
}

void pmuskid_cpu_client_unregister(struct pmuskid_cpu_client *client)
{
	mutex_lock(&clients_lock);
	if (client->registered) {
		if (!suspended)
			cpuhp_state_remove_instance(hotplug_state, &client->hotplug_node);
		list_del(&client->node);
		WRITE_ONCE(client->registered, false);
	}
	mutex_unlock(&clients_lock);
}

static int handle_power_event(struct notifier_block *block, unsigned long action, void *unused)
{
	/* Every other action follows a resume, or a failure to suspend. */
	bool suspending = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
			  action == PM_RESTORE_PREPARE;
	struct pmuskid_cpu_client *client;

	mutex_lock(&clients_lock);
	list_for_each_entry(client, &clients, node) {
		if (suspending && !suspended)
			cpuhp_state_remove_instance(hotplug_state, &client->hotplug_node);
		else if (!suspending && suspended)
			cpuhp_state_add_instance(hotplug_state, &client->hotplug_node);
	}
	suspended = suspending;
	mutex_unlock(&clients_lock);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = handle_power_event };

int pmuskid_cpu_lifecycle_init(void)
{
	int ret = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "pmuskid:online", start_client,
					  stop_client);

	if (ret < 0)
		return ret;
	hotplug_state = ret;
	ret = register_pm_notifier(&power_notifier);
	if (ret)
		cpuhp_remove_multi_state(hotplug_state);
	return ret;
}

void pmuskid_cpu_lifecycle_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_multi_state(hotplug_state);
}
