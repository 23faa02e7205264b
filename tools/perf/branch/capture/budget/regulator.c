// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recent price of a sample says what rate the budget pays for, and a running debt makes
 * up for every error in that. The rate lies between two rungs, and lots are drawn between
 * them: so the period keeps changing at random, and no work can stay in step with it.
 */
#include <math.h>
#include <stdlib.h>
#include <linux/time64.h>
#include "branch/capture/budget/regulator.h"

/* Close together where the price is as expected, since unequal weights waste samples. */
const double branch_rung_multiples[BRANCH_NR_RUNGS] = {
	1, 2.29, 3.71, 5.87, 9.97, 21.1, 61.3, 263,
};

#define EXPECTED_MULTIPLE	4.5
/* Of the budget. The rest is for the colder caches that a sample leaves, which nothing times. */
#define AIM			0.88
/* A debt is paid off over about this much of the target's time, or this many steps. */
#define HORIZON_NS		(1.0 * NSEC_PER_SEC)
#define HORIZON_STEPS		4
/* In horizons at the aim. Savings are small, or a busy spell would pay for a quiet hour. */
#define MOST_SAVED		0.25
#define MOST_OWED		60
/* Of the aim: a target that is mostly idle must still be sampled. */
#define MOST_UPKEEP		0.5
#define LEAST_SAMPLING		0.25
/* The price is that of about so many of the latest samples. At first it is a guess. */
#define MEMORY_SAMPLES		16
#define STEEPEST_RISE		5
#define GUESS_SAMPLES		6
/* A budget that pays for the first rung all the time still leaves it now and then. */
#define MOST_ON_FIRST		0.8
/* A rate that happens to be a rung's own leaves the lots no choice. */
#define MOST_STEPS_ON_RUNG	8

double branch_regulator__shortest_ns(double budget, double price_ns)
{
	return price_ns / (AIM * budget) / EXPECTED_MULTIPLE;
}

/* The rung for a mean @rate, where the first has 1, and a @lot between 0 and 1. */
static unsigned int choose(double rate, double lot)
{
	for (unsigned int rung = 0; rung < BRANCH_SLOWEST_RUNG; rung++) {
		double faster = 1 / branch_rung_multiples[rung];
		double slower = 1 / branch_rung_multiples[rung + 1];
		double chance = (rate - slower) / (faster - slower);

		if (!rung)
			chance = fmin(chance, MOST_ON_FIRST);
		if (chance > 0)
			return lot < chance ? rung : rung + 1;
	}
	return BRANCH_SLOWEST_RUNG;
}

static double rate_for(const struct branch_regulator *regulator, double share)
{
	return share * regulator->shortest_ns * regulator->samples / fmax(regulator->paid_ns, 1);
}

void branch_regulator__init(struct branch_regulator *regulator, double budget, double price_ns,
			    double shortest_ns)
{
	*regulator = (struct branch_regulator){
		.aim = AIM * budget,
		.shortest_ns = shortest_ns,
		.paid_ns = GUESS_SAMPLES * price_ns,
		.samples = GUESS_SAMPLES,
	};
	/* The slower of the two. */
	regulator->rung = choose(rate_for(regulator, regulator->aim), 1);
}

/* It goes by the samples that were due, so it holds for an event whose rate is a guess. */
static void learn_price(struct branch_regulator *regulator, const struct branch_spending *spent)
{
	double due = spent->target /
		     (regulator->shortest_ns * branch_rung_multiples[regulator->rung]);
	double price_ns = fmax(regulator->paid_ns / regulator->samples, NSEC_PER_USEC);
	double kept = exp(-due / MEMORY_SAMPLES);

	/* Work that the recorder does once, such as reading a binary, is a debt and not a price. */
	regulator->paid_ns = kept * regulator->paid_ns +
			     fmin(spent->sampling, STEEPEST_RISE * price_ns * (due + 1));
	regulator->samples = kept * regulator->samples + due;
}

/*
 * Probes cost much for a moment, and then nothing. They are paid for by instalments, so that
 * they do not starve the samples. Returns this step's.
 */
static double pay_for_probes(struct branch_regulator *regulator,
			     const struct branch_spending *spent)
{
	double owed = regulator->probes_debt_ns + spent->probes;
	double paid = fmin(owed, regulator->probes_part * regulator->aim * spent->target);

	regulator->probes_debt_ns = owed - paid;
	return paid;
}

void branch_regulator__step(struct branch_regulator *regulator, const struct branch_spending *spent)
{
	double aim = regulator->aim, allowed = aim * spent->target, share;
	double horizon = fmax(HORIZON_NS, HORIZON_STEPS * spent->target);
	double upkeep = fmin(spent->upkeep, MOST_UPKEEP * allowed);
	double others = upkeep + pay_for_probes(regulator, spent);
	double debt = regulator->debt_ns + spent->sampling + others - allowed;
	unsigned int rung;

	if (!spent->is_resting)
		learn_price(regulator, spent);
	regulator->others += (others - regulator->others * spent->target) / horizon;
	debt = fmax(debt, -MOST_SAVED * aim * horizon);
	regulator->debt_ns = fmin(debt, MOST_OWED * aim * horizon);
	share = fmax(aim - regulator->others - regulator->debt_ns / horizon, LEAST_SAMPLING * aim);
	rung = choose(rate_for(regulator, share), erand48(regulator->seed));
	if (rung == regulator->rung && rung != BRANCH_SLOWEST_RUNG &&
	    ++regulator->stay == MOST_STEPS_ON_RUNG)
		rung++;
	if (rung != regulator->rung)
		regulator->stay = 0;
	regulator->rung = rung;
}

double branch_regulator__probes_credit_ns(const struct branch_regulator *regulator)
{
	return regulator->probes_part * regulator->aim * HORIZON_NS - regulator->probes_debt_ns;
}
