// SPDX-License-Identifier: GPL-2.0-only
/* Files made by the writer, and pipes made by hand, read back whole, cut short and damaged. */
#include <sys/mman.h>

#include <zstd.h>

#include "perfdata/callchain.h"
#include "perfdata/rewrite.h"
#include "perfdata/writer.h"

#define BASE 0x400000
#define PID 42

static const struct perf_event_attr attr = {
	.size = sizeof(attr),
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
	.sample_period = 100,
	.sample_id_all = 1,
};

struct test_sample {
	struct perf_event_header header;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, nr, chain[3];
};

static GString *notices;
static char *path;

static void keep_notice(const char *text)
{
	g_string_assign(notices, text);
}

#define APPEND(bytes, value) g_byte_array_append(bytes, (const void *)&(value), sizeof(value))

/* Two CPUs take turns with ten samples each. The one at time t is at BASE + t; the mapping is last. */
static GByteArray *make_records(size_t nr)
{
	const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };
	const struct {
		struct record_mmap mmap;
		char path[16];
		uint64_t ids, time;
	} map = { { { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(map) },
		    PID,
		    PID,
		    BASE,
		    1 << 20,
		    0 },
		  "/nonexistent",
		  0,
		  0 };
	GByteArray *records = g_byte_array_new();

	for (size_t i = 0; i < nr; i++) {
		uint64_t time = i / 20 * 20 + i % 10 * 2 + i / 10 % 2;
		const struct test_sample sample = {
			{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
			BASE + time,
			PID,
			PID,
			time,
			3,
			{ PERF_CONTEXT_USER, BASE + time, BASE },
		};

		APPEND(records, sample);
		if (i % 10 == 9)
			APPEND(records, round);
	}
	return APPEND(records, map);
}

static GByteArray *make_file(size_t nr, bool finish)
{
	g_autoptr(GByteArray) records = make_records(nr);
	json_auto_t *note =
		json_pack("{s[{ss ss}]}", "origins", "event", "mine", "cpuid", "Maker,1,2,3");
	const struct output_file_options options = { .path = path, .replaces_recording = true };
	g_autoptr(perfdata_writer) writer = NULL;
	char *bytes;
	gsize size;

	g_assert_cmpint(writer_open(&options, &writer), ==, 0);
	writer_add_event(writer, &attr, sizeof(attr), NULL, 0);
	g_byte_array_append(writer_get_feature(writer, FEATURE_ARCH), (const void *)"\4\0\0\0vax",
			    8);
	g_assert_cmpint(writer_begin(writer, note), ==, 0);
	g_assert_cmpint(writer_commit(writer), ==, 0);
	g_assert_cmpint(writer_append_bytes(writer, records->data, records->len), ==, 0);
	if (finish)
		g_assert_cmpint(writer_finish(writer, note), ==, 0);
	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return g_byte_array_new_take((uint8_t *)bytes, size);
}

/* With @type, the records are compressed in pieces that end in mid-record. */
static GByteArray *make_pipe(size_t nr, uint32_t type)
{
	const struct {
		char magic[8] __attribute__((__nonstring__));
		uint64_t size;
		struct perf_event_header header;
	} start = { RECORDING_MAGIC, PIPE_HEADER_SIZE, { RECORD_ATTR, 0, 8 + sizeof(attr) } };
	g_autoptr(GByteArray) records = make_records(nr);
	GByteArray *pipe = APPEND(APPEND(g_byte_array_new(), start), attr);
	size_t capacity = ZSTD_compressBound(records->len) + 8, size;
	g_autofree uint8_t *packed = g_malloc0(capacity);

	if (!type)
		return g_byte_array_append(pipe, records->data, records->len);
	size = ZSTD_compress(packed, capacity, records->data, records->len, 1);
	for (size_t at = 0; at < size; at += 40001) {
		uint64_t piece = MIN(size - at, 40001);
		size_t padded = type == RECORD_COMPRESSED2 ? (piece + 7) / 8 * 8 : piece;
		struct perf_event_header header = {
			type, 0, padded + (type == RECORD_COMPRESSED2 ? 16 : 8)
		};

		APPEND(pipe, header);
		if (type == RECORD_COMPRESSED2)
			APPEND(pipe, piece);
		g_byte_array_append(pipe, packed + at, padded);
	}
	return pipe;
}

static int open_bytes(const GByteArray *bytes, size_t size, struct perfdata **data)
{
	int fd = memfd_create("test", 0);

	g_string_truncate(notices, 0);
	g_assert_cmpint(write(fd, bytes->data, size), ==, size);
	return perfdata_open_fd(fd, "test", data);
}

struct expected {
	uint64_t next;
	uint64_t shift;
};

static int check_sorted(const struct perfdata_sample *sample, void *context)
{
	struct expected *expected = context;

	g_assert_cmpuint(sample->sample.time, ==, expected->next);
	g_assert_cmpstr(sample->ip.dso->path, ==, "/nonexistent");
	g_assert_cmphex(sample->ip.address, ==, expected->next++ + expected->shift);
	g_assert_cmphex(sample->sample.callchain[1], ==, sample->sample.ip);
	g_assert_cmphex(sample->sample.callchain[2], ==, BASE);
	return 0;
}

