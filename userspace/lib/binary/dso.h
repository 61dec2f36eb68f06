/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A program, library, kernel or module that contains sampled addresses.
 *
 * Addresses are those that objdump shows. If the file cannot be found they are file offsets, and for
 * a kernel without vmlinux or anonymous memory they are run-time addresses. Each part is loaded on
 * first use, and nothing is fetched from the network. Results stay valid until the DSO is freed.
 */
#ifndef PMUSKID_DSO_H
#define PMUSKID_DSO_H

#include "debug_info.h"
#include "loader.h"
#include "symbols.h"

struct dso *dso_new(enum dso_kind kind, const char *path);
void dso_free(struct dso *dso);

/* Why @dso has no code, as a clause such as "is not an ELF file"; NULL if it has code. */
const char *dso_get_problem(struct dso *dso);

/* EM_X86_64 and so on; EM_NONE without a file. */
int dso_get_machine(struct dso *dso);

/* Whether the file of @dso is known to be older than @time. */
bool dso_is_older_than(struct dso *dso, struct timespec time);

/* The bytes from @address to the end of its segment, or NULL. The first requires an executable one. */
const uint8_t *dso_get_code(struct dso *dso, uint64_t address, size_t *size);
const uint8_t *dso_get_bytes(struct dso *dso, uint64_t address, size_t *size);

/* Run-time addresses from @start up to @end, which become DSO addresses by adding @bias */
struct dso_span {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
};

/*
 * @address is in a mapping of file offset @offset at @base. Sets the bias of @span, and narrows it
 * to the addresses that share that bias.
 */
void dso_translate(struct dso *dso, uint64_t base, uint64_t offset, uint64_t address,
		   struct dso_span *span);

#endif
