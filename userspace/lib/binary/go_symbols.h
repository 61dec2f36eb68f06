/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Functions of a stripped Go program, from the table that its runtime uses for tracebacks. */
#ifndef PMUSKID_BINARY_GO_SYMBOLS_H
#define PMUSKID_BINARY_GO_SYMBOLS_H

#include "image.h"

void collect_go_functions(const struct dso_image *image, GArray *candidates);

#endif
