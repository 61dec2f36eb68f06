/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of /dev/pmuskid for time net of interrupts, and for ticks.
 *
 * In these identifiers, a meter is a session that accounts for interrupts, a toll is the entry and
 * exit overhead of an interrupt, and a ledger is a breakdown of interrupt cost by class and source.
 */
#ifndef _UAPI_LINUX_PMUSKID_TIME_H
#define _UAPI_LINUX_PMUSKID_TIME_H

#include <linux/pmuskid.h>

/* Each cost is an array with these indices. A "known" mask has bit 1 << unit if it is valid. */
enum pmuskid_unit {
	PMUSKID_NS,
	PMUSKID_CYCLES,
	PMUSKID_INSTRUCTIONS,
	PMUSKID_EVENT, /* the additional event that the user selected */
	PMUSKID_UNITS,
};

/* The reasons for which a region does not have the CPU. */
enum pmuskid_class {
	PMUSKID_CLASS_IRQ,
	PMUSKID_CLASS_SOFTIRQ,
	PMUSKID_CLASS_NMI,
	PMUSKID_CLASS_PREEMPTED, /* switched out while runnable */
	PMUSKID_CLASS_BLOCKED,	 /* switched out until it was woken and ran again */
	PMUSKID_CLASSES,
};

/* x86 system vectors. Their numbers are above every device IRQ's. */
enum pmuskid_vector {
	PMUSKID_VECTOR_LOCAL_TIMER = 1 << 24,
	PMUSKID_VECTOR_RESCHEDULE,
	PMUSKID_VECTOR_CALL_FUNCTION,
	PMUSKID_VECTOR_CALL_FUNCTION_SINGLE,
	PMUSKID_VECTOR_IRQ_WORK,
	PMUSKID_VECTOR_PLATFORM,
	PMUSKID_VECTOR_THERMAL,
	PMUSKID_VECTOR_THRESHOLD,
	PMUSKID_VECTOR_DEFERRED_ERROR,
	PMUSKID_VECTOR_APIC_ERROR,
	PMUSKID_VECTOR_SPURIOUS,
	PMUSKID_VECTOR_END,
};

/* On PREEMPT_RT, the softirq number under which waking an IRQ or softirq thread is accounted. */
#define PMUSKID_SOFTIRQ_THREAD_WAKEUP (1 << 24)

/**
 * struct pmuskid_tally - the total cost of some interrupts, excluding those nested in them
 * @count: the number of interrupts
 * @cost: by unit, including their entry and exit overhead
 */
struct pmuskid_tally {
	__aligned_u64 count;
	__aligned_u64 cost[PMUSKID_UNITS];
};

/**
 * struct pmuskid_origin - the cost of one interrupt source
 * @type: PMUSKID_CLASS_IRQ or PMUSKID_CLASS_SOFTIRQ
 * @number: the IRQ number, an enum pmuskid_vector, or the softirq number
 * @tally: the source's count and cost
 */
struct pmuskid_origin {
	__u32 type;
	__u32 number;
	struct pmuskid_tally tally;
};

/**
 * struct pmuskid_ledger - a breakdown of interrupt cost. An array of sources follows it
 * @handlers: the measured part of @classes; the rest is calibrated entry and exit overhead
 * @uncertainty: the maximum error of the calibrated part, in either direction
 * @classes: by enum pmuskid_class, including sources that did not fit in the array
 * @nr_sources: array entries in use, in order of first appearance
 * @reserved: 0
 */
struct pmuskid_ledger {
	__aligned_u64 handlers[PMUSKID_UNITS];
	__aligned_u64 uncertainty[PMUSKID_UNITS];
	struct pmuskid_tally classes[PMUSKID_CLASSES];
	__u32 nr_sources;
	__u32 reserved;
};

#define PMUSKID_TIMING_SOURCES 10
#define PMUSKID_TOTAL_SOURCES 64

