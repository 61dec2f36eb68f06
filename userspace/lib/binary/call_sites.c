// SPDX-License-Identifier: LGPL-2.1-or-later
#include "call_sites.h"
#include "image.h"

static GArray *decode_calls(struct dso *dso, const struct symbol *function)
{
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct insn));
	size_t size;
	const uint8_t *code = dso_get_code(dso, function->start, &size);
	struct insn insn;

	size = MIN(size, function->end - function->start);
	for (size_t offset = 0; offset < size; offset += insn.length) {
		if (!insn_decode(dso_get_machine(dso), code + offset, size - offset,
				 function->start + offset, &insn))
			break;
		if (insn.flow == FLOW_CALL || insn.flow == FLOW_INDIRECT_CALL)
			g_array_append_val(calls, insn);
	}
	return calls;
}

const struct insn *dso_get_call_sites(struct dso *dso, const struct symbol *function, size_t *count)
{
	struct dso_image *image = dso_get_image(dso);
	GArray *calls;

	if (!image->call_sites)
		image->call_sites =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	calls = g_hash_table_lookup(image->call_sites, function);
	if (!calls) {
		calls = decode_calls(dso, function);
		g_hash_table_insert(image->call_sites, (void *)function, calls);
	}
	*count = calls->len;
	return (const void *)calls->data;
}
