/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded random samples, and random expressions whose value on a sample is known. */
#ifndef PERF_TESTS_BRANCH_FILTER_RANDOM_H
#define PERF_TESTS_BRANCH_FILTER_RANDOM_H

#include "branch/filter/filter.h"
#include "util/branch.h"
#include "util/strbuf.h"

#define RANDOM_MAX_ENTRIES	6
#define RANDOM_SAMPLES		16

struct random_sample {
	struct branch_facts	facts;
	struct branch_entry	entries[RANDOM_MAX_ENTRIES];
	unsigned int		nr_entries;
};

struct random_case {
	struct random_sample	samples[RANDOM_SAMPLES];
	struct strbuf		text;
	/* Worked out while the text was written, without the parser or the table of terms. */
	bool			holds[RANDOM_SAMPLES];
};

/* Writes an expression of about @tests comparisons. The caller releases the text. */
void random_case__init(struct random_case *random, unsigned int seed, int tests);
/* Serves as the locate() of a sample: @filter is the parsed text. */
struct branch_membership random_case__locate(void *filter, u64 address);

#endif /* PERF_TESTS_BRANCH_FILTER_RANDOM_H */
