// SPDX-License-Identifier: LGPL-2.1-or-later
#include "comparison.h"
#include "result/load.h"

/* Years of sampling, and few enough for a double to count exactly */
constexpr json_int_t MAX_SAMPLES = 1LL << 48;

static const struct {
	const char *key;
	const char *title;
} quantity_kinds[] = {
	{ "skid", "Skid" },
	{ "stop_lag", "Stop lag" },
	{ "error", "Error" },
	{ "position", "Position" },
	{ "after_stall", "Landing after the stall" },
	{ "record_gap", "Record gap" },
	{ "record_after_stall", "Record after the stall" },
	{ "overshoot", "Overshoot" },
};

void pmuskid_comparison_free(struct pmuskid_comparison *comparison)
{
	if (!comparison)
		return;
	for (unsigned int i = 0; i < comparison->result_count; i++) {
		g_free(comparison->results[i].label);
		g_free(comparison->results[i].match_key);
		json_decref(comparison->results[i].machine);
	}
	for (struct quantity *quantity = comparison->quantities; quantity->key; quantity++) {
		for (size_t i = 0; i < MAX_RESULTS; i++)
			pmuskid_dist_free(quantity->cells[i].dist);
		g_free(quantity->unit);
	}
	g_strfreev(comparison->paths);
	g_free(comparison);
}

/* Finds or adds a quantity; each unit has its own. NULL beyond MAX_QUANTITIES. */
static struct quantity *find_quantity(struct quantity *quantities, size_t kind, const char *unit)
{
	for (struct quantity *quantity = quantities; quantity < quantities + MAX_QUANTITIES;
	     quantity++) {
		if (!quantity->key) {
			quantity->key = quantity_kinds[kind].key;
			quantity->title = quantity_kinds[kind].title;
			quantity->unit = g_strdup(unit);
		}
		if (quantity->key == quantity_kinds[kind].key && !strcmp(quantity->unit, unit))
			return quantity;
	}
	return NULL;
}

/* Returns the number of distributions in @result. Its lost interrupts are stored with the first. */
static int add_cells(struct pmuskid_comparison *comparison, const char *name, json_t *result)
{
	json_t *lost_json = json_object_get(result, "lost");
	json_int_t lost = json_integer_value(lost_json);
	int dist_count = 0;

	if (lost < 0 || (lost_json && !json_is_null(lost_json) && !json_is_integer(lost_json)))
		return fail(-EBADMSG, "%s: \"lost\" is not a count", name);
	for (size_t i = 0; i < G_N_ELEMENTS(quantity_kinds); i++) {
		json_t *json = json_object_get(result, quantity_kinds[i].key);
		g_autoptr(pmuskid_dist) dist = NULL;
		struct quantity *quantity;

		if (!json || json_is_null(json))
			continue;
		if (dist_from_json(json, &dist))
			return fail(-EBADMSG, "%s: \"%s\": %s", name, quantity_kinds[i].key,
				    pmuskid_error());
		if (pmuskid_dist_count(dist) > MAX_SAMPLES || lost > MAX_SAMPLES)
			return fail(-EBADMSG, "%s claims more than 2^48 samples", name);
		quantity = find_quantity(comparison->quantities, i, pmuskid_dist_unit(dist));
		if (!quantity)
			return fail(-EBADMSG, "%s: the results have too many units", name);
		quantity->cells[comparison->result_count] = (struct cell){
			.dist = g_steal_pointer(&dist),
			.lost = dist_count++ ? 0 : lost,
		};
	}
	return dist_count;
}

static int add_result(struct pmuskid_comparison *comparison, const char *name, json_t *json)
{
	struct compared_result *result = &comparison->results[comparison->result_count];
	const char *setting = json_string_value(json_object_get(json, "setting"));
	const char *core_type;
	int dist_count;

	if (comparison->result_count == MAX_RESULTS)
		return fail(-EINVAL, "at most %d results can be compared at once", MAX_RESULTS);
	dist_count = add_cells(comparison, name, json);
	if (dist_count <= 0)
		return dist_count;
	result->machine = json_incref(json_object_get(json, "machine"));
	result->metadata = machine_from_json(result->machine);
	core_type = result->metadata.core_type;
	result->match_key =
		g_strconcat(setting ?: "", setting && core_type ? " " : "", core_type, NULL);
	result->label = g_strconcat(name, *result->match_key ? " " : "", result->match_key, NULL);
	result->file_index = comparison->file_count;
	comparison->is_emulated |= result->metadata.is_emulated;
	comparison->result_count++;
	return 0;
}

int comparison_add(struct pmuskid_comparison *comparison, const char *name, json_t *json)
{
	json_auto_t *parts = result_get_parts(json);
	unsigned int previous_count = comparison->result_count;
	int err = 0;

	for (size_t i = 0; i < json_array_size(parts) && !err; i++)
		err = add_result(comparison, name, json_array_get(parts, i));
	if (!err && comparison->result_count == previous_count)
		return fail(
			-EBADMSG,
			"%s has no distribution to compare; expected the JSON of measure, margin or experiment",
			name);
	comparison->file_count++;
	return err;
}
