// SPDX-License-Identifier: GPL-2.0-only
/* Symbols, bounds and lines of a small program, built in each of the ways that users meet. */
#include "binary/dso.h"
#include "binary/running.h"

static const char source[] = "#include <stdio.h>\n"
			     "const char table[] = \"read-only\";\n"
			     "static int hidden(int x)\n"
			     "{ return x * 77 + puts(table); }\n"
			     "int main(int argc, char **argv) { return hidden(argc); }\n";

static char *directory;
static const char *build_id_style = "sha1";

/* Runs @script in the test's directory, and returns the hexadecimal number that it prints. */
static uint64_t shell(const char *script)
{
	const char *argv[] = { "sh", "-ec", script, "sh", source, NULL };
	g_autofree char *output = NULL;
	int status;

	g_assert_true(g_spawn_sync(directory, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
				   &output, NULL, &status, NULL));
	g_assert_cmpint(status, ==, 0);
	return g_ascii_strtoull(output, NULL, 16);
}

struct program {
	struct dso *dso;
	uint64_t start, size, table; /* by nm */
};

/* Compiles "app", notes its build id as a recording would, and then runs @afterwards. */
static struct program compile(const char *compiler, const char *afterwards)
{
	g_autofree char *script = g_strdup_printf(
		"printf %%s \"$1\" >source.c; %s -g -Wl,--build-id=%s -o app source.c", compiler,
		build_id_style);
	g_autofree char *path = g_build_filename(directory, "app", NULL);
	struct program program = { .dso = dso_new(DSO_FILE, path) };

	shell("rm -rf app info .debug");
	shell(script);
	program.start = shell("nm -S app | awk '$4 == \"hidden\" { print $1 }'");
	program.size = shell("nm -S app | awk '$4 == \"hidden\" { print $2 }'");
	program.table = shell("nm -S app | awk '$4 == \"table\" { print $1 }'");
	if (!strcmp(build_id_style, "none")) {
		g_auto(file_descriptor) fd = file_open_regular(path);

		g_assert_false(build_id_read_fd(fd, &program.dso->build_id));
		g_assert_true(build_id_hash_fd(fd, &program.dso->build_id));
		/* A recording would hold the hash of the file as it was run. */
		if (strstr(afterwards, "objcopy") || strstr(afterwards, "strip"))
			program.dso->build_id = (struct build_id){};
	} else {
		g_assert_true(build_id_read_file(path, &program.dso->build_id));
	}
	shell(afterwards);
	return program;
}

static void check(struct program program, bool named)
{
	struct symbol *symbol = dso_find_symbol(program.dso, program.start + program.size - 1);
	const char *file;
	size_t size;
	int line;

	g_assert_null(dso_get_problem(program.dso));
	g_assert_nonnull(symbol);
	g_assert_cmphex(symbol->start, ==, program.start);
	g_assert_cmphex(symbol->end, ==, program.start + program.size);
	g_assert_cmpstr(symbol_get_name(symbol), ==, named ? "hidden" : NULL);
	g_assert_nonnull(dso_get_code(program.dso, program.start, &size));
	g_assert_cmpuint(size, >=, program.size);
	g_assert_cmpstr((const char *)dso_get_bytes(program.dso, program.table, &size), ==,
			"read-only");
	g_assert_cmpint(dso_find_line(program.dso, program.start, &file, &line), ==, named);
	if (named) {
		g_assert_true(g_path_is_absolute(file) && g_str_has_suffix(file, "/source.c"));
		g_assert_cmpint(line, ==, 4);
	}
	dso_free(program.dso);
}

static void test_builds(void)
{
	check(compile("cc -pie -fPIE", ""), true);
	check(compile("cc -no-pie -gdwarf-4", ""), true);
	check(compile("cc -gdwarf-3 -gz=zlib-gnu", ""), true);
	check(compile("cc -gdwarf64 -gsplit-dwarf", ""), true);
	check(compile("cc", "objcopy --compress-debug-sections=zstd app"), true);
	check(compile("cc -shared -fPIC", ""), true);
	check(compile("cc", "objcopy -R .debug_aranges --compress-debug-sections app"), true);
	check(compile("cc -gdwarf-4 -gz", ""), true);
	/*
	 * Without abbreviations no unit can be read, so the line must come from .debug_line alone. The
	 * header's files make that section large enough for objcopy to compress it.
	 */
	check(compile("cc -g3 -include stdio.h",
		      "objcopy -R .debug_abbrev --compress-debug-sections app"),
	      true);
	check(compile("cc -g3 -include stdio.h",
		      "objcopy -R .debug_abbrev --compress-debug-sections=zstd app"),
	      true);
}

