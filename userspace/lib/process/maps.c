// SPDX-License-Identifier: LGPL-2.1-or-later
#include "maps.h"

static void clear_mapping(void *mapping)
{
	g_free(((struct process_mapping *)mapping)->path);
}

GArray *process_read_code_mappings(pid_t pid)
{
	GArray *mappings = g_array_new(false, false, sizeof(struct process_mapping));
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *text = NULL;
	char *line, *remainder;

	g_array_set_clear_func(mappings, clear_mapping);
	g_file_get_contents(path, &text, NULL, NULL);
	for (remainder = text; (line = strsep(&remainder, "\n"));) {
		struct process_mapping mapping;
		char permissions[5] = "";
		int path_offset = 0;

		/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers are in range */
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &mapping.start, &mapping.end, permissions, &mapping.offset,
			   &mapping.major, &mapping.minor, &mapping.inode, &path_offset) < 7 ||
		    permissions[2] != 'x')
			continue;
		mapping.is_mutable = permissions[1] == 'w' || permissions[3] == 's';
		mapping.path = g_strdup(line + path_offset);
		g_array_append_val(mappings, mapping);
	}
	return mappings;
}
