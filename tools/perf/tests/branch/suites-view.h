/* SPDX-License-Identifier: GPL-2.0-only */
/* DECLARE_SUITE() each suite, and list it with a comma after it. */
DECLARE_SUITE(branch_request_latency);
DECLARE_SUITE(branch_latencies);
DECLARE_SUITE(branch_significance);
DECLARE_SUITE(branch_snapshot);
DECLARE_SUITE(branch_table);

#define BRANCH_VIEW_SUITES		\
	&suite__branch_request_latency,	\
	&suite__branch_latencies,	\
	&suite__branch_significance,	\
	&suite__branch_snapshot,	\
	&suite__branch_table,
