// SPDX-License-Identifier: GPL-2.0-only
/* The parsers of perf map files and jitdump files. */
#include "binary/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct jit_function));
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	struct jitdump_header header;

	if (!jit_parse_dump(bytes, size, &header, functions))
		jit_parse_perf_map((const char *)bytes, size, names, functions);
	for (size_t i = 0; i < functions->len; i++) {
		const struct jit_function *function =
			&g_array_index(functions, struct jit_function, i);

		g_assert_cmpuint(strlen(function->name), <, size);
		g_assert_true(!function->code_offset ||
			      function->size <= size - function->code_offset);
	}
	return 0;
}
