// SPDX-License-Identifier: LGPL-2.1-or-later
#include "json.h"

json_t *json_set_member(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, json_or_null(value));
	return object;
}

json_t *result_new(const char *command, json_t *machine)
{
	return json_make_object("schema", RESULT_SCHEMA, "command", command, "machine", machine);
}

json_t *json_from_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *json_from_optional(int64_t value)
{
	return value == PMUSKID_UNKNOWN ? json_null() : json_integer(value);
}

json_t *json_from_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

static json_t *bin_to_json(const struct pmuskid_bin *bin)
{
	return json_pack("[II]", (json_int_t)bin->value, (json_int_t)bin->count);
}

json_t *dist_to_json(struct pmuskid_dist *dist)
{
	const struct pmuskid_bin *bins;
	size_t bin_count;
	json_t *json;

	if (!dist)
		return json_null();
	json = json_make_object("unit", pmuskid_dist_unit(dist), "count", pmuskid_dist_count(dist));
	for (size_t i = 0; i < G_N_ELEMENTS(summary_quantiles); i++)
		json_set_members(json, summary_quantiles[i].name,
				 pmuskid_dist_quantile(dist, summary_quantiles[i].q));
	bins = pmuskid_dist_bins(dist, &bin_count);
	return json_set_member(json, "histogram", json_make_array(bin_to_json, bins, bin_count));
}

int dist_from_json(const json_t *json, struct pmuskid_dist **result)
{
	const char *unit = json_string_value(json_object_get(json, "unit"));
	json_t *histogram = json_object_get(json, "histogram"), *bin;
	g_autoptr(pmuskid_dist) dist = NULL;
	json_int_t value, count;
	size_t i;

	if (!unit || !json_is_array(histogram))
		return fail(-EBADMSG, "a distribution needs a unit and a histogram");
	dist = pmuskid_dist_new(unit);
	json_array_foreach(histogram, i, bin) {
		if (json_unpack(bin, "[II!]", &value, &count) || value == PMUSKID_UNKNOWN ||
		    count < 0 || (uint64_t)count > INT64_MAX - pmuskid_dist_count(dist))
			return fail(-EBADMSG, "histogram entry %zu is not a value and a count", i);
		pmuskid_dist_add(dist, value, count);
	}
	*result = g_steal_pointer(&dist);
	return 0;
}
