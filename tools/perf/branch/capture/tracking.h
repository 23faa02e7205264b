/* SPDX-License-Identifier: GPL-2.0-only */
/* The records that the kernel does not write: what was there at the start, and the losses. */
#ifndef PERF_BRANCH_CAPTURE_TRACKING_H
#define PERF_BRANCH_CAPTURE_TRACKING_H

#include <stdbool.h>

struct branch_capture;
struct evlist;

/* Whether a sample of these events can hold a kernel address that needs a name. */
bool branch_tracking__sees_kernel(struct evlist *evlist);
/* Emits records for the tasks and mappings that are older than the events. */
int branch_tracking__describe(struct branch_capture *capture);
/* Adds the kernel's losses to the account, and emits LOST_SAMPLES as perf record does. */
int branch_tracking__losses(struct branch_capture *capture);

#endif /* PERF_BRANCH_CAPTURE_TRACKING_H */
