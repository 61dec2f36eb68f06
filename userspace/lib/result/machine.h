/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Machine metadata: the "machine" object of every result. */
#ifndef PMUSKID_MACHINE_H
#define PMUSKID_MACHINE_H

#include <pmuskid/event.h>

#include "json.h"
#include "pmu/event/cause.h"

/* The members of a "machine" object. The strings belong to it, and are NULL if unknown. */
struct machine_metadata {
	const char *cpu, *cpuid, *core_type, *microcode, *kernel;
	const char *event, *cause, *encoding, *backend, *precision;
	bool is_emulated;
};

/* @machine may be NULL or come from a file; a member of the wrong type counts as unknown. */
struct machine_metadata machine_from_json(const json_t *machine);

/*
 * The "machine" of a result: {"cpu" (the brand), "cpuid" (as in perf.data's header), "arch",
 * "microcode", "kernel", "hostname", "hypervisor", "emulated"}; null for what is unknown.
 */
json_t *machine_to_json(void);

/*
 * The same with {"backend", "event", "cause", "encoding", "precision", "core_type"}, for a result
 * measured with one encoding of @event.
 */
json_t *event_machine_to_json(const struct pmuskid_event *event, unsigned int encoding,
			      enum pmuskid_backend backend);

/* Its "encoding": "type=4,config=0x1c4", or for the msr back end "counter=pmc0,config=0x1c4". */
json_t *counter_to_json(const struct pmuskid_counter *counter, bool msr);

/* This CPU as in perf.data's header: "GenuineIntel,6,158,13", or arm64's MIDR. Empty if unknown. */
const char *machine_get_cpuid(void);

/* Whether this machine has counters that the kernel drives. */
bool machine_has_pmu(void);

#endif
