// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the probes for --request, --request-begin and --request-end that do no harm. */
#include <errno.h>
#include <string.h>
#include "branch/capture/probe-exits.h"
#include "branch/capture/probe-returns.h"
#include "branch/capture/probe-spec.h"
#include "branch/capture/request-options.h"
#include "branch/capture/request-probes.h"
#include "branch/profile/array.h"
#include "branch/profile/image.h"

#define USE_MARKS	"Give --request-begin and --request-end functions that it calls, or USDT probes."

/* A PROBE of the user's, resolved. */
struct boundary {
	struct branch_request_probes *probes;
	struct branch_probe_scope *scope;
	struct branch_probe_spec spec;
	struct branch_probe_sites sites;
	enum branch_return_hazard hazard;
};

static int add_place(struct boundary *boundary, u64 cookie, struct branch_uprobe_place place)
{
	struct branch_request_probes *probes = boundary->probes;
	struct branch_uprobe_group *group = probes->groups;
	struct branch_uprobe_place *places;

	while (group->nr_places && group->cookie != cookie)
		group++;
	places = (struct branch_uprobe_place *)group->places;
	if (!branch_array__grow(&places, group->nr_places))
		return branch_memory__exhausted();
	probes->nr_groups += !group->nr_places;
	places[group->nr_places++] = place;
	group->places = places;
	group->name = boundary->spec.text;
	group->is_return = cookie & BRANCH_BOUNDARY_RETURN;
	group->cookie = cookie;
	return 0;
}

static int add_sites(struct boundary *boundary, u64 cookie)
{
	int err = 0;

	for (size_t i = 0; i < boundary->sites.nr && !err; i++) {
		const struct branch_probe_site *site = &boundary->sites.sites[i];

		err = add_place(boundary, cookie, (struct branch_uprobe_place) {
				site->file->path, site->offset, site->semaphore });
	}
	return err;
}

/* Without the stack pointer at the entry, only the function's own returns are sure to be its. */
static const char *why_unusable(const struct boundary *boundary, const struct branch_exits *exits)
{
	bool is_call = boundary->probes->bounds != BRANCH_BOUNDS_MARKS, returns = false;

	for (size_t i = 0; i < exits->nr; i++) {
		if (!is_call && (exits->exits[i].is_jump || exits->exits[i].is_shared))
			return "it ends in a jump to another function";
		returns |= !exits->exits[i].is_jump;
	}
	return returns ? NULL : "it has no return instruction to probe instead";
}

static int add_site_exits(struct boundary *boundary, const struct branch_probe_site *site,
			  u64 cookie)
{
	struct branch_exits exits = {};
	int err = branch_exits__find(&exits, site->file->image, site->address, site->size);
	const char *problem = err ? "its return instructions cannot be found" :
				    why_unusable(boundary, &exits);

	if (problem) {
		pr_err("Error: a return probe on '%s' is not safe, as %s, and %s.\n" USE_MARKS "\n",
		       site->name, branch_return_hazard__cause(boundary->hazard), problem);
		err = -EOPNOTSUPP;
	}
	for (size_t i = 0; i < exits.nr && !err; i++) {
		err = add_place(
			boundary, cookie | (exits.exits[i].is_jump ? BRANCH_BOUNDARY_JUMP : 0),
			(struct branch_uprobe_place){ site->file->path, exits.exits[i].offset, 0 });
	}
	branch_exits__exit(&exits);
	return err;
}

static int add_returns(struct boundary *boundary, u64 cookie)
{
	int err = 0;

	/* It costs less than a probe on an instruction that the kernel has to single-step. */
	if (boundary->hazard == BRANCH_RETURN_SAFE)
		return add_sites(boundary, cookie | BRANCH_BOUNDARY_RETURN);
	pr_debug("Probing the exits of '%s': a return probe is not safe, as %s.\n",
		 boundary->spec.text, branch_return_hazard__cause(boundary->hazard));
	for (size_t i = 0; i < boundary->sites.nr && !err; i++)
		err = add_site_exits(boundary, &boundary->sites.sites[i], cookie);
	return err;
}

/* A call that throws is over when a frame above it catches. */
static int add_catches(struct boundary *boundary)
{
	int err = 0;

	for (size_t i = 0; i < boundary->scope->nr_files && !err; i++) {
		const struct branch_probe_file *file = boundary->scope->files[i];
		struct branch_uprobe_place place = { .path = file->path };
		u64 address;

		if (branch_image__symbol(file->image, "__cxa_begin_catch", &address) &&
		    branch_image__offset(file->image, address, &place.offset))
			err = add_place(boundary, BRANCH_BOUNDARY_END | BRANCH_BOUNDARY_CATCH,
					place);
	}
	return err;
}

