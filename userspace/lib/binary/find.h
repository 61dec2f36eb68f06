/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The search for copies of a binary, and for its separate debug information. */
#ifndef PMUSKID_BINARY_FIND_H
#define PMUSKID_BINARY_FIND_H

#include "elf_file.h"

/* Opens @path if it is an ELF file and, unless @id is unknown, matches @id. Otherwise NULL. */
struct elf_file *find_file_at(const char *path, const struct build_id *id);

/* Searches by @id, which has the entry @cache_entry in perf's cache, and by the base @name. */
struct elf_file *find_file_copy(const struct build_id *id, const char *cache_entry,
				const char *name);

/* The separate debug file of @file, which was recorded at @recorded_path; or NULL. */
struct elf_file *find_debug_file(const struct elf_file *file, const char *recorded_path);

/* The file into which dwz moved part of @dwarf, the debug information of @file; or NULL. */
struct elf_file *find_dwz_file(const struct elf_file *file, Dwarf *dwarf);

#endif
