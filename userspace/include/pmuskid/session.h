/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sampling, the same way through every back end. */
#ifndef PMUSKID_SESSION_H
#define PMUSKID_SESSION_H

#include <sys/uio.h>

#include <pmuskid/event.h>
#include <pmuskid/sample.h>

struct pmuskid_session;

/* Zero is the default for every field but the event. */
struct pmuskid_session_options {
	/* Without :u or :k, the kernel is left out, with a notice, if the caller may not count it. */
	const struct pmuskid_event *event;
	enum pmuskid_backend backend;
	uint64_t period;    /* a fixed period; 0 for one that varies */
	uint64_t frequency; /* without a period: samples a second to aim at; 0 for 4,000 */
	pid_t pid;	    /* 0 for the calling thread */
	const char *cpus;   /* as in "0-3,8"; NULL for all */
	bool cpu_wide;	    /* everything on those CPUs, in place of a task */
	bool threads;	    /* the task's existing threads too */
	bool inherit;	    /* and the threads and children to come */
	bool on_exec;	    /* start at the task's next exec */
	bool callchain;	    /* without it, a precise sample's chain holds the landing alone */
	bool registers;
	bool memory;	  /* data address and latency, and IBS's registers */
	bool branches;	  /* the LBR */
	bool batch;	  /* msr: many PEBS records for each interrupt, and no landings */
	bool sideband;	  /* mmap, comm, fork and exit records too, for pmuskid_session_drain() */
	size_t ring_size; /* bytes for each CPU */
	/* Each of these two requires PMUSKID_BACKEND_USER, which the default then selects. */
	uint32_t user_stack_size; /* with @callchain: bytes to copy for DWARF unwinding */
	int32_t clock_id;	  /* CLOCK_MONOTONIC or CLOCK_MONOTONIC_RAW; 0 for perf's clock */
	/*
	 * Each sample is of its event's own instruction, or else has PMUSKID_EXTRA_LATE. For a task's
	 * instructions, branches or conditional branches in user mode; needs the module on x86-64.
	 */
	bool exact;
	/* With @exact: fill pmuskid_sample.skid, at the cost of a second interrupt. */
	bool measures_skid;
	/* With @exact: interrupt this many events early; 0 to follow the overshoots. */
	uint32_t margin;
	uint64_t reserved[7]; /* zero */
};

PMUSKID_API int pmuskid_session_open(const struct pmuskid_session_options *options,
				     struct pmuskid_session **session);
PMUSKID_API void pmuskid_session_close(struct pmuskid_session *session);
PMUSKID_API int pmuskid_session_start(struct pmuskid_session *session);
PMUSKID_API int pmuskid_session_stop(struct pmuskid_session *session);
PMUSKID_API int pmuskid_session_stats(struct pmuskid_session *session, struct pmuskid_stats *stats);

/* The back end that was taken; never PMUSKID_BACKEND_AUTO. */
PMUSKID_API enum pmuskid_backend pmuskid_session_backend(const struct pmuskid_session *session);

/* Polls readable when a ring is a quarter full, and when the module disarms the session. */
PMUSKID_API int pmuskid_session_fd(const struct pmuskid_session *session);

/*
 * Passes every unread sample to @callback, with the index of its encoding. A negative result from @callback
 * ends the call and is returned. If the module has disarmed the session, the call fails with
 * -ECANCELED and the reason, after handing over what there was.
 */
typedef int (*pmuskid_sample_fn)(const struct pmuskid_sample *sample, unsigned int encoding,
				 void *context);
PMUSKID_API int pmuskid_session_read(struct pmuskid_session *session, pmuskid_sample_fn callback,
				     void *context);

/* The same without decoding or copying: whole perf.data records, in one or two parts a ring. */
typedef int (*pmuskid_records_fn)(const struct iovec *iov, int iov_count, void *context);
PMUSKID_API int pmuskid_session_drain(struct pmuskid_session *session, pmuskid_records_fn callback,
				      void *context);

/* How the records of one encoding are laid out, and the ids that they may carry. */
PMUSKID_API const struct perf_event_attr *pmuskid_session_attr(
	const struct pmuskid_session *session, unsigned int encoding, const uint64_t **ids,
	size_t *nr_ids);

PMUSKID_API const char *pmuskid_backend_name(enum pmuskid_backend backend);
PMUSKID_API int pmuskid_backend_parse(const char *name, enum pmuskid_backend *backend);

#endif
