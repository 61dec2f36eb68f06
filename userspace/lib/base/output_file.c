// SPDX-License-Identifier: LGPL-2.1-or-later
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/sendfile.h>

#include "output_file.h"

#define BACKUP_SUFFIX ".old"
#define MAX_SYMLINK_DEPTH 40
#define MAX_SENDFILE_SIZE (1 << 30)

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(int fd, const struct stat *file)
{
	struct stat open_file;

	return !fstat(fd, &open_file) && is_same_inode(&open_file, file);
}

/* As realpath(), except that the last component need not exist. */
static char *resolve_path(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *real_directory = realpath(directory, NULL);

	return g_build_filename(real_directory ?: directory, name, NULL);
}

static char *follow_symlinks(const char *path)
{
	char *target = resolve_path(path);

	for (int depth = 0; depth < MAX_SYMLINK_DEPTH; depth++) {
		g_autofree char *link = g_file_read_link(target, NULL);
		g_autofree char *directory = g_path_get_dirname(target);
		g_autofree char *next = NULL;

		if (!link)
			break;
		next = g_build_filename(g_path_is_absolute(link) ? "" : directory, link, NULL);
		g_free(target);
		target = resolve_path(next);
	}
	return target;
}

/* "a program" or "a recording", going by the first bytes of the file; otherwise NULL. */
static const char *classify_content(const struct output_file_options *options)
{
	int fd = open(options->path, O_RDONLY | O_CLOEXEC);
	char magic[sizeof(RECORDING_MAGIC)] = {};

	if (fd < 0)
		return NULL;
	if (read(fd, magic, sizeof(magic) - 1) < 0)
		magic[0] = '\0';
	close(fd);
	if (g_str_has_prefix(magic, ELFMAG) || g_str_has_prefix(magic, "#!"))
		return "a program";
	return !options->replaces_recording && !strcmp(magic, RECORDING_MAGIC) ? "a recording" :
										 NULL;
}

/* @existing is the regular file at @target, or NULL if there is none. */
static int check_not_protected(const struct output_file_options *options, const char *target,
			       const struct stat *existing)
{
	const char *kind = existing ? classify_content(options) : NULL;

	if (existing && options->source && is_same_inode(existing, options->source))
		kind = "the recording itself";
	if (existing && !kind && is_open_as(STDIN_FILENO, existing))
		kind = "standard input";
	for (const char *const *path = options->protected_paths; !kind && path && *path; path++) {
		g_autofree char *other_target = follow_symlinks(*path);
		struct stat other;

		if (!strcmp(other_target, target) ||
		    (existing && !stat(*path, &other) && is_same_inode(existing, &other)))
			kind = "another input or output of this command";
	}
	if (kind)
		return fail(-EINVAL, "%s is %s and will not be overwritten; give another name",
			    options->path, kind);
	if (existing && access(target, W_OK))
		return fail_errno("cannot write %s", options->path);
	return 0;
}

/* Removes from @fd the permissions that @limit does not grant. */
static int restrict_mode(int fd, const struct stat *limit)
{
	struct stat file;
	mode_t mode;

	if (fstat(fd, &file))
		return -1;
	mode = limit->st_mode | S_IRUSR | S_IWUSR;
	/* Members of a different group have only the access that @limit grants to others. */
	if (file.st_gid != limit->st_gid)
		mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
	/* Some file systems refuse any chmod, so avoid one that changes nothing. */
	return file.st_mode & ~mode & ACCESSPERMS ? fchmod(fd, file.st_mode & mode & ACCESSPERMS) :
						    0;
}

static char *make_temporary_path(const char *target)
{
	g_autofree char *directory = g_path_get_dirname(target);

	return g_strdup_printf("%s/.pmuskid-%d-%08x", directory, getpid(), g_random_int());
}

static sigset_t block_signals(void)
{
	sigset_t all, previous;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	return previous;
}

static int open_unnamed(const char *target, mode_t mode)
{
	g_autofree char *directory = g_path_get_dirname(target);
	g_autofree char *temporary = NULL;
	int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	sigset_t mask;

	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd;
	/* NFS has no O_TMPFILE. An unlinked file cannot be linked again, so the commit copies it. */
	temporary = make_temporary_path(target);
	mask = block_signals();
	fd = open(temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd >= 0)
		unlink(temporary);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return fd;
}

