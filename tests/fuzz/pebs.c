// SPDX-License-Identifier: GPL-2.0-only
/* The module's PEBS decoder: the first byte is the format, and the rest a buffer of records. */
#include "base/common.h"

#include "../../module/sampler/msr/pebs_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree __u64 *buffer = size ? g_memdup2(data + 1, size - 1) : NULL;
	unsigned int format, length;
	__u64 values[PEBS_NR_REGS];
	struct pebs_record record;

	if (!buffer)
		return 0;
	format = data[0] % (PEBS_LAST_FORMAT + 1);
	for (size_t offset = 0;
	     (length = pebs_decode(format, buffer + offset / 8, size - 1 - offset, &record));
	     offset += length) {
		g_assert(length <= size - 1 - offset);
		if (record.gprs) {
			pebs_copy_registers(format, &record, values);
			g_assert(values[8] == record.ip);
		}
	}
	return 0;
}
