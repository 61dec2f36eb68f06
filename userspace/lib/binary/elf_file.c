// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include <libdeflate.h>
#include <zstd.h>

#include "base/lazy_library.h"
#include "elf_file.h"
#include "file.h"

#define MAX_DECOMPRESSED_SIZE (4UL << 30)
#define ELF_COMPRESSION_ZSTD 2

#define LIBDEFLATE(function) LOAD_FUNCTION("libdeflate.so.0", libdeflate_##function)

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unused;
	size_t names;

	header = header ?: &unused;
	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) &&
		    !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
			return section;
	}
	return NULL;
}

Elf_Data *elf_find_section_data(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(elf_find_section(elf, name, header), NULL);

	return data && data->d_buf ? data : NULL;
}

static bool inflate_bytes(struct byte_reader input, void *output, size_t size)
{
	struct libdeflate_decompressor *state =
		LIBDEFLATE(alloc_decompressor) ? LIBDEFLATE(alloc_decompressor)() : NULL;
	bool is_complete;

	if (!state)
		return false;
	is_complete = LIBDEFLATE(zlib_decompress)(state, input.next, input.size, output, size,
						  NULL) == LIBDEFLATE_SUCCESS;
	LIBDEFLATE(free_decompressor)(state);
	return is_complete;
}

/* Makes @section, which may be NULL, an uncompressed one in libelf's view, unless it is damaged. */
static void decompress_section(struct elf_file *file, Elf_Scn *section)
{
	Elf_Data *data, *raw_data;
	g_autofree void *output = NULL;
	struct byte_reader input;
	GElf_Chdr compression;
	GElf_Shdr header;
	size_t size;

	if (!gelf_getchdr(section, &compression) || !gelf_getshdr(section, &header))
		return;
	data = elf_getdata(section, NULL);
	raw_data = elf_rawdata(section, NULL);
	size = compression.ch_size;
	output = size <= MAX_DECOMPRESSED_SIZE ? g_try_malloc(size) : NULL;
	if (!data || !raw_data || !output)
		return;
	input = (struct byte_reader){ data->d_buf, data->d_size };
	read_bytes(&input, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	if (compression.ch_type == ELF_COMPRESSION_ZSTD ?
		    ZSTD_decompress(output, size, input.next, input.size) != size :
		    !inflate_bytes(input, output, size))
		return;
	/* sh_size stays, because libdwfl does not relocate a section that overlaps the headers. */
	header.sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	*data = *raw_data = (Elf_Data){ output, ELF_T_BYTE, EV_CURRENT, size, .d_align = 1 };
	g_ptr_array_add(file->section_buffers, g_steal_pointer(&output));
}

/* libelf 0.188 cannot decompress zstd sections, and takes three times as long for the others. */
static void decompress_sections(struct elf_file *file)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		decompress_section(file, section);
}

/* libdwfl would keep a debug file's descriptor open, and might query a debuginfod server. */
static int find_no_debug_file(Dwfl_Module *, void **, const char *, Dwarf_Addr, const char *,
			      const char *, GElf_Word, char **)
{
	return -1;
}

