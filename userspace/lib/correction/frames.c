// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/prefix.h"
#include "frames.h"

void read_inline_stack(struct location location, struct inline_stack *stack)
{
	stack->count = dso_get_inline_frames(location.dso, location.address, stack->frames,
					     MAX_INLINE_DEPTH);
	if (stack->count == 1 && !stack->frames->file)
		stack->count = 0;
}

bool is_system_dso(const struct dso *dso)
{
	/* A toolchain outside /usr/lib brings its own copy of the runtimes. */
	return HAS_ANY_PREFIX(dso->name, "libc.so", "libstdc++.so", "libc++.so", "libgcc_s.so",
			      "libstd-") ||
	       dso_is_kernel(dso) || dso->kind == DSO_VDSO ||
	       HAS_ANY_PREFIX(dso->path, "/usr/lib", "/lib");
}

static bool is_library_source(const char *file)
{
	static const char *const directories[] = { "/include/c++/",	"/lib/gcc/",
						   "/lib/clang/",	"/lib/rustlib/",
						   "/.cargo/registry/", "/go/pkg/mod/" };

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		if (strstr(file, directories[i]))
			return true;
	}
	return HAS_ANY_PREFIX(file, "/usr/include/", "/usr/lib/", "/usr/local/include/",
			      "/usr/local/lib/", "/usr/local/go/", "/rustc/", "/rust/deps/");
}

const struct inline_frame *find_user_frame(const struct inline_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (frames[i].file && !is_library_source(frames[i].file))
			return &frames[i];
	}
	return NULL;
}

bool is_at_source_line(struct location location, const char *file, int line)
{
	struct inline_stack stack;

	read_inline_stack(location, &stack);
	for (size_t i = 0; i < stack.count; i++) {
		const char *path = stack.frames[i].file;

		if ((line && stack.frames[i].line != line) || !path ||
		    !g_str_has_suffix(path, file))
			continue;
		if (!strcmp(path, file) || path[strlen(path) - strlen(file) - 1] == '/')
			return true;
	}
	return false;
}
