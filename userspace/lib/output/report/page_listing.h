/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A function's source beside its disassembly, each linked to the other. */
#ifndef PMUSKID_OUTPUT_REPORT_PAGE_LISTING_H
#define PMUSKID_OUTPUT_REPORT_PAGE_LISTING_H

#include "correction/listing.h"
#include "page_context.h"

void add_listing(const struct page_context *context, const struct listing *listing);

#endif
