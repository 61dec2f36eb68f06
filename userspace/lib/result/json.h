/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values that JSON results are built from. */
#ifndef PMUSKID_JSON_H
#define PMUSKID_JSON_H

#include <jansson.h>

#include "base/dist.h"

/* The value of "schema". Raise it only with a migration in result_load(). */
#define RESULT_SCHEMA 1

/* {"schema", "command", "machine"}; takes over the reference to @machine. */
json_t *result_new(const char *command, json_t *machine);

json_t *json_from_address(uint64_t address);

/* null for PMUSKID_UNKNOWN. */
json_t *json_from_optional(int64_t value);

/* Replaces invalid UTF-8 in @text; null for NULL. */
json_t *json_from_text(const char *text);

static inline json_t *json_from_nonempty(const char *text)
{
	return json_from_text(*text ? text : NULL);
}

/* null for NULL. */
json_t *dist_to_json(struct pmuskid_dist *dist);
int dist_from_json(const json_t *json, struct pmuskid_dist **dist);

static inline json_t *json_from_bool(bool value)
{
	return json_boolean(value);
}

/*
 * A new reference to @value as JSON, by its type; a json_t * is passed through. NULL and NAN give
 * NULL, and PMUSKID_UNKNOWN null. A comparison has the type int in C, so cast it to bool.
 */
/* clang-format off */
#define to_json(value)                                        \
	_Generic((value),                                     \
		typeof(bool) : json_from_bool,                \
		typeof(double) : json_real,                   \
		typeof(char *) : json_from_text,              \
		typeof(const char *) : json_from_text,        \
		typeof(struct pmuskid_dist *) : dist_to_json, \
		typeof(json_t *) : json_or_null,              \
		default :                                     \
			json_from_optional)(value)
/* clang-format on */

static inline json_t *json_or_null(json_t *json)
{
	return json ?: json_null();
}

/* Takes over the reference to @value, and returns @object. NULL is stored as null. */
json_t *json_set_member(json_t *object, const char *key, json_t *value);

/*
 * json_set_members(object, "key", value, ...) converts each value with to_json(), sets it, and
 * evaluates to @object. json_make_object("key", value, ...) starts from a new object.
 */
#define json_set_members(...) RESCAN_25(SET_MEMBERS(__VA_ARGS__))
#define json_make_object(...) json_set_members(json_object(), __VA_ARGS__)

/* A macro cannot invoke itself, so SET_MEMBERS() defers each further pair to another rescan. */
#define SET_MEMBERS(object, key, value, ...)                                                  \
	__VA_OPT__(GET_SET_MEMBERS NO_ARGUMENTS)(json_set_member(object, key, to_json(value)) \
							 __VA_OPT__(, __VA_ARGS__))
#define GET_SET_MEMBERS() SET_MEMBERS
#define NO_ARGUMENTS ()
#define RESCAN_25(...) RESCAN_5(RESCAN_5(RESCAN_5(RESCAN_5(RESCAN_5(__VA_ARGS__)))))
#define RESCAN_5(...) RESCAN(RESCAN(RESCAN(RESCAN(RESCAN(__VA_ARGS__)))))
#define RESCAN(...) __VA_ARGS__

/* A new array of @item_to_json(&@items[i]) for the first @count items. */
#define json_make_array(item_to_json, items, count)                                           \
	({                                                                                    \
		json_t *new_array = json_array();                                             \
		for (size_t item_index = 0; item_index < (count); item_index++)               \
			json_array_append_new(new_array, item_to_json(&(items)[item_index])); \
		new_array;                                                                    \
	})

#endif
