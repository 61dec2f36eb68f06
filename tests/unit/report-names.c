// SPDX-License-Identifier: GPL-2.0-only
/* Shortening function names, and matching what the user types against them. */
#include "correction/names.h"

static void test_shorten(void)
{
	static const struct {
		const char *name;
		size_t width;
		const char *expected;
	} cases[] = {
		{ "map<int, pair<long, long> >::find", 40, "map<int, pair<long, long> >::find" },
		{ "map<int, pair<long, long> >::find", 30, "map<int, pair<...> >::find" },
		{ "map<int, pair<long, long> >::find", 20, "map<...>::find" },
		{ "set<long, less<long> >::operator<<", 22, "set<...>::operator<<" },
		{ "ptr<long, deleter<long> >::operator->", 22, "ptr<...>::operator->" },
		{ "<Vec<T, Global> as Drop>::drop", 26, "<Vec<...> as Drop>::drop" },
		{ "call<fn() -> unsigned long>::run", 20, "call<...>::run" },
		{ "outer::inner::map<long>::find", 18, "..map<...>::find" },
		{ "a_long_name_without_arguments", 12, "a_lo..uments" },
		{ "unbalanced<bracket_in_a_name", 12, "unba..a_name" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *actual = shorten_function_name(cases[i].name, cases[i].width);

		g_assert_cmpstr(actual, ==, cases[i].expected);
	}
}

static void test_match(void)
{
	g_assert_cmpint(match_function_name("f.constprop.0.isra.0", "f"), ==, MATCH_EXACT);
	g_assert_cmpint(match_function_name("f.cold", "f"), ==, MATCH_EXACT);
	g_assert_cmpint(match_function_name("runtime.coldStart", "runtime"), ==, MATCH_SUBSTRING);
	g_assert_cmpint(match_function_name("ns::map<int>::find", "map::find"), ==,
			MATCH_UNQUALIFIED);
	g_assert_cmpint(match_function_name("ns::rfind", "find"), ==, MATCH_SUBSTRING);
	g_assert_cmpint(match_function_name("main", "other"), ==, MATCH_NONE);
}

static void test_unqualified(void)
{
	g_autofree char *method = get_unqualified_name("ns::map<std::string>::find<ns::key>");
	g_autofree char *function = get_unqualified_name("main");

	g_assert_cmpstr(method, ==, "find");
	g_assert_cmpstr(function, ==, "main");
}

/* Whatever a report prints for a name fits its width, is valid UTF-8, and selects that name. */
static void test_round_trip(void)
{
	static const char *const tokens[] = { "<",  ">",	 "<int>", "::", "name",
					      ", ", "operator<", "->",	  "*",	"\u00e9" };
	g_autoptr(GRand) rng = g_rand_new_with_seed(1);

	for (int trial = 0; trial < 5000; trial++) {
		g_autoptr(GString) name = g_string_new(NULL);
		size_t width = g_rand_int_range(rng, 8, 60);
		g_autofree char *shortened = NULL;

		for (int count = g_rand_int_range(rng, 1, 30); count; count--)
			g_string_append(name,
					tokens[g_rand_int_range(rng, 0, G_N_ELEMENTS(tokens))]);
		shortened = shorten_function_name(name->str, width);
		g_assert_cmpuint(strlen(shortened), <=, width);
		g_assert_true(g_utf8_validate(shortened, -1, NULL));
		g_assert_cmpint(match_function_name(name->str, shortened), >=, MATCH_SHORTENED);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/names/shorten", test_shorten);
	g_test_add_func("/names/match", test_match);
	g_test_add_func("/names/unqualified", test_unqualified);
	g_test_add_func("/names/round-trip", test_round_trip);
	return g_test_run();
}
