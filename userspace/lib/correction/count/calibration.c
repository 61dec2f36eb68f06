// SPDX-License-Identifier: LGPL-2.1-or-later
/* Skids saved by measure --json, and which events of a recording they describe. */
#include "calibration.h"
#include "flow.h"
#include "result/load.h"
#include "result/machine.h"

/* On some processors an interrupt counts as an instruction or two. More is its entry code. */
#define MAX_EXCESS 2

/* Vendor, family and model: steppings share a pipeline. */
static bool is_same_cpu_model(const char *a, const char *b)
{
	g_auto(GStrv) left = g_strsplit(a, ",", 4);
	g_auto(GStrv) right = g_strsplit(b, ",", 4);

	for (int i = 0; i < 3 && (left[i] || right[i]); i++) {
		if (g_strcmp0(left[i], right[i]))
			return false;
	}
	return true;
}

static int check_cpu(const struct pmuskid_report *report, const char *path,
		     struct machine_metadata measured)
{
	struct machine_metadata recorded = machine_from_json(report->machine);

	if (!recorded.cpuid || !measured.cpuid)
		return fail(-EBADMSG, "%s does not name its CPU, so %s may not apply to it",
			    recorded.cpuid ? path : report->data->name,
			    recorded.cpuid ? "it" : path);
	if (!is_same_cpu_model(recorded.cpuid, measured.cpuid))
		return fail(
			-EBADMSG,
			"%s is from another CPU (%s) than %s (%s); run 'pmuskid measure --json' where that was recorded",
			path, measured.cpuid, report->data->name, recorded.cpuid);
	/* Only pmuskid's recordings, which name their back end, say whether the CPU was emulated. */
	if (recorded.backend && measured.is_emulated != recorded.is_emulated)
		return fail(-EBADMSG,
			    "%s is from another CPU than %s: only one of them is emulated", path,
			    report->data->name);
	if (measured.is_emulated)
		json_object_set_new(report->machine, "emulated", json_true());
	return 0;
}

static size_t get_base_name_length(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon && !colon[1 + strspn(colon + 1, "ukhpPGHS")] ? (size_t)(colon - name) :
								    strlen(name);
}

static bool is_same_event_name(const char *a, const char *b)
{
	size_t length = get_base_name_length(a);

	return length == get_base_name_length(b) && !g_ascii_strncasecmp(a, b, length);
}

/* Events with one cause are the same if it can be counted in only one way; misses are of many kinds. */
static bool matches_event(struct machine_metadata machine, const struct profile *profile)
{
	const struct perf_event_attr *attr = &profile->event->attr;
	const struct pmuskid_counter counter = {
		.type = attr->type,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
	};
	json_auto_t *encoding = counter_to_json(&counter, false);

	if (machine.core_type && profile->event->pmu &&
	    strcmp(machine.core_type, profile->event->pmu) != 0)
		return false;
	if (!g_strcmp0(json_string_value(encoding), machine.encoding) ||
	    (machine.event && is_same_event_name(machine.event, profile->event->name)))
		return true;
	return (is_countable_cause(profile->cause) || is_time_cause(profile->cause)) &&
	       !g_strcmp0(machine.cause, pmuskid_cause_name(profile->cause));
}

/* Skids from MAX_WALK up are spread over the upper half. Returns false if they are the majority. */
static bool make_pmf(struct pmuskid_dist *skid, struct skid_pmf *pmf)
{
	double total = (double)pmuskid_dist_count(skid), overflow_share = 0;
	size_t nr;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(skid, &nr);

	for (size_t i = 0; i < nr; i++) {
		if (bins[i].value >= MAX_WALK) {
			overflow_share += (double)bins[i].count / total;
			continue;
		}
		pmf->nr = (int)MAX(bins[i].value, 0) + 1;
		pmf->probability[pmf->nr - 1] += (double)bins[i].count / total;
	}
	/* A few outliers would multiply the work, and change no sample. */
	if (overflow_share > 0.01) {
		pmf->nr = MAX_WALK;
		for (int k = MAX_WALK / 2; k < MAX_WALK; k++)
			pmf->probability[k] += overflow_share * 2 / MAX_WALK;
	}
	for (double tail = pmf->probability[pmf->nr - 1]; tail < 0.002 && pmf->nr > 1;)
		tail += pmf->probability[--pmf->nr - 1];
	return overflow_share < 0.5;
}

