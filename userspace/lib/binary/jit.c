// SPDX-License-Identifier: LGPL-2.1-or-later
/* The formats are those of Linux's tools/perf/Documentation/jit{-interface,dump-specification}.txt. */
#include <sys/stat.h>

#include "byte_reader.h"
#include "jit.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HAS_CYCLE_TIMESTAMPS 1
#define JIT_RECORD_HEADER_SIZE 16

enum {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE
};

/* Anyone can create a file in /tmp, so perf's rule applies: its owner must be root or the reader. */
static bool is_trusted_file(const char *path, uid_t process_owner)
{
	struct stat file;

	return !lstat(path, &file) && S_ISREG(file.st_mode) &&
	       (!file.st_uid || file.st_uid == geteuid() || file.st_uid == process_owner);
}

char *jit_find_perf_map(pid_t pid)
{
	g_autofree char *status_path = g_strdup_printf("/proc/%d/status", pid);
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", pid);
	g_autofree char *status = NULL;
	struct stat process = {};
	bool kernel_is_running = !stat(status_path, &process);
	char *pids;

	if (is_trusted_file(path, process.st_uid))
		return g_steal_pointer(&path);
	/* A process in a container writes to its own /tmp, under its innermost process id. */
	if (!kernel_is_running || !g_file_get_contents(status_path, &status, NULL, NULL))
		return NULL;
	pids = strstr(status, "\nNSpid:\t");
	if (!pids)
		return NULL;
	*strchrnul(pids + 1, '\n') = '\0';
	g_free(path);
	path = g_strdup_printf("/proc/%d/root/tmp/perf-%s.map", pid, strrchr(pids, '\t') + 1);
	return is_trusted_file(path, process.st_uid) ? g_steal_pointer(&path) : NULL;
}

/* Each line is "ADDRESS SIZE NAME". The last may lack its newline while it is being written. */
void jit_parse_perf_map(const char *text, size_t size, GStringChunk *names, GArray *functions)
{
	for (const char *end; size && (end = memchr(text, '\n', size));
	     size -= end + 1 - text, text = end + 1) {
		char *field = g_string_chunk_insert_len(names, text, end - text);
		struct jit_function function = { .address = strtoull(field, &field, 16) };

		function.size = strtoull(field, &field, 16);
		function.name = field + strspn(field, " \t");
		if (function.size && function.name != field && *function.name)
			g_array_append_val(functions, function);
	}
}

bool jit_parse_dump(const void *bytes, size_t size, struct jitdump_header *header,
		    GArray *functions)
{
	g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
	struct byte_reader file = { bytes, size };

	if (size < sizeof(*header))
		return false;
	memcpy(header, bytes, sizeof(*header));
	if (header->magic != JITDUMP_MAGIC || header->size < sizeof(*header))
		return false;
	read_bytes(&file, header->size);
	while (file.size) {
		uint32_t type = read_unsigned(&file, 4), record_size = read_unsigned(&file, 4);
		uint64_t time = read_unsigned(&file, 8);
		struct byte_reader record =
			read_block(&file, (size_t)record_size - JIT_RECORD_HEADER_SIZE);
		struct jit_function function = {};
		void *code_index, *index;

		read_bytes(&record, 8); /* pid and tid */
		function.address = read_unsigned(&record, 8);
		read_bytes(&record,
			   type == JIT_CODE_MOVE ? 16 : 8); /* other forms of the address */
		function.size = read_unsigned(&record, 8);
		code_index = GSIZE_TO_POINTER(read_unsigned(&record, 8));
		if (!(header->flags & JITDUMP_HAS_CYCLE_TIMESTAMPS) && time > header->time)
			function.time = time - header->time;
		if (type == JIT_CODE_LOAD) {
			function.name = read_c_string(&record);
			if (!function.size || function.size > record.size)
				continue;
			function.code_offset = record.next - (const uint8_t *)bytes;
			g_hash_table_insert(indices, code_index, GUINT_TO_POINTER(functions->len));
		} else if (type == JIT_CODE_MOVE &&
			   g_hash_table_lookup_extended(indices, code_index, NULL, &index)) {
			const struct jit_function *loaded = &g_array_index(
				functions, struct jit_function, GPOINTER_TO_UINT(index));

			function.name = loaded->name;
			function.size = loaded->size;
			function.code_offset = loaded->code_offset;
		} else {
			continue;
		}
		g_array_append_val(functions, function);
	}
	return true;
}
