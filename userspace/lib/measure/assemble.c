// SPDX-License-Identifier: LGPL-2.1-or-later
/* Builds a user's probe: runs the system's assembler, and extracts the code from its object file. */
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/input_file.h"
#include "base/log.h"
#include "binary/insn.h"
#include "probe.h"
#include "process/process.h"

constexpr size_t MAX_SOURCE_MIB = 16;

#ifdef __aarch64__
#define RESERVED_REGISTER_PATTERN "\\b[wx](19|2[1-4])\\b"
#define RESERVED_REGISTER_NAMES "x19, x21 to x24"
#else
#define RESERVED_REGISTER_PATTERN "%r1[345]"
#define RESERVED_REGISTER_NAMES "r13 to r15"
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* The assembler's files are memfds, so that a signal cannot leave them behind. */
enum assembler_file {
	FILE_SOURCE,
	FILE_OBJECT,
	FILE_DIAGNOSTICS,
	NR_FILES
};

struct assembler_files {
	int fds[NR_FILES];
	char paths[NR_FILES][32];
};

/* Runs in the child. A few words of .rept or .fill can request gigabytes, hence the limits. */
static void prepare_assembler(int, void *context)
{
	const rlim_t max_seconds = 10, max_memory = 1 << 30, max_file_size = 16 << 20;
	const struct assembler_files *files = context;

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_CPU, &(struct rlimit){ max_seconds, max_seconds });
	setrlimit(RLIMIT_AS, &(struct rlimit){ max_memory, max_memory });
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ max_file_size, max_file_size });
	fcntl(files->fds[FILE_SOURCE], F_SETFD, 0);
	fcntl(files->fds[FILE_OBJECT], F_SETFD, 0);
	dup2(files->fds[FILE_DIAGNOSTICS], STDOUT_FILENO);
	dup2(files->fds[FILE_DIAGNOSTICS], STDERR_FILENO);
}

/* The first error, or else the first line after the heading, with @name for the source's path. */
static GString *get_first_diagnostic(const struct assembler_files *files, const char *name)
{
	g_autofree char *text = NULL;
	const char *line;
	GString *diagnostic;

	if (!g_file_get_contents(files->paths[FILE_DIAGNOSTICS], &text, NULL, NULL))
		return g_string_new(NULL);
	line = strstr(text, "rror: ") ?:
					text + strcspn(text, "\n") + !!strchr(g_strchomp(text), '\n');
	while (line > text && line[-1] != '\n')
		line--;
	diagnostic = g_string_new_len(line, (gssize)strcspn(line, "\n"));
	g_string_replace(diagnostic, files->paths[FILE_SOURCE], name, 0);
	return diagnostic;
}

static int run_assembler(struct assembler_files *files, const char *name)
{
	char *argv[] = { getenv("AS") ?: "as", "-o", files->paths[FILE_OBJECT],
			 files->paths[FILE_SOURCE], NULL };
	const struct spawn_options options = { .argv = argv,
					       .function = prepare_assembler,
					       .context = files };
	g_autoptr(GString) diagnostic = NULL;
	struct process process;
	int ret = process_spawn(&process, &options);

	if (ret)
		return ret;
	if (process_start(&process)) {
		process_kill(&process);
		return fail(-ENODEV, "no assembler; install binutils, or name one in AS: %s",
			    pmuskid_error());
	}
	ret = process_wait(&process);
	if (ret < 0)
		return ret;
	diagnostic = get_first_diagnostic(files, name);
	if (ret)
		return fail(-EINVAL, "the assembler refuses the probe: %s",
			    diagnostic->len ?
				    diagnostic->str :
				    "it exceeded 10 s, 1 GiB of memory or 16 MiB of output");
	if (diagnostic->len)
		log_info("%s", diagnostic->str);
	return 0;
}

struct text_section {
	size_t index;
	const uint8_t *code;
	size_t size;
	size_t body_offset;
	size_t trigger_offset; /* SIZE_MAX if there is no such label */
};

static void find_labels(Elf *elf, Elf_Data *symbols, size_t string_table, struct text_section *text)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, string_table, symbol.st_name);

		if (symbol.st_shndx == text->index && !g_strcmp0(name, "body"))
			text->body_offset = symbol.st_value;
		if (symbol.st_shndx == text->index && !g_strcmp0(name, "trigger"))
			text->trigger_offset = symbol.st_value;
	}
}

