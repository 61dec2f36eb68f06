// SPDX-License-Identifier: LGPL-2.1-or-later
#include "text.h"

#define MAX_NAME_LENGTH 63

/* The Damerau-Levenshtein distance: transposing adjacent characters is one edit. */
static size_t get_edit_distance(const char *a, const char *b)
{
	size_t length_a = strlen(a), length_b = strlen(b);
	uint8_t d[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1];

	if (length_a > MAX_NAME_LENGTH || length_b > MAX_NAME_LENGTH)
		return SIZE_MAX;
	for (size_t i = 0; i <= length_a; i++) {
		for (size_t j = 0; j <= length_b; j++) {
			size_t best = i + j;

			if (i && j) {
				best = d[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
				best = MIN(best, MIN(d[i - 1][j], d[i][j - 1]) + 1U);
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, d[i - 2][j - 2] + 1U);
			d[i][j] = best;
		}
	}
	return d[length_a][length_b];
}

const char *find_nearest_name(const char *word, const char *const *names)
{
	size_t limit = strlen(word) / 3 + 1;
	const char *nearest = NULL;

	for (; *names; names++) {
		size_t distance = get_edit_distance(word, *names);

		if (distance < limit || (distance == limit && !nearest)) {
			limit = distance;
			nearest = *names;
		}
	}
	return nearest;
}

int pmuskid_fail_unknown(const char *kind, const char *word, const char *const *names)
{
	const char *nearest = find_nearest_name(word, names);
	g_autofree char *all = g_strjoinv(", ", (char **)names);

	if (nearest)
		return fail(-EINVAL, "unknown %s '%s'; did you mean '%s'?", kind, word, nearest);
	return fail(-EINVAL, "unknown %s '%s'; choose from %s", kind, word, all);
}

char *pmuskid_text_escape(const char *text)
{
	GString *out = g_string_sized_new(strlen(text));

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (g_unichar_validate(c) && g_unichar_isprint(c)) {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	return g_string_free(out, FALSE);
}

void text_append_csv(GString *line, const char *text)
{
	bool quote = strpbrk(text, ",\"\r\n");

	if (quote)
		g_string_append_c(line, '"');
	if (*text && strchr("=+-@\t\r", *text))
		g_string_append_c(line, '\'');
	for (; *text; text++) {
		if (*text == '"')
			g_string_append_c(line, '"');
		g_string_append_c(line, *text);
	}
	if (quote)
		g_string_append_c(line, '"');
}
