/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_SAMPLE_SESSION_H
#define PMUSKID_SAMPLE_SESSION_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_sampler_type;

#endif
