// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel.h"
#include "base/huge_page_alloc.h"
#include "running.h"

/* kcore is read in overlapping chunks, so that at least 128 KiB follow any address. */
#define KCORE_STEP (64UL << 10)
#define KCORE_CHUNK (3 * KCORE_STEP)

/* /proc gives no size. Unused capacity costs nothing, and growing copies the text. */
#define RESERVED_KALLSYMS_SIZE (15 << 20)

/* The kernel's spelling: "kvm_intel" for "[kvm_intel]" and for "kvm-intel.ko.xz". To g_free(). */
static char *get_module_name(const struct dso *dso)
{
	const char *name = dso->name + (*dso->name == '[');

	return g_strdelimit(g_strndup(name, strcspn(name, ".]")), "-", '_');
}

/* Whether the dso has the same address in kcore and kallsyms as in the recording. */
static bool is_at_recorded_address(const struct dso *dso)
{
	const struct kernel_image *kernel = dso->kernel;
	g_autofree char *name = get_module_name(dso);
	g_autofree char *path = g_strdup_printf("/sys/module/%s/sections/.text", name);
	g_autofree char *text = NULL;
	struct build_id id;

	if (kernel->kcore_directory)
		return true;
	if (!kernel->anchor || !kernel_is_running(kernel))
		return false;
	if (dso->kind == DSO_KERNEL)
		return kernel_find_running_symbol(kernel->anchor) == kernel->anchor_address;
	if (dso->build_id.size &&
	    !(kernel_read_running_build_id(name, &id) && build_id_equal(&id, &dso->build_id)))
		return false;
	return g_file_get_contents(path, &text, NULL, NULL) &&
	       g_ascii_strtoull(text, NULL, 16) == dso->load_address;
}

/* Address-space randomisation moves the whole kernel, so one symbol gives the offset. */
static bool find_bias(struct dso *dso)
{
	const struct elf_file *file = image_find_file_with_section(dso, ".symtab");
	GElf_Addr address;
	GElf_Sym symbol;

	for (int i = file ? dwfl_module_getsymtab(file->module) - 1 : 0; i > 0; i--) {
		if (!g_strcmp0(dwfl_module_getsym_info(file->module, i, &symbol, &address, NULL,
						       NULL, NULL),
			       dso->kernel->anchor)) {
			dso->image->kernel_bias =
				address - file->symbol_bias - dso->kernel->anchor_address;
			return true;
		}
	}
	return false;
}

static bool open_vmlinux(struct dso *dso)
{
	static const char *const path_affixes[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
	};
	const struct kernel_image *kernel = dso->kernel;
	struct dso_image *image = dso->image;
	struct build_id id = kernel->build_id;

	if (!kernel->anchor ||
	    (!id.size && !(kernel_is_running(kernel) && kernel_read_running_build_id(NULL, &id))))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(path_affixes) && kernel->release && !image->file; i++) {
		g_autofree char *path =
			g_strconcat(path_affixes[i][0], kernel->release, path_affixes[i][1], NULL);

		image_set_file(image, find_file_at(path, &id));
	}
	if (!image->file && !image_set_file(image, find_file_copy(&id, "/elf", "vmlinux")))
		return false;
	if (find_bias(dso))
		return true;
	/* A stripped vmlinux cannot be relocated. kallsyms may still give the symbols. */
	g_array_set_size(image->segments, 0);
	g_clear_pointer(&image->file, elf_file_free);
	image->machine = EM_NONE;
	return false;
}

static bool open_module(struct dso *dso)
{
	g_autofree char *name = get_module_name(dso);
	g_autofree char *file = g_strconcat(name, ".ko", NULL);

	if (*dso->path == '/' && (dso->build_id.size || kernel_is_running(dso->kernel)) &&
	    image_set_file(dso->image, find_file_at(dso->path, &dso->build_id)))
		return true;
	return image_set_file(dso->image, find_file_copy(&dso->build_id, "/elf",
							 *dso->path == '/' ? dso->name : file));
}

/* The path of kcore or kallsyms: the recording's copy if it has one. To g_free(). */
static char *get_proc_path(const struct kernel_image *kernel, const char *name)
{
	return g_build_filename(kernel->kcore_directory ?: "/proc", name, NULL);
}

