/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that appear together and whole, or not at all. */
#ifndef PERF_BRANCH_EXPORT_STAGING_H
#define PERF_BRANCH_EXPORT_STAGING_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

/* They are written in a hidden folder on the same file system, and moved out at the end. */
struct branch_staging {
	const char *path;		/* as the user gave it */
	bool is_folder;
	bool is_new_folder;
	char destination[PATH_MAX];	/* the path, with links followed */
	char folder[PATH_MAX];		/* empty for a stream: standard output, a pipe, a device */
	sigset_t old_mask;
};

/* Each int is 0, or a negative errno after a message. @path "-" is standard output. */
int branch_staging__check(const char *path, bool is_folder);
int branch_staging__begin(struct branch_staging *output, const char *path, bool is_folder);
/* Opens the file @name of a folder, or the one file. NULL after a message. */
FILE *branch_staging__open(struct branch_staging *output, const char *name);
/* Closes @file, and returns @err or else whether all was written. */
int branch_staging__close(struct branch_staging *output, FILE *file, int err);
/* Puts the files in place or, if @err is set, removes them. Returns @err or its own. */
int branch_staging__end(struct branch_staging *output, int err);

#endif /* PERF_BRANCH_EXPORT_STAGING_H */
