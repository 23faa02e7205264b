// SPDX-License-Identifier: GPL-2.0-only
#include <linux/compiler.h>
#include "tests/branch/suites.h"

static int test__branch_emulator(struct test_suite *t __maybe_unused, int subtest __maybe_unused)
{
	return TEST_SKIP;
}

DEFINE_SUITE("perf branch: emulator", branch_emulator);