static bool open_kcore(struct dso *dso)
{
	g_autofree char *path = get_proc_path(dso->kernel, "kcore");
	struct dso_image *image = dso->image;
	GElf_Ehdr header;
	Elf *elf;

	image->kcore = file_open_regular(path);
	if (image->kcore < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(image->kcore, ELF_C_READ, NULL);
	if (gelf_getehdr(elf, &header)) {
		image->machine = header.e_machine;
		image_add_segments(image, elf, false);
	}
	elf_end(elf);
	image->kcore_chunks =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	return true;
}

const uint8_t *kcore_get_bytes(struct dso *dso, uint64_t address, size_t *size)
{
	const struct dso_image *image = dso->image;
	uint64_t run_time_address = address + (dso->kind == DSO_MODULE ? dso->load_address : 0);
	const struct segment *segment = image_find_segment(image, run_time_address);
	uint64_t start, offset;
	GBytes *chunk;

	if (!segment)
		return NULL;
	start = MAX(run_time_address / KCORE_STEP * KCORE_STEP, segment->address);
	chunk = g_hash_table_lookup(image->kcore_chunks, GSIZE_TO_POINTER(start));
	if (!chunk) {
		void *bytes = g_malloc(KCORE_CHUNK);
		ssize_t read_size;

		offset = start - segment->address;
		read_size = pread(image->kcore, bytes, MIN(KCORE_CHUNK, segment->size - offset),
				  (off_t)(segment->offset + offset));
		chunk = g_bytes_new_take(bytes, MAX(read_size, 0));
		g_hash_table_insert(image->kcore_chunks, GSIZE_TO_POINTER(start), chunk);
	}
	offset = run_time_address - start;
	if (offset >= g_bytes_get_size(chunk))
		return NULL;
	*size = g_bytes_get_size(chunk) - offset;
	return (const uint8_t *)g_bytes_get_data(chunk, NULL) + offset;
}

void kernel_open(struct dso *dso)
{
	const char *problem;

	if (dso->kind == DSO_KERNEL ? open_vmlinux(dso) : open_module(dso))
		return;
	if (!dso->kernel || !dso->kernel->anchor)
		problem =
			"has no address in the recording, which was user-only or under kernel.kptr_restrict";
	else if (!is_at_recorded_address(dso))
		problem =
			"is not in memory as it was recorded, and no file with its build id was found";
	else if (!open_kcore(dso))
		problem = "has no file with its build id here, and /proc/kcore cannot be read";
	else
		return;
	dso->image->problem = g_strdup(problem);
}

/* The lines of the file at @path, each ending in a null byte, to g_free(); NULL if it cannot be read. */
static char *read_lines(const char *path, size_t *size)
{
	g_auto(file_descriptor) fd = file_open_regular(path);
	size_t capacity = RESERVED_KALLSYMS_SIZE;
	ssize_t read_size;
	char *text;

	*size = 0;
	if (fd < 0)
		return NULL;
	text = g_malloc(capacity);
	huge_page_advise(text, capacity);
	while ((read_size = read(fd, text + *size, capacity - *size)) > 0) {
		*size += read_size;
		if (*size == capacity)
			text = g_realloc(text, capacity *= 2);
	}
	text[*size] = '\0';
	for (char *newline = text; (newline = memchr(newline, '\n', text + *size - newline));)
		*newline++ = '\0';
	return text;
}

/* strtoull() would take a third of the time. Advances @text past the digits. */
static uint64_t parse_hex(const char **text)
{
	uint64_t value = 0;

	for (; g_ascii_isxdigit(**text); ++*text)
		value = value << 4 | ((**text & 0xf) + 9 * (**text >> 6));
	return value;
}

/* Under kernel.kptr_restrict every address is 0. Otherwise only some per-CPU variables have that. */
static bool has_addresses(const char *text, size_t size)
{
	for (size_t offset = 0; offset < size; offset += strlen(text + offset) + 1) {
		const char *line = text + offset;

		if (parse_hex(&line))
			return true;
	}
	return false;
}

/*
 * The kernel takes 50 ms to format its symbols, so perf's copy is preferred unless it lacks
 * addresses. That copy may be of another boot, when modules had other addresses.
 */
static const char *get_kallsyms(struct dso *dso, size_t *size)
{
	struct kernel_image *kernel = dso->kernel;
	g_autofree char *cached_path = build_id_get_path(NULL, &kernel->build_id, "/kallsyms");
	g_autofree char *path = get_proc_path(kernel, "kallsyms");

	if (dso->kind == DSO_KERNEL && !kernel->kcore_directory) {
		dso->image->cached_kallsyms = read_lines(cached_path, size);
		if (has_addresses(dso->image->cached_kallsyms, *size))
			return dso->image->cached_kallsyms;
	}
	if (!kernel->kallsyms &&
	    (kernel->kcore_directory ||
	     (kernel_is_running(kernel) && kernel_find_running_symbol(kernel->anchor))))
		kernel->kallsyms = read_lines(path, &kernel->kallsyms_size);
	*size = kernel->kallsyms_size;
	return kernel->kallsyms;
}

/* Each line is "ADDRESS TYPE NAME", followed for a module by a tab and "[MODULE]". */
void collect_kallsyms(struct dso *dso, GArray *candidates)
{
	g_autofree char *module = get_module_name(dso);
	g_autofree char *module_suffix =
		dso->kind == DSO_MODULE ? g_strdup_printf("\t[%s]", module) : g_strdup("");
	uint64_t bias = -dso->load_address, previous_start = 0;
	bool has_bias = dso->kind == DSO_MODULE;
	const char *text, *line, *end;
	size_t size;

	if (!dso->kernel->anchor || (has_bias && !is_at_recorded_address(dso)))
		return;
	text = get_kallsyms(dso, &size);
	for (line = text; text && line < text + size; line = end + 1) {
		struct symbol symbol = { .start = parse_hex(&line), .rank = RANK_GLOBAL };
		const char *suffix = strchrnul(line, '\t');

		end = *suffix ? strchr(suffix, '\0') : suffix;
		if (suffix - line < 4 || (line[1] != 't' && !strchr("TWw", line[1])) ||
		    strcmp(suffix, module_suffix) != 0)
			continue;
		symbol.raw_name = !*suffix ? line + 3 :
					     g_string_chunk_insert_len(dso->image->strings,
								       line + 3, suffix - line - 3);
		if (!has_bias && !strcmp(symbol.raw_name, dso->kernel->anchor)) {
			bias = dso->kernel->anchor_address - symbol.start;
			has_bias = true;
		}
		/* Of adjacent aliases, perf takes the last. */
		if (candidates->len && symbol.start == previous_start)
			g_array_set_size(candidates, candidates->len - 1);
		previous_start = symbol.start;
		g_array_append_val(candidates, symbol);
	}
	if (!has_bias)
		g_array_set_size(candidates, 0);
	for_each_element(struct symbol, symbol, candidates) {
		symbol->start += bias;
		symbol->end = symbol->start;
	}
}
