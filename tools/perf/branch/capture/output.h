/* SPDX-License-Identifier: GPL-2.0-only */
/* The file under a recording. It takes the place of an older one only once there is a capture. */
#ifndef PERF_BRANCH_CAPTURE_OUTPUT_H
#define PERF_BRANCH_CAPTURE_OUTPUT_H

#include <stdbool.h>
#include <linux/types.h>

struct branch_output {
	const char *path;
	char *final;		/* path, with links followed */
	char *temporary;	/* its name until it is published */
	int fd;
	bool is_pipe;		/* it cannot seek, so it gets perf's pipe format */
	bool is_regular;
	u64 reserved;		/* bytes that the file system has set aside */
};

/* "-" is standard output. Close the output whatever the result. */
int branch_output__open(struct branch_output *output, const char *path);
/* Gives the file its name. An older file of that name becomes NAME.old. */
int branch_output__publish(struct branch_output *output);
/*
 * Appends at @offset, keeping room after it to finish the file even if the disk
 * fills. Prints nothing.
 */
int branch_output__append(struct branch_output *output, u64 offset, const void *data, size_t size);
/* Prints why a write failed, and returns @err. */
int branch_output__error(const struct branch_output *output, int err);
/* Removes a file that was never published. */
void branch_output__close(struct branch_output *output);

#endif /* PERF_BRANCH_CAPTURE_OUTPUT_H */
