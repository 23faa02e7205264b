// SPDX-License-Identifier: GPL-2.0-only
/* The regulator of --overhead, on made-up targets whose true cost is known. */
#include <math.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "branch/capture/budget/regulator.h"
#include "tests/tests.h"
#include "util/debug.h"

#define BUDGET		0.01
#define GUESS_NS	80e3
#define STEP_NS		(200.0 * NSEC_PER_MSEC)
#define NR_SEEDS	20

struct phase {
	const char *name;
	int seconds;
	double cpus;		/* that the target keeps busy */
	double price_ns;	/* of a sample */
	double probes;		/* their share of the target's time, while they are armed */
	/* Of the budget, over the phase. */
	double least, most;
};

/* In this order, with one regulator. A phase makes up for what the one before left over. */
static const struct phase phases[] = {
	{ "as guessed",		10, 1,    80e3,  0,   0.78, 1.00 },
	{ "ten times dearer",	20, 1,    800e3, 0,   0.78, 1.00 },
	{ "cheap again",	20, 1,    25e3,  0,   0.68, 1.00 },
	{ "many threads",	10, 64,   60e3,  0,   0.78, 1.00 },
	{ "mostly idle",	600, 0.05, 60e3, 0,   0.65, 1.00 },
	{ "busy after that",	5,  1,    60e3,  0,   0.72, 1.00 },
	{ "dear probes",	200, 1,   60e3,  0.1, 0.78, 1.00 },
	{ "nearly free",	20, 1,    2e3,   0,   0.02, 0.30 },
};

struct outcome {
	double target_ns, cost_ns, probes_ns;
	int moves, longest_stay;
};

static struct outcome live_through(struct branch_regulator *regulator, const struct phase *phase,
				   unsigned short seed[3])
{
	struct outcome outcome = {};
	int stay = 0;

	for (int i = 0; i < phase->seconds * NSEC_PER_SEC / STEP_NS; i++) {
		unsigned int rung = regulator->rung;
		double period = regulator->shortest_ns * branch_rung_multiples[rung];
		struct branch_spending spent = { .target = phase->cpus * STEP_NS, .upkeep = 30e3 };

		spent.sampling = floor(spent.target / period + erand48(seed)) * phase->price_ns *
				 (0.8 + 0.4 * erand48(seed));
		if (branch_regulator__probes_credit_ns(regulator) > 0)
			spent.probes = phase->probes * spent.target;
		branch_regulator__step(regulator, &spent);
		outcome.target_ns += spent.target;
		outcome.cost_ns += spent.sampling + spent.upkeep + spent.probes;
		outcome.probes_ns += spent.probes;
		outcome.moves += regulator->rung != rung;
		/* From the slowest rung, any move would spend more. */
		stay = regulator->rung == rung && rung != BRANCH_SLOWEST_RUNG ? stay + 1 : 0;
		outcome.longest_stay = max(outcome.longest_stay, stay);
	}
	return outcome;
}

static int test__branch_regulator(struct test_suite *test __maybe_unused,
				  int subtest __maybe_unused)
{
	for (unsigned short run = 0; run < NR_SEEDS; run++) {
		unsigned short seed[3] = { 1, 2, run };
		struct branch_regulator regulator;

		branch_regulator__init(&regulator, BUDGET, GUESS_NS,
				       branch_regulator__shortest_ns(BUDGET, GUESS_NS));
		regulator.probes_part = 0.5;
		regulator.seed[2] = run;
		for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
			const struct phase *phase = &phases[i];
			struct outcome outcome = live_through(&regulator, phase, seed);
			double used = outcome.cost_ns / outcome.target_ns / BUDGET;

			pr_debug("%s: %.2f of the budget, %d moves\n", phase->name, used,
				 outcome.moves);
			TEST_ASSERT_VAL("cost", used >= phase->least && used <= phase->most);
			TEST_ASSERT_VAL("the period varies", outcome.moves >= 2);
			TEST_ASSERT_VAL("no period lasts", outcome.longest_stay * STEP_NS < 1.5e9);
			TEST_ASSERT_VAL("probes have half", !phase->probes ||
					fabs(outcome.probes_ns / outcome.cost_ns - 0.5) < 0.05);
		}
	}
	return TEST_OK;
}

DEFINE_SUITE("perf branch: the regulator keeps to its budget", branch_regulator);
