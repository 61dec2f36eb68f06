/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the events of a perf.data file really happened. docs/correction.md has the method. */
#ifndef PMUSKID_REPORT_H
#define PMUSKID_REPORT_H

#include <pmuskid/base.h>

/* Why samples are attributed to an instruction. */
enum pmuskid_evidence {
	PMUSKID_EVIDENCE_NONE,	      /* left where they were recorded */
	PMUSKID_EVIDENCE_PRECISE,     /* the hardware named it */
	PMUSKID_EVIDENCE_PEBS_NEXT,   /* the hardware named the instruction after it */
	PMUSKID_EVIDENCE_SYNCHRONOUS, /* the event has no skid */
	PMUSKID_EVIDENCE_LBR,	      /* along the recorded branches */
	PMUSKID_EVIDENCE_OVERSHOOT,   /* counted back, with no join on the way */
	PMUSKID_EVIDENCE_SPLIT,	      /* divided among the edges into a join */
	PMUSKID_EVIDENCE_PREDECESSOR, /* it ran just before the landing */
	PMUSKID_EVIDENCE_REP,	      /* a string instruction, interrupted between iterations */
	PMUSKID_EVIDENCE_FAULT,	      /* it faulted, and was about to run again */
	PMUSKID_EVIDENCE_FUSED,	      /* it retires together with an adjacent instruction */
	PMUSKID_EVIDENCE_INFERRED,    /* a branch, after which the pipeline was empty */
	PMUSKID_EVIDENCE_RESTART, /* it, or a system call, during the pipeline refill after it */
	PMUSKID_EVIDENCE_CALIBRATION, /* by inverting a measured skid */
	PMUSKID_EVIDENCE_BLOCK,	      /* averaged: a basic block's instructions run equally often */
	PMUSKID_EVIDENCE_DEPENDENCE,  /* a later instruction waited for its result or its store */
	PMUSKID_NR_EVIDENCE,
};

struct pmuskid_report;

struct pmuskid_report_options {
	const char *input; /* "-" is standard input; NULL is perf.data */
	const char *event; /* the only one to report, by its name in the file; NULL for all */
	const char *const *calibrations; /* saved by measure --json; NULL, or NULL-terminated */

	/* Filters: comma-separated lists, or NULL to accept everything. */
	const char *comms;
	const char *dsos; /* names or paths */
	const char *pids;
	const char *tids;
	uint64_t reserved[12];
};

/*
 * The attribution of one event's samples to one instruction. Its strings are not safe to print as
 * they are.
 */
struct pmuskid_blame {
	const char *event;
	const char *dso;    /* the path */
	const char *symbol; /* or NULL */
	uint64_t address;   /* as objdump shows it */
	uint64_t raw;	    /* samples recorded here */
	uint64_t corrected; /* samples attributed to it */
	uint64_t ambiguous; /* samples recorded here, and not attributed */

	enum pmuskid_evidence evidence; /* behind most of corrected */

	/* The sums of those samples' periods. Use these for shares: the period may vary. */
	uint64_t raw_events;
	uint64_t corrected_events;
	uint64_t ambiguous_events;
	uint64_t reserved[8];
};

/* Reads and corrects. A calibration that fits none of the events is an error. */
PMUSKID_API int pmuskid_report_open(const struct pmuskid_report_options *options,
				    struct pmuskid_report **report);
PMUSKID_API void pmuskid_report_close(struct pmuskid_report *report);

/* Instruction @index, by event and hottest first; false past the last. Valid until the close. */
PMUSKID_API bool pmuskid_report_get(struct pmuskid_report *report, size_t index,
				    struct pmuskid_blame *blame);

/* The @top instructions of each event; 0 is 20 as text, and all of them otherwise. */
PMUSKID_API void pmuskid_report_print(struct pmuskid_report *report, enum pmuskid_format format,
				      size_t top, FILE *out);

struct pmuskid_totals_options {
	/* Comma-separated: sym, srcline, userline, dso, comm, pid, tid. NULL is sym. */
	const char *sort;
	bool children; /* also add up the events of everything that a row calls or inlines */
	bool callers;  /* also list each row's callers */
	size_t top;    /* rows for each event; 0 is 20 as text, and all of them otherwise */
	uint64_t reserved[8];
};

/* The same counts, added up by the keys of @options. */
PMUSKID_API int pmuskid_report_print_totals(struct pmuskid_report *report,
					    const struct pmuskid_totals_options *options,
					    enum pmuskid_format format, FILE *out);

/* The corrected stacks of the first event that has samples, as lines of "ROOT;...;LEAF EVENTS". */
PMUSKID_API int pmuskid_report_print_folded(struct pmuskid_report *report, FILE *out);

/*
 * The changes from @old_report to @new_report. options->sort is sym, srcline or userline. NULL is sym,
 * and as text also userline. options->children and options->callers must be false.
 */
PMUSKID_API int pmuskid_report_print_diff(struct pmuskid_report *old_report,
					  struct pmuskid_report *new_report,
					  const struct pmuskid_totals_options *options,
					  enum pmuskid_format format, FILE *out);

/* Disassembles @target: a SYMBOL, FILE:LINE or DSO:0xADDR. NULL is the code around the @top entries. */
PMUSKID_API int pmuskid_report_annotate(struct pmuskid_report *report, const char *target,
					enum pmuskid_format format, size_t top, FILE *out);

/* Writes one self-contained page. */
PMUSKID_API int pmuskid_report_html(struct pmuskid_report *report, size_t top, const char *path);

/* Writes a copy of the recording with each sample moved to the instruction it is attributed to. */
PMUSKID_API int pmuskid_report_fix(struct pmuskid_report *report, const char *path);

/* The word that reports use, such as "predecessor". */
PMUSKID_API const char *pmuskid_evidence_name(enum pmuskid_evidence evidence);

#endif
