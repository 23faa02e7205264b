// SPDX-License-Identifier: GPL-2.0-only
/* Walks on from a function's entry, and back from its exits, to instructions that are emulated. */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include "branch/arch/arch.h"
#include "branch/base/array.h"
#include "branch/base/memory.h"
#include "branch/binary/image.h"
#include "branch/probe/spec.h"
#include "branch/probe/stand-ins.h"

/* The instructions that are left out of a request's time. */
#define MAX_DISTANCE	16
/* A call may pass them all, and more would cost it more than the single step. */
#define MAX_CONDITIONAL	3
/* By this Go finds that it needs more stack. */
#define GO_STACK_CHECK	BRANCH_IF_NOT_ABOVE

struct cover {
	const struct branch_stand_ins *finder;
	struct branch_stand_in *found;
	size_t nr;
};

static int compare_steps(const void *left, const void *right)
{
	const struct branch_exit_step *a = left, *b = right;

	return branch_compare((uintptr_t)a->file, (uintptr_t)b->file) ?:
	       branch_compare(a->address, b->address);
}

int branch_stand_ins__init(struct branch_stand_ins *finder, const struct branch_probe_scope *scope,
			   const struct branch_probe_site *site)
{
	*finder = (struct branch_stand_ins){ .site = site };
	if (branch_exits__find_steps(&finder->steps, &finder->nr_steps, scope, site))
		return branch_memory__exhausted();
	if (finder->nr_steps)
		qsort(finder->steps, finder->nr_steps, sizeof(*finder->steps), compare_steps);
	return 0;
}

void branch_stand_ins__exit(struct branch_stand_ins *finder)
{
	zfree(&finder->steps);
}

static const struct branch_exit_step *step_at(const struct branch_stand_ins *finder,
					      const struct branch_probe_file *file, u64 address)
{
	const struct branch_exit_step key = { .file = file, .address = address };

	return finder->nr_steps ? bsearch(&key, finder->steps, finder->nr_steps, sizeof(key),
					  compare_steps) : NULL;
}

static bool is_jump(const struct branch_exit_step *step)
{
	return step->insn.type == PERF_BR_COND || step->insn.type == PERF_BR_UNCOND;
}

static bool jumps_to(const struct branch_exit_step *step, const struct branch_exit_step *target)
{
	return is_jump(step) && step->file == target->file && step->insn.target == target->address;
}

static const struct branch_exit_step *target_of(const struct branch_stand_ins *finder,
						const struct branch_exit_step *step)
{
	return is_jump(step) ? step_at(finder, step->file, step->insn.target) : NULL;
}

/* The step that control falls on to, or NULL. */
static const struct branch_exit_step *sequel_of(const struct branch_stand_ins *finder,
						const struct branch_exit_step *step)
{
	u8 type = step->insn.type;

	if (type == PERF_BR_RET || type == PERF_BR_UNCOND || type == PERF_BR_IND ||
	    step->insn.traps)
		return NULL;
	return step_at(finder, step->file, step->address + step->insn.length);
}

/* It takes no time to speak of, and leaves the return address where it can be found. */
static bool is_passable(const struct branch_instruction *insn)
{
	return insn->type == PERF_BR_UNKNOWN && !insn->traps && !insn->lingers &&
	       !insn->is_exclusive && (insn->stack == BRANCH_STACK_KEPT || insn->shifts_stack);
}

static bool place(struct branch_stand_in *stand_in, const struct branch_exit_step *step)
{
	stand_in->file = step->file;
	return step->insn.suits_uprobes &&
	       branch_image__offset(step->file->image, step->address, &stand_in->offset);
}

static bool is_jumped_to(const struct branch_stand_ins *finder, const struct branch_exit_step *step)
{
	for (size_t i = 0; i < finder->nr_steps; i++) {
		if (jumps_to(&finder->steps[i], step))
			return true;
	}
	return false;
}

bool branch_stand_ins__for_entry(const struct branch_stand_ins *finder, u32 needed, bool is_go,
				 struct branch_stand_in *stand_in)
{
	const struct branch_exit_step *step = step_at(finder, finder->site->file,
						      finder->site->address);
	const struct branch_semantics *semantics =
		branch_arch__semantics(finder->site->file->image->machine);

	*stand_in = (struct branch_stand_in){};
	needed |= semantics ? semantics->convention.link : 0;
	for (int distance = 0; step && !step->insn.suits_uprobes; distance++) {
		const struct branch_instruction *insn = &step->insn;

		if (distance == MAX_DISTANCE || !is_passable(insn) || insn->shifts_from_frame ||
		    (insn->writes & needed) || (insn->stores && (needed & BRANCH_NEEDS_MEMORY)))
			return false;
		stand_in->stack_offset -= insn->stack_shift;
		step = sequel_of(finder, step);
		if (step && (step->starts_function || is_jumped_to(finder, step)))
			return false;
	}
	/*
	 * Most kernels emulate a call without its push on the shadow stack, which kills a program
	 * that has one. A no-op may be a USDT probe, and takes no probe without its semaphore.
	 */
	if (step && (step->insn.type == PERF_BR_CALL || step->insn.does_nothing))
		return false;
	/* An exit may have a probe of its own, which must come second. */
	if (step && step->insn.type && !is_jump(step))
		return false;
	if (step && is_go && step->insn.type == PERF_BR_COND) {
		const struct branch_exit_step *target = target_of(finder, step);

		/* A function that checks no stack may begin with such a jump of its own. */
		if (!target || step->insn.condition != GO_STACK_CHECK ||
		    !is_jumped_to(finder, step_at(finder, step->file, finder->site->address)))
			return false;
		stand_in->is_conditional = true;
		stand_in->condition = GO_STACK_CHECK ^ 1;
	}
	return step && place(stand_in, step);
}

