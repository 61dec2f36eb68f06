// SPDX-License-Identifier: LGPL-2.1-or-later
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "file.h"
#include "find.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct elf_file *find_file_at(const char *path, const struct build_id *id)
{
	g_auto(file_descriptor) fd = file_open_regular(path);
	g_autoptr(elf_file) file = NULL;

	if (fd < 0 || (id->is_content_hash && !build_id_matches_fd(id, fd)))
		return NULL;
	file = elf_file_open(path, fd);
	if (file && id->size && !id->is_content_hash && !build_id_equal(id, &file->build_id))
		return NULL;
	return g_steal_pointer(&file);
}

static struct elf_file *find_first_match(const GPtrArray *paths, const struct build_id *id)
{
	struct elf_file *file = NULL;

	for (size_t i = 0; id->size && !file && i < paths->len; i++)
		file = find_file_at(paths->pdata[i], id);
	return file;
}

static void add_search_paths(GPtrArray *paths, const char *name)
{
	g_auto(GStrv) directories = g_strsplit(getenv("PMUSKID_PATH") ?: "", ":", 0);

	for (char **directory = directories; *directory; directory++)
		g_ptr_array_add(paths, g_build_filename(*directory, name, NULL));
	g_ptr_array_add(paths, g_build_filename(".", name, NULL));
}

struct elf_file *find_file_copy(const struct build_id *id, const char *cache_entry,
				const char *name)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, build_id_get_path(NULL, id, cache_entry));
	g_ptr_array_add(paths, build_id_get_path(DEBUG_ROOT, id, ""));
	add_search_paths(paths, name);
	return find_first_match(paths, id);
}

static void update_crc(const void *bytes, size_t size, void *crc)
{
	*(GElf_Word *)crc = crc32(*(GElf_Word *)crc, bytes, size);
}

static struct elf_file *open_if_crc_matches(const char *path, GElf_Word expected_crc)
{
	g_auto(file_descriptor) fd = file_open_regular(path);
	GElf_Word crc = 0;

	if (fd < 0 || !file_read_blocks(fd, update_crc, &crc) || crc != expected_crc)
		return NULL;
	return elf_file_open(path, fd);
}

struct elf_file *find_debug_file(const struct elf_file *file, const char *recorded_path)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	const char *const origins[] = { file->path, recorded_path };
	const struct build_id *id = &file->build_id;
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

	if (id->size) {
		g_ptr_array_add(paths, build_id_get_path(DEBUG_ROOT, id, ".debug"));
		g_ptr_array_add(paths, build_id_get_path(NULL, id, "/debug"));
	}
	for (size_t i = 0; link && i < G_N_ELEMENTS(origins); i++) {
		g_autofree char *directory = g_path_get_dirname(origins[i]);

		g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
		g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
		g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, directory, link, NULL));
	}
	if (link)
		add_search_paths(paths, link);
	for (size_t i = 0; i < paths->len; i++) {
		struct elf_file *debug = id->size ? find_file_at(paths->pdata[i], id) :
						    open_if_crc_matches(paths->pdata[i], crc);

		/* If the link has the binary's own name, the stripped binary matches @id too. */
		if (debug && !elf_find_section_data(debug->elf, ".gnu_debuglink", NULL))
			return debug;
		elf_file_free(debug);
	}
	return NULL;
}

struct elf_file *find_dwz_file(const struct elf_file *file, Dwarf *dwarf)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *real_path = realpath(file->path, NULL);
	g_autofree char *directory = g_path_get_dirname(real_path ?: file->path);
	struct build_id id;
	const void *bytes;
	const char *link;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);

	if (size <= 0)
		return NULL;
	build_id_set(&id, bytes, size);
	g_ptr_array_add(paths, build_id_get_path(DEBUG_ROOT, &id, ".debug"));
	g_ptr_array_add(paths, g_build_filename(*link == '/' ? "" : directory, link, NULL));
	return find_first_match(paths, &id);
}
