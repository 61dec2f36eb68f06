// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "byte_reader.h"
#include "elf_file.h"
#include "running.h"

#define NOTE_ALIGN(size) (((size) + 3) / 4 * 4)

bool kernel_read_running_build_id(const char *module, struct build_id *id)
{
	g_autofree char *path =
		module ? g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", module) :
			 g_strdup("/sys/kernel/notes");
	g_autofree char *notes = NULL;
	struct byte_reader reader = {};

	g_file_get_contents(path, &notes, &reader.size, NULL);
	reader.next = (const uint8_t *)notes;
	while (reader.size) {
		size_t name_size = read_unsigned(&reader, 4), size = read_unsigned(&reader, 4);
		uint32_t type = read_unsigned(&reader, 4);
		struct byte_reader name = read_block(&reader, NOTE_ALIGN(name_size));
		const void *bytes = read_bytes(&reader, NOTE_ALIGN(size));

		if (bytes && type == NT_GNU_BUILD_ID &&
		    !strcmp(read_c_string(&name), ELF_NOTE_GNU)) {
			build_id_set(id, bytes, size);
			return true;
		}
	}
	return false;
}

bool kernel_is_running(const struct kernel_image *kernel)
{
	struct utsname names;
	struct build_id id;

	if (kernel->build_id.size)
		return kernel_read_running_build_id(NULL, &id) &&
		       build_id_equal(&id, &kernel->build_id);
	return !uname(&names) && !g_strcmp0(kernel->release, names.release);
}

uint64_t kernel_find_running_symbol(const char *name)
{
	g_autofree char *suffix = g_strdup_printf(" %s\n", name);
	FILE *kallsyms = fopen("/proc/kallsyms", "re");
	uint64_t address = 0;
	char line[1024];

	if (!kallsyms)
		return 0;
	/* Reading all of kallsyms takes 50 ms, so stop at the first match. */
	while (fgets(line, sizeof(line), kallsyms)) {
		if (g_str_has_suffix(line, suffix)) {
			address = g_ascii_strtoull(line, NULL, 16);
			break;
		}
	}
	fclose(kallsyms);
	return address;
}

const void *kernel_get_running_vdso(size_t *size, struct build_id *id)
{
	const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
	g_autoptr(elf_file) file = NULL;

	if (!header)
		return NULL;
	*size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	file = elf_file_open_memory("[vdso]", header, *size);
	*id = file ? file->build_id : (struct build_id){};
	return header;
}
