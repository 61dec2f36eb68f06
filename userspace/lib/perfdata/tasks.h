/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The history of a recording's processes and threads: their mappings and their names. */
#ifndef PMUSKID_PERFDATA_TASKS_H
#define PMUSKID_PERFDATA_TASKS_H

#include "format.h"
#include "recording.h"
#include "space.h"

/* The pseudo-process whose mappings are the functions in the jitdump file of @pid */
#define JITDUMP_PID(pid) ((int32_t)((uint32_t)(pid) ^ 1U << 31))

/* Few mappings share a region, and the regions of a large program fit in the CPU cache. */
#define REGION_BITS 17
#define TRANSLATION_BITS 11

struct translation {
	struct valid_range valid;
	uint64_t bias;
	struct dso *dso;
	int32_t pid;
};

struct tasks {
	struct translation translation_cache[1 << TRANSLATION_BITS]; /* by process and region */
	/* The latest results, which spare a new process a search for each region of a mapping */
	struct translation recent_translations[4];
	unsigned int translation_count;

	GArray *changes;       /* until tasks_replay_changes() */
	GHashTable *processes; /* from a pid to its history of struct space */
	GHashTable *threads;   /* from a tid to its history of names */
	GPtrArray *spaces;
	GStringChunk *names;

	GPtrArray *dsos;
	GHashTable *dso_by_path; /* the latest of that path */
	GHashTable *dso_by_key;	 /* by path and build id or inode */
	uint64_t names_size;	 /* the memory that DSOs and thread names take, roughly */
	GHashTable *perf_maps;	 /* from a pid to its DSO_PERF_MAP, or NULL */
	struct dso *unknown;
	struct dso *kernel_dso;
	struct kernel_image kernel;
};

struct tasks *tasks_new(void);
void tasks_free(struct tasks *tasks);

/* Finds or creates the DSO with this path and identity. @id and @file_id may be NULL. */
struct dso *tasks_get_dso(struct tasks *tasks, enum dso_kind kind, const char *path,
			  const struct build_id *id, const struct file_id *file_id);

/* The DSO for the anonymous code of @pid, or NULL if it has no perf map file. */
struct dso *tasks_find_perf_map(struct tasks *tasks, int32_t pid);

/* Changes may come in any order. */
void tasks_add_mapping(struct tasks *tasks, int32_t pid, const struct mapping *mapping);
void tasks_add_rename(struct tasks *tasks, uint64_t time, int32_t tid, const char *name);
void tasks_add_exec(struct tasks *tasks, uint64_t time, int32_t pid);
void tasks_add_fork(struct tasks *tasks, uint64_t time, const struct record_fork *fork);

/* Applies the changes in time order. Only lookups may follow. */
void tasks_replay_changes(struct tasks *tasks);

const char *tasks_get_thread_name(struct tasks *tasks, int32_t tid, uint64_t time);

void tasks_translate(struct tasks *tasks, int32_t pid, uint64_t time, uint64_t address,
		     struct translation *translation);

static inline bool translation_applies(const struct translation *translation, int32_t pid,
				       uint64_t time, uint64_t address)
{
	const struct valid_range *valid = &translation->valid;

	return translation->pid == pid && address >= valid->start && address < valid->end &&
	       time >= valid->from && time < valid->until;
}

static inline struct location tasks_locate(struct tasks *tasks, int32_t pid, uint64_t time,
					   uint64_t address)
{
	struct translation *translation_cache;
	uint64_t key;

	if ((int64_t)address < 0)
		pid = KERNEL_PID;
	key = (address >> REGION_BITS) + ((uint64_t)pid << 32);
	translation_cache =
		&tasks->translation_cache[key * 0x9e3779b97f4a7c15ULL >> (64 - TRANSLATION_BITS)];
	if (G_UNLIKELY(!translation_applies(translation_cache, pid, time, address)))
		tasks_translate(tasks, pid, time, address, translation_cache);
	return (struct location){ translation_cache->dso, address + translation_cache->bias };
}

#endif
