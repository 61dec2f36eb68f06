// SPDX-License-Identifier: GPL-2.0-only
/* Event names on four kinds of machine, and the CPU's name in a recording's header. */
#include "../unit/fake_cpu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fake *machines[4];

static void free_machines(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		fake_free(machines[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .config = 0xc4 };

	if (!machines[0]) {
		/* A short table, since every unknown name is compared with all of it. */
		g_setenv("LIBPFM_FORCE_PMU", "slm", TRUE);
		machines[0] = fake_new_intel_with_pmu(0x506e3);
		machines[1] = fake_new_hybrid(0x90672, 1);
		machines[2] = fake_new_amd(0xa60f12);
		machines[3] = fake_new_arm();
		atexit(free_machines);
	}
	check_any_name(&machines[size % G_N_ELEMENTS(machines)]->cpu, text);
	get_recorded_event_cause(&attr, text, NULL);
	return 0;
}
