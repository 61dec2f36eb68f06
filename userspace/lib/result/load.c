// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/input_file.h"
#include "base/output_file.h"
#include "load.h"

/* 256 timer measurements of 10,000 samples have about 800,000 bins, and 15 MB. */
constexpr size_t MAX_RESULT_MIB = 256;
constexpr size_t MAX_NESTING_DEPTH = 32;
constexpr size_t MAX_ARRAYS = 2000000;
constexpr size_t MAX_OBJECTS = 250000;
constexpr size_t MAX_VALUES = 5000000;

static int fail_limit(const char *name, size_t limit, const char *unit)
{
	return fail(-EFBIG, "%s exceeds the limit of %zu %s for a saved result", name, limit, unit);
}

/*
 * jansson allocates over 200 bytes for the two characters "{}", so the file size does not bound its
 * memory. Count the containers and values first. Syntax errors are left to jansson.
 */
static int check_limits(const char *name, const char *text, size_t size)
{
	size_t depth = 0, array_count = 0, object_count = 0, comma_count = 0;
	bool is_in_string = false;

	for (size_t i = 0; i < size; i++) {
		char c = text[i];

		if (is_in_string || c == '"') {
			i += c == '\\';
			is_in_string ^= c == '"';
		} else if (c == ']' || c == '}') {
			depth -= depth > 0;
		} else if ((c == '[' || c == '{') && ++depth > MAX_NESTING_DEPTH) {
			return fail_limit(name, MAX_NESTING_DEPTH, "levels of nesting");
		} else if (c == '[' && ++array_count > MAX_ARRAYS) {
			return fail_limit(name, MAX_ARRAYS, "histogram bins or other arrays");
		} else if (c == '{' && ++object_count > MAX_OBJECTS) {
			return fail_limit(name, MAX_OBJECTS, "objects");
		} else if (c == ',' && ++comma_count >= MAX_VALUES) {
			return fail_limit(name, MAX_VALUES, "values");
		}
	}
	return 0;
}

int result_parse(const char *name, const char *text, size_t size, json_t **result)
{
	json_auto_t *json = NULL;
	json_error_t error;
	json_int_t schema;
	int err;

	if (size >= strlen(RECORDING_MAGIC) &&
	    !memcmp(text, RECORDING_MAGIC, strlen(RECORDING_MAGIC)))
		return fail(
			-EBADMSG,
			"%s is a recording, which 'pmuskid report' reads; expected a result saved as JSON",
			name);
	err = check_limits(name, text, size);
	if (err)
		return err;
	json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
	if (!json)
		return fail(-EBADMSG, "%s:%d:%d: not JSON in UTF-8: %s", name, error.line,
			    error.column, error.text);
	schema = json_integer_value(json_object_get(json, "schema"));
	if (schema < 1 || !json_is_object(json_object_get(json, "machine")))
		return fail(-EBADMSG, "%s is not a result that pmuskid saved as JSON", name);
	if (schema > RESULT_SCHEMA)
		return fail(-EBADMSG, "%s has schema %lld, which requires a newer pmuskid", name,
			    schema);
	*result = json_incref(json);
	return 0;
}

int result_load(const char *path, json_t **result)
{
	g_autoptr(GString) text = NULL;
	int err = read_input_file(path, "a saved result", MAX_RESULT_MIB, &text);

	return err ? err : result_parse(path, text->str, text->len, result);
}

json_t *result_get_parts(json_t *result)
{
	json_t *parts = json_object_get(result, "results");

	return json_array_size(parts) ? json_incref(parts) : json_pack("[O]", result);
}
