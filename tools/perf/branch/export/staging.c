// SPDX-License-Identifier: GPL-2.0-only
/* Stages the output of an export, so that no consumer ever meets a part of one. */
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "branch/export/staging.h"
#include "branch/link.h"
#include "util/debug.h"
#include "util/header.h"
#include "util/path.h"

#define SINGLE_NAME	"profile"

static int cannot_write(const char *path, int err)
{
	pr_err("Error: cannot write %s: %s.\nMake room, or choose another place with -o.\n",
	       strcmp(path, "-") ? path : "standard output", strerror(err));
	return -err;
}

/* A slip of -o must not cost the user the very things that were to be read. */
static bool is_program_or_recording(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	u64 magic = 0;
	bool found = fd >= 0 && read(fd, &magic, sizeof(magic)) > 0 &&
		     (is_perf_magic(magic) || !memcmp(&magic, ELFMAG, SELFMAG));

	if (fd >= 0)
		close(fd);
	return found;
}

int branch_staging__check(const char *path, bool is_folder)
{
	bool is_stdout = !strcmp(path, "-");
	struct stat st;
	bool exists = !is_stdout && !stat(path, &st);

	if (branch_path__check_link(path))
		return -EACCES;
	if (is_folder && (is_stdout || (exists && !S_ISDIR(st.st_mode))))
		pr_err("Error: without --binary the output is a folder, and %s is not one.\n"
		       "Name one binary with --binary, or a folder with -o.\n", path);
	else if (!is_folder && exists && S_ISDIR(st.st_mode))
		pr_err("Error: %s is a folder.\nName a file with -o.\n", path);
	else if (exists && S_ISREG(st.st_mode) && is_program_or_recording(path))
		pr_err("Error: %s is a program or a recording.\nName another file with -o.\n",
		       path);
	else
		return 0;
	return -EINVAL;
}

int branch_staging__begin(struct branch_staging *output, const char *path, bool is_folder)
{
	char parent[PATH_MAX];
	sigset_t interrupts;
	struct stat st;
	bool exists = !stat(path, &st);

	*output = (struct branch_staging){ .path = path, .is_folder = is_folder };
	signal(SIGXFSZ, SIG_IGN);
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout") ||
	    (exists && !is_folder && !S_ISREG(st.st_mode)))
		return 0;
	if (!realpath(path, output->destination) &&
	    strlcpy(output->destination, path, PATH_MAX) >= PATH_MAX)
		return cannot_write(path, ENAMETOOLONG);
	output->is_new_folder = is_folder && !exists;
	strlcpy(parent, output->destination, sizeof(parent));
	path__join(output->folder, sizeof(output->folder),
		   is_folder && exists ? parent : dirname(parent), ".perf-branch-XXXXXX");

	/* Writing takes moments, and an interrupt during them would leave the staging folder. */
	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGHUP);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGTERM);
	sigprocmask(SIG_BLOCK, &interrupts, &output->old_mask);
	if (mkdtemp(output->folder))
		return 0;
	sigprocmask(SIG_SETMASK, &output->old_mask, NULL);
	return cannot_write(path, errno);
}

FILE *branch_staging__open(struct branch_staging *output, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	if (!strcmp(output->path, "-") || !strcmp(output->path, "/dev/stdout")) {
		int fd = dup(STDOUT_FILENO);

		file = fd < 0 ? NULL : fdopen(fd, "w");
	} else {
		path__join(path, sizeof(path), output->folder, name ?: SINGLE_NAME);
		file = fopen(*output->folder ? path : output->path, "we");
	}
	if (!file)
		cannot_write(output->path, errno);
	return file;
}

int branch_staging__close(struct branch_staging *output, FILE *file, int err)
{
	int cause = fflush(file) || ferror(file) ? errno ?: EIO : 0;

	if (fclose(file) && !cause)
		cause = errno;
	return err ?: cause ? cannot_write(output->path, cause) : 0;
}

static int rename_new_folder(const struct branch_staging *output)
{
	mode_t mask = umask(0);

	umask(mask);
	if (chmod(output->folder, 0777 & ~mask) || rename(output->folder, output->destination))
		return cannot_write(output->path, errno);
	return 0;
}

/* Moves each staged file into place or, once there is an error, removes it. */
static int empty_staging(const struct branch_staging *output, int err)
{
	DIR *staging = opendir(output->folder);
	char staged[PATH_MAX], path[PATH_MAX];
	struct dirent *entry;

	if (!staging)
		return err ?: cannot_write(output->path, errno);
	while ((entry = readdir(staging))) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		path__join(path, sizeof(path), output->destination, entry->d_name);
		path__join(staged, sizeof(staged), output->folder, entry->d_name);
		if (!err && rename(staged, output->is_folder ? path : output->destination))
			err = cannot_write(output->path, errno);
		if (err)
			unlink(staged);
	}
	closedir(staging);
	rmdir(output->folder);
	return err;
}

int branch_staging__end(struct branch_staging *output, int err)
{
	if (!*output->folder)
		return err;
	if (!err && output->is_new_folder)
		err = rename_new_folder(output);
	if (err || !output->is_new_folder)
		err = empty_staging(output, err);
	sigprocmask(SIG_SETMASK, &output->old_mask, NULL);
	return err;
}