static void test_stripped(void)
{
	check(compile("cc", "strip app"), false);
	check(compile("cc -static", "strip app"), false);
}

#define SPLIT "objcopy --only-keep-debug app info; objcopy -S --add-gnu-debuglink=info app"

static void test_separate_debug_file(void)
{
	check(compile("cc", SPLIT), true);
	check(compile("cc", SPLIT "; mkdir .debug; mv info .debug"), true);
	check(compile("cc", SPLIT "; cc -g -O2 -o info source.c"), false);
}

#define IN_CACHE                                                                                   \
	"cache=.debug/.build-id/$({ readelf -n app | sed -n 's/.*Build ID: //p'; sha1sum app; } |" \
	"sed -E 's|(..)(\\w*).*|\\1/\\2|; q'); mkdir -p $cache;"

static void test_cache(void)
{
	check(compile("cc", IN_CACHE "mv app $cache/elf; cp /bin/sh app"), true);
}

static void check_problem(const char *afterwards, const char *problem)
{
	struct program program = compile("cc", afterwards);
	size_t size;

	g_assert_cmpstr(dso_get_problem(program.dso), ==, problem);
	g_assert_null(dso_find_symbol(program.dso, program.start));
	g_assert_null(dso_get_code(program.dso, program.start, &size));
	dso_free(program.dso);
}

static void test_problems(void)
{
	check_problem("rm app", "is not on this machine");
	check_problem("cc -O2 -o app source.c", "has changed since it was recorded");
	check_problem("cp source.c app", strcmp(build_id_style, "none") ?
						 "is not an ELF file" :
						 "has changed since it was recorded");
	check_problem("rm app; mkfifo app", "is not on this machine");
}

static void test_without_build_id(void)
{
	build_id_style = "none";
	test_separate_debug_file();
	test_cache();
	test_problems();
	build_id_style = "sha1";
}

/* An executable's addresses are not its file offsets. */
static void test_translate(void)
{
	struct program program = compile("cc -no-pie", "");
	uint64_t address = shell("readelf -lW app | awk '/LOAD.* E / { print $3 }'");
	uint64_t offset = shell("readelf -lW app | awk '/LOAD.* E / { print $2 }'");
	uint64_t base = 0x70000000, running = base + program.start - address;
	struct dso_span span = { base, base + (1 << 20), 0 };

	dso_translate(program.dso, base, offset, running, &span);
	g_assert_cmphex(running + span.bias, ==, program.start);
	g_assert_true(span.start == base && span.end > running);
	dso_free(program.dso);
}

static void check_module(const char *afterwards)
{
	struct program program = compile("cc -r -nostdlib", afterwards);
	struct kernel_image kernel = { 0 };
	const char *file;
	int line;

	program.dso->kind = DSO_MODULE;
	program.dso->kernel = &kernel;
	g_assert_cmpstr(symbol_get_name(dso_find_symbol(program.dso, program.start)), ==, "hidden");
	g_assert_true(dso_find_line(program.dso, program.start + program.size, &file, &line));
	g_assert_cmpint(line, ==, 5);
	dso_free(program.dso);
}

static void test_module(void)
{
	check_module("");
	check_module("objcopy --compress-debug-sections app");
	check_module("objcopy --compress-debug-sections=zstd app");
	check_module("xz app; mv app.xz app");
	check_module("zstd -q app; mv app.zst app");
}

/* The linker moves the rows of a discarded function to address 0, where they overlap main(). */
static void test_discarded_function(void)
{
	struct program program = compile(
		"{ echo 'void unused(volatile int *p) {'; yes '*p += 7;' | head -n 600; echo }; } >>source.c;"
		"cc -pie -fPIE -ffunction-sections -Wl,--gc-sections",
		"");

	for (uint64_t offset = 0; offset < program.size; offset++) {
		const char *file;
		int line;

		g_assert_true(dso_find_line(program.dso, program.start + offset, &file, &line));
		g_assert_cmpint(line, ==, 4);
	}
	dso_free(program.dso);
}

