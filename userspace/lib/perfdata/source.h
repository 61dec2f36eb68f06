/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files behind an open recording. Private to this directory. */
#ifndef PMUSKID_PERFDATA_SOURCE_H
#define PMUSKID_PERFDATA_SOURCE_H

#include "format.h"
#include "recording.h"

/* The attribute and ids of an event, byte for byte as the file has them */
struct stored_event {
	GBytes *attr;
	GBytes *ids;
};

/* One of the files data.N in a directory from 'perf record --threads' */
struct part {
	int fd;
	uint64_t size;
};

struct perfdata_source {
	int fd;
	bool is_directory;
	GArray *parts;
	unsigned int part_index; /* 0 for the main file, n + 1 for data.n */
	uint64_t size;
	uint64_t data_start;
	uint64_t data_end;
	bool is_pipe;	     /* attributes and features come as records */
	bool is_unfinished;  /* the writer did not finalize the header */
	bool is_complete;    /* the header's data section lies within the file */
	bool has_timestamps; /* every record has a time */
	bool is_corrected;
	bool has_aux;

	GArray *stored_events;	   /* struct stored_event */
	GHashTable *event_by_id;   /* to its index plus one */
	GTree *file_versions;	   /* the entries of FEATURE_FILE_VERSIONS, by inode and time */
	uint64_t metadata_size;	   /* of the attribute and build-id records */
	GHashTable *member_counts; /* in a walk, the previous count of each group member by id */
	uint64_t total_dropped;
	uint64_t last_id;
	int last_event;
	GBytes *features[NR_FEATURES];
	GByteArray *build_ids; /* struct record_build_id and a name each, from a pipe */
};

/* Fails with -EBADMSG, and puts the file and the offset before pmuskid_error(). */
int fail_at_offset(const struct perfdata *data, uint64_t offset);
#define fail_malformed(data, offset, ...) \
	(pmuskid_set_error(__VA_ARGS__), fail_at_offset(data, offset), -EBADMSG)

/* Records that the file ends early, at @offset, and logs this once. */
void mark_truncated(struct perfdata *data, uint64_t offset);

/* Fails unless all @size bytes at @offset can be read. */
int source_read_bytes(const struct perfdata *data, void *buffer, size_t size, uint64_t offset);

/* Reads @section, which the caller has checked to lie within the file. */
int source_read_section(const struct perfdata *data, struct file_section section, GBytes **bytes);

/* The index of the event with this id, or -1. */
int find_event_by_id(const struct perfdata *data, uint64_t id);

#endif
