// SPDX-License-Identifier: GPL-2.0-only
/* Matches ELF files with the binaries of a recording. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "branch/base/array.h"
#include "branch/base/compat.h"
#include "branch/base/text.h"
#include "branch/binary/image.h"
#include "branch/export/target.h"

#define MAX_LISTED	20

static int compare_shares(const void *left, const void *right)
{
	const struct branch_share *a = *(void * const *)left, *b = *(void * const *)right;

	return branch_compare(b->branches, a->branches) ?:
	       branch_compare(a->binary->index, b->binary->index);
}

static struct branch_share *share_of(const struct branch_shares *shares, u64 location, u64 *offset)
{
	return &shares->of[branch_binaries__resolve(shares->profile->binaries, location,
						    offset)->index];
}

int branch_shares__init(struct branch_shares *shares, struct branch_profile *profile)
{
	shares->profile = profile;
	shares->nr = branch_binaries__count(profile->binaries);
	shares->of = calloc(shares->nr, sizeof(*shares->of));
	shares->ranked = calloc(shares->nr, sizeof(struct branch_share *));
	if (!shares->of || !shares->ranked)
		return branch_memory__exhausted();
	for (u32 i = 0; i < shares->nr; i++) {
		shares->of[i].binary = branch_binaries__at(profile->binaries, i);
		shares->ranked[i] = &shares->of[i];
	}
	for (u32 i = 0; i < profile->nr_edges; i++)
		share_of(shares, profile->edges[i].to, NULL)->branches += profile->edges[i].count;
	qsort(shares->ranked, shares->nr, sizeof(struct branch_share *), compare_shares);
	return 0;
}

void branch_shares__exit(struct branch_shares *shares)
{
	zfree(&shares->of);
	zfree(&shares->ranked);
}

/* Lists the binaries that have branches but no target. */
void branch_shares__print(const struct branch_shares *shares, FILE *out)
{
	char path[PATH_MAX], id[SBUILD_ID_SIZE];
	u32 listed = 0;

	for (u32 i = 0; i < shares->nr && shares->ranked[i]->branches; i++) {
		const struct branch_share *share = shares->ranked[i];

		if (share->target || listed++ >= MAX_LISTED)
			continue;
		scnprintf(path, sizeof(path), "%s", share->binary->path);
		branch_text__defuse(path);
		build_id__snprintf(&share->binary->build_id, id, sizeof(id));
		fprintf(out, "  %12" PRIu64 "  %s%s%s\n", share->branches, path,
			*id ? "  " : "", id);
	}
	if (listed > MAX_LISTED)
		fprintf(out, "  and %u more\n", listed - MAX_LISTED);
}

/* Lines of output are sorted by 32-bit distances from the start of the code. */
static bool code_is_compact(const struct branch_image *image)
{
	for (u32 i = 0; i < image->nr_code; i++) {
		const struct branch_segment *code = &image->code[i];

		if (code->address < image->code->address ||
		    code->address + code->size - image->code->address >= UINT_MAX)
			return false;
	}
	return true;
}

int branch_target__open_image(const char *path, struct branch_image **image)
{
	int err = branch_image__open(path, image);
	const char *why;

	if (err)
		why = branch_image__strerror(err);
	else if (!(*image)->nr_code)
		why = "it holds no code, like a separate debug file";
	else if (!code_is_compact(*image))
		why = "its code is out of order, or spread over 4 GiB or more";
	else
		return 0;
	if (!err)
		branch_image__delete(*image);
	pr_err("Error: cannot use %s: %s.\nName the program or library that was recorded.\n",
	       path, why);
	return err ?: -ENOEXEC;
}

static bool same_name(const char *a, const char *b)
{
	return !strcmp(branch_path__file_name(a), branch_path__file_name(b));
}

/* Whether the user could mean @binary by @image, whatever their build ids say. */
static bool is_namesake(const struct branch_binary *binary, const struct branch_image *image)
{
	char real[PATH_MAX];
	u64 address;

	if (binary->kind == BRANCH_BINARY_KERNEL)
		return branch_image__symbol(image, "linux_banner", &address);
	return same_name(binary->path, image->path) ||
	       (realpath(image->path, real) && same_name(binary->path, real));
}

static int explain_no_match(const struct branch_shares *shares, const struct branch_image *image)
{
	char recorded[SBUILD_ID_SIZE], found[SBUILD_ID_SIZE];

	build_id__snprintf(&image->build_id, found, sizeof(found));
	for (u32 i = 0; i < shares->nr && shares->ranked[i]->branches; i++) {
		const struct branch_binary *binary = shares->ranked[i]->binary;

		if (!is_namesake(binary, image))
			continue;
		build_id__snprintf(&binary->build_id, recorded, sizeof(recorded));
		if (*recorded)
			pr_err("Error: %s was rebuilt: its build id is %s, the recording's %s.\n"
			       "Name the build that was recorded, or record this one.\n",
			       image->path, *found ? found : "none", recorded);
		else
			pr_err("Error: %s has another path, and no build id was recorded.\n"
			       "If you know that it is the same build, pass -f.\n", image->path);
		return -ESTALE;
	}
	pr_err("Error: the recording has no branches in %s (build id %s).\n"
	       "Name one of the binaries that have branches:\n",
	       image->path, *found ? found : "none");
	branch_shares__print(shares, stderr);
	return -ENODATA;
}

static bool is_build_of(const struct branch_binary *binary, const struct branch_image *image,
			bool force)
{
	if (binary->kind == BRANCH_BINARY_UNMAPPED || binary->kind == BRANCH_BINARY_ANON)
		return false;
	if (branch_binary__matches(binary, image))
		return true;
	/* A kernel has no path to go by. */
	return !binary->build_id.size && (force || binary->kind == BRANCH_BINARY_KERNEL) &&
	       is_namesake(binary, image);
}

