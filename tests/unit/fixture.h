/* SPDX-License-Identifier: GPL-2.0-only */
/* Synthetic recordings of the test program's own code, and the reports that they give. */
#ifndef PMUSKID_TESTS_FIXTURE_H
#define PMUSKID_TESTS_FIXTURE_H

#include <link.h>

#include <glib/gstdio.h>

#include <pmuskid/event.h>
#include <pmuskid/report.h>

#include "result/json.h"

#define SKYLAKE "GenuineIntel,6,85,4"
#define ZEN_3 "AuthenticAMD,25,1,1"
#define UNKNOWN_CPU "CentaurHauls,7,59,0"
#define SANDY_BRIDGE "GenuineIntel,6,42,7"
#define KERNEL_ADDRESS 0xffffffff81000000

/* Assembly: a function, and the address of a label. */
#define FUNCTION(name, code)                                                                  \
	asm(".text; .p2align 4; .type " #name ", @function\n" #name ":" code "\n.size " #name \
	    ", . - " #name)
#define ADDRESS_OF(label)                                    \
	({                                                   \
		uint64_t at;                                 \
		asm("lea " #label "(%%rip), %0" : "=r"(at)); \
		at;                                          \
	})

struct fixture {
	GByteArray *bytes;
	struct perf_event_attr attr;
	uint64_t bias;
	uint64_t samples;
	uint64_t time;
	char *directory;
	char *path;
	char *calibration;
	struct pmuskid_report *report;
};

/* All but ip may be left out. */
struct sample_spec {
	uint64_t ip;
	uint64_t count;
	uint64_t landing;  /* or the user's address, for an ip in the kernel */
	uint64_t interval; /* since the previous sample; the period is 1000 */
	uint64_t caller;   /* a return address in the call chain */
	bool exact;
	bool counted;
	uint32_t overshoot;
	const struct perf_branch_entry *branches;
	uint64_t nr_branches;
};

static inline void append_word(struct fixture *fixture, uint64_t word)
{
	g_byte_array_append(fixture->bytes, (const guint8 *)&word, sizeof(word));
}

static inline void append_header(struct fixture *fixture, uint32_t type, uint16_t misc,
				 size_t words)
{
	append_word(fixture, type | (uint64_t)misc << 32 | (uint64_t)(words + 1) * 8 << 48);
}

static inline int map_program(struct dl_phdr_info *info, size_t, void *context)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	struct fixture *fixture = context;
	char name[PATH_MAX] = "";

	g_strlcpy(name, self, sizeof(name));
	fixture->bias = info->dlpi_addr;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		append_header(fixture, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			      4 + sizeof(name) / 8);
		append_word(fixture, 1 | 1ULL << 32);
		append_word(fixture, fixture->bias + segment->p_vaddr);
		append_word(fixture, segment->p_memsz);
		append_word(fixture, segment->p_offset);
		g_byte_array_append(fixture->bytes, (const guint8 *)name, sizeof(name));
	}
	return 1;
}

/* A recording in pipe form, of one event. */
static inline struct fixture fixture_create(const char *cpuid, struct perf_event_attr attr)
{
	struct fixture fixture = { .bytes = g_byte_array_new(), .attr = attr };
	struct {
		uint32_t size;
		char text[60];
	} string = { .size = sizeof(string.text) };

	fixture.attr.size = sizeof(attr);
	fixture.attr.sample_period = 1000;
	fixture.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				   PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
				   (attr.branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0);
	g_byte_array_append(fixture.bytes, (const guint8 *)"PERFILE2", 8);
	append_word(&fixture, 16);
	append_header(&fixture, 64, 0, sizeof(attr) / 8 + 1); /* PERF_RECORD_HEADER_ATTR */
	g_byte_array_append(fixture.bytes, (const guint8 *)&fixture.attr, sizeof(attr));
	append_word(&fixture, 1);
	append_header(&fixture, 80, 0, 1 + sizeof(string) / 8); /* PERF_RECORD_HEADER_FEATURE */
	append_word(&fixture, 9);				/* HEADER_CPUID */
	g_strlcpy(string.text, cpuid, sizeof(string.text));
	g_byte_array_append(fixture.bytes, (const guint8 *)&string, sizeof(string));
	dl_iterate_phdr(map_program, &fixture);
	fixture.directory = g_dir_make_tmp(NULL, NULL);
	fixture.path = g_build_filename(fixture.directory, "perf.data", NULL);
	return fixture;
}

static inline struct perf_event_attr make_user_attr(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .type = type, .config = config, .exclude_kernel = 1 };
}

