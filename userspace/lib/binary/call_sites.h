/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The call instructions of a function. */
#ifndef PMUSKID_BINARY_CALL_SITES_H
#define PMUSKID_BINARY_CALL_SITES_H

#include "dso.h"
#include "insn.h"

/* The direct and indirect calls in @function of @dso, by address. @dso owns the array. */
const struct insn *dso_get_call_sites(struct dso *dso, const struct symbol *function,
				      size_t *count);

#endif
