/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of /dev/pmuskid, and its sampling sessions. The other session types are in
 * <linux/pmuskid_step.h>, <linux/pmuskid_time.h> and <linux/pmuskid_runway.h>.
 *
 * An open file owns at most one session, and closing its last copy disarms everything.
 *
 * Structures grow at the end. The module goes by the size in the ioctl number: it zero-fills a
 * shorter structure, and refuses a longer one with E2BIG unless the excess is zero. Reserved
 * fields and unknown flags must be zero (EINVAL).
 */
#ifndef _UAPI_LINUX_PMUSKID_H
#define _UAPI_LINUX_PMUSKID_H

#include <linux/ioctl.h>
#include <linux/perf_event.h>
#include <linux/types.h>

#define PMUSKID_DEVICE "/dev/pmuskid"

/* Raised only by a change that breaks callers. Additions show as feature bits. */
#define PMUSKID_ABI_VERSION 1

enum pmuskid_backend {
	PMUSKID_BACKEND_AUTO, /* library only */
	PMUSKID_BACKEND_PERF,
	PMUSKID_BACKEND_MSR,
	PMUSKID_BACKEND_USER, /* library only */
};

/* Why a request failed or a session was disarmed, in more detail than an errno. */
enum pmuskid_reason {
	PMUSKID_REASON_NONE,
	PMUSKID_REASON_NO_PMU,	   /* no counters that this back end can drive */
	PMUSKID_REASON_NEW_PMU,	   /* architectural PEBS or a newer IBS: msr leaves them to perf */
	PMUSKID_REASON_EVENT,	   /* no counter can count this event */
	PMUSKID_REASON_NO_PRECISE, /* no PEBS or IBS for this event */
	PMUSKID_REASON_NO_LBR,
	PMUSKID_REASON_PERIOD,	      /* outside the counter's range */
	PMUSKID_REASON_HELD_BY_PERF,  /* a perf event, perhaps the NMI watchdog's, has the PMU */
	PMUSKID_REASON_HELD_BY_MSR,   /* another msr session has it */
	PMUSKID_REASON_HELD_BY_OTHER, /* firmware or a raw-MSR tool has enabled a counter */
	PMUSKID_REASON_KVM,	      /* raw PEBS with kvm_intel loaded */
	PMUSKID_REASON_NMI_STORM,     /* interrupts left the CPU no time for work */
	PMUSKID_REASON_CAP_PERFMON,   /* CPU-wide, ring-0 or another user's task */
	PMUSKID_REASON_CAP_SYSLOG,    /* kernel addresses */
	PMUSKID_REASON_CAP_RAWIO,     /* raw MSRs */
	PMUSKID_REASON_LOCKDOWN,
	PMUSKID_REASON_MEMLOCK,	    /* the rings exceed RLIMIT_MEMLOCK */
	PMUSKID_REASON_UNSCHEDULED, /* perf found no counter for the pinned event */
	PMUSKID_REASON_NO_KPROBES,  /* PMUSKID_CONFIG_SIDEBAND could not register its kprobes */
};

#define PMUSKID_FEATURE_PERF (1ULL << 0)
#define PMUSKID_FEATURE_MSR (1ULL << 1)		/* this CPU has counters that msr can drive */
#define PMUSKID_FEATURE_MSR_PRECISE (1ULL << 2) /* and PEBS or IBS */
#define PMUSKID_FEATURE_MSR_LBR (1ULL << 3)
#define PMUSKID_FEATURE_KERNEL (1ULL << 4)     /* the caller may see kernel addresses */
#define PMUSKID_FEATURE_SIDEBAND (1ULL << 5)   /* PMUSKID_CONFIG_SIDEBAND is supported */
#define PMUSKID_FEATURE_EXACT (1ULL << 6)      /* pmuskid_config.exact_event is supported */
#define PMUSKID_FEATURE_LAZY_RINGS (1ULL << 7) /* PMUSKID_CONFIG_LAZY_RINGS is supported */

#define PMUSKID_NO_PEBS 0xffffffffU

/**
 * struct pmuskid_caps - what the module can do for the calling process
 * @version: PMUSKID_ABI_VERSION
 * @pebs_format: the CPU's PEBS record format, or PMUSKID_NO_PEBS
 * @features: PMUSKID_FEATURE_*
 * @msr_obstacle: why the msr back end is unavailable (enum pmuskid_reason). Perf events on other
 *	CPUs are detected only by PMUSKID_IOC_CONFIGURE
 * @msr_precise_obstacle: why PEBS or IBS is unavailable on the msr back end
 * @msr_holder: with PMUSKID_REASON_HELD_BY_MSR, the process that configured that session
 * @refusal: the enum pmuskid_reason of the last failed ioctl on this file, if it had one
 */
