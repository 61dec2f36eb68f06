// SPDX-License-Identifier: LGPL-2.1-or-later
/* A copy of the recording in which each sample has the IP of its source instruction. */
#include "base/log.h"
#include "attribution.h"
#include "classify.h"
#include "perfdata/rewrite.h"

struct fix {
	struct pmuskid_report *report;
	GHashTable *biases; /* by process and DSO: a run-time address minus its DSO address */
	uint64_t unmoved_count;
};

static gpointer make_bias_key(const struct perfdata_sample *sample, const struct dso *dso)
{
	return GSIZE_TO_POINTER((uint64_t)(uint32_t)sample->sample.pid << 32 | dso->index);
}

static int record_bias(const struct perfdata_sample *sample, void *context)
{
	struct fix *fix = context;

	g_hash_table_insert(fix->biases, make_bias_key(sample, sample->ip.dso),
			    GSIZE_TO_POINTER(sample->sample.ip - sample->ip.address));
	return 0;
}

static uint64_t fix_sample(const struct perfdata_sample *sample, void *context)
{
	struct fix *fix = context;
	struct sample_group *group = find_sample_group(fix->report, sample);
	const struct profile_entry *entry =
		group ? group_get_next_target(fix->report, group) : NULL;
	uint64_t ip = sample->sample.ip, corrected_ip;
	struct location location;

	if (!entry || entry == group->key.entry)
		return ip;
	corrected_ip = entry->location.address;
	if (entry->location.dso == sample->ip.dso)
		corrected_ip += ip - sample->ip.address;
	else
		corrected_ip += GPOINTER_TO_SIZE(g_hash_table_lookup(
			fix->biases, make_bias_key(sample, entry->location.dso)));
	location = perfdata_locate(fix->report->data, sample, corrected_ip);
	/* The record's privilege level stays, so its address must stay on the same side. */
	if (location.dso == entry->location.dso && location.address == entry->location.address &&
	    (int64_t)(corrected_ip ^ ip) >= 0)
		return corrected_ip;
	fix->unmoved_count++;
	return ip;
}

int pmuskid_report_fix(struct pmuskid_report *report, const char *path)
{
	g_autoptr(GHashTable) biases = g_hash_table_new(NULL, NULL);
	struct fix fix = { report, biases, 0 };
	json_auto_t *mark = NULL;
	int ret;

	if (report->is_already_corrected)
		return fail(-EALREADY, "%s has been corrected already; use the original recording",
			    report->data->name);
	mark = json_pack("{sssIsI}", "version", pmuskid_version(), "samples",
			 (json_int_t)report->samples, "ambiguous", (json_int_t)report->ambiguous);
	ret = perfdata_walk(report->data, record_bias, &fix);
	if (!ret)
		ret = perfdata_rewrite(report->data, path, mark, fix_sample, &fix);
	if (!ret && fix.unmoved_count)
		log_info(
			"%" PRIu64
			" samples keep their recorded IP, because the run-time address of their source instruction is unknown",
			fix.unmoved_count);
	return ret;
}
