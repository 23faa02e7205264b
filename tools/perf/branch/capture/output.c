// SPDX-License-Identifier: GPL-2.0-only
/* The file under a recording. It takes the place of an older one only once there is a capture. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/zalloc.h>
#include "branch/capture/output.h"
#include "branch/link.h"
#include "util/debug.h"

/* For the sections that end a file. */
#define FINISHING_ROOM	(256 * 1024)

int branch_output__error(const struct branch_output *output, int err)
{
	pr_err("Error: cannot write '%s': %s.\n%s\n", output->path, strerror(-err),
	       err == -ENOSPC || err == -EDQUOT || err == -EFBIG ?
	       "Make room, or keep fewer samples with --filter or -F." :
	       "Give -o a file that you can write.");
	return err;
}

static int open_temporary(struct branch_output *output)
{
	char *name;
	int fd;

	output->final = realpath(output->path, NULL) ?: strdup(output->path);
	if (!output->final || asprintf(&name, "%s.XXXXXX", output->final) < 0)
		return -1;
	/* Its mode is 0600. */
	fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0)
		free(name);
	else
		output->temporary = name;
	return fd;
}

int branch_output__open(struct branch_output *output, const char *path)
{
	struct stat info;
	bool exists = !stat(path, &info);

	*output = (struct branch_output){ .path = path, .fd = -1 };
	if (branch_path__check_link(path))
		return -EACCES;
	if (!strcmp(path, "-")) {
		if (isatty(STDOUT_FILENO)) {
			pr_err("Error: a recording cannot go to a terminal.\nPipe it, or give -o a file.\n");
			return -EINVAL;
		}
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		output->is_pipe = true;
	} else if (!*path || (exists && !S_ISREG(info.st_mode))) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
		output->is_pipe = true;
	} else if (!exists || !faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) {
		output->fd = open_temporary(output);
		output->is_regular = true;
	}
	return output->fd < 0 ? branch_output__error(output, -errno) : 0;
}

int branch_output__publish(struct branch_output *output)
{
	struct stat info;
	char *old;
	int err = 0;

	if (!output->temporary)
		return 0;
	if (asprintf(&old, "%s.old", output->final) < 0)
		return branch_output__error(output, -ENOMEM);
	if (!stat(output->final, &info) && info.st_size && rename(output->final, old)) {
		err = -errno;
		pr_err("Error: cannot keep the older recording as '%s': %m.\nMove it, or give -o another file.\n",
		       old);
	} else if (rename(output->temporary, output->final)) {
		err = branch_output__error(output, -errno);
	} else {
		zfree(&output->temporary);
	}
	free(old);
	return err;
}

static int reserve(struct branch_output *output, u64 size)
{
	if (!output->is_regular || size <= output->reserved)
		return 0;
	/* Not every file system can. */
	if (fallocate(output->fd, FALLOC_FL_KEEP_SIZE, output->reserved, size - output->reserved) &&
	    (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	output->reserved = size;
	return 0;
}

int branch_output__append(struct branch_output *output, u64 offset, const void *data, size_t size)
{
	int err = reserve(output, offset + size + FINISHING_ROOM);

	if (!err && output->is_regular && lseek(output->fd, offset, SEEK_SET) < 0)
		err = -errno;
	if (!err && writen(output->fd, data, size) < 0)
		err = -errno;
	return err;
}

void branch_output__close(struct branch_output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	if (output->fd >= 0)
		close(output->fd);
	output->fd = -1;
	zfree(&output->temporary);
	zfree(&output->final);
}
