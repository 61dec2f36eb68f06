/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Function bounds from the unwind tables, which stripping leaves in place. */
#ifndef PMUSKID_BINARY_EH_FRAME_H
#define PMUSKID_BINARY_EH_FRAME_H

#include "image.h"

void collect_eh_frame(const struct dso_image *image, GArray *candidates);

#endif