struct pmuskid_caps {
	__u32 version;
	__u32 pebs_format;
	__aligned_u64 features;
	__u32 msr_obstacle;
	__u32 msr_precise_obstacle;
	__s32 msr_holder;
	__u32 refusal;
};

#define PMUSKID_MAX_COUNTERS 4
#define PMUSKID_INDEX_FIXED 32 /* fixed counter n is PMUSKID_INDEX_FIXED + n */
#define PMUSKID_INDEX_IBS 64   /* AMD's op sampler; bit 19 of config counts ops, not cycles */

/**
 * struct pmuskid_counter - an event as one core type encodes it
 * @type: perf: perf_event_attr.type. msr: PERF_TYPE_RAW
 * @precise: perf_event_attr.precise_ip; msr takes any nonzero value to mean PEBS
 * @config: perf: perf_event_attr.config. msr: the event, umask, edge, invert and cmask bits
 * @config1: perf_event_attr.config1; msr: the load-latency threshold, if the event has one
 * @config2: perf_event_attr.config2; 0 for msr
 * @index: msr: the hardware counter. perf: PMUSKID_INDEX_IBS for the ibs_op PMU, else 0
 * @core_id: msr only: EAX of CPUID leaf 0x1A on the cores that this applies to, or 0 for all
 */
struct pmuskid_counter {
	__u32 type;
	__u32 precise;
	__aligned_u64 config;
	__aligned_u64 config1;
	__aligned_u64 config2;
	__u32 index;
	__u32 core_id;
};

#define PMUSKID_CONFIG_USER (1U << 0)	  /* count in user mode */
#define PMUSKID_CONFIG_KERNEL (1U << 1)	  /* count in kernel mode */
#define PMUSKID_CONFIG_CPUS (1U << 2)	  /* everything on the CPUs, in place of a task */
#define PMUSKID_CONFIG_THREADS (1U << 3)  /* the task's existing threads too */
#define PMUSKID_CONFIG_INHERIT (1U << 4)  /* and the threads and children to come */
#define PMUSKID_CONFIG_ON_EXEC (1U << 5)  /* start by itself at the task's next exec */
#define PMUSKID_CONFIG_BATCH (1U << 6)	  /* msr: many PEBS records an interrupt, no landings */
#define PMUSKID_CONFIG_PAIR (1U << 7)	  /* call chains contain only the interrupted IP */
#define PMUSKID_CONFIG_SIDEBAND (1U << 8) /* queue records for PMUSKID_IOC_SIDEBAND */
#define PMUSKID_CONFIG_SKID (1U << 9)	  /* exact sessions: overflow again on the sample's event */
/*
 * Allocate 384 KiB of each ring now, and the rest in the background once 64 KiB have been written.
 * If the writer fills the first part before then, samples are dropped and counted.
 */
#define PMUSKID_CONFIG_LAZY_RINGS (1U << 10)

/* Samples are PERF_RECORD_SAMPLE records. These are their mandatory and optional fields. */
#define PMUSKID_SAMPLE_ALWAYS \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define PMUSKID_SAMPLE_OPTIONAL                                                                   \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
	 PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_REGS_INTR)

/* PERF_SAMPLE_REGS_INTR: the general registers, IP and flags, as <asm/perf_regs.h> numbers them. */
#define PMUSKID_REGS_X86 0xff03ffULL
#define PMUSKID_REGS_ARM64 0x1ffffffffULL

/* PERF_SAMPLE_IDENTIFIER of counters[n]; far above the ids that perf hands out. */
#define PMUSKID_SAMPLE_ID(n) ((1ULL << 62) + (n))

/*
 * The reserved half of PERF_SAMPLE_CPU, which perf writes as zero and never reads, holds the
 * overshoot plus one (0: unknown) and flags. With PEBS the overshoot runs from the record.
 */
#define PMUSKID_EXTRA_OVERSHOOT 0x07ffffffU
#define PMUSKID_EXTRA_THROTTLED (1U << 27) /* counting paused after this sample */
#define PMUSKID_EXTRA_LATE (1U << 28)	   /* see pmuskid_stats.late */
#define PMUSKID_EXTRA_HIDDEN (1U << 29)	   /* kernel addresses and registers were zeroed */

/*
 * What the counters of an exact session count. They overflow a margin before each sample's event,
 * and the module steps the thread from the interrupt to that event. The sample has that instruction's
 * address and PERF_RECORD_MISC_EXACT_IP; its registers and call chain are those just before it.
 * If the module could not step to the event, the sample has the thread's current address and
 * PMUSKID_EXTRA_LATE, and its overshoot runs from the event that was missed.
 *
 * Such a session needs the perf back end, a task, user mode only, and counters that are not precise.
 */
