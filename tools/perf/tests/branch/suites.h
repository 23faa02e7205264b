/* SPDX-License-Identifier: GPL-2.0-only */
/* perf branch's C test suites, for perf test's table. */
#ifndef PERF_TESTS_BRANCH_SUITES_H
#define PERF_TESTS_BRANCH_SUITES_H

#include "tests/tests.h"

DECLARE_SUITE(branch_filter_parser);
DECLARE_SUITE(branch_filter_evaluator);
DECLARE_SUITE(branch_hw_plan);
DECLARE_SUITE(branch_work_times);
DECLARE_SUITE(branch_spaces);
DECLARE_SUITE(branch_names);
DECLARE_SUITE(branch_counts);
DECLARE_SUITE(branch_calibration);
DECLARE_SUITE(branch_regulator);
DECLARE_SUITE(branch_request_latency);
DECLARE_SUITE(branch_latencies);
DECLARE_SUITE(branch_significance);
DECLARE_SUITE(branch_snapshot);
DECLARE_SUITE(branch_table);
DECLARE_SUITE(branch_unwind);
DECLARE_SUITE(branch_arm64_decode);
DECLARE_SUITE(branch_emulator);
DECLARE_SUITE(branch_emulator_ends);
DECLARE_SUITE(branch_a64);
DECLARE_SUITE(branch_a64_ends);
DECLARE_SUITE(branch_oracle);

#define BRANCH_SUITES \
	&suite__branch_filter_parser, \
	&suite__branch_filter_evaluator, \
	&suite__branch_hw_plan, \
	&suite__branch_work_times, \
	&suite__branch_spaces, \
	&suite__branch_names, \
	&suite__branch_counts, \
	&suite__branch_calibration, \
	&suite__branch_regulator, \
	&suite__branch_request_latency, \
	&suite__branch_latencies, \
	&suite__branch_significance, \
	&suite__branch_snapshot, \
	&suite__branch_table, \
	&suite__branch_unwind, \
	&suite__branch_arm64_decode, \
	&suite__branch_emulator, \
	&suite__branch_emulator_ends, \
	&suite__branch_a64, \
	&suite__branch_a64_ends, \
	&suite__branch_oracle

#endif /* PERF_TESTS_BRANCH_SUITES_H */
