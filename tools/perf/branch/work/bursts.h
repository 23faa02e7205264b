/* SPDX-License-Identifier: GPL-2.0-only */
/* The software source of perf branch work: bursts from a timer, and from each irq's entry. */
#ifndef PERF_BRANCH_WORK_BURSTS_H
#define PERF_BRANCH_WORK_BURSTS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct bpf_link;
struct bpf_program;
struct branch_work_bpf;
struct perf_cpu_map;

/* Zero it. */
struct branch_work_bursts {
	struct bpf_link **timers;
	size_t nr_timers;
};

/* Before the load, and after it. These two print their own errors. */
int branch_work_bursts__prepare(struct branch_work_bpf *skel, unsigned int classes);
int branch_work_bursts__start(struct branch_work_bursts *bursts, struct branch_work_bpf *skel,
			      const struct perf_cpu_map *cpus, u64 period_ns);
void branch_work_bursts__stop(struct branch_work_bursts *bursts);

/* The program that has taken the place of work_irq_start, or NULL. */
struct bpf_program *branch_work_bursts__irq_start(const struct branch_work_bpf *skel);

#endif /* PERF_BRANCH_WORK_BURSTS_H */
