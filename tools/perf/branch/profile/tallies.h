/* SPDX-License-Identifier: GPL-2.0-only */
/* Parts of samples that were counted elsewhere as they were captured, and still need clean-up. */
#ifndef PERF_BRANCH_PROFILE_TALLIES_H
#define PERF_BRANCH_PROFILE_TALLIES_H

#include <linux/types.h>

struct branch_count_row;
struct branch_profile;
struct branch_profile_sample;
struct branch_spaces;
struct branch_traits;

/* Both return 0, or a negative errno after one message. The caller adds to 'samples'. */

/* Adds a row of BRANCH_COUNT_ENTRIES. */
int branch_profile__add_entry_row(struct branch_profile *profile, struct branch_spaces *spaces,
				  const struct branch_traits *traits,
				  const struct branch_count_row *row);
/* Adds @count times the call stack of @sample, and nothing else of it. */
int branch_profile__add_stack_of(struct branch_profile *profile, struct branch_spaces *spaces,
				 const struct branch_profile_sample *sample, u64 count);

#endif /* PERF_BRANCH_PROFILE_TALLIES_H */
