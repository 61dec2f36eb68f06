// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "image.h"

void image_add_segments(struct dso_image *image, Elf *elf, bool has_bytes)
{
	size_t count = 0, file_size = 0;
	const uint8_t *file = has_bytes ? (const void *)elf_rawfile(elf, &file_size) : NULL;
	GElf_Phdr header;

	elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
		struct segment segment = { header.p_vaddr, header.p_offset, header.p_filesz,
					   header.p_flags & PF_X, NULL };

		if (header.p_type != PT_LOAD || (has_bytes && segment.offset >= file_size))
			continue;
		if (has_bytes) {
			segment.size = MIN(segment.size, file_size - segment.offset);
			segment.bytes = file + segment.offset;
		}
		g_array_append_val(image->segments, segment);
	}
}

void dso_release_pages(struct dso *dso)
{
	const struct dso_image *image = dso->image;
	const struct elf_file *file = image->file;
	uintptr_t page_size = getpagesize();

	/* A decompressed file is on the heap, and so not page-aligned. A module has been relocated. */
	if (!file || file->text_section || (uintptr_t)elf_rawfile(file->elf, NULL) % page_size)
		return;
	for_each_element(const struct segment, segment, image->segments) {
		size_t skipped_size = -(uintptr_t)segment->bytes % page_size;

		if (segment->size > skipped_size)
			madvise((void *)(segment->bytes + skipped_size),
				(segment->size - skipped_size) / page_size * page_size,
				MADV_DONTNEED);
	}
}

bool image_set_file(struct dso_image *image, struct elf_file *file)
{
	const Elf_Data *text;

	if (!file)
		return false;
	image->file = file;
	image->machine = file->machine;
	image_add_segments(image, file->elf, true);
	text = elf_getdata(file->text_section, NULL);
	if (text && text->d_buf) {
		struct segment segment = { 0, 0, text->d_size, true, text->d_buf };

		g_array_append_val(image->segments, segment);
	}
	return true;
}

struct elf_file *image_find_file_with_section(struct dso *dso, const char *name)
{
	struct dso_image *image = dso->image;

	if (!image->file || elf_find_section(image->file->elf, name, NULL))
		return image->file;
	if (!image->is_debug_file_searched)
		image->debug_file = find_debug_file(image->file, dso->path);
	image->is_debug_file_searched = true;
	if (image->debug_file && elf_find_section(image->debug_file->elf, name, NULL))
		return image->debug_file;
	return NULL;
}

const struct segment *image_find_segment(const struct dso_image *image, uint64_t address)
{
	for_each_element(const struct segment, segment, image->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}
