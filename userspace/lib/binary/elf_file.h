/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An ELF file opened through libdwfl. It holds no descriptor, so thousands can be open. */
#ifndef PMUSKID_BINARY_ELF_FILE_H
#define PMUSKID_BINARY_ELF_FILE_H

#include <elfutils/libdwfl.h>

#include "build_id.h"
#include "byte_reader.h"

struct elf_file {
	char *path;
	Dwfl *dwfl;
	Dwfl_Module *module;
	Elf *elf;
	int machine;
	struct build_id build_id;
	struct timespec modification_time;
	/* Of a relocatable file, such as a kernel module, only .text is used. Otherwise NULL. */
	Elf_Scn *text_section;
	/* To subtract from libdwfl's symbol addresses, and from DWARF addresses */
	uint64_t symbol_bias;
	uint64_t dwarf_bias;
	GPtrArray *section_buffers; /* the content of the sections that were decompressed */
};

/* The file may be compressed with gzip, xz or zstd. NULL if it is not ELF. @fd stays open. */
struct elf_file *elf_file_open(const char *path, int fd);
struct elf_file *elf_file_open_memory(const char *path, const void *bytes, size_t size);
void elf_file_free(struct elf_file *file);

typedef struct elf_file elf_file;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

/* Returns NULL if @file has no usable debug information. */
Dwarf *elf_file_get_dwarf(struct elf_file *file);

/*
 * The decompressed content of one section, or an empty reader. For a relocatable file, or a section
 * in the .zdebug format, it requires an earlier elf_file_get_dwarf().
 */
struct byte_reader elf_file_read_debug_section(struct elf_file *file, const char *name);

/* The first section called @name, or NULL. A NULL @header is ignored. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The content of that section, or NULL if the file does not hold it. */
Elf_Data *elf_find_section_data(Elf *elf, const char *name, GElf_Shdr *header);

#endif
