/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * A built-in ring-0 probe, on x86-64: a counter overflows while interrupts are disabled.
 *
 * The probe ("runway") is PMUSKID_RUNWAY_MASKED instructions, STI, and PMUSKID_RUNWAY_OPEN more.
 * The counter's NMI raises a maskable interrupt. A trial ("shot") gives the landings of both.
 */
#ifndef _UAPI_LINUX_PMUSKID_RUNWAY_H
#define _UAPI_LINUX_PMUSKID_RUNWAY_H

#include <linux/pmuskid.h>

#define PMUSKID_RUNWAY_MASKED 4096
#define PMUSKID_RUNWAY_OPEN 2048
#define PMUSKID_RUNWAY_STEP 2 /* bytes in each instruction; STI has one */

/**
 * struct pmuskid_runway_config - a runway session, for the calling thread
 * @counter: a hardware event as the perf back end takes it, not precise. It counts in ring 0
 */
struct pmuskid_runway_config {
	struct pmuskid_counter counter;
};

#define PMUSKID_RUNWAY_UNMASKED (1U << 0) /* a control: enable interrupts from the start */

/**
 * struct pmuskid_runway_shot - one trial
 * @period: in: events from arming, just before the probe, to the overflow; from 2 to
 *	PMUSKID_RUNWAY_MASKED
 * @flags: in: PMUSKID_RUNWAY_UNMASKED or 0
 * @start: out: the address of the probe's first instruction
 * @nmi: out: the NMI's landing, or 0 if none came
 * @maskable: out: the maskable interrupt's landing, or 0 if it was outside the probe
 */
struct pmuskid_runway_shot {
	__u32 period;
	__u32 flags;
	__aligned_u64 start;
	__aligned_u64 nmi;
	__aligned_u64 maskable;
};

/* Makes this file a runway session. The caller must be allowed kernel addresses. */
#define PMUSKID_IOC_RUNWAY _IOW(PMUSKID_IOC_MAGIC, 0x60, struct pmuskid_runway_config)
/* Only for the thread that created the session. */
#define PMUSKID_IOC_RUNWAY_SHOOT _IOWR(PMUSKID_IOC_MAGIC, 0x61, struct pmuskid_runway_shot)

#endif /* _UAPI_LINUX_PMUSKID_RUNWAY_H */
