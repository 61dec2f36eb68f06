// SPDX-License-Identifier: GPL-2.0-only
/* The perf.data reader, through all that is built on it: dump in each format, and rewriting. */
#include <sys/mman.h>

#include <pmuskid/dump.h>

#include "perfdata/rewrite.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static uint64_t flip(const struct perfdata_sample *sample, void *context)
{
	return sample->sample.time % 2 ? ~sample->sample.ip : sample->sample.ip;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("fuzz", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	FILE *nowhere = fopen("/dev/null", "we");
	g_autoptr(perfdata) data = NULL;

	g_assert_true(nowhere && write(fd, bytes, size) == (ssize_t)size);
	if (!pmuskid_dump(path, size % (PMUSKID_FORMAT_CSV + 1), nowhere) &&
	    !perfdata_open(path, &data))
		perfdata_rewrite(data, "/dev/null", json_true(), flip, NULL);
	fclose(nowhere);
	close(fd);
	return 0;
}
