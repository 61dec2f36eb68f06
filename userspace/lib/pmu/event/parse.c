// SPDX-License-Identifier: LGPL-2.1-or-later
/* Splits an event name into its parts, and resolves it on each core type. */
#include "base/log.h"
#include "base/text.h"
#include "pmu/perf_open.h"
#include "cause.h"
#include "encode.h"
#include "libpfm.h"
#include "parse.h"
#include "perf_names.h"
#include "portable.h"
#include "terms.h"

#define MODIFIERS "ukpP"

constexpr size_t NAME_SIZE = G_SIZEOF_MEMBER(struct pmuskid_event, name);

/* The strings point into @fields and @joined, which hold the name's parts. */
struct request {
	const char *pmu;	 /* in pmu/terms/ syntax; otherwise NULL */
	const char *name;	 /* the event name, or the term list */
	const char *extra_terms; /* in event/terms/ syntax, if there are any; otherwise NULL */
	const char *label;	 /* the value of the name term, or NULL */
	unsigned int precise;
	bool user, kernel, max_precision;
	char fields[NAME_SIZE];
	char joined[NAME_SIZE];
};

static bool parse_modifiers(const char *text, struct request *request)
{
	if (!*text || text[strspn(text, MODIFIERS)])
		return false;
	for (; *text; text++) {
		request->user |= *text == 'u';
		request->kernel |= *text == 'k';
		request->max_precision |= *text == 'P';
		request->precise += *text == 'p';
	}
	return true;
}

static int fail_modifiers(const char *text)
{
	return fail(-EINVAL, "'%s' is not made of the modifiers u, k, p, pp, ppp and P", text);
}

static void append_field(struct request *request, const char *separator, const char *field)
{
	g_strlcat(request->joined, separator, NAME_SIZE);
	g_strlcat(request->joined, field, NAME_SIZE);
}

static int split_terms(struct request *request)
{
	char *modifiers = request->fields, *terms, *term;

	request->pmu = strsep(&modifiers, "/");
	terms = strsep(&modifiers, "/");
	if (!modifiers)
		return fail(-EINVAL,
			    "the term list lacks its closing slash, as in cpu/event=0xc4/");
	while ((term = strsep(&terms, ","))) {
		if (g_str_has_prefix(g_strstrip(term), "name="))
			request->label = g_strstrip(g_strdelimit(term + strlen("name="), "'", ' '));
		else
			append_field(request, *request->joined ? "," : "", term);
	}
	if (*modifiers && !parse_modifiers(modifiers + (*modifiers == ':'), request))
		return fail_modifiers(modifiers);
	return 0;
}

static bool parse_raw(const char *name, uint64_t *code)
{
	if (name[0] != 'r')
		return false;
	name += g_str_has_prefix(name, "r0x") ? 3 : 1;
	return g_ascii_string_to_unsigned(name, 16, 0, UINT64_MAX, code, NULL);
}

/* libpfm4 puts umasks and its own attributes between colons too, so those stay in the name. */
static int split_name(const char *text, struct request *request)
{
	char *rest = request->fields, *first = strsep(&rest, ":"), *field;
	uint64_t code;

	g_strlcpy(request->joined, first, NAME_SIZE);
	while ((field = strsep(&rest, ":"))) {
		if (parse_modifiers(field, request))
			continue;
		if (portable_find(first) || parse_raw(first, &code))
			return fail_modifiers(field);
		append_field(request, ":", field);
	}
	if (strpbrk(text, ",{}"))
		return fail(-EINVAL, "pmuskid samples one event at a time; name just one");
	return 0;
}

static int fail_name(const struct cpu *cpu, const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *lower = g_strdelimit(g_ascii_strdown(name, -1), ":", '.');
	bool has_vendor_names;
	const char *nearest;

	for (const struct portable_event *event = portable_events; event->name; event++)
		g_ptr_array_add(names, g_strdup(event->name));
	append_alias_names(cpu, names);
	has_vendor_names = append_libpfm_names(names);
	g_ptr_array_add(names, NULL);
	nearest = find_nearest_name(lower, (const char *const *)names->pdata);
	if (nearest)
		return fail(-EINVAL, "no event has this name; did you mean '%s'?", nearest);
	if (cpu_has_pmu(cpu) && !has_vendor_names)
		return fail(
			-EINVAL,
			"libpfm4 has no event names for this CPU (%s); use a portable name or a raw code rNNN%s",
			cpu->id,
			cpu->types[0].uarch == UARCH_ZEN4 ?
				", or set LIBPFM_FORCE_PMU=amd64_fam19h_zen4" :
				"");
	return fail(-EINVAL, "no event has this name; 'pmuskid info --events' lists them");
}

static int select_name(const struct cpu *cpu, const struct core_type *core, const char *name,
		       struct selection *selection)
{
	int ret = select_portable(cpu, core, name, selection);
	uint64_t code;

