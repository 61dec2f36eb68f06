/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Locating and opening the file behind a DSO. */
#ifndef PMUSKID_BINARY_LOADER_H
#define PMUSKID_BINARY_LOADER_H

#include "dso_info.h"
#include "jit.h"

/* Opens the file on the first call. */
struct dso_image *dso_get_image(struct dso *dso);

/* The functions of a DSO_JITDUMP, and the timestamp from which their times count. */
const struct jit_function *dso_get_jit_functions(struct dso *dso, size_t *count,
						 uint64_t *start_time);

#endif
