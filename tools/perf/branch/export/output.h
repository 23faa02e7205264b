/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that appear together and whole, or not at all. */
#ifndef PERF_BRANCH_EXPORT_OUTPUT_H
#define PERF_BRANCH_EXPORT_OUTPUT_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

/* They are written in a hidden folder on the same file system, and moved out at the end. */
struct branch_output {
	const char *path;		/* as the user gave it */
	bool is_folder;
	bool is_new_folder;
	char destination[PATH_MAX];	/* the path, with links followed */
	char staging[PATH_MAX];		/* empty for a stream: standard output, a pipe, a device */
	sigset_t old_mask;
};

/* Each int is 0, or a negative errno after a message. @path "-" is standard output. */
int branch_output__check(const char *path, bool is_folder);
int branch_output__begin(struct branch_output *output, const char *path, bool is_folder);
/* Opens the file @name of a folder, or the one file. NULL after a message. */
FILE *branch_output__open(struct branch_output *output, const char *name);
/* Closes @file, and returns @err or else whether all was written. */
int branch_output__close(struct branch_output *output, FILE *file, int err);
/* Puts the files in place or, if @err is set, removes them. Returns @err or its own. */
int branch_output__end(struct branch_output *output, int err);

#endif /* PERF_BRANCH_EXPORT_OUTPUT_H */
