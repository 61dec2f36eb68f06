// SPDX-License-Identifier: LGPL-2.1-or-later
/* One row for each sample. Every row of a recording has the same keys. */
#include <pmuskid/dump.h>

#include "base/log.h"
#include "fields.h"
#include "output/result/print.h"
#include "perfdata/callchain.h"
#include "perfdata/sample_stream.h"

#define NS_PER_SECOND 1000000000

struct dump {
	struct sample_stream stream;
	struct row *row;
	bool *has_unnamed_samples; /* by DSO index */
};

/* The keys under which an address and its location are printed. */
struct location_keys {
	const char *ip, *dso, *address, *symbol, *offset;
};

#define LOCATION_KEYS(ip, prefix) \
	{ ip, prefix "dso", prefix "address", prefix "symbol", prefix "offset" }

static const struct location_keys ip_keys = LOCATION_KEYS("ip", "");
static const struct location_keys landing_keys = LOCATION_KEYS("landing", "landing_");
static const struct location_keys frame_keys = LOCATION_KEYS("ip", "");
static const struct location_keys from_keys = LOCATION_KEYS("from", "from_");
static const struct location_keys to_keys = LOCATION_KEYS("to", "to_");

/* In text "0x4011d6 main+0x16 (/bin/app)", or without a symbol "0x4011d6 (/bin/app+0x11d6)". */
static void format_location(struct dump *dump, const struct location_keys *keys, bool is_known,
			    uint64_t ip, struct location location)
{
	struct symbol *symbol = is_known ? dso_find_symbol(location.dso, location.address) : NULL;
	const char *name = symbol ? symbol_get_name(symbol) : NULL;
	uint64_t offset = name ? location.address - symbol->start : 0;
	bool mapped = is_known && location.dso->kind != DSO_UNKNOWN;
	struct row *row = dump->row;

	if (mapped && !name)
		dump->has_unnamed_samples[location.dso->index] = true;
	if (row->format != PMUSKID_FORMAT_TEXT) {
		row_address(row, keys->ip, is_known, ip);
		row_text(row, keys->dso, mapped ? location.dso->path : NULL);
		row_address(row, keys->address, mapped, location.address);
		row_text(row, keys->symbol, name);
		row_number(row, keys->offset, name, offset);
		return;
	}
	if (!is_known)
		return;
	row_put_hex(row, ip);
	/* Flame graph scripts require a name in each line of a stack. */
	if (name || keys == &frame_keys) {
		name = name ?: "[unknown]";
		row_puts(row, " ");
		row_put_text(row, name);
		row_puts(row, "+");
		row_put_hex(row, symbol && symbol_get_name(symbol) ? offset : location.address);
	}
	row_puts(row, " (");
	row_put_text(row, location.dso->path);
	if (!name && location.address != ip) {
		row_puts(row, "+");
		row_put_hex(row, location.address);
	}
	row_puts(row, ")");
}

static void put_location(struct dump *dump, const struct location_keys *keys, bool is_known,
			 uint64_t ip, struct location location)
{
	const struct fragment_key key = {
		{ (uintptr_t)keys + dump->row->first, is_known ? (uintptr_t)location.dso : 0,
		  is_known ? ip : 0, is_known ? location.address : 0 },
	};
	struct fragment *fragment = row_repeat(dump->row, key);

	if (fragment) {
		format_location(dump, keys, is_known, ip, location);
		row_remember(dump->row, fragment);
	}
}

/* In CSV a list is one cell of bare addresses, in text a line for each item. */
static __always_inline void begin_item(struct row *row, bool first, const char *label)
{
	if (row->format == PMUSKID_FORMAT_TEXT) {
		row_puts(row, label);
	} else if (row->format == PMUSKID_FORMAT_CSV) {
		row_puts(row, first ? "" : " ");
	} else {
		row_puts(row, first ? "{" : ",{");
		row->first = true;
	}
}

