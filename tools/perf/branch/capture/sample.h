/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes a PERF_RECORD_SAMPLE of a record from BPF. */
#ifndef PERF_BRANCH_CAPTURE_SAMPLE_H
#define PERF_BRANCH_CAPTURE_SAMPLE_H

struct branch_record;
struct perf_event_attr;
union perf_event;

/* @event has room for PERF_SAMPLE_MAX_SIZE bytes. */
void branch_record__to_sample(const struct branch_record *record,
			      const struct perf_event_attr *attr, union perf_event *event);

#endif /* PERF_BRANCH_CAPTURE_SAMPLE_H */
