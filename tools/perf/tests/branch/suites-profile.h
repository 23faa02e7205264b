/* SPDX-License-Identifier: GPL-2.0-only */
/* DECLARE_SUITE() each suite, and list it with a comma after it. */
DECLARE_SUITE(branch_counts);
DECLARE_SUITE(branch_spaces);

#define BRANCH_PROFILE_SUITES			\
	&suite__branch_spaces,			\
	&suite__branch_counts,
