// SPDX-License-Identifier: LGPL-2.1-or-later
/* Changes arrive per CPU, so they are sorted by time and then replayed into histories. */
#include "tasks.h"
#include "binary/search.h"

enum change_type {
	CHANGE_MAP,
	CHANGE_RENAME,
	CHANGE_EXEC,
	CHANGE_NEW_PROCESS,
	CHANGE_NEW_THREAD,
};

struct change {
	struct mapping mapping; /* other changes use only its time */
	enum change_type type;
	int32_t id;
	union {
		int32_t parent;
		char *name;
	};
};

/* One entry of a history. Ids are reused, so a history may span several tasks. */
struct history_entry {
	uint64_t from;
	void *value;
};

struct tasks *tasks_new(void)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->changes = g_array_new(FALSE, FALSE, sizeof(struct change));
	tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	tasks->spaces = g_ptr_array_new_with_free_func((GDestroyNotify)space_free);
	tasks->names = g_string_chunk_new(1024);
	tasks->dsos = g_ptr_array_new_with_free_func((GDestroyNotify)dso_free);
	tasks->dso_by_path = g_hash_table_new(g_str_hash, g_str_equal);
	tasks->dso_by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	tasks->perf_maps = g_hash_table_new(NULL, NULL);
	tasks->unknown = tasks_get_dso(tasks, DSO_UNKNOWN, "[unknown]", NULL, NULL);
	tasks->kernel_dso = tasks_get_dso(tasks, DSO_KERNEL, KERNEL_NAME, NULL, NULL);
	tasks_add_rename(tasks, 0, 0, "swapper");
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	g_array_unref(tasks->changes);
	g_hash_table_unref(tasks->processes);
	g_hash_table_unref(tasks->threads);
	g_ptr_array_unref(tasks->spaces);
	g_string_chunk_free(tasks->names);
	g_hash_table_unref(tasks->dso_by_path);
	g_hash_table_unref(tasks->dso_by_key);
	g_ptr_array_unref(tasks->dsos);
	g_hash_table_unref(tasks->perf_maps);
	g_free(tasks->kernel.kcore_directory);
	g_free(tasks->kernel.anchor);
	g_free(tasks->kernel.kallsyms);
	g_free(tasks);
}

static char *make_dso_key(enum dso_kind kind, const char *path, const struct build_id *id,
			  uint64_t inode, uint64_t generation)
{
	g_autofree char *id_text = id ? build_id_format(id) : NULL;

	return g_strdup_printf("%d %s %" PRIx64 " %" PRIx64 " %s", kind, id_text ?: "", inode,
			       generation, path);
}

struct dso *tasks_get_dso(struct tasks *tasks, enum dso_kind kind, const char *path,
			  const struct build_id *id, const struct file_id *file_id)
{
	const struct file_id file = file_id && !id ? *file_id : (struct file_id){};
	g_autofree char *key = make_dso_key(kind, path, id, file.inode, 0);
	struct dso *dso = g_hash_table_lookup(tasks->dso_by_key, key);

	/* A mapping that was synthesized from /proc has no generation, and matches any. */
	if (dso && file.generation && dso->file_id.generation &&
	    file.generation != dso->file_id.generation) {
		g_free(key);
		key = make_dso_key(kind, path, id, file.inode, file.generation);
		dso = g_hash_table_lookup(tasks->dso_by_key, key);
	}
	if (!dso) {
		dso = dso_new(kind, path);
		dso->index = tasks->dsos->len;
		dso->kernel = &tasks->kernel;
		dso->build_id = id ? *id : (struct build_id){};
		tasks->names_size += sizeof(*dso) + 2 * strlen(key);
		g_ptr_array_add(tasks->dsos, dso);
		g_hash_table_insert(tasks->dso_by_key, g_steal_pointer(&key), dso);
	}
	if (!dso->file_id.generation)
		dso->file_id = file;
	g_hash_table_insert(tasks->dso_by_path, dso->path, dso);
	return dso;
}

struct dso *tasks_find_perf_map(struct tasks *tasks, int32_t pid)
{
	g_autofree char *path = NULL;
	void *dso;

	if (g_hash_table_lookup_extended(tasks->perf_maps, GINT_TO_POINTER(pid), NULL, &dso))
		return dso;
	path = jit_find_perf_map(pid);
	dso = path ? tasks_get_dso(tasks, DSO_PERF_MAP, path, NULL, NULL) : NULL;
	g_hash_table_insert(tasks->perf_maps, GINT_TO_POINTER(pid), dso);
	return dso;
}

static void add_change(struct tasks *tasks, struct change change)
{
	g_array_append_val(tasks->changes, change);
}

void tasks_add_mapping(struct tasks *tasks, int32_t pid, const struct mapping *mapping)
{
	add_change(tasks, (struct change){ .mapping = *mapping, .type = CHANGE_MAP, .id = pid });
}

void tasks_add_rename(struct tasks *tasks, uint64_t time, int32_t tid, const char *name)
{
	tasks->names_size += strlen(name);
	add_change(tasks,
		   (struct change){ .mapping.time = time,
				    .type = CHANGE_RENAME,
				    .id = tid,
				    .name = g_string_chunk_insert_const(tasks->names, name) });
}

void tasks_add_exec(struct tasks *tasks, uint64_t time, int32_t pid)
{
	add_change(tasks, (struct change){ .mapping.time = time, .type = CHANGE_EXEC, .id = pid });
}

