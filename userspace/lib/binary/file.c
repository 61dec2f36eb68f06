// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/prefix.h"
#include "file.h"

#define READ_SIZE (128 << 10)
/* overlayfs may put a layer number in the highest bits of st_ino. */
#define INODE_MASK (UINT64_MAX >> 16)

int file_open_regular(const char *path)
{
	/* A recording can name anything, and merely opening a device or a FIFO has effects. */
	errno = ENOENT;
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_read_blocks(int fd, void (*on_block)(const void *bytes, size_t size, void *context),
		      void *context)
{
	g_autofree char *buffer = g_malloc(READ_SIZE);
	ssize_t size;

	for (off_t offset = 0; (size = pread(fd, buffer, READ_SIZE, offset)) > 0; offset += size)
		on_block(buffer, size, context);
	return !size;
}

bool file_create_symlink(const char *target, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	return !g_mkdir_with_parents(directory, 0700) && !symlink(target, path);
}

bool file_matches_id(int fd, const struct stat *file, const struct file_id *id)
{
	long generation = 0;

	if ((file->st_ino ^ id->inode) & INODE_MASK)
		return false;
	/* ext4 gives a rebuilt program the inode number of the deleted one, but a new generation. */
	if (id->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation))
		return (uint32_t)generation == (uint32_t)id->generation;
	/* On btrfs and overlayfs, whose major number is 0, stat() and perf see different devices. */
	return !id->major || !major(file->st_dev) || file->st_dev == makedev(id->major, id->minor);
}

bool file_is_installed(const char *path)
{
	return HAS_ANY_PREFIX(path, "/usr/", "/lib", "/bin/", "/sbin/", "/opt/", "/nix/", "/snap/");
}

int64_t file_get_change_time(const char *path, const struct stat *file)
{
	/* cp -p restores the mtime, but each hard link from a build-id cache changes the ctime. */
	const struct timespec *time =
		file->st_nlink == 1 && !file_is_installed(path) ? &file->st_ctim : &file->st_mtim;

	return CLAMP(time->tv_sec, 0, UINT32_MAX) * 1000000000 + time->tv_nsec;
}
