/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes records apart, in either byte order, without reading past their ends. */
#ifndef PERF_BRANCH_PROFILE_DECODE_H
#define PERF_BRANCH_PROFILE_DECODE_H

#include "branch/profile/recording.h"

struct perf_sample;

/*
 * Fills in the members of @sample that its event records, up to the branch stack or, with
 * @in_full, all that a filter can test. Returns the event, or NULL if the record is corrupt.
 */
struct branch_recorded_event *branch_decode__sample(struct branch_recording *recording,
						    union perf_event *record, bool in_full,
						    struct perf_sample *sample);

/*
 * Brings a record that describes tasks, mappings or losses into this machine's byte
 * order. Returns whether it carries a @time.
 */
bool branch_decode__side_band(struct branch_recording *recording, union perf_event *record,
			      u64 *time);

#endif /* PERF_BRANCH_PROFILE_DECODE_H */
