// SPDX-License-Identifier: LGPL-2.1-or-later
/* Creation and destruction of a thread's region context and its named regions. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/fd.h"
#include "base/log.h"
#include "calibrate.h"
#include "pmu/backend.h"
#include "pmu/event/cpu.h"
#include "session.h"
#include "shared/region_stats.h"

static int open_counter(struct pmuskid_meter *context, enum pmuskid_unit unit,
			const struct pmuskid_event *event)
{
	int err =
		thread_counter_open(&context->counters[unit], event, unit == PMUSKID_INSTRUCTIONS);

	if (!err)
		context->valid_units |= UNIT_BIT(unit);
	return err;
}

/* A failure leaves @unit unknown, and is only logged. */
static void open_default_counter(struct pmuskid_meter *context, enum pmuskid_unit unit,
				 const char *event_name)
{
	struct pmuskid_event event;
	int err = pmuskid_event_parse(event_name, &event);

	if (!err && !(context->totals->known & UNIT_BIT(unit)))
		err = fail(
			-EPERM,
			"the module is not counting them; it needs CAP_PERFMON, and a free, working counter");
	if (!err)
		err = open_counter(context, unit, &event);
	if (err)
		log_info("%s are unknown: %s", event_name, pmuskid_error());
}

static int open_counters(struct pmuskid_meter *context, const struct pmuskid_meter_options *options)
{
	context->valid_units = UNIT_BIT(PMUSKID_NS);
	if (options->clock_only)
		return 0;
	if (!cpu_has_pmu(cpu_get_native())) {
		log_info("this machine has no PMU, so only nanoseconds are measured");
		return 0;
	}
	open_default_counter(context, PMUSKID_INSTRUCTIONS, "instructions");
	open_default_counter(context, PMUSKID_CYCLES, "cycles");
	return options->event ? open_counter(context, PMUSKID_EVENT, options->event) : 0;
}

static int map_totals(struct pmuskid_meter *context)
{
	AUTO_CLOSE int fd = ioctl(context->session_fd, PMUSKID_IOC_METER_PAGE, 0);
	void *page;

	if (fd < 0)
		return fail_device(context->session_fd, "cannot get the interrupt totals");
	page = mmap(NULL, sizeof(*context->totals), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return fail_errno("cannot map the interrupt totals");
	context->totals = page;
	return 0;
}

static int create_region_table(struct pmuskid_meter *context, const char *event_name)
{
	AUTO_CLOSE int fd = memfd_create(REGION_TABLE_NAME, MFD_CLOEXEC);
	struct region_table *table = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, sizeof(*table)))
		table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (table == MAP_FAILED)
		return fail_errno("cannot allocate shared memory for the regions' statistics");
	g_strlcpy(table->header.event_name, event_name, sizeof(table->header.event_name));
	table->header.version = REGION_TABLE_VERSION;
	context->table = table;
	context->table_fd = g_steal_fd(&fd);
	return 0;
}

/* Ending a span makes no system call, and only some clock sources can always be read without one. */
static clockid_t select_wall_clock(void)
{
	g_autofree char *source = NULL;

	g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			    &source, NULL, NULL);
	return !g_strcmp0(source, "tsc\n") || !g_strcmp0(source, "arch_sys_counter\n") ?
		       CLOCK_REALTIME :
		       CLOCK_REALTIME_COARSE;
}

int pmuskid_meter_open(const struct pmuskid_meter_options *options, struct pmuskid_meter **result)
{
	static const struct pmuskid_meter_options defaults;
	struct pmuskid_meter *context;
	AUTO_CLOSE int fd = -1;
	int err;

	options = options ?: &defaults;
	fd = time_session_open(options, PMUSKID_FOLLOW_THREAD, 0);
	if (fd < 0)
		return fd;
	context = mmap(NULL, sizeof(*context), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (context == MAP_FAILED)
		return fail_errno("cannot allocate a region context");
	context->thread = __builtin_thread_pointer();
	context->tid = gettid();
	context->wall_clock = select_wall_clock();
	context->session_fd = g_steal_fd(&fd);

	err = madvise(context, sizeof(*context), MADV_WIPEONFORK) ? fail_errno("madvise") : 0;
	if (!err)
		err = map_totals(context);
	if (!err)
		err = open_counters(context, options);
	if (!err)
		err = calibrate_user_overheads(context);
	if (!err)
		err = create_region_table(context, options->event ? options->event->name : "");
	if (err)
		pmuskid_meter_close(context);
	else
		*result = context;
	return err;
}

void pmuskid_meter_close(struct pmuskid_meter *context)
{
	if (!context)
		return;
	if (context->table) {
		munmap(context->table, sizeof(*context->table));
		close(context->table_fd);
	}
	for_each_unit(unit)
		thread_counter_close(&context->counters[unit]);
	if (context->totals)
		munmap((void *)context->totals, sizeof(*context->totals));
	if (context->thread)
		close(context->session_fd);
	munmap(context, sizeof(*context));
}

int pmuskid_region_get(struct pmuskid_meter *context, const char *name,
		       struct pmuskid_region **region)
{
	struct region_table *table = context->table;
	unsigned int i = 0;

	if (!table || context->thread != __builtin_thread_pointer())
		return fail(-EINVAL,
			    "this pmuskid_meter belongs to another thread; open one in each");
	if (!name || !*name || strlen(name) >= PMUSKID_REGION_NAME)
		return fail(-EINVAL, "a region's name has 1 to %d bytes", PMUSKID_REGION_NAME - 1);
	while (i < table->header.region_count && strcmp(table->stats[i].name, name) != 0)
		i++;
	if (i == PMUSKID_MAX_REGIONS)
		return fail(-ENOSPC, "a pmuskid_meter has at most %d regions", PMUSKID_MAX_REGIONS);
	if (i == table->header.region_count) {
		/* This also touches every page, so that no timed call takes a page fault. */
		stats_init(&table->stats[i]);
		g_strlcpy(table->stats[i].name, name, PMUSKID_REGION_NAME);
		table->stats[i].known = context->valid_units;
		context->regions[i] = (struct pmuskid_region){ context, &table->stats[i] };
		__atomic_store_n(&table->header.region_count, i + 1, __ATOMIC_RELEASE);
	}
	*region = &context->regions[i];
	return 0;
}
