/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names such as memcpy@plt for the stubs of an x86-64 file, which have no symbols. */
#ifndef PMUSKID_BINARY_PLT_H
#define PMUSKID_BINARY_PLT_H

#include "image.h"

void collect_plt(const struct dso_image *image, GArray *candidates);

#endif
