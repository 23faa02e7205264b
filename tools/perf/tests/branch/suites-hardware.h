/* SPDX-License-Identifier: GPL-2.0-only */
/* DECLARE_SUITE() each suite, and list it with a comma after it. */
DECLARE_SUITE(branch_hw_plan);
DECLARE_SUITE(branch_work_times);

#define BRANCH_HARDWARE_SUITES		\
	&suite__branch_hw_plan,		\
	&suite__branch_work_times,
