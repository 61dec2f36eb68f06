/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a whole text file whose size is limited. */
#ifndef PMUSKID_BASE_INPUT_FILE_H
#define PMUSKID_BASE_INPUT_FILE_H

#include "common.h"

/*
 * Reads @path, which may be a pipe, into *@text without its UTF-8 byte order mark. Fails with -EFBIG
 * beyond @max_mib; @kind names the file's content in that message. Free with g_string_free().
 */
[[nodiscard]] int read_input_file(const char *path, const char *kind, size_t max_mib,
				  GString **text);

#endif
