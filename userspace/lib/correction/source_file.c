// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/stat.h>

#include "base/log.h"
#include "source_file.h"

#define MAX_SOURCE_MIB 64
#define MAX_SOURCE_COLUMNS 240

GHashTable *source_cache_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_ptr_array_unref);
}

/* @path comes from debug information, and could name a device or a pipe. */
static GPtrArray *read_lines(struct dso *dso, const char *path)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = NULL;
	struct stat file;

	if (stat(path, &file) || !S_ISREG(file.st_mode) || !file.st_size ||
	    file.st_size > MAX_SOURCE_MIB << 20 || !g_file_get_contents(path, &text, NULL, NULL))
		return lines;
	if (dso_is_older_than(dso, file.st_mtim)) {
		log_info("%s was modified after %s was built, so its text is not shown", path,
			 dso->name);
		return lines;
	}
	for (char *rest = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0); rest;)
		g_ptr_array_add(lines, g_strchomp(g_strdup(strsep(&rest, "\n"))));
	return lines;
}

char *read_source_line(GHashTable *cache, struct dso *dso, const char *file, int line)
{
	g_autofree char *key = g_strdup_printf("%u %s", dso->index, file);
	GPtrArray *lines = g_hash_table_lookup(cache, key);
	GString *text = g_string_new(NULL);

	if (!lines) {
		lines = read_lines(dso, file);
		g_hash_table_insert(cache, g_steal_pointer(&key), lines);
	}
	if (line < 1 || (guint)line > lines->len)
		return g_string_free(text, FALSE);
	for (const char *c = lines->pdata[line - 1]; *c && text->len < MAX_SOURCE_COLUMNS; c++) {
		if (*c == '\t')
			g_string_append_printf(text, "%*s", 4 - (int)text->len % 4, "");
		else
			g_string_append_c(text, *c);
	}
	return g_string_free(text, FALSE);
}
