/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The instructions by which a function is left. Unlike a return probe, a probe on
 * each of them leaves the return address alone, which unwinders need.
 */
#ifndef PERF_BRANCH_CAPTURE_PROBE_EXITS_H
#define PERF_BRANCH_CAPTURE_PROBE_EXITS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct branch_image;

/*
 * A call leaves by an exit only if the stack pointer there is what it was at the
 * entry. That is always so for the function's own return instructions.
 */
struct branch_exit {
	u64 offset;		/* in the file */
	/* No return, but a jump to code that cannot be followed, such as another library's. */
	bool is_jump;
	/* It is in a function that this one jumps to, which others may call too. */
	bool is_shared;
};

struct branch_exits {
	struct branch_exit *exits;
	size_t nr;
};

/*
 * Appends the exits of the @size bytes at the link-time @address to @exits, which starts
 * zeroed. Prints nothing. Returns -EOPNOTSUPP for other than x86-64 code or without Zydis,
 * and -EILSEQ if @size is 0 or the bytes are not all instructions.
 */
int branch_exits__find(struct branch_exits *exits, const struct branch_image *image, u64 address,
		       u64 size);
void branch_exits__exit(struct branch_exits *exits);

#endif /* PERF_BRANCH_CAPTURE_PROBE_EXITS_H */