static int apply_calibration(struct pmuskid_report *report, struct profile *profile,
			     const char *path, const json_t *result)
{
	const char *precision = machine_from_json(json_object_get(result, "machine")).precision;
	const json_t *json = json_object_get(result, "skid");
	g_autoptr(pmuskid_dist) overshoot = NULL;
	g_autoptr(pmuskid_dist) skid = NULL;
	struct skid_pmf pmf = { .nr = 1 };

	if (is_time_cause(profile->cause) || profile->event->attr.precise_ip) {
		report_add_note(report, "%s: %s is not needed for %s samples.",
				profile->event->name, path,
				is_time_cause(profile->cause) ? "time" : "precise");
		return 0;
	}
	if (precision && strcmp(precision, pmuskid_precision_name(PMUSKID_PRECISION_NONE)) != 0)
		return fail(-EBADMSG,
			    "%s is of a precise event, and %s is not; measure it without :p", path,
			    profile->event->name);
	if (profile->calibration)
		return fail(-EINVAL, "%s and %s both describe %s", profile->calibration->path, path,
			    profile->event->name);
	if (!json_is_object(json))
		return fail(-EBADMSG, "%s holds no skid", path);
	if (dist_from_json(json, &skid))
		return fail(-EBADMSG, "%s: %s", path, pmuskid_error());
	if (!pmuskid_dist_count(skid) || strcmp(pmuskid_dist_unit(skid), "instructions") != 0)
		return fail(-EBADMSG, "%s holds no skid in instructions", path);

	if (!make_pmf(skid, &pmf) && !is_countable_cause(profile->cause)) {
		report_add_note(
			report,
			"%s: not corrected. Most of the skid in %s is over %d instructions, which is too far to trace.",
			profile->event->name, path, MAX_WALK);
		profile->has_skip_note = true;
		return 0;
	}
	if (profile->cause == PMUSKID_CAUSE_INSTRUCTION &&
	    profile->overshoot_bias != PMUSKID_UNKNOWN &&
	    !dist_from_json(json_object_get(result, "overshoot"), &overshoot) &&
	    pmuskid_dist_count(overshoot)) {
		double excess = (double)pmuskid_dist_quantile(overshoot, 0.5) -
				(double)pmuskid_dist_quantile(skid, 0.5);

		profile->overshoot_bias = excess > 0 && excess <= MAX_EXCESS ? (int64_t)excess : 0;
	}
	profile->calibration = g_new(struct calibration, 1);
	*profile->calibration = (struct calibration){ g_strdup(path), g_steal_pointer(&skid), pmf };
	return 0;
}

int calibration_load(struct pmuskid_report *report, const char *path)
{
	json_auto_t *results = NULL;
	json_auto_t *saved = NULL;
	struct machine_metadata machine;
	bool is_used = false;
	json_t *result;
	size_t i;
	int ret;

	ret = result_load(path, &saved);
	if (ret)
		return ret;
	if (!json_object_get(saved, "skid"))
		return fail(-EBADMSG, "%s is not a result of 'pmuskid measure --json'", path);
	machine = machine_from_json(json_object_get(saved, "machine"));
	ret = check_cpu(report, path, machine);
	if (ret)
		return ret;

	results = result_get_parts(saved);
	json_array_foreach(results, i, result) {
		for_each_profile(profile, report) {
			if (!matches_event(machine_from_json(json_object_get(result, "machine")),
					   profile))
				continue;
			ret = apply_calibration(report, profile, path, result);
			if (ret)
				return ret;
			is_used = true;
		}
	}
	if (!is_used)
		return fail(
			-EBADMSG,
			"%s is of another event (%s) than %s has; save one with 'pmuskid measure -e EVENT --json'",
			path, machine.event ?: "unnamed", report->data->name);
	return 0;
}

void calibration_free(struct calibration *calibration)
{
	g_free(calibration->path);
	pmuskid_dist_free(calibration->skid);
	g_free(calibration);
}
