/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An address space over time: which mapping held an address at a given moment. */
#ifndef PMUSKID_PERFDATA_SPACE_H
#define PMUSKID_PERFDATA_SPACE_H

#include "binary/dso.h"

struct mapping {
	uint64_t time;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
};

/* The addresses and times for which a lookup result is valid. Upper bounds are exclusive. */
struct valid_range {
	uint64_t start;
	uint64_t end;
	uint64_t from;
	uint64_t until;
};

/* The new space inherits the mappings that @parent, which may be NULL, had at @fork_time. */
struct space *space_new(struct space *parent, uint64_t fork_time);
void space_free(struct space *space);

/* Call in time order, before the first lookup. A mapping hides the earlier ones that it overlaps. */
void space_add(struct space *space, const struct mapping *mapping);

/* The mapping of @address at @time, or NULL. Narrows @valid in both cases. */
const struct mapping *space_find(struct space *space, uint64_t address, uint64_t time,
				 struct valid_range *valid);

#endif