/**
 * struct pmuskid_timing - one call of a region. Interrupts cost @gross - @net
 * @known: the mask of valid units
 * @disturbed: nonzero if it was interrupted or switched out; else the kernel does not write @ledger
 * @gross: from begin to end, minus the cost of those calls. Counts exclude other tasks' events
 * @net: @gross minus the cost of interrupts and of time switched out
 * @ledger: the breakdown of @gross - @net
 * @sources: the interrupt sources of @ledger
 */
struct pmuskid_timing {
	__u32 known;
	__u32 disturbed;
	__aligned_u64 gross[PMUSKID_UNITS];
	__aligned_u64 net[PMUSKID_UNITS];
	struct pmuskid_ledger ledger;
	struct pmuskid_origin sources[PMUSKID_TIMING_SOURCES];
};

/* Bucket n < 64 holds the value n. Bucket 32s + m, m from 32 to 63, holds values from m << s. */
#define PMUSKID_BUCKETS 1024
#define PMUSKID_REGION_NAME 64

enum pmuskid_worst {
	PMUSKID_WORST_GROSS,
	PMUSKID_WORST_NET,
	PMUSKID_WORSTS,
};

/**
 * struct pmuskid_call_id - identifies a call of a region, so that it can be found in a log
 * @time: CLOCK_REALTIME nanoseconds at its end; 0 if unknown
 * @tid: its thread, in the process's PID namespace or for the kernel the initial one; 0 in a hard IRQ
 * @reserved: 0
 */
struct pmuskid_call_id {
	__aligned_u64 time;
	__s32 tid;
	__u32 reserved;
};

/**
 * struct pmuskid_region_stats - the statistics of all calls of a named region
 * @name: ends with a null byte
 * @known: the mask of valid units
 * @sequence: odd while @worst is being written
 * @count: the number of calls
 * @disturbed: the number of calls that were interrupted or switched out
 * @net: the sum of the net costs
 * @min: the minimum net cost of a call; all ones before the first call
 * @max: the maximum net cost of a call
 * @interrupts: the sum of gross minus net costs
 * @worst: the calls that took the most nanoseconds, by enum pmuskid_worst
 * @ledger: the sum of the calls' breakdowns
 * @sources: the interrupt sources of @ledger
 * @net_ns: a histogram of net durations; the last bucket holds all of 68 seconds or more
 * @gross_ns: a histogram of gross durations, with the same buckets
 * @worst_ids: the time and thread of each call in @worst
 * @reserved: 0
 */
struct pmuskid_region_stats {
	char name[PMUSKID_REGION_NAME];
	__u32 known;
	__u32 sequence;
	__aligned_u64 count;
	__aligned_u64 disturbed;
	__aligned_u64 net[PMUSKID_UNITS];
	__aligned_u64 min[PMUSKID_UNITS];
	__aligned_u64 max[PMUSKID_UNITS];
	__aligned_u64 interrupts[PMUSKID_UNITS];
	struct pmuskid_timing worst[PMUSKID_WORSTS];
	struct pmuskid_ledger ledger;
	struct pmuskid_origin sources[PMUSKID_TOTAL_SOURCES];
	__aligned_u64 net_ns[PMUSKID_BUCKETS];
	__aligned_u64 gross_ns[PMUSKID_BUCKETS];
	struct pmuskid_call_id worst_ids[PMUSKID_WORSTS];
	__aligned_u64 reserved[8];
};

/* The entry and exit paths, each of which has its own overhead. */
enum pmuskid_path {
	PMUSKID_PATH_TIMER,
	PMUSKID_PATH_VECTOR, /* x86's other vectors */
	PMUSKID_PATH_DEVICE,
	PMUSKID_PATH_SOFTIRQ,
	PMUSKID_PATH_NMI,
	PMUSKID_PATH_SWITCH, /* the scheduler's work around a preemption */
	PMUSKID_PATHS,
};

