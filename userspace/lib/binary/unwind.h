/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stack unwinding by call frame information, one frame at a time. */
#ifndef PMUSKID_BINARY_UNWIND_H
#define PMUSKID_BINARY_UNWIND_H

#include "dso.h"

/* DWARF register numbers. arm64 has the most: X0 to X30, and SP. */
#define UNWIND_REGISTER_COUNT 32

struct unwind_state {
	int machine;
	uint64_t ip;
	bool is_return_address; /* otherwise @ip is an interrupted instruction */
	uint64_t registers[UNWIND_REGISTER_COUNT];
	/* The part of the stack that was recorded */
	const uint8_t *stack;
	uint64_t stack_address;
	size_t stack_size;
};

/*
 * Replaces @state, whose IP is @address in @dso, by the caller's. Code without call frame
 * information is assumed to keep a frame pointer. Returns false if no caller can be found.
 */
bool unwind_frame(struct dso *dso, uint64_t address, struct unwind_state *state);

/* Whether the frame pointer still, or again, belongs to the caller at @address of @dso */
bool unwind_lacks_frame_record(struct dso *dso, uint64_t address);

/* Whether the same registers give the same caller at both addresses of @dso */
bool unwind_has_same_frame(struct dso *dso, uint64_t address, uint64_t other_address);

#endif