int branch_target__claim(struct branch_target *target, struct branch_shares *shares,
			 const char *path, bool force)
{
	struct branch_image *image;
	int err = branch_target__open_image(path, &image);

	if (err)
		return err;
	*target = (struct branch_target){ .shares = shares, .name = path };
	for (u32 i = 0; !err && i < shares->nr; i++) {
		struct branch_share *share = &shares->of[i];

		if (!is_build_of(share->binary, image, force))
			continue;
		err = branch_binary__set_image(share->binary, path);
		share->target = target;
		if (!err && (share->branches || shares->profile->nr_stacks))
			target->image = share->binary->image;
	}
	if (err)
		pr_err("Error: cannot use %s: %s.\nName a build that has its symbols.\n", path,
		       branch_image__strerror(err));
	else if (!target->image)
		err = explain_no_match(shares, image);
	branch_image__delete(image);
	return err;
}

static bool same_file(const struct branch_image *a, const struct branch_image *b)
{
	if (a->build_id.size || b->build_id.size)
		return branch_build_id__equal(&a->build_id, &b->build_id);
	return !strcmp(a->path, b->path);
}

int branch_targets__find(struct branch_shares *shares, struct branch_target **result, u32 *nr)
{
	struct branch_target *targets = calloc(shares->nr, sizeof(*targets));

	if (!targets)
		return branch_memory__exhausted();
	*result = targets;
	*nr = 0;
	for (u32 i = 0; i < shares->nr && shares->ranked[i]->branches; i++) {
		struct branch_share *share = shares->ranked[i];
		struct branch_binary *binary = share->binary;
		bool kernel = binary->kind == BRANCH_BINARY_KERNEL;
		struct branch_image *image = NULL;
		u32 n = 0;

		/* No optimiser takes a module or the vDSO. */
		if (binary->kind == BRANCH_BINARY_FILE || kernel)
			image = branch_binary__find_image(binary);
		if (!image || !image->nr_code || !code_is_compact(image))
			continue;
		while (n < *nr && !same_file(targets[n].image, image))
			n++;
		if (n == *nr) {
			targets[(*nr)++] = (struct branch_target){
				.shares = shares,
				.image = image,
				.name = kernel ? "vmlinux" : binary->path,
			};
		}
		share->target = &targets[n];
	}
	return 0;
}

bool branch_shares__in_kernel(const struct branch_shares *shares, u64 location)
{
	u64 offset;
	enum branch_binary_kind kind = share_of(shares, location, &offset)->binary->kind;

	/* The offset of an address that no mapping holds is that address. */
	return kind == BRANCH_BINARY_KERNEL || kind == BRANCH_BINARY_MODULE ||
	       (kind == BRANCH_BINARY_UNMAPPED && (s64)offset < 0);
}

bool branch_target__is_interrupted(const struct branch_target *target,
				   const struct branch_edge *edge)
{
	const struct branch_shares *shares = target->shares;
	bool leaves = branch_shares__in_kernel(shares, edge->from);

	return leaves != branch_shares__in_kernel(shares, edge->to) &&
	       branch_target__has(target, leaves ? edge->to : edge->from);
}

static void measure_ranges(const struct branch_shares *shares)
{
	const struct branch_profile *profile = shares->profile;

	for (u32 i = 0; i < profile->nr_ranges; i++) {
		const struct branch_range *range = &profile->ranges[i];
		struct branch_target *target = share_of(shares, range->start, NULL)->target;

		if (target)
			target->ranges += range->count;
	}
}

void branch_target__count_edge(struct branch_target *target, const struct branch_edge *edge)
{
	target->branches += edge->count;
	target->edges++;
	target->edges_seen_once += edge->count == 1;
	target->edges_seen_twice += edge->count == 2;
}

void branch_targets__measure(const struct branch_shares *shares)
{
	const struct branch_profile *profile = shares->profile;

	for (u32 i = 0; i < profile->nr_edges; i++) {
		const struct branch_edge *edge = &profile->edges[i];
		u64 offset, address;
		const struct branch_share *share = share_of(shares, edge->to, &offset);
		struct branch_target *target = share->target;

		if (!target)
			continue;
		target->unverified |= !share->binary->build_id.size;
		target->huge_text |= share->binary->huge_text;
		if (!branch_binary__address(share->binary, offset, &address)) {
			target->strays += edge->count;
			continue;
		}
		if (branch_target__is_interrupted(target, edge)) {
			target->resumptions += edge->count;
			continue;
		}
		branch_target__count_edge(target, edge);
	}
	measure_ranges(shares);
}

bool branch_target__has(const struct branch_target *target, u64 location)
{
	return share_of(target->shares, location, NULL)->target == target;
}

bool branch_target__address(const struct branch_target *target, u64 location, u64 *address)
{
	u64 offset;
	const struct branch_share *share = share_of(target->shares, location, &offset);

	return share->target == target && branch_binary__address(share->binary, offset, address);
}

u64 branch_target__location(const struct branch_target *target, u64 address)
{
	const struct branch_shares *shares = target->shares;
	u64 offset;

	for (u32 i = 0; i < shares->nr; i++) {
		struct branch_binary *binary = shares->ranked[i]->binary;

		if (shares->ranked[i]->target == target &&
		    branch_binary__offset(binary, address, &offset))
			return branch_binaries__location(shares->profile->binaries, binary, offset);
	}
	return 0;
}

bool branch_target__is_among(const struct branch_target *target, const u64 *locations, u32 nr)
{
	for (u32 i = 0; target->image && i < nr; i++) {
		if (branch_target__has(target, locations[i]))
			return true;
	}
	return !target->image;
}