/**
 * struct pmuskid_toll - the overhead of one entry and exit, outside the tracepoints
 * @samples: the number of calibration trials; 0 if @cost was derived from another path's
 * @cost: the median of the trials
 * @spread: the uncertainty of @cost
 */
struct pmuskid_toll {
	__aligned_u64 samples;
	__aligned_u64 cost[PMUSKID_UNITS];
	__aligned_u64 spread[PMUSKID_UNITS];
};

/**
 * struct pmuskid_calibration - the overheads of interrupting one privilege level
 * @paths: by enum pmuskid_path
 */
struct pmuskid_calibration {
	struct pmuskid_toll paths[PMUSKID_PATHS];
};

/**
 * struct pmuskid_tolls - a session's overheads. Initially both are those calibrated for ring 0
 * @user: for an interrupt that arrives in user mode
 * @kernel: for an interrupt that arrives in a system call or an exception
 */
struct pmuskid_tolls {
	struct pmuskid_calibration user;
	struct pmuskid_calibration kernel;
};

/**
 * struct pmuskid_totals - running totals of the threads that a session tracks
 * @sequence: changes whenever any other field does
 * @known: the mask of valid units
 * @missed: threads that could not be tracked, or were dropped at a set-uid exec
 * @ns_scale: nanoseconds are the TSC, or arm64's virtual count, times this, shifted right by 32
 * @gross: summed over the threads, up to their last context switch
 * @ledger: the breakdown of the threads' interrupts
 * @sources: the interrupt sources of @ledger
 */
struct pmuskid_totals {
	__aligned_u64 sequence;
	__u32 known;
	__u32 missed;
	__aligned_u64 ns_scale;
	__aligned_u64 gross[PMUSKID_UNITS];
	struct pmuskid_ledger ledger;
	struct pmuskid_origin sources[PMUSKID_TOTAL_SOURCES];
};

enum pmuskid_follow {
	PMUSKID_FOLLOW_NOBODY,	/* only to read the kernel's named regions */
	PMUSKID_FOLLOW_THREAD,	/* the caller, from now until it exits or execs */
	PMUSKID_FOLLOW_COMMAND, /* a thread from its next exec, and its descendants */
	PMUSKID_FOLLOW_TRACEE, /* a thread in a ptrace stop, except during such stops; x86-64 only */
};

#define PMUSKID_METER_COUNTERS (1U << 0) /* cycles and instructions, if they are available */

/**
 * struct pmuskid_meter_config - a session that accounts for interrupts
 * @follow: enum pmuskid_follow
 * @flags: PMUSKID_METER_*. Counters count on every CPU and in ring 0, so need CAP_PERFMON
 * @pid: the thread, for PMUSKID_FOLLOW_COMMAND and PMUSKID_FOLLOW_TRACEE; else 0
 * @nr_counters: 0, or with PMUSKID_METER_COUNTERS one for each core type
 * @counters: the additional event, as for the perf back end. All sessions must use the same one
 */
struct pmuskid_meter_config {
	__u32 follow;
	__u32 flags;
	__s32 pid;
	__u32 nr_counters;
	struct pmuskid_counter counters[PMUSKID_MAX_COUNTERS];
};

/**
 * struct pmuskid_provocation - an interrupt to inject on the caller's CPU, for calibration
 * @path: PMUSKID_PATH_TIMER for a timer interrupt; _VECTOR or _SOFTIRQ for a timer that raises an
 *	IPI or a softirq; _NMI for periodic NMIs, which needs CAP_PERFMON; PMUSKID_PATHS for none.
 *	On PREEMPT_RT only, _SWITCH for a timer whose handler thread preempts the caller.
 *	Each request cancels the previous one
 * @delay: nanoseconds until the timer expires; at most PMUSKID_MAX_DELAY
 */
struct pmuskid_provocation {
	__u32 path;
	__u32 delay;
};