void tasks_add_fork(struct tasks *tasks, uint64_t time, const struct record_fork *fork)
{
	struct change change = {
		.mapping.time = time,
		.type = CHANGE_NEW_THREAD,
		.id = fork->tid,
		.parent = fork->parent_tid,
	};

	add_change(tasks, change);
	/* With FORK_EXEC, perf describes a task that was already running. Its mappings follow. */
	if (fork->pid == fork->parent_pid || fork->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		return;
	change.type = CHANGE_NEW_PROCESS;
	change.id = fork->pid;
	change.parent = fork->parent_pid;
	add_change(tasks, change);
}

static void append_history(GHashTable *histories, int32_t id, uint64_t from, void *value)
{
	GArray *history = g_hash_table_lookup(histories, GINT_TO_POINTER(id));
	const struct history_entry history_entry = { from, value };

	if (!history) {
		history = g_array_sized_new(FALSE, FALSE, sizeof(history_entry), 2);
		g_hash_table_insert(histories, GINT_TO_POINTER(id), history);
	}
	g_array_append_val(history, history_entry);
}

/* The value at time @time, or NULL. Narrows the times of @valid, if that is given. */
static void *find_in_history(GHashTable *histories, int32_t id, uint64_t time,
			     struct valid_range *valid)
{
	const GArray *history = g_hash_table_lookup(histories, GINT_TO_POINTER(id));
	const struct history_entry *entries;
	size_t earlier_count;

	if (!history)
		return NULL;
	entries = (const void *)history->data;
	earlier_count = count_keys_up_to(entries, history->len, sizeof(*entries), time);
	if (valid && earlier_count < history->len)
		valid->until = MIN(valid->until, entries[earlier_count].from);
	if (valid && earlier_count)
		valid->from = MAX(valid->from, entries[earlier_count - 1].from);
	return earlier_count ? entries[earlier_count - 1].value : NULL;
}

static struct space *create_space(struct tasks *tasks, int32_t pid, uint64_t time,
				  struct space *parent)
{
	struct space *space = space_new(parent, time);

	g_ptr_array_add(tasks->spaces, space);
	append_history(tasks->processes, pid, time, space);
	return space;
}

static void replay_change(struct tasks *tasks, const struct change *change)
{
	uint64_t time = change->mapping.time;
	struct space *space;

	switch (change->type) {
	case CHANGE_MAP:
		space = find_in_history(tasks->processes, change->id, time, NULL);
		space_add(space ?: create_space(tasks, change->id, time, NULL), &change->mapping);
		break;
	case CHANGE_EXEC:
		create_space(tasks, change->id, time, NULL);
		break;
	case CHANGE_NEW_PROCESS:
		create_space(tasks, change->id, time,
			     find_in_history(tasks->processes, change->parent, time, NULL));
		break;
	case CHANGE_RENAME:
		append_history(tasks->threads, change->id, time, change->name);
		break;
	case CHANGE_NEW_THREAD:
		append_history(tasks->threads, change->id, time,
			       find_in_history(tasks->threads, change->parent, time, NULL));
		break;
	}
}

void tasks_replay_changes(struct tasks *tasks)
{
	/* The sort is stable, so records of the same time keep the file's order. */
	g_array_sort(tasks->changes, compare_keys);
	for (size_t i = 0; i < tasks->changes->len; i++)
		replay_change(tasks, &g_array_index(tasks->changes, struct change, i));
	g_free(g_array_steal(tasks->changes, NULL));
}

const char *tasks_get_thread_name(struct tasks *tasks, int32_t tid, uint64_t time)
{
	return find_in_history(tasks->threads, tid, time, NULL);
}

static const struct mapping *find_mapping(struct tasks *tasks, int32_t pid, uint64_t time,
					  uint64_t address, struct valid_range *valid)
{
	struct space *space = find_in_history(tasks->processes, pid, time, valid);

	return space ? space_find(space, address, time, valid) : NULL;
}

static struct translation find_translation(struct tasks *tasks, int32_t pid, uint64_t time,
					   uint64_t address)
{
	bool is_upper_half = (int64_t)address < 0;
	struct valid_range valid = {
		.start = is_upper_half ? 1ULL << 63 : 0,
		.end = is_upper_half ? UINT64_MAX : 1ULL << 63,
		.until = UINT64_MAX,
	};
	struct mapping unmapped = { .dso = is_upper_half ? tasks->kernel_dso : tasks->unknown };
	const struct mapping *mapping = find_mapping(tasks, pid, time, address, &valid);
	struct dso_span span;

	/* A JIT compiler maps its code area again at each mprotect(), which must not hide functions. */
	if (mapping && (mapping->dso->kind == DSO_ANONYMOUS || mapping->dso->kind == DSO_PERF_MAP))
		mapping = find_mapping(tasks, JITDUMP_PID(pid), time, address, &valid) ?: mapping;
	/* A 32-bit kernel is not in the upper half. One whose addresses were hidden starts at 0. */
	if (!mapping && pid != KERNEL_PID)
		mapping = find_mapping(tasks, KERNEL_PID, time, address, &valid);
	if (!mapping || (mapping->dso->kind == DSO_KERNEL && !mapping->start))
		mapping = &unmapped;

	span = (struct dso_span){ valid.start, valid.end, 0 };
	dso_translate(mapping->dso, mapping->start, mapping->offset, address, &span);
	valid.start = span.start;
	valid.end = span.end;
	return (struct translation){ valid, span.bias, mapping->dso, pid };
}

void tasks_translate(struct tasks *tasks, int32_t pid, uint64_t time, uint64_t address,
		     struct translation *translation)
{
	struct translation *recent = tasks->recent_translations;
	const size_t count = G_N_ELEMENTS(tasks->recent_translations);

	for (size_t i = 0; i < count; i++) {
		if (translation_applies(&recent[i], pid, time, address)) {
			*translation = recent[i];
			return;
		}
	}
	*translation = find_translation(tasks, pid, time, address);
	recent[tasks->translation_count++ % count] = *translation;
}
