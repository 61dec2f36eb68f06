// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/stat.h>

#include "input_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int read_input_file(const char *path, const char *kind, size_t max_mib, GString **result)
{
	g_autoptr(GString) text = g_string_new(NULL);
	FILE *file = fopen(path, "re");
	struct stat status;
	char buffer[BUFSIZ];
	size_t size;
	int err = 0;

	if (!file)
		return fail_errno("cannot read %s", path);
	/* A regular file is refused by its size, before anything is read. */
	size = fstat(fileno(file), &status) ? 0 : status.st_size;
	while (size <= max_mib << 20 && !feof(file) && !ferror(file)) {
		g_string_append_len(text, buffer, (gssize)fread(buffer, 1, sizeof(buffer), file));
		size = text->len;
	}
	if (ferror(file))
		err = fail_errno("cannot read %s", path);
	else if (size > max_mib << 20)
		err = fail(-EFBIG, "%s exceeds the limit of %zu MiB for %s", path, max_mib, kind);
	fclose(file);
	if (err)
		return err;
	if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	*result = g_steal_pointer(&text);
	return 0;
}
