/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading results that were saved with --json, by this release or an earlier one. */
#ifndef PMUSKID_RESULT_LOAD_H
#define PMUSKID_RESULT_LOAD_H

#include "json.h"

/* Fails with -EFBIG past one of the limits in pmuskid-compare(1), and with -EBADMSG if malformed. */
[[nodiscard]] int result_load(const char *path, json_t **result);

/* As result_load(), from memory. @name is for messages. */
[[nodiscard]] int result_parse(const char *name, const char *text, size_t size, json_t **result);

/* A new array: the results of each setting and core type in @result, or else @result alone. */
json_t *result_get_parts(json_t *result);

#endif
