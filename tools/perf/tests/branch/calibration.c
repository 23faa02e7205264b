// SPDX-License-Identifier: GPL-2.0-only
/* The times of an interrupt and a switch, from made-up ones among which some are stalls. */
#include <linux/kernel.h>
#include "branch/capture/calibration.h"
#include "tests/tests.h"
#include "util/debug.h"

static int test__branch_calibration(struct test_suite *test __maybe_unused,
				    int subtest __maybe_unused)
{
	u64 steady[] = { 5200, 4800, 5000, 9000, 4900 };
	u64 stalled[] = { 4000000, 5000, 3000000, 900000, 5100, 4000000, 4900, 2000000 };
	u64 few[] = { 5000, 5000 };
	/* Two of them set the timer, and one waits for a time slice. */
	u64 turns[] = { 7000, 27000, 7000, 3000000, 7000, 27000, 7000 };

	TEST_ASSERT_VAL("the median",
			branch_calibration__typical_gap(steady, ARRAY_SIZE(steady)) == 5000);
	TEST_ASSERT_VAL("most are stalls",
			branch_calibration__typical_gap(stalled, ARRAY_SIZE(stalled)) == 5000);
	TEST_ASSERT_VAL("too few", !branch_calibration__typical_gap(few, ARRAY_SIZE(few)));
	TEST_ASSERT_VAL("the dear turns count",
			branch_calibration__mean_turn(turns, ARRAY_SIZE(turns)) == 82000 / 6);
	return TEST_OK;
}

DEFINE_SUITE("perf branch: a stall is not timed as an interrupt or a switch", branch_calibration);
