/* SPDX-License-Identifier: GPL-2.0-only */
/* Readies the programs that look ahead in the kernel's code. Each prints its own error. */
#ifndef PERF_BRANCH_BPF_KERNEL_H
#define PERF_BRANCH_BPF_KERNEL_H

#include <linux/types.h>
#include "branch/abi/kernel.h"

#if defined(HAVE_BRANCH_EMULATOR) && defined(__x86_64__)
#define BRANCH_HAS_KERNEL_BURSTS	1
#else
#define BRANCH_HAS_KERNEL_BURSTS	0
#endif

struct bpf_object;
struct bpf_object_skeleton;

enum branch_kernel_flag {
	/* A sample in user mode gets no burst. */
	BRANCH_KERNEL_ALONE		= 1 << 0,
	/* A burst ends before it would run a tracepoint's program. */
	BRANCH_KERNEL_TO_TRACEPOINT	= 1 << 1,
};

/*
 * Opens @skeleton, of samples or of snapshots, again with the object that can run the kernel's
 * code. That has all the other's programs, maps and variables, and more that go by name.
 */
int branch_kernel__reopen(struct bpf_object_skeleton *skeleton);

/* Before the load: @ways has a bit for each enum branch_way. */
int branch_kernel__prepare(struct bpf_object *object, u32 ways, unsigned int flags);
/* After it, and before any program comes by those ways. */
int branch_kernel__learn(const struct bpf_object *object, u32 ways);

/* For this folder: fills in all but the skews, if this user may know it. */
int branch_kernel__read_layout(struct branch_kernel *kernel, unsigned int flags);

#endif /* PERF_BRANCH_BPF_KERNEL_H */
