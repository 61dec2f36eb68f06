// SPDX-License-Identifier: LGPL-2.1-or-later
#include <elfutils/libdwelf.h>

#include "build_id.h"
#include "file.h"

#define CACHE_DIRECTORY ".debug"
#define MIN_SAVED_HASH_FILE_SIZE (256 << 10)

void build_id_set(struct build_id *id, const void *bytes, size_t size)
{
	*id = (struct build_id){ .size = MIN(size, BUILD_ID_MAX) };
	memcpy(id->bytes, bytes, id->size);
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, BUILD_ID_MAX);
}

char *build_id_format(const struct build_id *id)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < id->size; i++)
		g_string_append_printf(text, "%02x", id->bytes[i]);
	return g_string_free(text, FALSE);
}

bool build_id_read_fd(int fd, struct build_id *id)
{
	const void *bytes;
	ssize_t size;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	if (size > 0)
		build_id_set(id, bytes, size);
	elf_end(elf);
	return size > 0;
}

bool build_id_read_file(const char *path, struct build_id *id)
{
	g_auto(file_descriptor) fd = file_open_regular(path);

	return fd >= 0 && build_id_read_fd(fd, id);
}

/* A symbolic link whose target is the hash. Every write to @file changes its ctime. */
static char *get_saved_hash_path(const struct stat *file)
{
	return g_strdup_printf("%s/" CACHE_DIRECTORY "/.content-hash/%lx-%lx-%lx-%lx.%lx",
			       g_get_home_dir(), file->st_dev, file->st_ino, file->st_size,
			       file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
}

void build_id_save_hash(const struct stat *file, const struct build_id *id)
{
	g_autofree char *path = get_saved_hash_path(file);
	g_autofree char *text = build_id_format(id);

	if (file->st_size >= MIN_SAVED_HASH_FILE_SIZE)
		file_create_symlink(text, path);
}

static void update_checksum(const void *bytes, size_t size, void *checksum)
{
	g_checksum_update(checksum, bytes, (gssize)size);
}

static char *compute_sha1(int fd)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);

	if (!file_read_blocks(fd, update_checksum, checksum))
		return NULL;
	return g_strdup(g_checksum_get_string(checksum));
}

bool build_id_hash_fd(int fd, struct build_id *id)
{
	g_autofree char *path = NULL, *text = NULL;
	struct stat file;

	if (fstat(fd, &file))
		return false;
	path = get_saved_hash_path(&file);
	text = g_file_read_link(path, NULL) ?: compute_sha1(fd);
	if (!text || strlen(text) != 2UL * BUILD_ID_MAX)
		return false;
	*id = (struct build_id){ .size = BUILD_ID_MAX, .is_content_hash = true };
	for (size_t i = 0; i < BUILD_ID_MAX; i++)
		id->bytes[i] = 16 * g_ascii_xdigit_value(text[2 * i]) +
			       g_ascii_xdigit_value(text[2 * i + 1]);
	return true;
}

bool build_id_matches_fd(const struct build_id *id, int fd)
{
	struct build_id actual;

	return (id->is_content_hash ? build_id_hash_fd(fd, &actual) :
				      build_id_read_fd(fd, &actual)) &&
	       build_id_equal(id, &actual);
}

char *build_id_get_path(const char *root, const struct build_id *id, const char *suffix)
{
	g_autofree char *cache = g_build_filename(g_get_home_dir(), CACHE_DIRECTORY, NULL);
	g_autofree char *text = build_id_format(id);

	return g_strdup_printf("%s/.build-id/%.2s/%s%s", root ?: cache, text, *text ? text + 2 : "",
			       suffix);
}