	if (ret != -ENOENT)
		return ret;
	if (parse_raw(name, &code)) {
		select_raw(core, code, selection);
		return *core->pmu ? 0 : fail_no_pmu(cpu);
	}
	ret = select_alias(cpu, core, name, selection);
	if (ret == -ENOENT)
		ret = select_libpfm(cpu, core, name, selection);
	return ret == -ENOENT ? select_perf_name(cpu, core, name, selection) : ret;
}

static bool pmu_exists(const struct cpu *cpu, const char *name)
{
	g_auto(GStrv) pmus = pmu_list(cpu, "", "");

	return g_strv_contains((const char *const *)pmus, name);
}

/* The text before the slashes may name an event instead of a PMU, as in cycles/name=x/. */
static void detect_event_with_terms(const struct cpu *cpu, struct request *request)
{
	struct selection selection;

	for (const struct core_type *core = cpu->types; core < cpu->types + cpu->nr_types; core++) {
		if (select_name(cpu, core, request->pmu, &selection) != -ENOENT) {
			request->extra_terms = *request->name ? request->name : NULL;
			request->name = request->pmu;
			request->pmu = NULL;
			return;
		}
	}
}

static int select_request(const struct cpu *cpu, const struct core_type *core,
			  const struct request *request, struct selection *selection)
{
	bool terms = request->pmu && strpbrk(request->name, "=,");
	int ret = terms ? -ENOENT : select_name(cpu, core, request->name, selection);

	if (ret == -ENOENT && request->pmu) {
		if (!*request->name)
			return fail(-EINVAL, "there are no terms between the slashes");
		select_raw(core, 0, selection);
		ret = terms_apply(cpu, core->pmu, request->name, &selection->perf);
	} else if (!ret && request->extra_terms) {
		if (!selection->code)
			return fail(-EINVAL,
				    "%s has no raw code, so it accepts only the term 'name'",
				    request->name);
		selection->perf.type = core->type;
		selection->perf.config = selection->code;
		ret = terms_apply(cpu, core->pmu, request->extra_terms, &selection->perf);
	} else {
		return ret;
	}
	selection->code = selection->perf.config;
	return ret;
}

static bool is_core_selected(const struct core_type *core, const char *pmu)
{
	/* "cpu" is the core PMU's name on x86, and perf accepts it for any core PMU. */
	return !pmu || !strcmp(pmu, "cpu") || !strcmp(pmu, *core->name ? core->name : core->pmu);
}

static int fail_pmu(const struct cpu *cpu, const char *pmu)
{
	const char *names[PMUSKID_MAX_COUNTERS + 2] = { NULL };
	unsigned int count = 0;

	if (pmu_exists(cpu, pmu))
		return fail(-EOPNOTSUPP,
			    "skid is defined only for core PMU events, and %s is no core PMU", pmu);
	if (g_str_has_prefix(pmu, "cpu_") || g_str_has_prefix(pmu, "armv"))
		return fail(-EOPNOTSUPP,
			    "this machine has no %s; 'pmuskid info' lists its core types", pmu);
	names[count++] = "cpu";
	for (unsigned int i = 0; i < cpu->nr_types && *cpu->types[i].name; i++)
		names[count++] = cpu->types[i].name;
	return pmuskid_fail_unknown("PMU", pmu, names);
}

static int resolve_ibs(const struct cpu *cpu, const struct request *request,
		       struct pmuskid_event *event)
{
	struct pmuskid_counter counter = { 0 };
	int ret;

	if (cpu->ibs_type < 0)
		return fail(
			-EOPNOTSUPP,
			"this machine has no IBS; use cycles:P for the highest available precision");
	ret = terms_apply(cpu, request->pmu, request->name, &counter);
	if (!ret)
		ret = encode_ibs(cpu, counter.config, event->encodings);
	event->encodings[0].perf.config1 = counter.config1;
	event->encodings[0].perf.config2 = counter.config2;
	event->cause = get_ibs_cause(counter.config);
	event->nr_encodings = 1;
	return ret;
}

static int add_encoding(const struct cpu *cpu, const struct core_type *core,
			const struct request *request, struct pmuskid_event *event)
{
	struct pmuskid_encoding *encoding = &event->encodings[event->nr_encodings];
	const struct portable_event *portable = portable_find(request->name);
	struct selection selection;
	enum pmuskid_cause cause;
	int ret = select_request(cpu, core, request, &selection);

	if (!ret)
		ret = encode_selection(cpu, core, &selection,
				       request->max_precision ? PRECISE_MAX : request->precise,
				       encoding);
	if (ret)
		return ret;
	/* Software timers are also split by core type, since their skid depends on it. */
	g_strlcpy(encoding->core_type, core->name, sizeof(encoding->core_type));
	g_strlcpy(encoding->cpus, core->cpus, sizeof(encoding->cpus));
	cause = portable && !request->extra_terms ?
			portable->cause :
			get_event_cause(core->uarch, selection.perf.type, selection.perf.config);
	event->cause =
		!event->nr_encodings++ || cause == event->cause ? cause : PMUSKID_CAUSE_OTHER;
	return 0;
}

