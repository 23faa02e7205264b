/* SPDX-License-Identifier: GPL-2.0-only */
/* perf branch's C test suites, for perf test's table. */
#ifndef PERF_TESTS_BRANCH_SUITES_H
#define PERF_TESTS_BRANCH_SUITES_H

#include "tests/tests.h"
#include "tests/branch/suites-filter.h"
#include "tests/branch/suites-hardware.h"
#include "tests/branch/suites-profile.h"
#include "tests/branch/suites-view.h"

DECLARE_SUITE(branch_emulator);
DECLARE_SUITE(branch_emulator_ends);
DECLARE_SUITE(branch_oracle);

#define BRANCH_SUITES			\
	BRANCH_FILTER_SUITES		\
	BRANCH_HARDWARE_SUITES		\
	BRANCH_PROFILE_SUITES		\
	BRANCH_VIEW_SUITES		\
	&suite__branch_emulator,		\
	&suite__branch_emulator_ends,	\
	&suite__branch_oracle

#endif /* PERF_TESTS_BRANCH_SUITES_H */
