// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A segment tree over the intervals between all mappings' bounds. A mapping is listed, in time
 * order, at the few nodes that make up its range; a lookup takes the latest on the way from its
 * leaf to the root. A JIT that remaps its code a million times thus costs no more than a logarithm.
 */
#include "space.h"
#include "binary/search.h"

#define MAX_TEXT_MAPPINGS 4

struct node_entry {
	uint64_t time;
	const struct mapping *mapping;
};

struct space {
	struct space *parent;
	uint64_t fork_time;
	GArray *mappings;			/* NULL while there are none */
	struct mapping text[MAX_TEXT_MAPPINGS]; /* of the first file, which is the main program */
	size_t text_count;

	/* Built by the first lookup. Leaf i is node bound_count + i, and starts at bounds[i]. */
	uint64_t *bounds;
	size_t bound_count;
	size_t *list_starts; /* node n has the entries from list_starts[n] up to list_starts[n + 1] */
	struct node_entry *lists;
};

struct space *space_new(struct space *parent, uint64_t fork_time)
{
	struct space *space = g_new0(struct space, 1);

	if (parent) {
		memcpy(space->text, parent->text, sizeof(space->text));
		space->text_count = parent->text_count;
	}
	/* Skip a parent without mappings of its own, so that a chain of forks keeps lookups short. */
	if (parent && !parent->mappings) {
		fork_time = parent->fork_time;
		parent = parent->parent;
	}
	space->parent = parent;
	space->fork_time = fork_time;
	return space;
}

void space_free(struct space *space)
{
	if (space->mappings)
		g_array_unref(space->mappings);
	g_free(space->bounds);
	g_free(space->list_starts);
	g_free(space->lists);
	g_free(space);
}

/*
 * To get huge pages, a program may copy its text to anonymous memory at the same address. Only the
 * main program is treated so: a library may have been unmapped, which no record shows.
 */
static void restore_text(struct space *space, const struct mapping *anonymous)
{
	for (size_t i = 0; i < space->text_count; i++) {
		struct mapping text = space->text[i];

		text.time = anonymous->time;
		if (text.start < anonymous->end && anonymous->start < text.end)
			g_array_append_val(space->mappings, text);
	}
}

void space_add(struct space *space, const struct mapping *mapping)
{
	if (!space->mappings)
		space->mappings = g_array_new(FALSE, FALSE, sizeof(*mapping));
	g_array_append_vals(space->mappings, mapping, 1);
	if (mapping->dso->kind == DSO_FILE && space->text_count < MAX_TEXT_MAPPINGS &&
	    (!space->text_count || mapping->dso == space->text[0].dso))
		space->text[space->text_count++] = *mapping;
	else if (mapping->dso->kind == DSO_ANONYMOUS || mapping->dso->kind == DSO_PERF_MAP)
		restore_text(space, mapping);
}

/* Of equal bounds the last is chosen, which skips the empty intervals between them. */
static size_t find_leaf(const struct space *space, uint64_t address)
{
	return count_keys_up_to(space->bounds, space->bound_count, sizeof(uint64_t), address) - 1;
}

static void add_to_node(struct space *space, size_t node, const struct mapping *mapping)
{
	if (space->lists)
		space->lists[--space->list_starts[node]] =
			(struct node_entry){ mapping->time, mapping };
	else
		space->list_starts[node]++;
}

/* The first call counts each node's mappings. The second fills the lists, from the back. */
static void distribute_mappings(struct space *space)
{
	for (size_t i = space->mappings->len; i--;) {
		const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, i);
		size_t low = space->bound_count + find_leaf(space, mapping->start);
		size_t high = space->bound_count + find_leaf(space, mapping->end);

		for (; low < high; low /= 2, high /= 2) {
			if (low % 2)
				add_to_node(space, low++, mapping);
			if (high % 2)
				add_to_node(space, --high, mapping);
		}
	}
}

static void build_tree(struct space *space)
{
	const struct mapping *mappings = (const void *)space->mappings->data;
	size_t count = space->mappings->len, node_count;

	space->bound_count = 2 * count + 1;
	space->bounds = g_new0(uint64_t, space->bound_count);
	for (size_t i = 0; i < count; i++) {
		space->bounds[2 * i + 1] = mappings[i].start;
		space->bounds[2 * i + 2] = mappings[i].end;
	}
	qsort(space->bounds, space->bound_count, sizeof(uint64_t), compare_keys);

	node_count = 2 * space->bound_count;
	space->list_starts = g_new0(size_t, node_count + 1);
	distribute_mappings(space);
	for (size_t node = 1; node <= node_count; node++)
		space->list_starts[node] += space->list_starts[node - 1];
	space->lists = g_new0(struct node_entry, space->list_starts[node_count] + 1);
	distribute_mappings(space);
}

static const struct mapping *find_own_mapping(struct space *space, uint64_t address, uint64_t time,
					      struct valid_range *valid)
{
	const struct mapping *latest = NULL;
	size_t leaf;

	if (!space->mappings)
		return NULL;
	if (!space->bounds)
		build_tree(space);
	leaf = find_leaf(space, address);
	valid->start = MAX(valid->start, space->bounds[leaf]);
	if (leaf + 1 < space->bound_count)
		valid->end = MIN(valid->end, space->bounds[leaf + 1]);

	for (size_t node = space->bound_count + leaf; node; node /= 2) {
		const struct node_entry *list = space->lists + space->list_starts[node];
		size_t count = space->list_starts[node + 1] - space->list_starts[node];
		size_t earlier_count = count_keys_up_to(list, count, sizeof(*list), time);

		if (earlier_count < count)
			valid->until = MIN(valid->until, list[earlier_count].time);
		if (earlier_count && (!latest || list[earlier_count - 1].mapping > latest))
			latest = list[earlier_count - 1].mapping;
	}
	if (latest)
		valid->from = MAX(valid->from, latest->time);
	return latest;
}

const struct mapping *space_find(struct space *space, uint64_t address, uint64_t time,
				 struct valid_range *valid)
{
	const struct mapping *mapping = find_own_mapping(space, address, time, valid);
	uint64_t from = valid->from, until = valid->until;

	/* Mappings that an ancestor added after the fork do not limit the valid interval. */
	for (; !mapping && space->parent; space = space->parent)
		mapping = find_own_mapping(space->parent, address, space->fork_time, valid);
	valid->from = from;
	valid->until = until;
	return mapping;
}
