// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel.h"
#include "loader.h"
#include "running.h"

#define DELETED_SUFFIX " (deleted)"
#define CHANGED_PROBLEM "has changed since it was recorded"

/* Whether @fd is the recorded file, as far as the recording can tell without an ELF build id. */
static bool is_recorded_file(const struct dso *dso, int fd)
{
	struct stat file;

	if (dso->build_id.size)
		return !dso->build_id.is_content_hash || build_id_matches_fd(&dso->build_id, fd);
	if (fstat(fd, &file) || (dso->file_id.inode && !file_matches_id(fd, &file, &dso->file_id)))
		return false;
	return !dso->map_time ||
	       !sample_clock_is_later(&dso->kernel->clock, file_get_change_time(dso->path, &file),
				      dso->map_time);
}

/* Returns NULL on success, and otherwise the problem, to g_free(). */
static char *open_recorded_path(struct dso *dso, const char *path)
{
	const struct build_id *id = &dso->build_id;
	g_auto(file_descriptor) fd = file_open_regular(path);
	g_autoptr(elf_file) file = NULL;

	if (fd < 0 && errno == ENOENT)
		return g_strdup("is not on this machine");
	if (fd < 0)
		return g_strdup_printf("cannot be read (%s)", g_strerror(errno));
	if (!id->size && dso->kernel && dso->kernel->is_from_other_host)
		return g_strdup("was recorded on another machine, without a build id to check");
	if (!is_recorded_file(dso, fd))
		return g_strdup(CHANGED_PROBLEM);
	file = elf_file_open(path, fd);
	if (!file)
		return g_strdup("is not an ELF file");
	if (id->size && !id->is_content_hash && !build_id_equal(id, &file->build_id))
		return g_strdup(CHANGED_PROBLEM);
	image_set_file(dso->image, g_steal_pointer(&file));
	return NULL;
}

/* @path as the process that mapped @dso sees it, if that process is still running */
static char *get_namespace_path(const struct dso *dso, const char *path)
{
	return g_strdup_printf("/proc/%d/root%s", dso->pid, path);
}

static void open_user_file(struct dso *dso)
{
	bool is_deleted = g_str_has_suffix(dso->path, DELETED_SUFFIX);
	g_autofree char *path =
		g_strndup(dso->path, strlen(dso->path) - (is_deleted ? strlen(DELETED_SUFFIX) : 0));
	g_autofree char *name = g_path_get_basename(path);
	struct dso_image *image = dso->image;

	image->problem = is_deleted && !dso->build_id.size ? g_strdup(CHANGED_PROBLEM) :
							     open_recorded_path(dso, path);
	if (image->problem && image_set_file(image, find_file_copy(&dso->build_id, "/elf", name)))
		g_clear_pointer(&image->problem, g_free);
	if (image->problem && (dso->build_id.size || dso->file_id.inode)) {
		g_autofree char *namespace_path = get_namespace_path(dso, path);

		g_free(open_recorded_path(dso, namespace_path));
		if (image->file)
			g_clear_pointer(&image->problem, g_free);
	}
}

/* Returns NULL on success, and otherwise the problem, to g_free(). */
static char *open_vdso(struct dso *dso)
{
	const struct build_id *id = &dso->build_id;
	bool is_32_bit = !strcmp(dso->path, VDSO32_NAME);
	struct elf_file *file = NULL;
	struct build_id own_id;
	size_t size;
	const void *own_vdso = kernel_get_running_vdso(&size, &own_id);

	if (is_32_bit && kernel_is_running(dso->kernel)) {
		/* This process cannot see that vDSO, but "make vdso_install" stores a copy. */
		g_autofree char *path = g_strdup_printf("/lib/modules/%s/vdso/vdso32.so",
							dso->kernel->release ?: "");

		file = find_file_at(path, id);
	} else if (!is_32_bit && own_vdso &&
		   (id->size ? build_id_equal(&own_id, id) : kernel_is_running(dso->kernel))) {
		file = elf_file_open_memory(dso->path, own_vdso, size);
	}
	file = file ?: find_file_copy(id, "/vdso", is_32_bit ? "vdso32.so" : "vdso64.so");
	if (image_set_file(dso->image, file))
		return NULL;
	return g_strdup(is_32_bit ? "is the 32-bit vDSO, and no vdso32.so was found" :
				    "belongs to another kernel than the one running");
}

static void read_perf_map(struct dso *dso)
{
	g_autofree char *text = NULL;
	size_t size;

	dso->image->jit_functions = g_array_new(FALSE, FALSE, sizeof(struct jit_function));
	if (!dso->kernel->is_from_other_host && g_file_get_contents(dso->path, &text, &size, NULL))
		jit_parse_perf_map(text, size, dso->image->strings, dso->image->jit_functions);
}

static GMappedFile *map_recorded_inode(const struct dso *dso, const char *path)
{
	g_auto(file_descriptor) fd = file_open_regular(path);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) ||
	    (dso->file_id.inode && !file_matches_id(fd, &file, &dso->file_id)))
		return NULL;
	return g_mapped_file_new_from_fd(fd, FALSE, NULL);
}

static void open_jitdump(struct dso *dso)
{
	g_autofree char *namespace_path = get_namespace_path(dso, dso->path);
	struct dso_image *image = dso->image;
	struct segment segment = { .is_executable = true };
	struct jitdump_header header;

	image->jit_functions = g_array_new(FALSE, FALSE, sizeof(struct jit_function));
	image->jitdump =
		map_recorded_inode(dso, dso->path) ?: map_recorded_inode(dso, namespace_path);
	if (image->jitdump) {
		segment.bytes = (const void *)g_mapped_file_get_contents(image->jitdump);
		segment.size = g_mapped_file_get_length(image->jitdump);
	}
	if (!jit_parse_dump(segment.bytes, segment.size, &header, image->jit_functions)) {
		image->problem = g_strdup("is not the recorded jitdump file");
		return;
	}
	image->machine = (int)header.machine;
	image->jitdump_time = header.time;
	g_array_append_val(image->segments, segment);
}

const struct jit_function *dso_get_jit_functions(struct dso *dso, size_t *count,
						 uint64_t *start_time)
{
	const struct dso_image *image = dso_get_image(dso);

	*count = image->jit_functions ? image->jit_functions->len : 0;
	*start_time = image->jitdump_time;
	return *count ? (const void *)image->jit_functions->data : NULL;
}

struct dso_image *dso_get_image(struct dso *dso)
{
	if (G_LIKELY(dso->image))
		return dso->image;
	dso->image = g_new0(struct dso_image, 1);
	dso->image->kcore = -1;
	dso->image->segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
	dso->image->strings = g_string_chunk_new(4096);
	switch (dso->kind) {
	case DSO_FILE:
		open_user_file(dso);
		break;
	case DSO_VDSO:
		dso->image->problem = open_vdso(dso);
		break;
	case DSO_KERNEL:
	case DSO_MODULE:
		kernel_open(dso);
		break;
	case DSO_JITDUMP:
		open_jitdump(dso);
		break;
	case DSO_PERF_MAP:
		read_perf_map(dso);
		[[fallthrough]];
	case DSO_ANONYMOUS:
		dso->image->problem = g_strdup("is code that was generated at run time");
		break;
	case DSO_UNKNOWN:
		dso->image->problem = g_strdup("lies outside every recorded mapping");
		break;
	}
	return dso->image;
}
