/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Access to the module, for every session type. */
#ifndef PMUSKID_BACKEND_H
#define PMUSKID_BACKEND_H

#include <pmuskid/session.h>

#include "base/common.h"

bool is_kernel_locked_down(void);

/* Returns a descriptor of the device, or an error whose message names the cause. */
int device_open(struct pmuskid_caps *caps);

/* Resolves PMUSKID_BACKEND_AUTO and opens the device. For the user back end, *@fd is -1. */
int backend_choose(enum pmuskid_backend *backend, int *fd);

/* A short fixed name for an enum pmuskid_reason; NULL for none. */
const char *get_reason_name(unsigned int reason);

/* Fails with a reason's cause and remedy. @holder is pmuskid_caps.msr_holder, or 0. */
int fail_reason(unsigned int reason, pid_t holder);

/* Fails with the module's reason for the last ioctl on @fd, or else with errno. @fd may be -1. */
int fail_device(int fd, const char *what);

#endif
