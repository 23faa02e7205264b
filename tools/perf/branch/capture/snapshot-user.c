// SPDX-License-Identifier: GPL-2.0-only
/* The places of a snapshot in user code, and how each return can be probed without harm. */
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include "branch/capture/probe-returns.h"
#include "branch/capture/snapshot-points.h"
#include "branch/memory.h"
#include "branch/profile/image.h"
#include "util/string2.h"

/* These return twice, or act on their own return address. */
static bool needs_return_address(const char *name)
{
	static const char * const globs[] = {
		"*setjmp", "*vfork", "*getcontext", "*swapcontext", "dlopen", "dlmopen", "dlsym",
		"dlvsym", "*mcount", "_dl_runtime_*", "__restore_rt",
	};

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++) {
		if (strglobmatch(name, globs[i]))
			return true;
	}
	return false;
}

/*
 * A return probe replaces the return address, which kills a program that unwinds through
 * it, as C++, Rust and Go do. There the function's return instructions are probed instead.
 * Returns 1 if it has none that can be.
 */
static int use_exits(struct branch_point *point)
{
	const struct branch_probe_site *site = &point->site;
	struct branch_exits *exits = &point->exits;
	int err = branch_exits__find(exits, site->file->image, site->address, site->size);
	size_t nr = 0;

	if (err == -ENOMEM)
		return branch_memory__exhausted();
	for (size_t i = 0; i < exits->nr && !err; i++) {
		if (!exits->exits[i].is_jump)
			exits->exits[nr++] = exits->exits[i];
	}
	if (nr && nr < exits->nr)
		pr_warning("Warning: '%s' can leave by a jump that cannot be followed. Those returns are not seen.\n",
			   site->name);
	exits->nr = nr;
	return !nr;
}

static int add_function(struct branch_point *point, enum branch_return_hazard hazard)
{
	/* Go has a calling convention of its own, and a package before each name. */
	branch_point__use_registers(point,
				    hazard == BRANCH_RETURN_GO && strchr(point->site.name, '.'));
	/* 32-bit code has its arguments on the stack. */
	if (point->site.file->image->machine != EM_X86_64)
		memset(&point->plan.values[BRANCH_VALUE_ARG1], 0,
		       BRANCH_NR_ARGS * sizeof(point->plan.values[0]));
	if (!point->spec->is_return)
		return 0;
	if (hazard != BRANCH_RETURN_SAFE || needs_return_address(point->site.name))
		return use_exits(point);
	point->plan.popped = sizeof(u64);
	return 0;
}

/* Adds @nr sites of one file. */
static int add_sites(struct branch_points *points, const struct branch_probe_spec *spec,
		     const struct branch_probe_site *sites, size_t nr)
{
	bool is_usdt = spec->kind == BRANCH_PROBE_USDT;
	enum branch_return_hazard hazard = is_usdt ? BRANCH_RETURN_SAFE :
					   branch_return_hazard__find(&points->scope, sites->file);
	unsigned int first = points->nr;

	for (size_t i = 0; i < nr; i++) {
		struct branch_point *point;
		int result = 0;

		point = branch_points__add(points, spec, "%s%s%s", is_usdt ? "usdt:" : "",
					   sites[i].name, spec->is_return ? "%return" : "");
		if (!point)
			return -ENOMEM;
		point->site = sites[i];
		point->plan.is_user = true;
		if (is_usdt)
			branch_point__use_usdt_arguments(point);
		else
			result = add_function(point, hazard);
		if (result < 0)
			return result;
		if (result) {
			pr_debug("no return instruction in %s\n", sites[i].name);
			free(point->name);
			branch_exits__exit(&point->exits);
			points->nr--;
		}
	}
	if (!is_usdt && hazard != BRANCH_RETURN_GO && points->nr > first)
		branch_points__read_dwarf(points->points + first, points->nr - first);
	return 0;
}

int branch_points__find_user(struct branch_points *points, const struct branch_probe_spec *spec)
{
	struct branch_probe_sites *all = &points->sites;
	size_t start = all->nr, nr_before = points->nr, nr_added;
	int err = branch_probe_spec__resolve(spec, &points->scope, all);

	for (size_t at = start, end = at; at < all->nr && !err; at = end) {
		while (end < all->nr && all->sites[end].file == all->sites[at].file)
			end++;
		err = add_sites(points, spec, all->sites + at, end - at);
	}
	if (err)
		return err;

	nr_added = points->nr - nr_before;
	if (!nr_added) {
		pr_err("Error: '%s' has no return instruction to probe, and a return probe could crash this program.\nProbe its entry, or the function that it jumps to.\n",
		       spec->text);
		return -EOPNOTSUPP;
	}
	if (nr_added < all->nr - start)
		pr_warning("Warning: %zu of the functions that '%s' names have no return instruction to probe. -v lists them.\n",
			   all->nr - start - nr_added, spec->text);
	return 0;
}