/* The file at @target is about to replace TARGET.old, which has the same protection. */
static int check_backup_not_protected(struct output_file_options options, const char *target)
{
	g_autofree char *backup = g_strconcat(target, BACKUP_SUFFIX, NULL);
	struct stat existing;

	options.path = backup;
	if (lstat(backup, &existing) || !S_ISREG(existing.st_mode))
		return 0;
	return check_not_protected(&options, backup, &existing);
}

static int open_regular_file(const struct output_file_options *options, const struct stat *existing,
			     struct output_file *file)
{
	int err, fd;

	file->target = follow_symlinks(options->path);
	err = check_not_protected(options, file->target, existing);
	if (!err && existing && options->keeps_backup)
		err = check_backup_not_protected(*options, file->target);
	if (err)
		return err;
	fd = open_unnamed(file->target, options->is_private ? 0600 : 0666);
	if (fd < 0)
		return fail_errno("cannot write %s", options->path);
	file->stream = fdopen(fd, "w");
	if ((options->source && restrict_mode(fd, options->source)) ||
	    (existing && restrict_mode(fd, existing)))
		return fail_errno("cannot restrict the permissions of %s", options->path);
	return 0;
}

int output_file_open(const struct output_file_options *options, struct output_file **result)
{
	g_autoptr(output_file) file = g_new0(struct output_file, 1);
	struct stat existing;
	bool exists = !stat(options->path, &existing);
	int err = 0;

	if (!exists && errno != ENOENT)
		return fail_errno("cannot write %s", options->path);
	file->path = g_strdup(options->path);
	file->keeps_backup = options->keeps_backup;
	/* Replacing the file behind standard output, as with /dev/stdout, would discard that output. */
	if (!strcmp(options->path, "-") || (exists && is_open_as(STDOUT_FILENO, &existing)))
		file->stream = stdout;
	else if (exists ? S_ISREG(existing.st_mode) : !g_str_has_suffix(options->path, "/"))
		err = open_regular_file(options, exists ? &existing : NULL, file);
	else
		file->stream = fopen(options->path, "we");
	if (!err && !file->stream)
		err = fail_errno("cannot write %s", options->path);
	if (!err)
		*result = g_steal_pointer(&file);
	return err;
}

/* Creates @path with the content of @fd, and makes @fd refer to it. */
static int copy_to_path(int fd, const char *path)
{
	off_t offset = 0;
	struct stat file;
	ssize_t copied;
	int copy_fd;

	if (fstat(fd, &file))
		return -1;
	copy_fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, file.st_mode & ACCESSPERMS);
	if (copy_fd < 0)
		return -1;
	do {
		copied = sendfile(copy_fd, fd, &offset, MAX_SENDFILE_SIZE);
	} while (copied > 0);
	if (!copied && (lseek(copy_fd, lseek(fd, 0, SEEK_CUR), SEEK_SET) < 0 ||
			dup3(copy_fd, fd, O_CLOEXEC) < 0))
		copied = -1;
	return close(copy_fd) || copied ? -1 : 0;
}

static int link_to_target(const struct output_file *file, const char *temporary)
{
	g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));
	g_autofree char *backup = g_strconcat(file->target, BACKUP_SUFFIX, NULL);

	if (linkat(AT_FDCWD, fd_path, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) &&
	    copy_to_path(fileno(file->stream), temporary))
		return fail_errno("cannot write %s", file->path);
	if (file->keeps_backup && rename(file->target, backup) && errno != ENOENT)
		return fail_errno("cannot keep %s as %s", file->path, backup);
	return rename(temporary, file->target) ? fail_errno("cannot write %s", file->path) : 0;
}

int output_file_commit(struct output_file *file)
{
	g_autofree char *temporary = NULL;
	sigset_t mask;
	int err;

	if (fflush(file->stream) || ferror(file->stream))
		return fail_errno("cannot write %s", file->path);
	if (!file->target)
		return 0;
	/* linkat() cannot replace a file, so a temporary name exists while signals are blocked. */
	temporary = make_temporary_path(file->target);
	mask = block_signals();
	err = link_to_target(file, temporary);
	if (err)
		unlink(temporary);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	g_clear_pointer(&file->target, g_free);
	return err;
}

void output_file_free(struct output_file *file)
{
	if (!file)
		return;
	if (file->stream && file->stream != stdout)
		fclose(file->stream);
	g_free(file->path);
	g_free(file->target);
	g_free(file);
}
