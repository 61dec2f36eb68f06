// SPDX-License-Identifier: LGPL-2.1-or-later
/* perf's term lists, as in cpu/event=0xc4,umask=1/, and the aliases that sysfs defines by them. */
#include "base/sysfs.h"
#include "base/text.h"
#include "terms.h"

/* Term and alias names are used as file names in sysfs. */
static bool is_safe_file_name(const char *name)
{
	return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-")];
}

static __u64 *find_config_field(const char *name, struct pmuskid_counter *counter)
{
	if (!strcmp(name, "config"))
		return &counter->config;
	if (!strcmp(name, "config1"))
		return &counter->config1;
	return !strcmp(name, "config2") ? &counter->config2 : NULL;
}

/* Stores @value, lowest bit first, in the bits that @format lists, as in "config:0-7,32-35". */
static int deposit_bits(const char *name, const char *format, uint64_t value,
			struct pmuskid_counter *counter)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	__u64 *field =
		parts[0] && parts[1] && *parts[1] ? find_config_field(parts[0], counter) : NULL;
	cpu_set_t bits;

	/* A list of bits is written like a list of CPUs. */
	if (!field || parse_cpu_list(parts[1], &bits))
		return fail(-EOPNOTSUPP,
			    "the term '%s' is encoded in %s, which pmuskid does not support", name,
			    format);
	for (int bit = 0; bit < 64; bit++) {
		if (!CPU_ISSET(bit, &bits))
			continue;
		*field = (*field & ~(1ULL << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	if (value)
		return fail(-EINVAL, "the value of '%s' does not fit in its %d bits", name,
			    CPU_COUNT(&bits));
	return 0;
}

static int fail_term(const struct cpu *cpu, const char *pmu, const char *name, bool include_aliases)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) terms = pmu_list(cpu, pmu, "format");
	g_auto(GStrv) aliases = pmu_list(cpu, pmu, "events");
	g_auto(GStrv) names = NULL;

	if (!strcmp(name, "period") || !strcmp(name, "freq"))
		return fail(-EINVAL, "give the period with -c or -F, not as a term");
	g_strv_builder_addv(builder, (const char **)terms);
	if (include_aliases)
		g_strv_builder_addv(builder, (const char **)aliases);
	names = g_strv_builder_end(builder);
	return pmuskid_fail_unknown("term", name, (const char *const *)names);
}

/* @term is "name" or "name=value". */
static int apply_term(const struct cpu *cpu, const char *pmu, char *term,
		      struct pmuskid_counter *counter)
{
	char *text = strchr(term, '=');
	g_autofree char *format = NULL;
	guint64 value = 1;
	__u64 *field;

	if (text) {
		bool hex = !g_ascii_strncasecmp(text + 1, "0x", 2);

		*text++ = '\0';
		if (!g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, UINT64_MAX,
						&value, NULL))
			return fail(-EINVAL, "'%s' takes a number such as 17 or 0x11, not '%s'",
				    term, text);
	}
	field = find_config_field(term, counter);
	if (field) {
		*field = value;
		return 0;
	}
	format = is_safe_file_name(term) ? pmu_read(cpu, pmu, "format", term) : NULL;
	return format ? deposit_bits(term, format, value, counter) :
			fail_term(cpu, pmu, term, !text);
}

static char *read_alias(const struct cpu *cpu, const char *pmu, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return is_safe_file_name(name) ? pmu_read(cpu, pmu, "events", lower) : NULL;
}

/* An alias's own terms are not expanded again, so that aliases cannot recurse. */
static int apply_list(const struct cpu *cpu, const char *pmu, const char *list, bool expand_aliases,
		      struct pmuskid_counter *counter)
{
	g_auto(GStrv) terms = g_strsplit(list, ",", -1);
	int ret = 0;

	for (char **term = terms; *term && !ret; term++) {
		char *name = g_strstrip(*term);
		g_autofree char *alias = expand_aliases ? read_alias(cpu, pmu, name) : NULL;

		ret = alias ? apply_list(cpu, pmu, alias, false, counter) :
			      apply_term(cpu, pmu, name, counter);
	}
	return ret;
}

int terms_apply(const struct cpu *cpu, const char *pmu, const char *list,
		struct pmuskid_counter *counter)
{
	return apply_list(cpu, pmu, list, true, counter);
}

int select_alias(const struct cpu *cpu, const struct core_type *core, const char *name,
		 struct selection *selection)
{
	g_autofree char *alias = read_alias(cpu, core->pmu, name);
	int ret;

	select_raw(core, 0, selection);
	ret = alias ? apply_list(cpu, core->pmu, alias, false, &selection->perf) : -ENOENT;
	selection->code = selection->perf.config;
	return ret;
}

void append_alias_names(const struct cpu *cpu, GPtrArray *names)
{
	for (unsigned int i = 0; i < cpu->nr_types && *cpu->types[i].pmu; i++) {
		g_auto(GStrv) aliases = pmu_list(cpu, cpu->types[i].pmu, "events");

		for (char **alias = aliases; *alias; alias++)
			g_ptr_array_add(names, g_strdup(*alias));
	}
}
