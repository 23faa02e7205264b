/* SPDX-License-Identifier: GPL-2.0-only */
/* The bounds of functions, from the unwind table that even a stripped binary keeps. */
#ifndef PERF_BRANCH_PROFILE_UNWIND_TABLE_H
#define PERF_BRANCH_PROFILE_UNWIND_TABLE_H

#include <libelf.h>
#include "branch/profile/image.h"

struct branch_unwind_table {
	/* In order of address. Their offsets are not set. Free it. */
	struct branch_segment *functions;
	size_t nr;
};

/* Adds nothing, silently, from a table in a form that it does not know. */
void branch_unwind_table__read(struct branch_unwind_table *table, Elf *elf);
const struct branch_segment *branch_unwind_table__find(const struct branch_unwind_table *table,
						       u64 address);

#endif /* PERF_BRANCH_PROFILE_UNWIND_TABLE_H */
