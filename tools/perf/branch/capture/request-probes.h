/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes at which requests begin and end. */
#ifndef PERF_BRANCH_CAPTURE_REQUEST_PROBES_H
#define PERF_BRANCH_CAPTURE_REQUEST_PROBES_H

#include "branch/capture/probe-uprobe.h"
#include "util/bpf_skel/branch_request.h"

struct branch_probe_scope;
struct branch_request_options;

/* A call ends at a return, a jump or a catch, and begins at its entry. */
#define BRANCH_REQUEST_MAX_GROUPS	4

struct branch_request_probes {
	enum branch_request_bounds bounds;
	/* Those that end a request come first. They lack their program. */
	struct branch_uprobe_group groups[BRANCH_REQUEST_MAX_GROUPS];
	unsigned int nr_groups;
};

/* Prints its own error. @probes starts zeroed, and lasts no longer than @scope. */
int branch_request_probes__plan(struct branch_request_probes *probes,
				const struct branch_request_options *options,
				struct branch_probe_scope *scope);
void branch_request_probes__exit(struct branch_request_probes *probes);

#endif /* PERF_BRANCH_CAPTURE_REQUEST_PROBES_H */
