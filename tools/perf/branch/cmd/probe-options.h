/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands that take probes share of their command lines. */
#ifndef PERF_BRANCH_CMD_PROBE_OPTIONS_H
#define PERF_BRANCH_CMD_PROBE_OPTIONS_H

#include "branch/cmd/capture-options.h"

/* The options that mean nothing unless an event triggers the samples. */
#define BRANCH_EVENT_OPTION_NAMES "overhead", "event", "freq", "count", "data", "weight"

/* For a u64. It exits, since parse_options() would follow the message with the option's help. */
int branch_probe_options__parse_count(const struct option *opt, const char *text, int unset);

/*
 * Fills @capture, with what follows "--" as its command. Returns the number of probes, which
 * are then first in @argv. The help leaves out the options in @hidden, which ends with NULL
 * and has the long name of each that has one.
 */
int branch_probe_options__parse(struct branch_capture_options *capture, int argc, const char **argv,
				struct option *options, const char * const *usage,
				const char * const *hidden);

#endif /* PERF_BRANCH_CMD_PROBE_OPTIONS_H */
