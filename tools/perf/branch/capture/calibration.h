/* SPDX-License-Identifier: GPL-2.0-only */
/* Times, on the recorder itself, the costs of an event that BPF cannot see. */
#ifndef PERF_BRANCH_CAPTURE_CALIBRATION_H
#define PERF_BRANCH_CAPTURE_CALIBRATION_H

#include <stddef.h>
#include <linux/types.h>

struct perf_event_attr;

/* An interrupt's time, from the @gaps that some made in a loop. It sorts them. 0 if too few. */
u64 branch_calibration__typical_gap(u64 *gaps, int nr);

/* The mean of those of two threads' @turns that did not wait for a third. It sorts them. */
u64 branch_calibration__mean_turn(u64 *turns, size_t nr);

/* For an event @like this one or, if that hardly fires in a loop, for a timer. 0 if unknown. */
u64 branch_calibration__interrupt_ns(const struct perf_event_attr *like);

/*
 * What a thread loses each time that it is switched out and in, with such an event at a period
 * of @period_ns, with @nr_dummies that are on, and with @nr_off that are not. 0 if unknown.
 */
u64 branch_calibration__switch_ns(const struct perf_event_attr *like, u64 period_ns,
				  unsigned int nr_dummies, unsigned int nr_off);

#endif /* PERF_BRANCH_CAPTURE_CALIBRATION_H */
