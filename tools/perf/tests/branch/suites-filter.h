/* SPDX-License-Identifier: GPL-2.0-only */
/* DECLARE_SUITE() each suite, and list it with a comma after it. */
#define BRANCH_FILTER_SUITES
