// SPDX-License-Identifier: LGPL-2.1-or-later
/* Numbers as users type them. */
#include <stdckdint.h>

#include "text.h"

int pmuskid_parse_number(const char *name, const char *text, uint64_t min, uint64_t *value)
{
	static const char units[] = "kMG";
	uint64_t scale = 1;
	const char *unit;
	char *end;

	*value = g_ascii_strtoull(text, &end, g_str_has_prefix(text, "0x") ? 16 : 10);
	unit = *end ? strchr(units, *end == 'K' ? 'k' : *end) : NULL;
	if (unit) {
		end++;
		for (; unit >= units; unit--)
			scale *= 1000;
	}
	if (!g_ascii_isdigit(*text) || *end)
		return fail(-EINVAL, "%s takes a whole number, not '%s'", name, text);
	if (ckd_mul(value, *value, scale) || *value > INT64_MAX)
		return fail(-EINVAL, "%s: %s is too large", name, text);
	if (*value < min)
		return fail(-EINVAL, "%s must be at least %" PRIu64, name, min);
	return 0;
}
