// SPDX-License-Identifier: LGPL-2.1-or-later
#include "dso.h"
#include "kernel.h"

struct dso *dso_new(enum dso_kind kind, const char *path)
{
	struct dso *dso = g_new0(struct dso, 1);
	const char *slash;

	dso->kind = kind;
	dso->path = g_strdup(path);
	slash = strrchr(dso->path, '/');
	dso->name = slash && kind != DSO_ANONYMOUS ? slash + 1 : dso->path;
	return dso;
}

static void free_image(struct dso_image *image)
{
	for (size_t i = 0; i < image->symbol_count; i++)
		g_free(image->symbols[i].name);
	g_free(image->symbols);
	g_free(image->symbol_buckets);
	g_clear_pointer(&image->frame_rules, g_hash_table_unref);
	g_clear_pointer(&image->call_sites, g_hash_table_unref);
	g_clear_pointer(&image->jit_functions, g_array_unref);
	g_clear_pointer(&image->jitdump, g_mapped_file_unref);
	g_clear_pointer(&image->kcore_chunks, g_hash_table_unref);
	if (image->kcore >= 0)
		close(image->kcore);
	g_clear_pointer(&image->debug_info, debug_info_free);
	elf_file_free(image->file);
	elf_file_free(image->debug_file);
	g_array_unref(image->segments);
	g_string_chunk_free(image->strings);
	g_free(image->cached_kallsyms);
	g_free(image->problem);
	g_free(image);
}

void dso_free(struct dso *dso)
{
	if (!dso)
		return;
	g_clear_pointer(&dso->image, free_image);
	g_free(dso->path);
	g_free(dso);
}

const char *dso_get_problem(struct dso *dso)
{
	return dso_get_image(dso)->problem;
}

int dso_get_machine(struct dso *dso)
{
	return dso_get_image(dso)->machine;
}

bool dso_is_older_than(struct dso *dso, struct timespec time)
{
	const struct elf_file *file = dso_get_image(dso)->file;
	const struct timespec own = file ? file->modification_time : (struct timespec){};

	/* Nix and some container images date every file at the epoch. */
	return own.tv_sec > 1 &&
	       (own.tv_sec != time.tv_sec ? own.tv_sec < time.tv_sec : own.tv_nsec < time.tv_nsec);
}

static const uint8_t *find_bytes(struct dso *dso, uint64_t address, size_t *size,
				 bool is_code_required)
{
	const struct dso_image *image = dso_get_image(dso);
	const struct segment *segment;

	*size = 0;
	if (image->kcore >= 0)
		return kcore_get_bytes(dso, address, size);
	segment = image_find_segment(image, address);
	if (!segment || (is_code_required && !segment->is_executable))
		return NULL;
	*size = segment->size - (address - segment->address);
	return segment->bytes + (address - segment->address);
}

const uint8_t *dso_get_code(struct dso *dso, uint64_t address, size_t *size)
{
	return find_bytes(dso, address, size, true);
}

const uint8_t *dso_get_bytes(struct dso *dso, uint64_t address, size_t *size)
{
	return find_bytes(dso, address, size, false);
}

void dso_translate(struct dso *dso, uint64_t base, uint64_t offset, uint64_t address,
		   struct dso_span *span)
{
	const GArray *segments;
	uint64_t file_offset;

	switch (dso->kind) {
	case DSO_KERNEL:
		span->bias = dso_get_image(dso)->kernel_bias;
		return;
	case DSO_MODULE:
		span->bias = -base;
		return;
	case DSO_ANONYMOUS:
	case DSO_PERF_MAP:
	case DSO_UNKNOWN:
		span->bias = 0;
		return;
	case DSO_VDSO:
		/* Old kernels record the vDSO's address instead of an offset. */
		offset = 0;
		break;
	case DSO_FILE:
	case DSO_JITDUMP:
		break;
	}

	span->bias = offset - base;
	file_offset = address + span->bias;
	segments = dso_get_image(dso)->segments;
	for_each_element(const struct segment, segment, segments) {
		uint64_t segment_offset = file_offset - segment->offset;

		if (segment_offset < segment->size) {
			span->start = address - MIN(address - span->start, segment_offset);
			span->end =
				address + MIN(span->end - address, segment->size - segment_offset);
			span->bias += segment->address - segment->offset;
			return;
		}
	}
	/* @address is between segments. An empty span keeps its bias from being cached. */
	if (segments->len)
		span->end = span->start;
}