static void check_whole(struct perfdata *data, size_t nr, uint64_t shift)
{
	struct expected expected = { 0, shift };

	g_assert_cmpuint(data->samples, ==, nr);
	g_assert_cmpint(perfdata_walk_sorted(data, check_sorted, &expected), ==, 0);
	g_assert_cmpuint(expected.next, ==, nr);
}

static int count(const struct perfdata_sample *sample, void *total)
{
	++*(uint64_t *)total;
	return 0;
}

static uint64_t shift_by_three(const struct perfdata_sample *sample, void *context)
{
	return sample->sample.ip + 3;
}

/* Larger than the reader's window, so that records straddle it. */
static void test_form(const void *form)
{
	const size_t nr = 30000;
	int type = GPOINTER_TO_INT(form);
	g_autoptr(GByteArray) bytes = type < 0 ? make_file(nr, true) : make_pipe(nr, type);
	g_autoptr(perfdata) data = NULL;
	g_autoptr(perfdata) fixed = NULL;

	g_assert_cmpint(open_bytes(bytes, bytes->len, &data), ==, 0);
	check_whole(data, nr, 0);
	g_assert_cmpstr(data->events[0].name, ==, type < 0 ? "mine" : "cycles");

	unlink(path);
	g_assert_cmpint(perfdata_rewrite(data, path, json_true(), shift_by_three, NULL), ==, 0);
	g_assert_cmpint(perfdata_open(path, &fixed), ==, 0);
	check_whole(fixed, nr, 3);
	g_assert_true(json_is_true(json_object_get(fixed->note, "corrected")));
	g_assert_cmpstr(fixed->arch, ==, type < 0 ? "vax" : NULL);
	g_assert_cmpstr(notices->str, ==, "");
}

static void test_unfinished(void)
{
	g_autoptr(GByteArray) bytes = make_file(40, false);
	static const uint8_t zeroes[4096];
	g_autoptr(perfdata) data = NULL;

	APPEND(bytes, zeroes);
	g_assert_cmpint(open_bytes(bytes, bytes->len, &data), ==, 0);
	g_assert_true(data->truncated);
	g_assert_cmpstr(data->cpuid, ==, "Maker,1,2,3");
	check_whole(data, 40, 0);
}

static void test_every_cut(void)
{
	g_autoptr(GByteArray) bytes = make_file(9, true);
	const struct file_header *header = (const void *)bytes->data;

	for (size_t size = 0; size < bytes->len; size++) {
		g_autoptr(perfdata) data = NULL;
		int err = open_bytes(bytes, size, &data);
		uint64_t walked = 0;

		g_assert_cmpint(err, ==, size < header->data.offset ? -EBADMSG : 0);
		g_assert_nonnull(strstr(err ? pmuskid_error() : notices->str, "offset "));
		if (err)
			continue;
		g_assert_true(data->truncated);
		g_assert_cmpint(perfdata_walk(data, count, &walked), ==, 0);
		g_assert_cmpuint(walked, ==,
				 MIN((size - header->data.offset) / sizeof(struct test_sample), 9));
	}
}

static void test_damage(void)
{
	g_autoptr(GByteArray) bytes = make_file(9, true);
	uint64_t offset =
		((struct file_header *)bytes->data)->data.offset + 2 * sizeof(struct test_sample);
	g_autofree char *place = g_strdup_printf("at offset %" PRIu64 ":", offset);
	struct test_sample *third = (void *)(bytes->data + offset);
	g_autoptr(perfdata) data = NULL;
	uint64_t walked = 0;

	third->nr = 4;
	g_assert_cmpint(open_bytes(bytes, bytes->len, &data), ==, 0);
	g_assert_cmpint(perfdata_walk(data, count, &walked), ==, -EBADMSG);
	g_assert_nonnull(strstr(pmuskid_error(), place));

	third->header.size = 0;
	g_assert_cmpint(open_bytes(bytes, bytes->len, &data), ==, -EBADMSG);
	g_assert_nonnull(strstr(pmuskid_error(), place));

	((struct note_header *)(bytes->data + sizeof(struct file_header)))->version++;
	g_assert_cmpint(open_bytes(bytes, bytes->len, &data), ==, -EBADMSG);
	g_assert_nonnull(strstr(pmuskid_error(), "newer pmuskid"));
}

static void test_simpleperf_record(void)
{
	const struct perf_event_header record = { RECORD_SIMPLEPERF_FIRST + 1, 0, sizeof(record) };
	g_autoptr(GByteArray) pipe = make_pipe(40, 0);
	g_autoptr(perfdata) data = NULL;

	APPEND(pipe, record);
	g_assert_cmpint(open_bytes(pipe, pipe->len, &data), ==, 0);
	check_whole(data, 40, 0);
}