static __always_inline void put_json(struct row *row, const char *text)
{
	if (row->format == PMUSKID_FORMAT_JSON)
		row_puts(row, text);
}

static void put_item_location(struct dump *dump, const struct perfdata_sample *sample,
			      const struct location_keys *keys, uint64_t ip)
{
	if (dump->row->format == PMUSKID_FORMAT_CSV)
		row_put_hex(dump->row, ip);
	else
		put_location(dump, keys, true, ip, perfdata_locate(dump->stream.data, sample, ip));
}

/*
 * In text, a sample with a call chain takes the form of perf script, which flame graph scripts read:
 * a line that ends with the event, a line for each frame, and an empty line. The other fields are in
 * lines that begin with '#', which those scripts skip.
 */
static bool has_stack_form(const struct dump *dump, const struct perfdata_sample *sample)
{
	return dump->row->format == PMUSKID_FORMAT_TEXT &&
	       has_call_chains(&dump->stream.data->events[sample->event].attr);
}

static bool begin_list(struct row *row, const char *key, bool is_known)
{
	if (row->format != PMUSKID_FORMAT_TEXT && !row_key(row, key, is_known))
		return false;
	put_json(row, "[");
	return true;
}

static void put_callchain(struct dump *dump, const struct perfdata_sample *sample, bool is_known)
{
	struct row *row = dump->row;
	struct callchain chain;

	if (!begin_list(row, "callchain", is_known))
		return;
	callchain_read(dump->stream.data, sample, &chain);
	for (size_t i = 0; i < chain.count; i++) {
		begin_item(row, !i, "\n\t");
		if (row->format == PMUSKID_FORMAT_CSV)
			row_put_hex(row, chain.frames[i].ip);
		else
			put_location(dump, &frame_keys, true, chain.frames[i].ip,
				     chain.frames[i].location);
		put_json(row, "}");
	}
	put_json(row, "]");
}

static void put_branches(struct dump *dump, const struct perfdata_sample *sample, bool is_known)
{
	struct row *row = dump->row;

	if (!begin_list(row, "branches", is_known))
		return;
	for (uint64_t i = 0; i < sample->sample.nr_branches; i++) {
		const struct perf_branch_entry *branch = &sample->sample.branches[i];

		begin_item(row, !i, has_stack_form(dump, sample) ? "\n#\tbranch " : "\n\tbranch ");
		put_item_location(dump, sample, &from_keys, branch->from);
		if (row->format != PMUSKID_FORMAT_JSON)
			row_puts(row, row->format == PMUSKID_FORMAT_CSV ? "/" : " -> ");
		put_item_location(dump, sample, &to_keys, branch->to);
		put_branch_details(row, branch);
		put_json(row, "}");
	}
	put_json(row, "]");
}

static void format_task(struct row *row, const struct perfdata_event *event, const char *comm,
			const struct pmuskid_sample *sample)
{
	uint64_t type = event->attr.sample_type;

	if (row->format != PMUSKID_FORMAT_TEXT) {
		row_number(row, "cpu", type & PERF_SAMPLE_CPU, sample->cpu);
		row_signed(row, "pid", type & PERF_SAMPLE_TID, sample->pid);
		row_signed(row, "tid", type & PERF_SAMPLE_TID, sample->tid);
		row_text(row, "comm", comm);
		row_text(row, "event", event->name);
		return;
	}
	row_put_text(row, comm ?: "?");
	if (type & PERF_SAMPLE_TID) {
		row_puts(row, " ");
		row_put_signed(row, sample->pid);
		row_puts(row, "/");
		row_put_signed(row, sample->tid);
	}
	if (type & PERF_SAMPLE_CPU) {
		row_puts(row, " [");
		row_put_decimal(row, sample->cpu, 3);
		row_puts(row, "]");
	}
}

