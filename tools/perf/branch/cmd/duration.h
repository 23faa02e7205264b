/* SPDX-License-Identifier: GPL-2.0-only */
/* The --duration option. */
#ifndef PERF_BRANCH_CMD_DURATION_H
#define PERF_BRANCH_CMD_DURATION_H

struct option;

/* For a u64 of nanoseconds. Exits after an error. */
int branch_duration__parse_option(const struct option *opt, const char *text, int unset);

#define OPT_BRANCH_DURATION(ns)								\
	OPT_CALLBACK(0, "duration", ns, "time", "stop after this long, such as 500ms or 2m",	\
		     branch_duration__parse_option)

#endif /* PERF_BRANCH_CMD_DURATION_H */
