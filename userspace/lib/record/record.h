/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Recording, for a command that analyses the samples itself. */
#ifndef PMUSKID_RECORD_RECORD_H
#define PMUSKID_RECORD_RECORD_H

#include <pmuskid/record.h>

/*
 * As pmuskid_record(), but the command's standard output goes to standard error, and
 * options->output is unlinked as soon as it exists. The caller closes *@fd, which is open on that
 * file even after an error; it is -1 if the command did not start.
 */
[[nodiscard]] int record_to_unnamed_file(const struct pmuskid_record_options *options,
					 struct pmuskid_record_result *result, int *fd);

#endif
