/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Iteration over arrays, and the order of their elements. An array must not grow within its loop. */
#ifndef PMUSKID_BASE_ARRAY_H
#define PMUSKID_BASE_ARRAY_H

#include "common.h"

/* @item points to each of the @count elements of @array, which may be NULL. */
#define for_each_item(item, array, count) \
	for (typeof((array) + 0) item = (array); item && item < (array) + (count); item++)

/* The same for a GArray of @type. */
#define for_each_element(type, element, array)                              \
	for (type *element = (type *)(array)->data,                         \
		  *element##_end = element ? element + (array)->len : NULL; \
	     element != element##_end; element++)

/* @pointer is each element of a GPtrArray, none of which is NULL. */
#define for_each_pointer(type, pointer, array)                                            \
	for (typeof(type *) pointer, *pointer##_slot = (void *)(array)->pdata;            \
	     pointer##_slot && (void **)pointer##_slot < (array)->pdata + (array)->len && \
	     (pointer = *pointer##_slot);                                                 \
	     pointer##_slot++)

/* -1, 0 or 1, for ascending order */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
