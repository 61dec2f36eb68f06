// SPDX-License-Identifier: GPL-2.0-only
/* The reference for tests: a JSON line for each event, and totals at exit. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "pmu.h"

static const char *const statistic_names[STATS] = {
	[STAT_OVERFLOWS] = "overflows",
	[STAT_RECORDS] = "records",
	[STAT_RECORDS_DROPPED] = "records_dropped",
	[STAT_PMIS] = "pmis",
	[STAT_LATE] = "late",
	[STAT_LOST] = "lost",
	[STAT_MASKED] = "masked",
	[STAT_MSR_READS] = "msr_reads",
	[STAT_MSR_WRITES] = "msr_writes",
	[STAT_RDPMCS] = "rdpmcs",
	[STAT_ACCESSES_IN_NMI] = "accesses_in_nmi",
	[STAT_MSR_FAULTS] = "msr_faults",
	[STAT_WRITES_WHILE_RUNNING] = "writes_while_running",
	[STAT_EARLY_UNMASKS] = "early_unmasks",
	[STAT_SHORT_RELOADS] = "short_reloads",
};

static uint64_t statistics[STATS];
static FILE *log_file;
static FILE *stats_file;

static FILE *create_file(const char *key, const char *path)
{
	FILE *file = path ? fopen(path, "we") : NULL;

	if (path && !file) {
		error_report("PMUSKID_MODEL: cannot write %s=%s: %s", key, path, strerror(errno));
		exit(EXIT_FAILURE);
	}
	return file;
}

static void write_statistics(void)
{
	for (int i = 0; i < STATS; i++)
		fprintf(stats_file, "%c\"%s\":%" PRIu64, i ? ',' : '{', statistic_names[i],
			qatomic_read(&statistics[i]));
	fputs("}\n", stats_file);
}

/* exit() flushes both files. */
void log_open(void)
{
	log_file = create_file("log", pmu_config.log);
	stats_file = create_file("stats", pmu_config.stats);
	if (stats_file)
		atexit(write_statistics);
}

/* Returns the new total. */
uint64_t log_count(enum pmu_statistic statistic)
{
	return qatomic_add_fetch(&statistics[statistic], 1);
}

static void put_number(const char *key, bool known, uint64_t number)
{
	if (known)
		fprintf(log_file, ",\"%s\":%" PRIu64, key, number);
	else
		fprintf(log_file, ",\"%s\":null", key);
}

static void put_address(const char *key, uint64_t address)
{
	fprintf(log_file, ",\"%s\":\"0x%" PRIx64 "\"", key, address);
}

/* Start a line, and hold the file so that another CPU's line cannot cut in. */
static bool begin_line(const struct pmu *pmu, const char *type, const struct pmu_counter *counter,
		       const struct pmu_mark *mark)
{
	if (!log_file)
		return false;
	flockfile(log_file);
	fprintf(log_file, "{\"type\":\"%s\",\"cpu\":%d,\"counter\":", type,
		env_cpu(pmu->env)->cpu_index);
	if (counter)
		fprintf(log_file, "\"%s%d\"", counter->index < FIRST_FIXED ? "pmc" : "fixed",
			counter->index % FIRST_FIXED);
	else
		fputs("\"ibs\"", log_file);
	put_address("ip", mark->ip);
	put_number("cpl", true, mark->user ? 3 : 0);
	return true;
}

static void end_line(void)
{
	fputs("}\n", log_file);
	funlockfile(log_file);
}

void log_overflow(const struct pmu *pmu, const struct pmu_counter *counter)
{
	log_count(STAT_OVERFLOWS);
	if (begin_line(pmu, "overflow", counter, &counter->overflow))
		end_line();
}

void log_record(const struct pmu *pmu, const struct pmu_cause *cause)
{
	if (!begin_line(pmu, "record", cause->counter, &cause->record))
		return;
	put_address("next", pmu->step.next);
	if (pmu->timed && (pmu->step.events & (EV_LOAD | EV_STORE)))
		put_address("address", pmu->step.address);
	end_line();
}

void log_delivery(const struct pmu *pmu, const struct pmu_cause *cause, int vector)
{
	const struct pmu_counter *counter = cause->counter;

	if (!begin_line(pmu, "deliver", counter, &cause->overflow))
		return;
	if (cause->has_record)
		put_address("record_ip", cause->record.ip);
	put_address("landing", pmu->env->eip);
	put_number("landing_cpl", true, pmu->env->hflags & HF_CPL_MASK);
	put_number("skid", true, pmu->retired - cause->overflow.retired);
	put_number("gap", cause->has_record, pmu->retired - cause->record.retired);
	put_number("overshoot", counter, counter ? counter->total - cause->overflow.total : 0);
	put_number("vector", true, vector);
	fprintf(log_file, ",\"kernel\":%s,\"how\":\"%s\"",
		pmu->kernel_entries != cause->overflow.kernel_entries ? "true" : "false",
		cause->how);
	end_line();
}

void log_drop(const struct pmu *pmu, const struct pmu_cause *cause, const char *reason)
{
	if (!begin_line(pmu, "drop", cause->counter, &cause->overflow))
		return;
	fprintf(log_file, ",\"reason\":\"%s\"", reason);
	end_line();
}