#define PMUSKID_MAX_DELAY 10000000

/**
 * struct pmuskid_region_query - asks for one of the kernel's named regions
 * @id: in: the id of the previous region, or 0. Out: the id of the next region
 * @stats: address of a struct pmuskid_region_stats to fill in
 * @stats_size: the size of that structure
 * @reserved: 0
 * @event: out: the region's additional event
 */
struct pmuskid_region_query {
	__aligned_u64 id;
	__aligned_u64 stats;
	__u32 stats_size;
	__u32 reserved;
	struct pmuskid_counter event;
};

/* Makes this file an accounting session, and starts it. */
#define PMUSKID_IOC_METER _IOW(PMUSKID_IOC_MAGIC, 0x50, struct pmuskid_meter_config)
/* With PMUSKID_FOLLOW_THREAD: a new descriptor to mmap() its struct pmuskid_totals, read-only. */
#define PMUSKID_IOC_METER_PAGE _IO(PMUSKID_IOC_MAGIC, 0x51)
#define PMUSKID_IOC_METER_TOTALS _IOR(PMUSKID_IOC_MAGIC, 0x52, struct pmuskid_totals)
#define PMUSKID_IOC_METER_GET_TOLLS _IOR(PMUSKID_IOC_MAGIC, 0x53, struct pmuskid_tolls)
#define PMUSKID_IOC_METER_SET_TOLLS _IOW(PMUSKID_IOC_MAGIC, 0x54, struct pmuskid_tolls)
#define PMUSKID_IOC_METER_PROVOKE _IOW(PMUSKID_IOC_MAGIC, 0x55, struct pmuskid_provocation)
/* ENOENT after the last region. Requires CAP_PERFMON. */
#define PMUSKID_IOC_METER_REGION _IOWR(PMUSKID_IOC_MAGIC, 0x56, struct pmuskid_region_query)

#define PMUSKID_TICK_DISCIPLINE (1U << 0) /* adjust each period to CLOCK_MONOTONIC */
#define PMUSKID_TICK_HRTIMER (1U << 1)	  /* run an hrtimer beside it, half a period behind */
#define PMUSKID_TICK_WATCHDOG (1U << 2)	  /* report interrupts-off intervals, not ticks */

#define PMUSKID_MIN_TICK 2000ULL
#define PMUSKID_MAX_TICK 10000000000ULL
#define PMUSKID_MIN_LIMIT 100000ULL

/**
 * struct pmuskid_tick_config - a counter as a timer or as a watchdog
 * @flags: PMUSKID_TICK_*. _WATCHDOG excludes the other flags
 * @nr_counters: one for each core type
 * @period: nanoseconds between ticks, from PMUSKID_MIN_TICK; or the watchdog's limit, from
 *	PMUSKID_MIN_LIMIT. At most PMUSKID_MAX_TICK
 * @cpus: address of a CPU bitmap, as for sched_setaffinity(); 0 for all. A timer takes exactly one
 * @cpus_size: its length in bytes
 * @ring_size: as in struct pmuskid_config. Each CPU has a ring, and so has the hrtimer
 * @wakeup: bytes in a ring at which poll() reports POLLIN
 * @reserved: 0
 * @counters: an event that counts time, as for the perf back end
 */
struct pmuskid_tick_config {
	__u32 flags;
	__u32 nr_counters;
	__aligned_u64 period;
	__aligned_u64 cpus;
	__u32 cpus_size;
	__u32 ring_size;
	__u32 wakeup;
	__u32 reserved;
	struct pmuskid_counter counters[PMUSKID_MAX_COUNTERS];
};

/* Types of record in a tick session's rings; above any of perf's. */
#define PMUSKID_RECORD_TICK 0x10000
#define PMUSKID_RECORD_ALARM 0x10001