static inline void fixture_add_samples(struct fixture *fixture, struct sample_spec spec)
{
	uint64_t landing = spec.landing ?: spec.ip;
	bool kernel = spec.ip >= KERNEL_ADDRESS, lbr = fixture->attr.branch_sample_type;

	for (uint64_t i = 0; i < MAX(spec.count, 1); i++) {
		append_header(fixture, PERF_RECORD_SAMPLE,
			      (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
				      (spec.exact ? PERF_RECORD_MISC_EXACT_IP : 0),
			      7 + 2 * kernel + !!spec.caller + lbr + 3 * spec.nr_branches);
		append_word(fixture, spec.ip);
		append_word(fixture, 1 | 1ULL << 32);
		fixture->samples++;
		append_word(fixture, fixture->time += MAX(spec.interval, 1));
		append_word(fixture, spec.counted ? (spec.overshoot + 1ULL) << 32 : 0);
		append_word(fixture, 2 + 2 * kernel + !!spec.caller);
		if (kernel) {
			append_word(fixture, PERF_CONTEXT_KERNEL);
			append_word(fixture, spec.ip);
		}
		append_word(fixture, landing >= KERNEL_ADDRESS && !kernel ? PERF_CONTEXT_KERNEL :
									    PERF_CONTEXT_USER);
		append_word(fixture, landing);
		if (spec.caller)
			append_word(fixture, spec.caller);
		if (lbr)
			append_word(fixture, spec.nr_branches);
		g_byte_array_append(fixture->bytes, (const guint8 *)spec.branches,
				    spec.nr_branches * sizeof(*spec.branches));
	}
}

#define ADD_SAMPLES(fixture, ...) fixture_add_samples(fixture, (struct sample_spec){ __VA_ARGS__ })
#define ADD_LANDINGS(fixture, label, n) ADD_SAMPLES(fixture, .ip = ADDRESS_OF(label), .count = (n))

/* A calibration whose skid is spread evenly. */
static inline void fixture_write_calibration(struct fixture *fixture, const char *cpuid,
					     const char *event, enum pmuskid_cause cause,
					     int min_skid, int max_skid)
{
	g_autoptr(pmuskid_dist) skid = pmuskid_dist_new("instructions");
	json_auto_t *json =
		result_new("measure", json_pack("{ssssss}", "cpuid", cpuid, "event", event, "cause",
						pmuskid_cause_name(cause)));

	for (int value = min_skid; value <= max_skid; value++)
		pmuskid_dist_add(skid, value, 100);
	json_object_set_new(json, "skid", dist_to_json(skid));
	g_free(fixture->calibration);
	fixture->calibration = g_build_filename(fixture->directory, "skid.json", NULL);
	g_assert_cmpint(json_dump_file(json, fixture->calibration, 0), ==, 0);
}

static inline int fixture_try_open_report(struct fixture *fixture)
{
	const char *calibrations[] = { fixture->calibration, NULL };
	struct pmuskid_report_options options = { .input = fixture->path,
						  .calibrations = calibrations };

	g_assert_true(g_file_set_contents_full(fixture->path, (const char *)fixture->bytes->data,
					       fixture->bytes->len, 0, 0600, NULL));
	g_clear_pointer(&fixture->report, pmuskid_report_close);
	return pmuskid_report_open(&options, &fixture->report);
}

/* Opens the report, and checks that every sample is accounted for. */
static inline void fixture_open_report(struct fixture *fixture)
{
	uint64_t raw = 0, assigned = 0;
	struct pmuskid_blame row;

	if (fixture_try_open_report(fixture))
		g_error("%s", pmuskid_error());
	for (size_t i = 0; pmuskid_report_get(fixture->report, i, &row); i++) {
		raw += row.raw;
		assigned += row.corrected + row.ambiguous;
	}
	g_assert_cmpuint(raw, ==, fixture->samples);
	g_assert_cmpuint(assigned, ==, fixture->samples);
}

static inline struct pmuskid_blame fixture_get_row(const struct fixture *fixture, uint64_t ip)
{
	struct pmuskid_blame row;

	for (size_t i = 0; pmuskid_report_get(fixture->report, i, &row); i++) {
		if (row.address == ip - fixture->bias)
			return row;
	}
	return (struct pmuskid_blame){ 0 };
}

static inline char *fixture_format_attribution(const struct fixture *fixture, uint64_t ip)
{
	struct pmuskid_blame row = fixture_get_row(fixture, ip);

	return g_strdup_printf("%" PRIu64 " %s", row.corrected,
			       pmuskid_evidence_name(row.evidence));
}

#define ASSERT_ATTRIBUTED(fixture, label, count, evidence_name)                                   \
	do {                                                                                      \
		g_autofree char *expected = g_strdup_printf("%d %s", count, evidence_name);       \
		g_autofree char *actual = fixture_format_attribution(fixture, ADDRESS_OF(label)); \
		g_assert_cmpstr(actual, ==, expected);                                            \
	} while (0)
#define ASSERT_NOT_ATTRIBUTED(fixture, label) \
	g_assert_cmpuint(fixture_get_row(fixture, ADDRESS_OF(label)).corrected, ==, 0)

static inline json_t *fixture_get_json(const struct fixture *fixture)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	pmuskid_report_print(fixture->report, PMUSKID_FORMAT_JSON, 0, out);
	fclose(out);
	return json_loads(text, 0, NULL);
}

static inline void fixture_clear(struct fixture *fixture)
{
	pmuskid_report_close(fixture->report);
	g_byte_array_unref(fixture->bytes);
	if (fixture->calibration)
		g_unlink(fixture->calibration);
	g_unlink(fixture->path);
	g_rmdir(fixture->directory);
	g_free(fixture->calibration);
	g_free(fixture->path);
	g_free(fixture->directory);
}

typedef struct fixture owned_fixture;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_fixture, fixture_clear)

#endif
