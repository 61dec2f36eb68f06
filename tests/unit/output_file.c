// SPDX-License-Identifier: GPL-2.0-only
/* Output files: atomic replacement, protected files and permissions. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/output_file.h"

static void empty_working_directory(void)
{
	g_autoptr(GDir) directory = g_dir_open(".", 0, NULL);

	for (const char *name; (name = g_dir_read_name(directory));)
		g_assert_no_errno(unlink(name));
}

static void create_file(const char *path, const char *content, mode_t mode)
{
	g_assert_true(g_file_set_contents(path, content, -1, NULL));
	g_assert_no_errno(chmod(path, mode));
}

static void assert_content(const char *path, const char *expected)
{
	g_autofree char *actual = NULL;

	g_assert_true(g_file_get_contents(path, &actual, NULL, NULL));
	g_assert_cmpstr(actual, ==, expected);
}

static struct stat get_status(const char *path)
{
	struct stat status;

	g_assert_no_errno(lstat(path, &status));
	return status;
}

static int count_directory_entries(void)
{
	g_autoptr(GDir) directory = g_dir_open(".", 0, NULL);
	int count = 0;

	while (g_dir_read_name(directory))
		count++;
	return count;
}

static int write_output(struct output_file_options options)
{
	g_autoptr(output_file) file = NULL;
	int err = output_file_open(&options, &file);

	if (err)
		return err;
	fputs("new", file->stream);
	return output_file_commit(file);
}

#define WRITE_OUTPUT(...) write_output((struct output_file_options){ __VA_ARGS__ })

static void test_replacement_is_atomic(void)
{
	const struct output_file_options options = { .path = "out", .keeps_backup = true };
	g_autoptr(output_file) file = NULL;

	empty_working_directory();
	create_file("out", "old", 0644);
	g_assert_cmpint(output_file_open(&options, &file), ==, 0);
	fputs("new", file->stream);
	fflush(file->stream);
	assert_content("out", "old");
	g_assert_cmpint(output_file_commit(file), ==, 0);
	assert_content("out", "new");
	assert_content("out.old", "old");
	g_assert_cmpint(count_directory_entries(), ==, 2);
}

/* Makes every directory refuse O_TMPFILE, as those on NFS do. */
static void refuse_unnamed_files(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { G_N_ELEMENTS(filter), filter };

	g_assert_no_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	g_assert_no_errno(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	g_assert_cmpint(open(".", O_TMPFILE | O_RDWR, 0600), ==, -1);
}

static void test_file_system_without_unnamed_files(void)
{
	const struct output_file_options options = { .path = "continued" };
	struct output_file *file;
	int status;

	if (!fork()) {
		refuse_unnamed_files();
		test_replacement_is_atomic();
		/* A recording is committed at its start, and grows afterwards. */
		g_assert_cmpint(output_file_open(&options, &file), ==, 0);
		fputs("before", file->stream);
		g_assert_cmpint(output_file_commit(file), ==, 0);
		fputs(" after", file->stream);
		output_file_free(file);
		assert_content("continued", "before after");
		_exit(0);
	}
	g_assert_no_errno(wait(&status));
	g_assert_cmpint(status, ==, 0);
}

static void test_sigkill_leaves_no_file(void)
{
	const struct output_file_options options = { .path = "out" };
	struct output_file *file;
	int status;

	empty_working_directory();
	if (!fork()) {
		if (!output_file_open(&options, &file) && write(fileno(file->stream), "x", 1) == 1)
			raise(SIGKILL);
		_exit(1);
	}
	g_assert_no_errno(wait(&status));
	g_assert_true(WIFSIGNALED(status));
	g_assert_cmpint(count_directory_entries(), ==, 0);
}

static void test_programs_and_recordings_are_protected(void)
{
	static const char *const contents[] = { "\177ELF", "#!/bin/sh", RECORDING_MAGIC "h" };

	empty_working_directory();
	for (size_t i = 0; i < G_N_ELEMENTS(contents); i++) {
		create_file("out", contents[i], 0644);
		g_assert_cmpint(WRITE_OUTPUT(.path = "out"), ==, -EINVAL);
		assert_content("out", contents[i]);
	}
	g_assert_cmpint(WRITE_OUTPUT(.path = "out", .replaces_recording = true), ==, 0);
	assert_content("out", "new");
}

static void test_inputs_are_protected_under_any_name(void)
{
	static const char *const aliases[] = { "input", "./input", "hard", "soft", "./pending" };
	static const char *const inputs[] = { "input", "pending", NULL };

	empty_working_directory();
	create_file("input", "old", 0644);
	g_assert_no_errno(link("input", "hard"));
	g_assert_no_errno(symlink("input", "soft"));
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
		g_assert_cmpint(WRITE_OUTPUT(.path = aliases[i], .protected_paths = inputs), ==,
				-EINVAL);
	assert_content("input", "old");
}

static void test_backup_does_not_replace_an_input(void)
{
	static const char *const inputs[] = { "out.old", NULL };

	empty_working_directory();
	create_file("out", "old", 0644);
	create_file("out.old", "input", 0644);
	g_assert_cmpint(
		WRITE_OUTPUT(.path = "out", .protected_paths = inputs, .keeps_backup = true), ==,
		-EINVAL);
	assert_content("out.old", "input");
}

static void test_symlinks_and_devices_are_kept(void)
{
	empty_working_directory();
	g_assert_no_errno(symlink("target", "link"));
	g_assert_cmpint(WRITE_OUTPUT(.path = "link"), ==, 0);
	g_assert_true(S_ISLNK(get_status("link").st_mode));
	assert_content("target", "new");
	g_assert_cmpint(WRITE_OUTPUT(.path = "/dev/full"), ==, -ENOSPC);
	g_assert_true(S_ISCHR(get_status("/dev/full").st_mode));
}

static void test_permissions_only_narrow(void)
{
	struct stat source;

	empty_working_directory();
	create_file("recording", "", 0640);
	create_file("existing", "", 0600);
	source = get_status("recording");
	g_assert_cmpint(WRITE_OUTPUT(.path = "default"), ==, 0);
	g_assert_cmpint(WRITE_OUTPUT(.path = "existing"), ==, 0);
	g_assert_cmpint(WRITE_OUTPUT(.path = "derived", .source = &source), ==, 0);
	source.st_gid++;
	g_assert_cmpint(WRITE_OUTPUT(.path = "other-group", .source = &source), ==, 0);
	g_assert_cmpuint(get_status("default").st_mode & ALLPERMS, ==, 0644);
	g_assert_cmpuint(get_status("existing").st_mode & ALLPERMS, ==, 0600);
	g_assert_cmpuint(get_status("derived").st_mode & ALLPERMS, ==, 0640);
	g_assert_cmpuint(get_status("other-group").st_mode & ALLPERMS, ==, 0600);
}

int main(int argc, char **argv)
{
	g_autofree char *directory = g_dir_make_tmp("output-file-XXXXXX", NULL);
	int status;

	g_test_init(&argc, &argv, NULL);
	g_assert_no_errno(chdir(directory));
	umask(022);
	g_test_add_func("/output-file/atomic", test_replacement_is_atomic);
	g_test_add_func("/output-file/no-tmpfile", test_file_system_without_unnamed_files);
	g_test_add_func("/output-file/sigkill", test_sigkill_leaves_no_file);
	g_test_add_func("/output-file/programs", test_programs_and_recordings_are_protected);
	g_test_add_func("/output-file/inputs", test_inputs_are_protected_under_any_name);
	g_test_add_func("/output-file/symlinks", test_symlinks_and_devices_are_kept);
	g_test_add_func("/output-file/permissions", test_permissions_only_narrow);
	g_test_add_func("/output-file/backup", test_backup_does_not_replace_an_input);
	status = g_test_run();
	empty_working_directory();
	rmdir(directory);
	return status;
}