/* Whether control can get from @from to @goal. If memory is short, it is taken to. */
static bool reaches(const struct branch_stand_ins *finder, const struct branch_exit_step *from,
		    const struct branch_exit_step *goal)
{
	const struct branch_exit_step **queue = calloc(finder->nr_steps, sizeof(*queue));
	bool *seen = calloc(finder->nr_steps, sizeof(*seen)), found = !queue || !seen;
	size_t nr = 0;

	for (size_t done = 0; from && !found; from = done < nr ? queue[done++] : NULL) {
		const struct branch_exit_step *next[] = {
			sequel_of(finder, from), target_of(finder, from),
		};

		found = from == goal;
		for (size_t i = 0; i < ARRAY_SIZE(next); i++) {
			if (next[i] && !seen[next[i] - finder->steps]) {
				seen[next[i] - finder->steps] = true;
				queue[nr++] = next[i];
			}
		}
	}
	free(queue);
	free(seen);
	return found;
}

/* A jump in a loop would trap at each turn. */
static bool add_jump(struct cover *cover, const struct branch_exit_step *jump, bool is_taken,
		     struct branch_stand_in stand_in)
{
	const struct branch_stand_ins *finder = cover->finder;

	stand_in.is_conditional = jump->insn.type == PERF_BR_COND;
	stand_in.condition = stand_in.is_conditional ? jump->insn.condition ^ !is_taken : 0;
	if (cover->nr == BRANCH_MAX_STAND_INS || !place(&stand_in, jump) ||
	    (stand_in.is_conditional &&
	     reaches(finder, is_taken ? sequel_of(finder, jump) : target_of(finder, jump), jump)))
		return false;
	for (size_t i = 0; i < cover->nr; i++) {
		struct branch_stand_in *other_way = &cover->found[i];

		if (other_way->offset == stand_in.offset &&
		    other_way->stack_offset == stand_in.stack_offset &&
		    other_way->is_from_frame == stand_in.is_from_frame) {
			other_way->is_conditional = false;
			other_way->condition = 0;
			return true;
		}
	}
	cover->found[cover->nr++] = stand_in;
	return true;
}

/* Finds a stand-in on each way to @step, at which @like says where the return address is. */
static bool cover_step(struct cover *cover, const struct branch_exit_step *step,
		       struct branch_stand_in like, int distance)
{
	const struct branch_stand_ins *finder = cover->finder;
	const struct branch_exit_step *before = step - (step != finder->steps);
	bool is_reached = false;

	if (step->starts_function || step->address == finder->site->address ||
	    distance == MAX_DISTANCE)
		return false;
	for (size_t i = 0; i < finder->nr_steps; i++) {
		if (!jumps_to(&finder->steps[i], step))
			continue;
		if (!add_jump(cover, &finder->steps[i], true, like))
			return false;
		is_reached = true;
	}
	/* Only padding is led to by nothing. Anything else may be where an exception lands. */
	if (sequel_of(finder, before) != step)
		return is_reached || step->insn.does_nothing;
	if (before->insn.type == PERF_BR_COND)
		return add_jump(cover, before, false, like);
	if (!is_passable(&before->insn) || (like.is_from_frame && before->insn.writes_frame))
		return false;
	if (!like.is_from_frame && before->insn.shifts_stack) {
		like.stack_offset += before->insn.stack_shift;
		like.is_from_frame = before->insn.shifts_from_frame;
	}
	return cover_step(cover, before, like, distance + 1);
}

size_t branch_stand_ins__for_exit(struct branch_stand_ins *finder, const struct branch_exit *exit,
				  struct branch_stand_in stand_ins[BRANCH_MAX_STAND_INS])
{
	struct cover cover = { .finder = finder, .found = stand_ins };
	unsigned int nr_conditional = finder->nr_conditional;
	const struct branch_exit_step *step = NULL;
	u64 address;

	if (exit->kind == BRANCH_EXIT_RETURN &&
	    branch_image__address(exit->file->image, exit->offset, &address))
		step = step_at(finder, exit->file, address);
	if (!step || step->insn.suits_uprobes ||
	    !cover_step(&cover, step, (struct branch_stand_in){}, 0))
		return 0;
	for (size_t i = 0; i < cover.nr; i++)
		nr_conditional += stand_ins[i].is_conditional;
	if (nr_conditional > MAX_CONDITIONAL)
		return 0;
	finder->nr_conditional = nr_conditional;
	return cover.nr;
}

bool branch_probe_file__is_emulated(const struct branch_probe_file *file, u64 offset)
{
	u8 code[BRANCH_MAX_INSTRUCTION];
	struct branch_instruction insn;
	size_t size;
	u64 address;

	if (!branch_image__address(file->image, offset, &address))
		return false;
	size = branch_image__read(file->image, address, code, sizeof(code));
	return branch_arch__decode(file->image->machine, code, size, address, &insn) &&
	       insn.suits_uprobes;
}