static void put_task(struct dump *dump, const struct perfdata_sample *record)
{
	const struct perfdata_event *event = &dump->stream.data->events[record->event];
	const char *comm = perfdata_get_comm(dump->stream.data, record);
	const struct pmuskid_sample *sample = &record->sample;
	const struct fragment_key key = {
		{ (uintptr_t)event, (uintptr_t)comm,
		  (uint64_t)sample->pid << 32 | (uint32_t)sample->tid, sample->cpu },
	};
	struct fragment *fragment = row_repeat(dump->row, key);

	if (fragment) {
		format_task(dump->row, event, comm, sample);
		row_remember(dump->row, fragment);
	}
}

/* In text "COMM PID/TID [CPU] SECONDS: PERIOD EVENT: ", as perf script has it. */
static void put_header(struct dump *dump, const struct perfdata_sample *record)
{
	static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		NULL, "kernel", "user", "hypervisor", "guest-kernel", "guest-user",
	};
	const struct perfdata_event *event = &dump->stream.data->events[record->event];
	bool has_time = event->attr.sample_type & PERF_SAMPLE_TIME;
	const struct pmuskid_sample *sample = &record->sample;
	struct row *row = dump->row;

	if (row->format != PMUSKID_FORMAT_TEXT) {
		row_number(row, "time", has_time, sample->time);
		put_task(dump, record);
		row_number(row, "period", sample->period, sample->period);
		row_text(row, "mode", modes[sample->misc & PERF_RECORD_MISC_CPUMODE_MASK]);
		return;
	}
	put_task(dump, record);
	if (has_time) {
		row_puts(row, " ");
		row_put_decimal(row, sample->time / NS_PER_SECOND, 1);
		row_puts(row, ".");
		row_put_decimal(row, sample->time % NS_PER_SECOND, 9);
		row_puts(row, ":");
	}
	if (sample->period) {
		row_puts(row, " ");
		row_put_decimal(row, sample->period, 1);
	}
	row_puts(row, " ");
	row_put_text(row, event->name);
	row_puts(row, ": ");
}

static void put_skid(struct dump *dump, const struct perfdata_sample *record)
{
	const struct pmuskid_sample *sample = &record->sample;
	struct row *row = dump->row;

	/* Without a precise event, the IP is the landing. */
	if (dump->stream.has_precise_event) {
		row_flag(row, "exact", true, sample->misc & PERF_RECORD_MISC_EXACT_IP);
		if (row->format != PMUSKID_FORMAT_TEXT ||
		    row_key(row, landing_keys.ip, sample->has_landing))
			put_location(dump, &landing_keys, sample->has_landing, sample->landing,
				     record->landing);
	}
	row_signed(row, "overshoot", sample->overshoot != PMUSKID_UNKNOWN, sample->overshoot);
	if (dump->stream.has_module_flags) {
		row_flag(row, "late", true, sample->flags & PMUSKID_EXTRA_LATE);
		row_flag(row, "throttled", true, sample->flags & PMUSKID_EXTRA_THROTTLED);
		row_flag(row, "hidden", true, sample->flags & PMUSKID_EXTRA_HIDDEN);
	}
}