/* perf joins a sample to its deferred call chain by the cookie, which must therefore survive. */
static void test_deferred_callchain(void)
{
	const uint64_t cookie = 0x100000007;
	const struct test_sample sample = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) }, BASE, PID, PID, 1, 3,
		{ PERF_CONTEXT_USER, CONTEXT_USER_DEFERRED, cookie }
	};
	uint64_t deferred[] = {
		56ULL << 48 | RECORD_CALLCHAIN_DEFERRED, cookie, 2, BASE, BASE + 64, 0, 2
	};
	g_autoptr(GByteArray) pipe = make_pipe(0, 0);
	g_autoptr(perfdata) data = NULL;
	g_autofree char *output = NULL;
	size_t size;

	APPEND(APPEND(pipe, sample), deferred);
	g_assert_cmpint(open_bytes(pipe, pipe->len, &data), ==, 0);
	unlink(path);
	g_assert_cmpint(perfdata_rewrite(data, path, json_true(), shift_by_three, NULL), ==, 0);
	g_assert_true(g_file_get_contents(path, &output, &size, NULL));
	g_assert_nonnull(memmem(output, size, sample.chain, sizeof(sample.chain)));
	deferred[3] += 3;
	g_assert_nonnull(memmem(output, size, deferred, sizeof(deferred)));
}

static int check_vdso32(const struct perfdata_sample *sample, void *)
{
	g_assert_cmpstr(sample->ip.dso->path, ==, VDSO32_NAME);
	g_assert_cmpint(dso_get_machine(sample->ip.dso), !=, EM_X86_64);
	return 0;
}

static void test_vdso32(void)
{
	g_autoptr(GByteArray) pipe = make_pipe(1, 0);
	g_autoptr(perfdata) data = NULL;

	g_strlcpy(memmem(pipe->data, pipe->len, "/nonexistent", 12), "[vdso]", 12);
	g_assert_cmpint(open_bytes(pipe, pipe->len, &data), ==, 0);
	g_assert_cmpuint(data->samples, ==, 1);
	g_assert_cmpint(perfdata_walk(data, check_vdso32, NULL), ==, 0);
}

/* A pipe whose compressed records expand to @block_count times 4,096 copies of @record */
static int open_repeated(const void *record, size_t size, size_t block_count)
{
	g_autoptr(GByteArray) pipe = make_pipe(0, 0), block = g_byte_array_new();
	g_autoptr(perfdata) data = NULL;
	struct perf_event_header header = { .type = RECORD_COMPRESSED };
	uint8_t frame[4096];

	for (int i = 0; i < 4096; i++)
		g_byte_array_append(block, record, size);
	header.size =
		sizeof(header) + ZSTD_compress(frame, sizeof(frame), block->data, block->len, 3);
	while (block_count--)
		g_byte_array_append(APPEND(pipe, header), frame, header.size - sizeof(header));
	return open_bytes(pipe, pipe->len, &data);
}

static void test_limits(void)
{
	struct {
		struct record_comm comm;
		char name[4000];
	} record = { .comm.header = { PERF_RECORD_COMM, 0, sizeof(record.comm) + 8 } };

	g_assert_cmpint(open_repeated(&record, record.comm.header.size, 10), ==, 0);
	g_assert_cmpint(open_repeated(&record, record.comm.header.size, 2000), ==, -EFBIG);
	g_assert_nonnull(strstr(pmuskid_error(), "limit of 8000000 mapping and task records"));

	record.comm.header.size = sizeof(record);
	g_assert_cmpint(open_repeated(&record, sizeof(record), 4), ==, 0);
	g_assert_cmpint(open_repeated(&record, sizeof(record), 100), ==, -EFBIG);
	g_assert_nonnull(strstr(pmuskid_error(), "limit on zstd expansion"));
}

int main(int argc, char **argv)
{
	int status;

	g_test_init(&argc, &argv, NULL);
	close(g_file_open_tmp(NULL, &path, NULL));
	notices = g_string_new(NULL);
	pmuskid_set_notice(keep_notice);
	g_test_add_data_func("/perfdata/file", GINT_TO_POINTER(-1), test_form);
	g_test_add_data_func("/perfdata/pipe", NULL, test_form);
	g_test_add_data_func("/perfdata/compressed", GINT_TO_POINTER(RECORD_COMPRESSED), test_form);
	g_test_add_data_func("/perfdata/compressed2", GINT_TO_POINTER(RECORD_COMPRESSED2),
			     test_form);
	g_test_add_func("/perfdata/unfinished", test_unfinished);
	g_test_add_func("/perfdata/every-cut", test_every_cut);
	g_test_add_func("/perfdata/damage", test_damage);
	g_test_add_func("/perfdata/limits", test_limits);
	g_test_add_func("/perfdata/simpleperf-record", test_simpleperf_record);
	g_test_add_func("/perfdata/deferred-callchain", test_deferred_callchain);
	g_test_add_func("/perfdata/vdso32", test_vdso32);
	status = g_test_run();
	unlink(path);
	return status;
}