static void check_inline_frames(const char *compiler)
{
	g_autofree char *command =
		g_strconcat("printf '%s\\n' 'volatile int divisor;'",
			    " 'static inline __attribute__((always_inline)) int inner(int x)'",
			    " '{ return x / divisor; }'",
			    " 'static inline __attribute__((always_inline)) int middle(int x)'",
			    " '{ return inner(x) + 1; }'", " 'int outer(int x)'",
			    " '{ return middle(x) * 3; }' >>source.c; ", compiler, NULL);
	struct program program = compile(command, "");
	uint64_t address = shell("objdump -d app | awk '/\tidiv/ { print $1 }'");
	static const char *const functions[] = { "inner", "middle", "outer" };
	struct inline_frame frames[4];

	g_assert_cmpuint(dso_get_inline_frames(program.dso, address, frames, 4), ==, 3);
	for (int i = 0; i < 3; i++) {
		g_assert_cmpstr(frames[i].function, ==, functions[i]);
		g_assert_true(g_str_has_suffix(frames[i].file, "/source.c"));
		g_assert_cmpint(frames[i].decl_line, ==, 7 + 2 * i);
		g_assert_cmpint(frames[i].line, ==, 8 + 2 * i);
	}
	g_assert_cmpuint(dso_get_inline_frames(program.dso, address, frames, 2), ==, 2);
	g_assert_cmpstr(frames[1].function, ==, "outer");
	g_assert_cmpint(frames[1].line, ==, 12);
	dso_free(program.dso);
}

static void test_inline_frames(void)
{
	check_inline_frames("cc -O2 -gdwarf-4");
	check_inline_frames("cc -O2 -gsplit-dwarf");
	check_inline_frames("cc -O2 -flto -shared -fPIC");
}

static void test_aliases_and_ifunc(void)
{
	g_autofree char *command = g_strconcat(
		"echo 'static void *resolve(void) { return hidden; }",
		" __attribute__((ifunc(\"resolve\"), visibility(\"protected\"))) int indirect(int);",
		" __attribute__((weak, alias(\"main\"))) int other_name(int, char **);",
		" int call(void) { return indirect(1); }' >>source.c; cc -shared -fPIC", NULL);
	struct program program = compile(command, "");
	g_autoptr(GPtrArray) aliased = dso_find_symbols(program.dso, "other_name");
	g_autoptr(GPtrArray) indirect = dso_find_symbols(program.dso, "indirect");
	uint64_t stub = shell("objdump -d app | awk '/call.*ABS.*@plt/ { print $(NF - 1) }'");

	g_assert_cmpuint(aliased->len, ==, 1);
	g_assert_cmpstr(symbol_get_name(aliased->pdata[0]), ==, "main");
	g_assert_false(((struct symbol *)aliased->pdata[0])->is_ifunc);
	g_assert_cmpuint(indirect->len, ==, 1);
	g_assert_true(((struct symbol *)indirect->pdata[0])->is_ifunc);
	g_assert_cmpstr(symbol_get_name(dso_find_symbol(program.dso, stub)), ==, "indirect@plt");
	dso_free(program.dso);
}

/* The recorded kernel had been moved, so that "hidden" was at @anchor_address. */
static void check_kernel(const char *afterwards, bool has_code)
{
	struct program program = compile("cc -no-pie", afterwards);
	struct kernel_image kernel = { .anchor = "hidden", .anchor_address = 0xffffffff9a000000 };
	struct dso_span span = { 0, UINT64_MAX, 0 };
	uint64_t address = kernel.anchor_address + program.size;

	kernel.build_id = program.dso->build_id;
	program.dso->kind = DSO_KERNEL;
	program.dso->kernel = &kernel;
	dso_translate(program.dso, 0, 0, address, &span);
	g_assert_cmpstr(symbol_get_name(dso_find_symbol(program.dso, address + span.bias)), ==,
			"main");
	g_assert_cmpint(!dso_get_problem(program.dso), ==, has_code);
	g_assert_cmphex(address + span.bias, ==, has_code ? program.start + program.size : address);
	dso_free(program.dso);
	g_free(kernel.kallsyms);
}

static void test_kernel(void)
{
	check_kernel(IN_CACHE "mv app $cache/elf", true);
	check_kernel(IN_CACHE "nm app >$cache/kallsyms", false);
	/* As in perf, the last of several names for one address is taken. */
	check_kernel(IN_CACHE "nm app | sed '/ main$/{h;s/main/longer_alias/;G}' >$cache/kallsyms",
		     false);
}