enum pmuskid_exact_event {
	PMUSKID_EXACT_NONE,
	PMUSKID_EXACT_INSTRUCTIONS,
	PMUSKID_EXACT_BRANCHES,
	PMUSKID_EXACT_COND_BRANCHES,
};

/**
 * struct pmuskid_exact_data - PERF_SAMPLE_RAW of an exact session
 * @margin: events from the early overflow to the sample's event
 * @landing: the interrupted IP; 0 if it is hidden, or the thread was stepped from its last sample
 * @skid: -1, or with PMUSKID_CONFIG_SKID the instructions between the sample's own and the landing.
 *	@landing and the overshoot are then those of the second overflow, and the sample has no
 *	registers or callers
 * @reserved: 0
 */
struct pmuskid_exact_data {
	__u32 margin;
	__u64 landing;
	__s32 skid;
	__u32 reserved;
} __attribute__((packed));

/**
 * struct pmuskid_config - a sampling session
 * @backend: PMUSKID_BACKEND_PERF or PMUSKID_BACKEND_MSR
 * @flags: PMUSKID_CONFIG_*
 * @period: events between samples
 * @spread: each period is drawn from @period - @spread to @period + @spread; at most @period / 2
 * @sample_type: PMUSKID_SAMPLE_ALWAYS and any of PMUSKID_SAMPLE_OPTIONAL. In a precise sample
 *	the IP and registers are the record's, and the call chain starts at the landing
 * @cpus: address of a CPU bitmap, as for sched_setaffinity(); 0 for all. These CPUs get rings
 * @cpus_size: size of that bitmap in bytes
 * @pid: the task; 0 for the calling thread, and with PMUSKID_CONFIG_CPUS
 * @ring_size: bytes of data in each ring: a power of two from PMUSKID_MIN_RING to PMUSKID_MAX_RING
 * @wakeup: poll() returns once a ring holds this many bytes (0: any); at most half of @ring_size
 * @nr_counters: number of entries in @counters
 * @reserved: 0
 * @counters: the event's encoding for each core type
 * @exact_event: enum pmuskid_exact_event
 * @margin: of an exact session, up to PMUSKID_MAX_PERIOD; 0 for one that follows the overshoots
 */
struct pmuskid_config {
	__u32 backend;
	__u32 flags;
	__aligned_u64 period;
	__aligned_u64 spread;
	__aligned_u64 sample_type;
	__aligned_u64 cpus;
	__u32 cpus_size;
	__s32 pid;
	__u32 ring_size;
	__u32 wakeup;
	__u32 nr_counters;
	__u32 reserved;
	struct pmuskid_counter counters[PMUSKID_MAX_COUNTERS];
	__u32 exact_event;
	__u32 margin;
};

#define PMUSKID_MIN_RING (1U << 16)
#define PMUSKID_MAX_RING (1U << 28)
/* A user may lock this many bytes for each present CPU, in addition to a nonzero RLIMIT_MEMLOCK. */
#define PMUSKID_MEMLOCK_PER_CPU (516U << 10)
/* Old Intel counters take 31 bits, and one limit for all keeps scripts portable. */
#define PMUSKID_MAX_PERIOD 0x7fffffffULL

enum pmuskid_state {
	PMUSKID_STATE_STOPPED,
	PMUSKID_STATE_RUNNING,
	PMUSKID_STATE_DISARMED, /* by the module, permanently; poll() reports POLLERR */
};

/**
 * struct pmuskid_stats - totals since the session was configured
 * @state: enum pmuskid_state
 * @reason: why it was disarmed, or is not counting (enum pmuskid_reason)
 * @count: events counted
 * @time_enabled: nanoseconds for which the event was enabled
 * @time_running: nanoseconds for which it had a counter; less than @time_enabled if other perf
 *	users held the counters
 * @produced: samples taken; @delivered plus @dropped
 * @delivered: samples written to a ring
 * @dropped: samples for which the ring had no space
 * @lost: overflows whose interrupt never came
 * @late: interrupts that came after the counter had left the CPU; in an exact session, samples that
 *	are not exact
 * @throttled: times that counting was paused because interrupts came too fast
 * @dropped_sideband: mmap, comm, fork and exit records that were dropped for lack of space
 * @margin: the current margin of an exact session; the largest, if there are several core types
 * @reserved: 0
 */
struct pmuskid_stats {
	__u32 state;
	__u32 reason;
	__aligned_u64 count;
	__aligned_u64 time_enabled;
	__aligned_u64 time_running;
	__aligned_u64 produced;
	__aligned_u64 delivered;
	__aligned_u64 dropped;
	__aligned_u64 lost;
	__aligned_u64 late;
	__aligned_u64 throttled;
	__aligned_u64 dropped_sideband;
	__aligned_u64 margin;
	__aligned_u64 reserved[3];
};