static int boundary__resolve(struct boundary *boundary, const char *text)
{
	struct branch_probe_spec *spec = &boundary->spec;
	int err = branch_probe_spec__parse(spec, text);

	if (!err && spec->kind != BRANCH_PROBE_FUNCTION && spec->kind != BRANCH_PROBE_USDT) {
		pr_err("Error: '%s' is in the kernel, and cannot bound a request.\n"
		       "Give a function or a USDT probe of the server.\n", text);
		return -EINVAL;
	}
	err = err ?: branch_probe_spec__resolve(spec, boundary->scope, &boundary->sites);
	if (!err)
		boundary->hazard = branch_return_hazard__find(boundary->scope,
							      boundary->sites.sites[0].file);
	return err;
}

static void boundary__exit(struct boundary *boundary)
{
	branch_probe_sites__exit(&boundary->sites);
	branch_probe_spec__exit(&boundary->spec);
}

static void warn_of_hops(const struct boundary *boundary)
{
	if (boundary->hazard >= BRANCH_RETURN_COROUTINES)
		pr_warning("Warning: the program has %s, and a request is followed only while it has a thread to itself.\n",
			   boundary->hazard == BRANCH_RETURN_GO ? "goroutines" : "coroutines");
}

static int plan_call(struct boundary *call)
{
	bool is_safe = call->hazard == BRANCH_RETURN_SAFE;
	int err;

	if (call->spec.kind != BRANCH_PROBE_FUNCTION || call->spec.is_return) {
		pr_err("Error: --request takes a plain function, and '%s' is none.\n"
		       "Use --request-begin and --request-end for other probes.\n",
		       call->spec.text);
		return -EINVAL;
	}
	if (call->hazard == BRANCH_RETURN_GO) {
		pr_err("Error: cannot follow a call of '%s' in a Go program: a return probe would crash it, and goroutines move.\n"
		       "Call runtime.LockOSThread() and use --request-begin and --request-end.\n",
		       call->spec.text);
		return -EOPNOTSUPP;
	}
	call->probes->bounds = is_safe ? BRANCH_BOUNDS_RETURN_PROBE : BRANCH_BOUNDS_EXITS;
	err = add_returns(call, BRANCH_BOUNDARY_END);
	err = err ?: is_safe ? 0 : add_catches(call);
	return err ?: add_sites(call, BRANCH_BOUNDARY_BEGIN | BRANCH_BOUNDARY_ENTRY);
}

static int plan_mark(struct boundary *mark, u64 cookie)
{
	mark->probes->bounds = BRANCH_BOUNDS_MARKS;
	if (mark->spec.is_return)
		return add_returns(mark, cookie);
	return add_sites(mark, cookie | (mark->spec.kind == BRANCH_PROBE_FUNCTION ?
					 BRANCH_BOUNDARY_ENTRY : 0));
}

static bool is_same_place(const struct boundary *a, const struct boundary *b)
{
	return a->sites.nr == b->sites.nr && a->sites.sites[0].file == b->sites.sites[0].file &&
	       a->sites.sites[0].offset == b->sites.sites[0].offset;
}

static int plan_marks(struct boundary *begin, struct boundary *end)
{
	if (is_same_place(begin, end) && begin->spec.is_return == end->spec.is_return)
		return plan_mark(begin, BRANCH_BOUNDARY_END | BRANCH_BOUNDARY_BEGIN);
	if (is_same_place(begin, end) && end->spec.is_return)
		return plan_call(begin);
	return plan_mark(end, BRANCH_BOUNDARY_END) ?: plan_mark(begin, BRANCH_BOUNDARY_BEGIN);
}

int branch_request_probes__plan(struct branch_request_probes *probes,
				const struct branch_request_options *options,
				struct branch_probe_scope *scope)
{
	struct boundary begin = { .probes = probes, .scope = scope }, end = begin;
	int err = boundary__resolve(&begin, options->function ?: options->begin);

	if (!err && options->function)
		err = plan_call(&begin);
	else if (!err)
		err = boundary__resolve(&end, options->end) ?: plan_marks(&begin, &end);
	if (!err)
		warn_of_hops(&begin);
	boundary__exit(&begin);
	boundary__exit(&end);
	return err;
}

void branch_request_probes__exit(struct branch_request_probes *probes)
{
	while (probes->nr_groups)
		free((void *)probes->groups[--probes->nr_groups].places);
}
