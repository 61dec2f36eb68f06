/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The loaded state of a DSO. Private to this directory. */
#ifndef PMUSKID_IMAGE_H
#define PMUSKID_IMAGE_H

#include "dso_info.h"
#include "find.h"
#include "symbol.h"

struct segment {
	uint64_t address;
	uint64_t offset; /* in the file */
	uint64_t size;
	bool is_executable;
	const uint8_t *bytes; /* NULL in /proc/kcore */
};

struct dso_image {
	char *problem;
	struct elf_file *file; /* or NULL */
	struct elf_file *debug_file;
	bool is_debug_file_searched;
	int machine;
	GArray *segments;

	GMappedFile *jitdump;
	GArray *jit_functions; /* struct jit_function; NULL unless a JIT compiler describes the DSO */
	uint64_t jitdump_time; /* of its creation */

	uint64_t kernel_bias; /* from the recorded kernel's addresses to vmlinux's */
	int kcore;	      /* or -1 */
	GHashTable *kcore_chunks;
	char *cached_kallsyms; /* from ~/.debug, which the symbols' names point into; or NULL */

	struct symbol *symbols;
	size_t symbol_count;
	/* For each 2^@bucket_shift bytes from the first symbol, the number of symbols before them */
	uint32_t *symbol_buckets; /* NULL until the symbols are loaded */
	unsigned int bucket_shift;
	struct symbol *last_found_symbol; /* most look-ups come in address order */
	GStringChunk *strings;
	GHashTable *frame_rules; /* from an address to its Dwarf_Frame; NULL until used */
	GHashTable *call_sites;	 /* from a symbol to a GArray of struct insn; NULL until used */
	struct debug_info *debug_info; /* NULL until loaded */
};

/* Drops the segments from resident memory. They are read again from the page cache on access. */
void dso_release_pages(struct dso *dso);

/* Makes @file, which may be NULL, the file of @image. Returns whether there is one. */
bool image_set_file(struct dso_image *image, struct elf_file *file);

/* The file with the section @name: the DSO's own, else its separate debug file; or NULL. */
struct elf_file *image_find_file_with_section(struct dso *dso, const char *name);

void image_add_segments(struct dso_image *image, Elf *elf, bool has_bytes);
const struct segment *image_find_segment(const struct dso_image *image, uint64_t address);

#endif
