/* SPDX-License-Identifier: GPL-2.0-only */
/* DECLARE_SUITE() each suite, and list it with a comma after it. */
DECLARE_SUITE(branch_filter_evaluator);
DECLARE_SUITE(branch_filter_parser);

#define BRANCH_FILTER_SUITES			\
	&suite__branch_filter_parser,		\
	&suite__branch_filter_evaluator,