/**
 * struct pmuskid_tick_record - a tick of the counter or of the hrtimer
 * @header: PMUSKID_RECORD_TICK
 * @time: CLOCK_MONOTONIC, in the handler
 * @number: the number of earlier ticks; a gap means that the ring was full
 */
struct pmuskid_tick_record {
	struct perf_event_header header;
	__aligned_u64 time;
	__aligned_u64 number;
};

#define PMUSKID_ALARM_FRAMES 12
#define PMUSKID_ALARM_SYMBOL 120
#define PMUSKID_ALARM_ONGOING (1U << 0) /* the interval is over 1 s and has not ended */

/**
 * struct pmuskid_alarm - an interrupts-off interval whose upper bound exceeds the limit
 * @header: PMUSKID_RECORD_ALARM
 * @time: CLOCK_MONOTONIC at the first sample in the interval
 * @least: the lower bound: nanoseconds from @time until interrupts were enabled
 * @most: the upper bound, which adds the time since the previous sample
 * @cpu: the CPU that had interrupts disabled
 * @flags: PMUSKID_ALARM_*
 * @pid: the thread that was running, in the session's namespace
 * @nr_frames: entries in use in @frames and @symbols
 * @comm: the thread's name
 * @frames: the kernel's call chain at half the limit, innermost first
 * @symbols: the names of @frames, as printk's %pS gives them
 */
struct pmuskid_alarm {
	struct perf_event_header header;
	__aligned_u64 time;
	__aligned_u64 least;
	__aligned_u64 most;
	__u32 cpu;
	__u32 flags;
	__s32 pid;
	__u32 nr_frames;
	char comm[16];
	__aligned_u64 frames[PMUSKID_ALARM_FRAMES];
	char symbols[PMUSKID_ALARM_FRAMES][PMUSKID_ALARM_SYMBOL];
};

/**
 * struct pmuskid_tick_status - one CPU of a tick session
 * @cpu: in: the CPU to query
 * @online: whether its counter is running
 * @rate: events a second, as calibrated
 * @blind: the dead time: nanoseconds of each period with the counter stopped. Reloads correct for it
 * @elapsed: nanoseconds since it was first started
 * @idle: nanoseconds of @elapsed spent idle or waiting for I/O; all ones if unknown
 * @count: events counted, up to the last interrupt
 * @interrupts: the number of counter interrupts
 * @ticks: the number of @interrupts that were ticks; the others came too early
 * @skipped: periods that discipline skipped, because it was too late to catch up
 * @lost: interrupts that never came; each stalls the counter for up to 100 ms
 * @unscheduled: nanoseconds in which other pinned events had evicted the counter, rounded up to
 *	the 100 ms at which that is checked
 */
struct pmuskid_tick_status {
	__u32 cpu;
	__u32 online;
	__aligned_u64 rate;
	__aligned_u64 blind;
	__aligned_u64 elapsed;
	__aligned_u64 idle;
	__aligned_u64 count;
	__aligned_u64 interrupts;
	__aligned_u64 ticks;
	__aligned_u64 skipped;
	__aligned_u64 lost;
	__aligned_u64 unscheduled;
};

/*
 * Makes this file a tick session, calibrates the counter on each CPU, and starts it. Requires
 * CAP_PERFMON, and for the watchdog access to kernel addresses. poll() reports available records.
 */
#define PMUSKID_IOC_TICK _IOW(PMUSKID_IOC_MAGIC, 0x40, struct pmuskid_tick_config)
/* As PMUSKID_IOC_RING. The argument is a CPU, or PMUSKID_RING_HRTIMER. */
#define PMUSKID_IOC_TICK_RING _IO(PMUSKID_IOC_MAGIC, 0x41)
#define PMUSKID_RING_HRTIMER 0x7fffffff
#define PMUSKID_IOC_TICK_STATUS _IOWR(PMUSKID_IOC_MAGIC, 0x42, struct pmuskid_tick_status)

#endif /* _UAPI_LINUX_PMUSKID_TIME_H */
