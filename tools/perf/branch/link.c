// SPDX-License-Identifier: GPL-2.0-only
/*
 * Applies the rule of fs.protected_symlinks. The kernel cannot, even where that is on:
 * output replaces the file that realpath() names, and realpath() only reads links.
 */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/string.h>
#include "branch/link.h"
#include "util/debug.h"

/* Sticky, and writable by all. */
#define SHARED	01002

static bool is_planted(const char *path)
{
	struct stat link, folder;
	char copy[PATH_MAX];

	if (lstat(path, &link) || !S_ISLNK(link.st_mode) || link.st_uid == geteuid())
		return false;
	strlcpy(copy, path, sizeof(copy));
	return !stat(dirname(copy), &folder) && (folder.st_mode & SHARED) == SHARED &&
	       folder.st_uid != link.st_uid;
}

int branch_path__check_link(const char *path)
{
	char part[PATH_MAX];
	char *slash;

	strlcpy(part, path, sizeof(part));
	while (!is_planted(part)) {
		slash = strrchr(part, '/');
		if (!slash)
			return 0;
		*slash = '\0';
	}
	pr_err("Error: '%s' is another user's link in a shared folder.\nWrite somewhere else.\n",
	       part);
	return -EACCES;
}