/* The assembler puts .text before the sections that refer to it. */
static int read_text_section(Elf *elf, struct text_section *text)
{
	Elf_Scn *section = NULL;
	GElf_Ehdr file_header;
	GElf_Shdr header;
	size_t name_table;

	if (!gelf_getehdr(elf, &file_header) || file_header.e_machine != EM_NATIVE ||
	    elf_getshdrstrndx(elf, &name_table))
		return fail(-EIO, "the assembler wrote no object for this architecture; check AS");
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, name_table, header.sh_name);
		Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf && !g_strcmp0(name, ".text")) {
			text->index = elf_ndxscn(section);
			text->code = data->d_buf;
			text->size = data->d_size;
		} else if (header.sh_type == SHT_RELA && header.sh_info == text->index) {
			return fail(
				-EINVAL,
				"the probe names an address outside itself; it is not linked, so only relative uses of its own labels work");
		} else if (header.sh_type == SHT_SYMTAB && text->index) {
			find_labels(elf, data, header.sh_link, text);
		}
	}
	if (text->body_offset >= text->size)
		return fail(-EINVAL, "the probe's body has no instruction in .text");
	if (MAX(text->body_offset, text->size - text->body_offset) > MAX_PROBE_CODE_SIZE)
		return fail(-EINVAL, "the probe's setup or body exceeds the limit of %u bytes",
			    MAX_PROBE_CODE_SIZE);
	if (text->trigger_offset != SIZE_MAX &&
	    (text->trigger_offset < text->body_offset || text->trigger_offset >= text->size))
		return fail(-EINVAL, "the label 'trigger' must mark an instruction of the body");
	return 0;
}

/* A probe that changed the loop's registers would not fault, but would give wrong positions. */
static int check_registers(const struct text_section *text)
{
	g_autoptr(GRegex) reserved = g_regex_new(RESERVED_REGISTER_PATTERN, G_REGEX_RAW, 0, NULL);
	struct insn insn;

	for (size_t offset = 0; offset < text->size; offset += insn.length) {
		g_autofree char *disassembly = NULL;

		if (!insn_decode(EM_NATIVE, text->code + offset, text->size - offset, offset,
				 &insn))
			return fail(-EINVAL, "the probe has no valid instruction at offset %zu",
				    offset);
		if (insn.traits & INSN_NOP)
			continue;
		disassembly =
			insn_format(EM_NATIVE, text->code + offset, text->size - offset, offset);
		if (g_regex_match(reserved, disassembly, 0, NULL))
			return fail(-EINVAL,
				    "'%s' uses a register that the probe's loop needs (%s)",
				    disassembly, RESERVED_REGISTER_NAMES);
	}
	return 0;
}

static int load_object(int fd, const char *name, struct pmuskid_probe_code **code)
{
	struct text_section text = { .trigger_offset = SIZE_MAX };
	g_autoptr(Elf) elf = NULL;
	int err;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	err = read_text_section(elf, &text);
	if (!err)
		err = check_registers(&text);
	if (err)
		return err;
	*code = g_new(struct pmuskid_probe_code, 1);
	**code = (struct pmuskid_probe_code){
		.name = g_strdup(name),
		.setup = g_memdup2(text.code, text.body_offset),
		.setup_size = text.body_offset,
		.body = g_memdup2(text.code + text.body_offset, text.size - text.body_offset),
		.body_size = text.size - text.body_offset,
		.trigger = text.trigger_offset == SIZE_MAX ? 0 :
							     text.trigger_offset - text.body_offset,
	};
	return 0;
}

int pmuskid_probe_assemble(const char *name, const char *text, struct pmuskid_probe_code **code)
{
	g_autofree char *source = g_strconcat(text, "\n", NULL);
	struct assembler_files files;
	int err = 0;

	for (int i = 0; i < NR_FILES; i++) {
		files.fds[i] = memfd_create("pmuskid-probe", MFD_CLOEXEC);
		snprintf(files.paths[i], sizeof(files.paths[i]), "/proc/self/fd/%d", files.fds[i]);
		if (files.fds[i] < 0)
			err = fail_errno("cannot create a file for the assembler");
	}
	if (!err &&
	    write(files.fds[FILE_SOURCE], source, strlen(source)) != (ssize_t)strlen(source))
		err = fail_errno("cannot write the probe's source");
	if (!err)
		err = run_assembler(&files, name);
	if (!err)
		err = load_object(files.fds[FILE_OBJECT], name, code);
	for (int i = 0; i < NR_FILES; i++) {
		if (files.fds[i] >= 0)
			close(files.fds[i]);
	}
	return err;
}

int pmuskid_probe_assemble_file(const char *path, struct pmuskid_probe_code **code)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(GString) text = NULL;
	int err = read_input_file(path, "a probe's source", MAX_SOURCE_MIB, &text);

	if (err)
		return err;
	if (strlen(text->str) != text->len)
		return fail(-EINVAL, "%s is not assembly text; save it as UTF-8", path);
	/* The assembler would read a lone CR as a space, and so the whole file as one line. */
	if (!strchr(text->str, '\n'))
		g_strdelimit(text->str, "\r", '\n');
	return pmuskid_probe_assemble(name, text->str, code);
}

void pmuskid_probe_code_free(struct pmuskid_probe_code *code)
{
	if (!code)
		return;
	g_free((void *)code->name);
	g_free((void *)code->setup);
	g_free((void *)code->body);
	g_free(code);
}
