/* SPDX-License-Identifier: GPL-2.0-only */
/* Times the kernel's irq, softirq and workqueue handlers with BPF. Failures print their cause. */
#ifndef PERF_BRANCH_CAPTURE_WORK_H
#define PERF_BRANCH_CAPTURE_WORK_H

#include <stdbool.h>
#include <stddef.h>
#include "branch/capture/hw-plan.h"
#include "util/bpf_skel/branch_work.h"

struct branch_work;
struct perf_cpu_map;

struct branch_work_options {
	unsigned int classes;		/* a bit for each enum branch_work_class */
	struct perf_cpu_map *cpus;
	const char *name;		/* a name, or its start and '*'; NULL for all */
	/* To sample the handlers' branches as well; else NULL. */
	const struct branch_hw_plan *plan;
	bool snapshots;
};

struct branch_work_count {
	u64 from, to, count;
};

/* One handler on one CPU. */
struct branch_work_row {
	struct branch_work_key key;
	enum branch_work_class class;
	u64 id;				/* as in struct branch_work_identity */
	char name[BRANCH_WORK_NAME_LEN];
	struct branch_work_times times;
	/* Its sampled branches, the most frequent first. */
	struct branch_work_count *edges;
	size_t nr_edges;
	/* At the end of its slowest run, as the hardware gave it. NULL if none was taken. */
	struct branch_work_stack *snapshot;
};

struct branch_work_result {
	struct branch_work_row *rows;
	size_t nr_rows;
	u64 span_ns;
	u64 losses[BRANCH_WORK_NR_LOSSES];
};

/* Loads and attaches the programs, which count nothing yet. */
int branch_work__new(struct branch_work **work, const struct branch_work_options *options);
void branch_work__delete(struct branch_work *work);
void branch_work__start(struct branch_work *work);
/* Stops counting and reads the counts. The programs stay loaded, so they keep their symbols. */
int branch_work__finish(struct branch_work *work, struct branch_work_result *result);

void branch_work_result__exit(struct branch_work_result *result);

/* The runtime that @percent of the runs do not exceed, to within a sixteenth. */
u64 branch_work_times__percentile(const struct branch_work_times *times, unsigned int percent);

#endif /* PERF_BRANCH_CAPTURE_WORK_H */
