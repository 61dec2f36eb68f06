// SPDX-License-Identifier: GPL-2.0-only
/* Address spaces over time, against a model that copies a page table at every step. */
#include "perfdata/tasks.h"

#define NR_PIDS 5
#define NR_PAGES 48
#define NR_STEPS 120
#define PAGE 4096ULL

struct page {
	struct dso *dso;
	uint64_t offset;
};

struct step {
	enum {
		MAP,
		FORK,
		EXEC
	} type;
	int pid;
	int parent;
	struct mapping mapping;
	struct page after[NR_PIDS][NR_PAGES];
};

static void take_step(struct tasks *tasks, struct step *step, uint64_t time)
{
	int choice = g_test_rand_int_range(0, 10), first = g_test_rand_int_range(0, NR_PAGES);
	int end = g_test_rand_int_range(first, NR_PAGES) + 1;
	g_autofree char *path = g_strdup_printf("/nonexistent/%" PRIu64, time);
	struct page *pages;

	step->pid = g_test_rand_int_range(0, NR_PIDS);
	step->parent = (step->pid + g_test_rand_int_range(1, NR_PIDS)) % NR_PIDS;
	step->type = choice < 7 ? MAP : choice < 9 ? FORK : EXEC;
	pages = step->after[step->pid];
	if (step->type == FORK) {
		memcpy(pages, step->after[step->parent], sizeof(step->after[0]));
	} else if (step->type == EXEC) {
		memset(pages, 0, sizeof(step->after[0]));
	} else {
		step->mapping =
			(struct mapping){ time, first * PAGE, end * PAGE, time * PAGE,
					  tasks_get_dso(tasks, DSO_FILE, path, NULL, NULL) };
		for (int i = first; i < end; i++)
			pages[i] = (struct page){ step->mapping.dso, (time + i - first) * PAGE };
	}
}

static void report_step(struct tasks *tasks, const struct step *step, uint64_t time)
{
	const struct record_fork fork = { .pid = step->pid, .parent_pid = step->parent };

	if (step->type == MAP)
		tasks_add_mapping(tasks, step->pid, &step->mapping);
	else if (step->type == FORK)
		tasks_add_fork(tasks, time, &fork);
	else
		tasks_add_exec(tasks, time, step->pid);
}

static void check_history(void)
{
	g_autofree struct step *steps = g_new0(struct step, NR_STEPS);
	struct tasks *tasks = tasks_new();

	for (int i = 1; i < NR_STEPS; i++) {
		memcpy(steps[i].after, steps[i - 1].after, sizeof(steps[i].after));
		take_step(tasks, &steps[i], i);
	}
	/* Out of order, as from several CPUs: 37 and NR_STEPS have no common factor. */
	for (int i = 1; i < NR_STEPS; i++)
		report_step(tasks, &steps[i * 37 % NR_STEPS], i * 37 % NR_STEPS);
	tasks_replay_changes(tasks);

	for (int i = 0; i < 20000; i++) {
		int time = g_test_rand_int_range(0, NR_STEPS),
		    pid = g_test_rand_int_range(0, NR_PIDS);
		uint64_t address = g_test_rand_int_range(0, NR_PAGES * PAGE);
		const struct page *want = &steps[time].after[pid][address / PAGE];
		struct location read_size = tasks_locate(tasks, pid, time, address);

		g_assert_true(read_size.dso == (want->dso ?: tasks->unknown));
		g_assert_cmphex(read_size.address, ==,
				want->dso ? want->offset + address % PAGE : address);
	}
	tasks_free(tasks);
}

static void test_histories(void)
{
	for (int round = 0; round < 25; round++)
		check_history();
}

static void test_names(void)
{
	const struct record_fork thread = { .pid = 7, .parent_pid = 7, .tid = 8, .parent_tid = 7 };
	struct tasks *tasks = tasks_new();

	tasks_add_rename(tasks, 30, 7, "later");
	tasks_add_fork(tasks, 20, &thread);
	tasks_add_rename(tasks, 10, 7, "first");
	tasks_replay_changes(tasks);
	g_assert_null(tasks_get_thread_name(tasks, 7, 9));
	g_assert_cmpstr(tasks_get_thread_name(tasks, 7, 29), ==, "first");
	g_assert_cmpstr(tasks_get_thread_name(tasks, 7, 30), ==, "later");
	g_assert_cmpstr(tasks_get_thread_name(tasks, 8, 40), ==, "first");
	tasks_free(tasks);
}

static void test_replaced_file(void)
{
	const struct build_id old = { .size = 1, { 1 } }, new = { .size = 1, { 2 } };
	const struct file_id synthesized = { .inode = 5 }, original = { .inode = 5, 1 },
			     rebuilt = { .inode = 5, 2 };
	struct tasks *tasks = tasks_new();
	struct dso *first = tasks_get_dso(tasks, DSO_FILE, "/app", &old, NULL), *second;

	second = tasks_get_dso(tasks, DSO_FILE, "/app", &new, NULL);
	g_assert_true(second != first);
	g_assert_true(tasks_get_dso(tasks, DSO_FILE, "/app", &old, NULL) == first);
	g_assert_true(tasks_get_dso(tasks, DSO_FILE, "/app", &new, NULL) == second);

	/* A mapping without a build id must not inherit that of another version. */
	first = tasks_get_dso(tasks, DSO_FILE, "/app", NULL, &synthesized);
	g_assert_cmpuint(first->build_id.size, ==, 0);
	g_assert_true(tasks_get_dso(tasks, DSO_FILE, "/app", NULL, &original) == first);
	second = tasks_get_dso(tasks, DSO_FILE, "/app", NULL, &rebuilt);
	g_assert_true(second != first);
	g_assert_true(tasks_get_dso(tasks, DSO_FILE, "/app", NULL, &original) == first);
	g_assert_true(tasks_get_dso(tasks, DSO_FILE, "/app", NULL, &rebuilt) == second);
	tasks_free(tasks);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/tasks/histories", test_histories);
	g_test_add_func("/tasks/names", test_names);
	g_test_add_func("/tasks/replaced-file", test_replaced_file);
	return g_test_run();
}
