// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/sysfs.h"
#include "core_type.h"

const char *get_count_unit(enum pmuskid_cause cause)
{
	if (cause == PMUSKID_CAUSE_CLOCK)
		return "nanoseconds";
	return cause == PMUSKID_CAUSE_CYCLES ? "cycles" : "events";
}

int event_restrict_to_cpu(struct pmuskid_event *event, int cpu)
{
	cpu_set_t cpus;

	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		if (!parse_cpu_list(event->encodings[i].cpus, &cpus) && CPU_ISSET(cpu, &cpus)) {
			event->encodings[0] = event->encodings[i];
			event->nr_encodings = 1;
			return 0;
		}
	}
	return fail(-EOPNOTSUPP, "CPU %d cannot count %s", cpu, event->name);
}

/* @preferred_cpu if it is in both sets, else the lowest CPU that is, else -1. */
static int choose_cpu(const cpu_set_t *capable, const cpu_set_t *allowed, int preferred_cpu)
{
	int chosen = -1;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, capable) && CPU_ISSET(cpu, allowed) &&
		    (chosen < 0 || cpu == preferred_cpu))
			chosen = cpu;
	}
	return chosen;
}

int run_on_each_core_type(const struct pmuskid_event *event, const char *cpu_list,
			  int (*measure)(const struct pmuskid_event *event, int cpu, void *context),
			  void *context)
{
	struct pmuskid_event restricted = *event;
	cpu_set_t affinity, allowed, capable;
	bool has_run = false;
	int err, cpu;

	if (sched_getaffinity(0, sizeof(affinity), &affinity))
		return fail_errno("cannot get the CPU affinity");
	allowed = affinity;
	err = cpu_list ? parse_cpu_list(cpu_list, &allowed) : 0;
	restricted.nr_encodings = 1;
	for (unsigned int i = 0; i < event->nr_encodings && !err; i++) {
		restricted.encodings[0] = event->encodings[i];
		err = parse_cpu_list(event->encodings[i].cpus, &capable);
		cpu = err ? -1 : choose_cpu(&capable, &allowed, cpu_list ? -1 : sched_getcpu());
		if (cpu < 0)
			continue;
		has_run = true;
		err = bind_to_cpu(cpu);
		if (!err)
			err = measure(&restricted, cpu, context);
		sched_setaffinity(0, sizeof(affinity), &affinity);
	}
	if (!err && !has_run)
		return fail(-EINVAL,
			    "none of those CPUs is online and can count %s; 'lscpu -e' lists them",
			    event->name);
	return err;
}