static struct elf_file *open_module(const char *path, int fd)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_no_debug_file,
		.section_address = dwfl_offline_section_address,
	};
	g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(elf_file) file = g_new0(struct elf_file, 1);
	const unsigned char *id;
	Dwarf_Addr id_address;
	GElf_Ehdr header;
	GElf_Shdr text = {};
	int id_size;

	file->path = g_strdup(path);
	file->section_buffers = g_ptr_array_new_with_free_func(g_free);
	file->dwfl = dwfl_begin(&callbacks);
	/* Unlike dwfl_report_elf(), this closes its descriptor once the file is mapped. */
	file->module = dwfl_report_offline(file->dwfl, path, fd_path, -1);
	dwfl_report_end(file->dwfl, NULL, NULL);
	/* dwfl_module_getelf() relocates a kernel module, once. Only a symbol gives its handle earlier. */
	dwfl_module_getsym_info(file->module, 0, &(GElf_Sym){}, &(GElf_Addr){ 0 }, NULL, &file->elf,
				NULL);
	if (gelf_getehdr(file->elf, &header) && header.e_type == ET_REL)
		decompress_sections(file);
	file->elf = dwfl_module_getelf(file->module, &file->symbol_bias);
	if (!gelf_getehdr(file->elf, &header))
		return NULL;
	file->machine = header.e_machine;
	id_size = dwfl_module_build_id(file->module, &id, &id_address);
	if (id_size > 0)
		build_id_set(&file->build_id, id, id_size);
	if (header.e_type == ET_REL)
		file->text_section = elf_find_section(file->elf, ".text", &text);
	if (file->text_section) {
		file->symbol_bias = text.sh_addr;
		file->dwarf_bias = text.sh_addr;
	}
	return g_steal_pointer(&file);
}

/* Debian 12's libdw is built without zstd. */
static struct elf_file *open_zstd_file(const char *path, int fd)
{
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	g_auto(file_descriptor) copy = memfd_create("elf", MFD_CLOEXEC);
	g_autofree char *buffer = g_malloc(ZSTD_BLOCKSIZE_MAX);
	ZSTD_DStream *stream = map ? ZSTD_createDStream() : NULL;
	ZSTD_inBuffer input = {};
	bool is_complete = false;

	if (!stream)
		return NULL;
	input.src = g_mapped_file_get_contents(map);
	input.size = g_mapped_file_get_length(map);
	for (size_t total_size = 0; !is_complete;) {
		ZSTD_outBuffer output = { buffer, ZSTD_BLOCKSIZE_MAX, 0 };
		size_t result = ZSTD_decompressStream(stream, &output, &input);

		total_size += output.pos;
		if (ZSTD_isError(result) || total_size > MAX_DECOMPRESSED_SIZE ||
		    write(copy, buffer, output.pos) != (ssize_t)output.pos)
			break;
		is_complete = input.pos == input.size && output.pos < output.size;
	}
	ZSTD_freeDStream(stream);
	return is_complete ? open_module(path, copy) : NULL;
}

struct elf_file *elf_file_open(const char *path, int fd)
{
	struct elf_file *file;
	struct stat status;
	uint32_t magic;

	if (fstat(fd, &status) || pread(fd, &magic, sizeof(magic), 0) != sizeof(magic))
		return NULL;
	file = magic == ZSTD_MAGICNUMBER ? open_zstd_file(path, fd) : open_module(path, fd);
	if (file)
		file->modification_time = status.st_mtim;
	return file;
}

struct elf_file *elf_file_open_memory(const char *path, const void *bytes, size_t size)
{
	g_auto(file_descriptor) fd = memfd_create("elf", MFD_CLOEXEC);

	return write(fd, bytes, size) == (ssize_t)size ? open_module(path, fd) : NULL;
}

Dwarf *elf_file_get_dwarf(struct elf_file *file)
{
	Dwarf_Addr bias;

	decompress_sections(file);
	return dwfl_module_getdwarf(file->module, &bias);
}

struct byte_reader elf_file_read_debug_section(struct elf_file *file, const char *name)
{
	g_autofree char *gnu_compressed_name = g_strconcat(".z", name + 1, NULL);
	Elf_Scn *section = elf_find_section(file->elf, name, NULL) ?:
				   elf_find_section(file->elf, gnu_compressed_name, NULL);
	const Elf_Data *data;

	decompress_section(file, section);
	data = elf_getdata(section, NULL);
	if (!data || !data->d_buf || data->d_type == ELF_T_CHDR)
		return (struct byte_reader){};
	return (struct byte_reader){ data->d_buf, data->d_size };
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	dwfl_end(file->dwfl);
	g_ptr_array_unref(file->section_buffers);
	g_free(file->path);
	g_free(file);
}