#define PMUSKID_MIN_SIDEBAND_BUFFER 8192

/**
 * struct pmuskid_sideband_buffer - the destination of PMUSKID_IOC_SIDEBAND
 * @address: address of the buffer
 * @size: its size in bytes, from PMUSKID_MIN_SIDEBAND_BUFFER to INT_MAX
 */
struct pmuskid_sideband_buffer {
	__aligned_u64 address;
	__aligned_u64 size;
};

#define PMUSKID_IOC_MAGIC 0xBD

#define PMUSKID_IOC_CAPS _IOR(PMUSKID_IOC_MAGIC, 0x00, struct pmuskid_caps)
#define PMUSKID_IOC_STATS _IOR(PMUSKID_IOC_MAGIC, 0x01, struct pmuskid_stats)

/* Makes this file a sampling session, stopped. */
#define PMUSKID_IOC_CONFIGURE _IOW(PMUSKID_IOC_MAGIC, 0x10, struct pmuskid_config)
#define PMUSKID_IOC_START _IO(PMUSKID_IOC_MAGIC, 0x11)
/* With PMUSKID_CONFIG_INHERIT this detaches from existing children; a later start omits them. */
#define PMUSKID_IOC_STOP _IO(PMUSKID_IOC_MAGIC, 0x12)
/*
 * The argument is a CPU, the result a new descriptor to mmap() its ring through. That descriptor
 * keeps the memory alive, but not the session. The mapping is laid out as perf's: a struct
 * perf_event_mmap_page with data_offset, data_size, data_head and data_tail, then the data.
 */
#define PMUSKID_IOC_RING _IO(PMUSKID_IOC_MAGIC, 0x13)
/*
 * The argument is a period. Zeroes the count and starts the counter so that it overflows once, that
 * many events from now, and then not for PMUSKID_MAX_PERIOD more.
 * For sessions on a single thread or CPU that are not exact.
 */
#define PMUSKID_IOC_ARM _IO(PMUSKID_IOC_MAGIC, 0x14)
/*
 * The argument is a new mean for a period that varies; the spread keeps its proportion. Each
 * counter takes it up at its next overflow.
 */
#define PMUSKID_IOC_PERIOD _IO(PMUSKID_IOC_MAGIC, 0x15)
/*
 * Moves queued records to a buffer and returns their total size, which is 0 if there are none. They
 * are perf's MMAP2 (executable mappings only), COMM, FORK and EXIT records of the sampled tasks,
 * with a sample_id trailer. poll() reports POLLIN once the queue is a quarter full.
 */
#define PMUSKID_IOC_SIDEBAND _IOW(PMUSKID_IOC_MAGIC, 0x16, struct pmuskid_sideband_buffer)

/* Generic netlink shows sessions to monitoring clients. It controls nothing. */
#define PMUSKID_GENL_NAME "pmuskid"
#define PMUSKID_GENL_GROUP "changes"

enum pmuskid_command {
	PMUSKID_CMD_UNSPEC,
	PMUSKID_CMD_GET,    /* a dump of every session */
	PMUSKID_CMD_CHANGE, /* to the group: PMUSKID_ATTR_CHANGE and the public attributes */
};

enum pmuskid_change {
	PMUSKID_CHANGE_OPENED,
	PMUSKID_CHANGE_STARTED,
	PMUSKID_CHANGE_STOPPED,
	PMUSKID_CHANGE_THROTTLED,
	PMUSKID_CHANGE_DISARMED,
	PMUSKID_CHANGE_CLOSED,
};

enum pmuskid_attribute {
	PMUSKID_ATTR_UNSPEC,
	PMUSKID_ATTR_PAD,
	/* Public. */
	PMUSKID_ATTR_CHANGE,  /* u32 */
	PMUSKID_ATTR_ID,      /* u64 */
	PMUSKID_ATTR_KIND,    /* string */
	PMUSKID_ATTR_BACKEND, /* u32 */
	PMUSKID_ATTR_STATE,   /* u32 */
	PMUSKID_ATTR_REASON,  /* u32 */
	/* For the session's own user, and for CAP_PERFMON. */
	PMUSKID_ATTR_PID,     /* u32 */
	PMUSKID_ATTR_UID,     /* u32 */
	PMUSKID_ATTR_COMM,    /* string */
	PMUSKID_ATTR_TARGET,  /* u32; absent for whole CPUs */
	PMUSKID_ATTR_COUNTER, /* struct pmuskid_counter */
	PMUSKID_ATTR_PERIOD,  /* u64 */
	PMUSKID_ATTR_AGE,     /* u64 nanoseconds */
	PMUSKID_ATTR_STATS,   /* struct pmuskid_stats */
	PMUSKID_ATTR_END,
};

#endif /* _UAPI_LINUX_PMUSKID_H */
