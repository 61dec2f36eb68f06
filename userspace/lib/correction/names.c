// SPDX-License-Identifier: LGPL-2.1-or-later
#include "names.h"

#define ELLIPSIS "..."
#define MAX_KEPT_DEPTH 3

/* The length of the operator name or arrow at @text, whose angle brackets do not nest; or 0. */
static size_t get_operator_length(const char *text)
{
	static const char *const tokens[] = { "operator<=>", "operator<<", "operator>>",
					      "operator->",  "operator<",  "operator>",
					      "->" };

	for (size_t i = 0; (*text == 'o' || *text == '-') && i < G_N_ELEMENTS(tokens); i++) {
		if (g_str_has_prefix(text, tokens[i]))
			return strlen(tokens[i]);
	}
	return 0;
}

/* Replaces the argument lists that are nested in @kept_depth others by @replacement. */
static char *collapse_templates(const char *name, int kept_depth, const char *replacement)
{
	GString *result = g_string_new(NULL);
	/* Rust's <Type as Trait>::method begins with brackets that hold no arguments. */
	bool in_qualifier = *name == '<';
	int depth = -in_qualifier;

	for (const char *c = name; *c;) {
		size_t length = get_operator_length(c);

		if (!length && *c == '<' && depth++ == kept_depth)
			g_string_append(result, replacement);
		if (depth <= kept_depth)
			g_string_append_len(result, c, (gssize)MAX(length, 1));
		if (!length && *c == '>') {
			if (depth)
				depth--;
			else
				in_qualifier = false;
		}
		c += MAX(length, 1);
	}
	if (depth || in_qualifier)
		g_string_assign(result, name);
	return g_string_free(result, FALSE);
}

char *shorten_function_name(const char *name, size_t width)
{
	g_autofree char *text = g_strdup(name);
	const char *head_end, *tail;

	for (int depth = MAX_KEPT_DEPTH; depth >= 0 && strlen(text) > width; depth--) {
		g_free(text);
		text = collapse_templates(name, depth, "<" ELLIPSIS ">");
	}
	if (strlen(text) <= width)
		return g_steal_pointer(&text);
	for (const char *scope = strstr(text, "::"); scope; scope = strstr(scope + 2, "::")) {
		if (strlen(scope) <= width)
			return g_strconcat("..", scope + 2, NULL);
	}
	/* The end names the function itself, so it gets more of the width. */
	head_end = text + width / 3;
	tail = text + strlen(text) - (width - width / 3 - 2);
	while (head_end > text && (*head_end & 0xc0) == 0x80)
		head_end--;
	while ((*tail & 0xc0) == 0x80)
		tail++;
	return g_strdup_printf("%.*s..%s", (int)(head_end - text), text, tail);
}

char *get_unqualified_name(const char *name)
{
	g_autofree char *plain = collapse_templates(name, 0, "");
	const char *scope_end = g_strrstr(plain, "::");

	return g_strdup(scope_end ? scope_end + 2 : plain);
}

char *strip_clone_suffix(const char *name)
{
	static const char *const numbered[] = { ".part.",	 ".constprop.", ".isra.",
						".cold.",	 ".lto_priv.",	".llvm.",
						".specialized.", ".__uniq." };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		bool is_suffix = !strcmp(dot, ".cold") || !strcmp(dot, ".localalias");

		for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++)
			is_suffix |= g_str_has_prefix(dot, numbered[i]) &&
				     g_ascii_isdigit(dot[strlen(numbered[i])]);
		if (is_suffix)
			return g_strndup(name, dot - name);
	}
	return g_strdup(name);
}

/* Each run of dots in @query stands for any text. */
static bool matches_shortened(const char *name, const char *query)
{
	g_autoptr(GString) pattern = g_string_new(query);

	g_string_replace(pattern, "..", "*", 0);
	g_string_replace(pattern, "*.", "*", 0);
	/* GLib aborts if a pattern is matched against invalid UTF-8. */
	return g_utf8_validate(name, -1, NULL) && g_pattern_match_simple(pattern->str, name);
}

enum name_match match_function_name(const char *name, const char *query)
{
	g_autofree char *original = strip_clone_suffix(name);
	g_autofree char *plain = NULL;
	size_t scope_length;

	if (!strcmp(name, query) || !strcmp(original, query))
		return MATCH_EXACT;
	if (strstr(query, "..") && matches_shortened(name, query))
		return MATCH_SHORTENED;
	plain = collapse_templates(original, 0, "");
	if (g_str_has_suffix(plain, query)) {
		scope_length = strlen(plain) - strlen(query);
		if (!scope_length || plain[scope_length - 1] == ':' ||
		    plain[scope_length - 1] == '.')
			return MATCH_UNQUALIFIED;
	}
	return strstr(plain, query) ? MATCH_SUBSTRING : MATCH_NONE;
}