static int put_sample(const struct perfdata_sample *record, void *context)
{
	struct dump *dump = context;
	const struct perfdata_event *event = &dump->stream.data->events[record->event];
	const struct pmuskid_sample *sample = &record->sample;
	uint64_t type = event->attr.sample_type, requested_types = dump->stream.sample_types;
	size_t ibs_size = dump->stream.is_ibs_event[record->event] ? sample->raw_size : 0;
	bool is_stack_form = has_stack_form(dump, record);
	struct row *row = dump->row;

	put_json(row, "{");
	row->first = row->format != PMUSKID_FORMAT_TEXT;
	put_header(dump, record);
	if (is_stack_form) {
		put_callchain(dump, record, true);
		row_puts(row, "\n#\t");
	}
	put_location(dump, &ip_keys, type & PERF_SAMPLE_IP, sample->ip, record->ip);
	put_skid(dump, record);
	if (requested_types & PERF_SAMPLE_READ)
		row_number(row, "count", type & PERF_SAMPLE_READ, sample->count);
	put_memory(row, requested_types, type, sample);
	if (dump->stream.has_ibs_data)
		put_ibs(row, sample->raw, ibs_size);
	if (dump->stream.has_raw_data)
		put_raw(row, sample->raw, sample->raw_size - ibs_size);
	if (requested_types & PERF_SAMPLE_REGS_INTR)
		put_registers(row, "registers", dump->stream.data->arch, &sample->regs);
	if (requested_types & PERF_SAMPLE_REGS_USER)
		put_registers(row, "user_registers", dump->stream.data->arch, &sample->user_regs);
	if ((requested_types & PERF_SAMPLE_CALLCHAIN) && row->format != PMUSKID_FORMAT_TEXT)
		put_callchain(dump, record, type & PERF_SAMPLE_CALLCHAIN);
	if (requested_types & PERF_SAMPLE_BRANCH_STACK)
		put_branches(dump, record, type & PERF_SAMPLE_BRANCH_STACK);
	put_json(row, "}");
	row_puts(row, "\n");
	if (is_stack_form)
		row_puts(row, "\n");
	return row->error;
}

static void put_description(const struct perfdata *data, FILE *out)
{
	json_t *result = result_new("dump", perfdata_get_machine(data, 0)), *events = json_array();

	for (unsigned int i = 0; i < data->nr_events; i++)
		json_array_append_new(events, json_from_text(data->events[i].name));
	result_print(json_set_members(result, "events", events, "samples", data->samples, "dropped",
				      data->dropped, "lost", data->lost, "throttled",
				      data->throttled, "truncated", data->truncated, "stats",
				      json_incref(json_object_get(data->note, "stats"))),
		     out);
}

static void log_missing_data(const struct dump *dump)
{
	const struct perfdata *data = dump->stream.data;

	for (size_t i = 0; i < data->dsos->len; i++) {
		struct dso *dso = data->dsos->pdata[i];
		size_t nr_symbols;

		if (!dump->has_unnamed_samples[i] || dso->kind == DSO_ANONYMOUS)
			continue;
		dso_get_symbols(dso, &nr_symbols);
		if (!nr_symbols && dso_get_problem(dso))
			log_info("no symbols for %s: it %s", dso->path, dso_get_problem(dso));
	}
	if (data->dropped || data->lost || data->throttled)
		log_info("%s has gaps: %" PRIu64 " dropped, %" PRIu64 " lost, throttled %" PRIu64
			 " times",
			 data->name, data->dropped, data->lost, data->throttled);
	if (dump->stream.is_emulated)
		log_info("%s was recorded on an emulated CPU", data->name);
}

int pmuskid_dump(const char *path, enum pmuskid_format format, FILE *out)
{
	struct dump dump = {};
	struct perfdata *data;
	int err = sample_stream_open(path, &dump.stream);

	if (err)
		return err;
	data = dump.stream.data;
	dump.row = row_new(format, out);
	dump.has_unnamed_samples = g_new0(bool, data->dsos->len);
	if (format == PMUSKID_FORMAT_JSON)
		put_description(data, out);
	if (format == PMUSKID_FORMAT_CSV) {
		dump.row->naming = true;
		put_sample(&(struct perfdata_sample){ .ip.dso = data->dsos->pdata[0] }, &dump);
		dump.row->naming = false;
	}
	err = perfdata_walk_sorted(data, put_sample, &dump);
	row_flush(dump.row);
	if (!err)
		err = dump.row->error;
	if (!err && !fflush(out))
		log_missing_data(&dump);
	row_free(dump.row);
	g_free(dump.has_unnamed_samples);
	sample_stream_close(&dump.stream);
	return err;
}