/*
 * An event that some core types lack would make those cores look idle, so it needs an explicit PMU.
 */
static int resolve_cores(const struct cpu *cpu, const struct request *request,
			 struct pmuskid_event *event)
{
	const struct core_type *unsupported_core = NULL;
	int ret = 0;

	for (const struct core_type *core = cpu->types; core < cpu->types + cpu->nr_types; core++) {
		int err;

		if (!is_core_selected(core, request->pmu))
			continue;
		err = request->pmu && !*core->pmu ? fail_no_pmu(cpu) :
						    add_encoding(cpu, core, request, event);
		if (err) {
			ret = err;
			unsupported_core = core;
		}
	}
	if (!ret)
		return event->nr_encodings ? 0 : fail_pmu(cpu, request->pmu);
	if (!event->nr_encodings)
		return ret == -ENOENT ? fail_name(cpu, request->name) : ret;
	if (ret == -ENOENT)
		pmuskid_set_error("%s has no such event", unsupported_core->name);
	return fail(-EOPNOTSUPP, "%s (for one core type alone, write %s/%s/)", pmuskid_error(),
		    event->encodings[0].core_type, request->name);
}

static int parse_and_resolve(const struct cpu *cpu, const char *text, struct pmuskid_event *event)
{
	struct request request = { .name = request.joined };
	int ret;

	g_strlcpy(request.fields, text, NAME_SIZE);
	ret = strchr(text, '/') ? split_terms(&request) : split_name(text, &request);
	if (ret)
		return ret;
	if (request.pmu && !pmu_exists(cpu, request.pmu))
		detect_event_with_terms(cpu, &request);
	g_strlcpy(event->label, request.label ?: "", sizeof(event->label));
	if (request.precise > 3)
		return fail(-EINVAL, "the most precise modifier is :ppp");
	event->privilege_given = request.user || request.kernel;
	event->user = request.user || !request.kernel;
	event->kernel = request.kernel || !request.user;
	if (!g_strcmp0(request.pmu, "ibs_op"))
		return resolve_ibs(cpu, &request, event);
	return resolve_cores(cpu, &request, event);
}

int event_resolve(const struct cpu *cpu, const char *text, struct pmuskid_event *event)
{
	int ret;

	memset(event, 0, sizeof(*event));
	if (!text || !*text)
		return fail(-EINVAL, "the event has no name; 'pmuskid info --events' lists them");
	if (g_strlcpy(event->name, text, sizeof(event->name)) >= sizeof(event->name))
		return fail(-EINVAL, "an event's name can be at most %zu bytes long",
			    sizeof(event->name) - 1);
	for (const char *c = text; *c; c++) {
		if (!g_ascii_isprint(*c)) {
			g_autofree char *escaped = g_strescape(text, NULL);

			return fail(-EINVAL, "event '%s': names are plain ASCII", escaped);
		}
	}
	ret = parse_and_resolve(cpu, text, event);
	return ret ? fail(ret, "event '%s': %s", text, pmuskid_error()) : 0;
}

int ibs_try_task(void)
{
	struct perf_event_attr attr;
	struct pmuskid_event event;
	int fd = event_resolve(cpu_get_native(), "cycles:p", &event);

	if (fd)
		return fd;
	perf_attr_init(&attr, &event, 0);
	attr.sample_period = event.encodings[0].max_period;
	fd = perf_open(&attr, 0, -1, -1, "with IBS");
	return fd < 0 ? fd : close(fd);
}

int pmuskid_event_parse(const char *text, struct pmuskid_event *event)
{
	int ret = event_resolve(cpu_get_native(), text, event);
	struct pmuskid_event imprecise_event;
	struct cpu cpu;

	if (ret || event->encodings[0].precision != PMUSKID_PRECISION_IBS)
		return ret;
	/* A name that also resolves without IBS has :P, which must fall back instead of failing. */
	cpu = *cpu_get_native();
	cpu.ibs_type = PMUSKID_UNKNOWN;
	if (event_resolve(&cpu, text, &imprecise_event))
		return 0;
	ret = ibs_try_task();
	if (ret == -EPERM || ret == -EOPNOTSUPP) {
		log_info(
			"%s is not precise here: IBS %s", text,
			ret == -EPERM ?
				"requires permission to sample the kernel" :
				"cannot follow a task on this kernel; :p works with -a or --backend msr");
		*event = imprecise_event;
	}
	return 0;
}

int pmuskid_event_choose(const char *text, const char *default_name, struct pmuskid_event *event)
{
	g_autofree char *timer = NULL;
	int ret = pmuskid_event_parse(text ? text : default_name, event);

	if (text || ret != -ENODEV)
		return ret;
	log_info("this machine has no PMU, so the timer cpu-clock is used instead of %s",
		 default_name);
	timer = g_strconcat("cpu-clock",
			    !event->privilege_given ? "" :
			    event->user		    ? ":u" :
						      ":k",
			    NULL);
	return pmuskid_event_parse(timer, event);
}
