// SPDX-License-Identifier: GPL-2.0-only
#include "tracepoint.h"

static void match_tracepoint(struct tracepoint *tracepoint, void *context)
{
	struct pmuskid_probe *probe = context;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

void pmuskid_probes_detach(struct pmuskid_probe *probes, unsigned int count)
{
	while (count--) {
		struct pmuskid_probe *probe = &probes[count];

		if (probe->tracepoint)
			tracepoint_probe_unregister(probe->tracepoint, probe->function,
						    (void *)probe->data);
		probe->tracepoint = NULL;
	}
	tracepoint_synchronize_unregister();
}

int pmuskid_probes_attach(struct pmuskid_probe *probes, unsigned int count)
{
	for (struct pmuskid_probe *probe = probes; probe < probes + count; probe++) {
		int err = probe->optional ? 0 : -EOPNOTSUPP;

		/* The kernel exports few of the tracepoints themselves. */
		for_each_kernel_tracepoint(match_tracepoint, probe);
		if (probe->tracepoint)
			err = tracepoint_probe_register(probe->tracepoint, probe->function,
							(void *)probe->data);
		if (err) {
			probe->tracepoint = NULL;
			pmuskid_probes_detach(probes, count);
			return err;
		}
	}
	return 0;
}
