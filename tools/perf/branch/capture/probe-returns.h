/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a return probe would harm a program. The kernel puts the address of its own
 * trampoline in place of the return address, and expects the frames to return in order.
 */
#ifndef PERF_BRANCH_CAPTURE_PROBE_RETURNS_H
#define PERF_BRANCH_CAPTURE_PROBE_RETURNS_H

struct branch_probe_file;
struct branch_probe_scope;

/* From the least to the worst. */
enum branch_return_hazard {
	BRANCH_RETURN_SAFE,
	/* The programs that will run the function are not known. */
	BRANCH_RETURN_UNKNOWN,
	/* An exception finds no handler beyond the trampoline, and aborts the program. */
	BRANCH_RETURN_EXCEPTIONS,
	/* A coroutine returns to another one's caller. */
	BRANCH_RETURN_COROUTINES,
	/* Go's runtime crashes when it walks or moves the stack. */
	BRANCH_RETURN_GO,
};

/* For a function in @file, by the symbols of all the files in @scope, which is loaded. */
enum branch_return_hazard branch_return_hazard__find(const struct branch_probe_scope *scope,
						     const struct branch_probe_file *file);
/* Completes "a return probe is not safe here, as ...". */
const char *branch_return_hazard__cause(enum branch_return_hazard hazard);

#endif /* PERF_BRANCH_CAPTURE_PROBE_RETURNS_H */