/* An executable stands in for kcore: both are ELF files whose segments hold the code. */
static void test_kcore_directory(void)
{
	struct program program =
		compile("cc -no-pie", "mkdir .debug; nm app >.debug/kallsyms; mv app .debug/kcore");
	g_autofree char *kcore_directory = g_build_filename(directory, ".debug", NULL);
	struct kernel_image kernel = { .anchor = "hidden",
				       .anchor_address = program.start,
				       .kcore_directory = kcore_directory };
	size_t size;

	program.dso->kind = DSO_KERNEL;
	program.dso->kernel = &kernel;
	g_assert_cmpstr(symbol_get_name(dso_find_symbol(program.dso, program.start)), ==, "hidden");
	g_assert_cmpstr((const char *)dso_get_bytes(program.dso, program.table, &size), ==,
			"read-only");
	dso_free(program.dso);
	g_free(kernel.kallsyms);
}

static void test_change_time(void)
{
	struct stat file = { .st_nlink = 1, .st_mtim.tv_nsec = 5, .st_ctim.tv_nsec = 9 };

	g_assert_cmpint(file_get_change_time("/home/user/program", &file), ==, 9);
	g_assert_cmpint(file_get_change_time("/usr/bin/program", &file), ==, 5);
	file.st_nlink = 2;
	g_assert_cmpint(file_get_change_time("/home/user/program", &file), ==, 5);
}

static void test_vdso(void)
{
	struct dso *dso = dso_new(DSO_VDSO, "[vdso]");
	struct symbol *symbols;
	bool found = false;
	size_t nr;

	g_assert_nonnull(kernel_get_running_vdso(&nr, &dso->build_id));
	symbols = dso_get_symbols(dso, &nr);
	for (size_t i = 0; i < nr; i++)
		found |= g_str_has_suffix(symbol_get_name(&symbols[i]) ?: "", "clock_gettime");
	g_assert_true(found);
	dso_free(dso);
}

static void test_demangle(void)
{
	static const char *const names[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "f", "f" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct symbol symbol = { .raw_name = names[i][0] };

		g_assert_cmpstr(symbol_get_name(&symbol), ==, names[i][1]);
		g_free(symbol.name);
	}
}

/* The longest name that is demangled without a recursion limit must not overflow the stack. */
static void test_deeply_nested_name(void)
{
	g_autofree char *pointers = g_strnfill(16384 - strlen("_Z1fi"), 'P');
	g_autofree char *mangled = g_strconcat("_Z1f", pointers, "i", NULL);
	g_autofree char *signature =
		symbol_format_signature(&(struct symbol){ .raw_name = mangled });

	g_assert_nonnull(signature);
}

static void test_long_name(void)
{
	g_autofree char *identifier = g_strnfill(16000, 'x');
	g_autofree char *mangled = g_strconcat("_Z16000", identifier, "id", NULL);
	g_autofree char *expected = g_strconcat(identifier, "(int, double)", NULL);
	struct symbol symbol = { .raw_name = mangled };
	g_autofree char *signature = symbol_format_signature(&symbol);

	g_assert_cmpstr(signature, ==, expected);
	g_assert_cmpstr(symbol_get_name(&symbol), ==, identifier);
	g_free(symbol.name);
}

int main(int argc, char **argv)
{
	int status;

	/* perf's cache is under the home directory. */
	directory = g_dir_make_tmp(NULL, NULL);
	g_assert_nonnull(directory);
	setenv("HOME", directory, 1);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/symbols/builds", test_builds);
	g_test_add_func("/symbols/stripped", test_stripped);
	g_test_add_func("/symbols/separate-debug-file", test_separate_debug_file);
	g_test_add_func("/symbols/cache", test_cache);
	g_test_add_func("/symbols/problems", test_problems);
	g_test_add_func("/symbols/no-build-id", test_without_build_id);
	g_test_add_func("/symbols/discarded-function", test_discarded_function);
	g_test_add_func("/symbols/inline-frames", test_inline_frames);
	g_test_add_func("/symbols/aliases-and-ifunc", test_aliases_and_ifunc);
	g_test_add_func("/symbols/translate", test_translate);
	g_test_add_func("/symbols/module", test_module);
	g_test_add_func("/symbols/kernel", test_kernel);
	g_test_add_func("/symbols/kcore-directory", test_kcore_directory);
	g_test_add_func("/symbols/change-time", test_change_time);
	g_test_add_func("/symbols/vdso", test_vdso);
	g_test_add_func("/symbols/demangle", test_demangle);
	g_test_add_func("/symbols/long-name", test_long_name);
	g_test_add_func("/symbols/deeply-nested-name", test_deeply_nested_name);
	status = g_test_run();
	shell("rm -rf app* source.c info .debug");
	rmdir(directory);
	return status;
}
