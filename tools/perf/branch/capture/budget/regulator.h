/* SPDX-License-Identifier: GPL-2.0-only */
/* Chooses among a few periods so that the cost keeps to a budget. It is arithmetic alone. */
#ifndef PERF_BRANCH_CAPTURE_BUDGET_REGULATOR_H
#define PERF_BRANCH_CAPTURE_BUDGET_REGULATOR_H

#include <stdbool.h>
#include <linux/types.h>

#define BRANCH_NR_RUNGS		8
#define BRANCH_SLOWEST_RUNG	(BRANCH_NR_RUNGS - 1)

/* The period of each rung, as a multiple of the first's. */
extern const double branch_rung_multiples[BRANCH_NR_RUNGS];

/* Since the last step, all on one rung, in nanoseconds. */
struct branch_spending {
	double target;		/* its own CPU time, without what the capture added */
	double sampling;	/* all that a lower rate would lessen */
	double upkeep;		/* what would have been spent with no samples */
	double probes;
	bool is_resting;	/* the samples were of no use, and tell nothing of others' price */
};

struct branch_regulator {
	double aim;		/* a share of the target's time */
	double probes_part;	/* of that, the most that probes may have */
	double shortest_ns;	/* the first rung's period, in the target's time */
	unsigned int rung;
	unsigned int stay;	/* the steps that have ended on it in a row */

	/* Recent sums, whose ratio is the price of a sample. */
	double paid_ns, samples;
	/* Spent beyond the aim: by probes, and otherwise. */
	double probes_debt_ns, debt_ns;
	/* The recent share of the target's time that went to other things than sampling. */
	double others;
	unsigned short seed[3];
};

/* The first rung's period that leaves most choice around samples of @price_ns. */
double branch_regulator__shortest_ns(double budget, double price_ns);
/* Chooses a rung to start on. Set probes_part and the seed afterwards. */
void branch_regulator__init(struct branch_regulator *regulator, double budget, double price_ns,
			    double shortest_ns);
/* Takes in what was spent, and chooses the next rung. */
void branch_regulator__step(struct branch_regulator *regulator,
			    const struct branch_spending *spent);
/* What probes may spend from now on. It is negative while they must stay off. */
double branch_regulator__probes_credit_ns(const struct branch_regulator *regulator);

#endif /* PERF_BRANCH_CAPTURE_BUDGET_REGULATOR_H */
