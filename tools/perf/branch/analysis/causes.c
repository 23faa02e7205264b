// SPDX-License-Identifier: GPL-2.0-only
/*
 * A failing call differs from those that succeed in many places: other input takes other turns
 * before the error, and every caller takes one after it. So the search starts from the value:
 *
 * 1. Its guard is the last test whose other way could have given another value.
 * 2. If no success ever came there, the test that let the call in is taken in its place, and
 *    so on, up to one where successes went the other way.
 * 3. If that test is of a constant which the call made itself, such as a callee's result or a
 *    flag, the same is asked of that constant.
 * 4. If that ends above a callee which no success has run, and which returned the error, the
 *    callee's own guard is the cause.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "branch/analysis/causes.h"
#include "branch/binary/binary.h"

/* Of the places that a value has been in, the oldest. */
#define MAX_HOLDERS	32
#define MAX_SELECTS	8

struct switch_case {
	u64 from, to;
	u32 callers;
};

/* How a decision compares with those of the calls that succeeded. */
enum standing {
	USUAL,
	UNSEEN,		/* none came here */
	NOVEL,
};

struct search {
	struct branch_causes *causes;
	const struct branch_flow *flow;
	const struct branch_flow_event *events;
	const struct branch_flow_value *values;
	/* The mask of callers whose successes count. */
	u32 baseline;
	/* The last search for a guard ran into this gap, or had to pass over a conditional move. */
	u32 gap;
	u32 ambiguous;
	/* The guard that the latest decision was found from, and the value that it guards. */
	u32 guard, guarded;
};

/* A value, up to the event that uses it. */
struct question {
	u32 value, until;
	/* Its low byte, which is all that is sure of a bool; or -1. */
	int byte;
};

void branch_causes__init(struct branch_causes *causes, struct branch_listing *listing)
{
	*causes = (struct branch_causes) {
		.detours.listing = listing,
		.cases = BRANCH_GROUPS(struct switch_case, callers),
	};
}

void branch_causes__exit(struct branch_causes *causes)
{
	branch_groups__clear(&causes->cases);
}

static struct switch_case *find_case(struct branch_causes *causes, u64 from, u64 to)
{
	struct switch_case key = { .from = from, .to = to };
	struct switch_case *found = branch_groups__get(&causes->cases, &key);

	causes->detours.listing->has_failed |= !found;
	return found;
}

/* Returns the bit of @caller, or nr_callers if it has none yet. */
static unsigned int find_caller(const struct branch_causes *causes, u32 caller)
{
	unsigned int bit = 0;

	while (bit < causes->nr_callers && bit < ARRAY_SIZE(causes->callers) - 1 &&
	       causes->callers[bit] != caller)
		bit++;
	return bit;
}

static void learn_step(struct branch_causes *causes, struct branch_op *op,
		       const struct branch_step *step, u32 mask)
{
	struct switch_case *taken = op->insn.type == PERF_BR_IND ?
				    find_case(causes, step->from, step->to) : NULL;
	bool has_held = branch_step__is_branch(step) || branch_op__has_held(op, step);

	op->reached |= mask;
	op->went[has_held] |= mask;
	if (taken)
		taken->callers |= mask;
}

int branch_causes__learn(struct branch_causes *causes, const struct branch_route *route,
			 u32 caller)
{
	struct branch_listing *listing = causes->detours.listing;
	struct branch_op *op = branch_listing__at(listing, route->start);
	unsigned int bit = find_caller(causes, caller);
	u32 mask = 1U << bit;

	if (bit == causes->nr_callers)
		causes->callers[causes->nr_callers++] = caller;
	for (size_t i = 0; i <= route->nr; i++) {
		const struct branch_step *step = i < route->nr ? &route->steps[i] : NULL;
		u64 end = step ? step->from : route->end;
		bool is_readable = branch_listing__runs_to(listing, op, end);

		for (; is_readable && op->location != end; op = branch_listing__next(listing, op)) {
			op->reached |= mask;
			op->went[false] |= op->insn.type == PERF_BR_COND ? mask : 0;
		}
		if (!step)
			break;
		if (is_readable && !step->gap)
			learn_step(causes, op, step, mask);
		if (op->insn.target == step->to)
			op = branch_listing__target(listing, op);
		else if (op->location != step->to)
			op = branch_listing__at(listing, step->to);
	}
	return listing->has_failed ? -ENOMEM : 0;
}

static enum standing standing_of(const struct search *search, u32 index)
{
	const struct branch_flow_event *event = &search->events[index];
	const struct switch_case *taken;

	if (!(event->op->reached & search->baseline) ||
	    (event->kind == BRANCH_EVENT_SELECT && !event->has_outcome))
		return UNSEEN;
	if (event->kind != BRANCH_EVENT_SWITCH)
		return event->op->went[event->is_taken] & search->baseline ? USUAL : NOVEL;
	taken = find_case(search->causes, event->op->location, event->to);
	return taken && taken->callers & search->baseline ? USUAL : NOVEL;
}

static bool is_novel(const struct search *search, u32 event)
{
	return event && standing_of(search, event) == NOVEL;
}

/* Returns @event unless successes went the same way. */
static u32 unusual(const struct search *search, u32 event)
{
	return event && standing_of(search, event) != USUAL ? event : 0;
}

static bool tests(const struct search *search, const struct branch_flow_event *event, u32 origin)
{
	return search->values[event->tested[0]].origin == origin ||
	       search->values[event->tested[1]].origin == origin;
}

/* Returns the last event of @kind before @time. */
static u32 last_before(const struct search *search, enum branch_event_kind kind, u32 time)
{
	while (time > 1) {
		if (search->events[--time].kind == kind)
			return time;
	}
	return 0;
}

/* Returns the gap or the system call that @event tests a result of, by the origin's @kind. */
static u32 source_of(const struct search *search, u32 event, enum branch_origin_kind kind)
{
	for (int i = 0; i < 2; i++) {
		u32 origin = search->values[search->events[event].tested[i]].origin;

		if (origin && search->values[origin].kind == kind)
			return last_before(search, kind == BRANCH_FROM_GAP ? BRANCH_EVENT_GAP :
					   BRANCH_EVENT_SYSCALL, search->values[origin].time);
	}
	return 0;
}

/* Returns the last decision that could have kept @goal from running after @last in @frame. */
static u32 find_control(struct search *search, u32 frame, u32 last, const struct branch_op *goal)
{
	struct branch_detours *detours = &search->causes->detours;
	const struct branch_flow_frame *frames = search->flow->frames;

	while (goal) {
		u32 examined = (detours->stamp += 2) - 1;

		for (; last; last = search->events[last].previous) {
			const struct branch_flow_event *event = &search->events[last];

			if (event->kind == BRANCH_EVENT_SWITCH)
				return last;
			if (event->kind != BRANCH_EVENT_TEST ||
			    event->op->is_examined == examined + event->is_taken)
				continue;
			event->op->is_examined = examined + event->is_taken;
			if (branch_detours__avoid(detours, search->flow, event, goal))
				return last;
		}
		if (!frames[frame].is_whole)
			search->gap = last_before(search, BRANCH_EVENT_GAP, frames[frame].time);
		goal = search->events[frames[frame].call].op;
		last = search->events[frames[frame].call].previous;
		frame = frames[frame].parent;
	}
	return 0;
}

static u32 control_of_value(struct search *search, u32 index)
{
	const struct branch_flow_value *value = &search->values[index];

	return unusual(search, find_control(search, value->frame, value->after, value->op));
}

/*
 * A value may be made ahead of the tests that jump past its replacement. Returns the last such
 * test in the innermost function that has one.
 */
static u32 find_bypass(struct search *search, struct question question)
{
	struct branch_detours *detours = &search->causes->detours;
	const struct branch_flow_value *value = &search->values[question.value];
	u32 later = ++detours->stamp, found = 0;

	if (question.until < search->flow->nr_events)
		search->events[question.until].op->is_later = later;
	for (u32 at = question.until - 1; at >= search->values[value->origin].time; at--) {
		const struct branch_flow_event *event = &search->events[at];
		bool is_new = event->op->is_later != later;

		while (value->time > at)
			value = &search->values[value->from];
		if (event->kind != BRANCH_EVENT_TEST || event->frame > value->frame)
			continue;
		event->op->is_later = later;
		/* Those that follow a test of the error itself are only cleaning up. */
		if (value->is_constant && value->bits && tests(search, event, value->origin))
			found = 0;
		if (is_new && (!found || event->frame > search->events[found].frame) &&
		    !tests(search, event, value->origin) && unusual(search, at) &&
		    branch_detours__replace(detours, search->flow, event, value, later))
			found = at;
	}
	return found;
}

/* Returns the first test of the value itself, in a frame below @limit. */
static u32 find_own_test(const struct search *search, struct question question, u32 limit)
{
	u32 origin = search->values[question.value].origin;

	for (u32 at = search->values[origin].time; at < question.until; at++) {
		const struct branch_flow_event *event = &search->events[at];

		if (event->kind == BRANCH_EVENT_TEST && event->frame < limit &&
		    tests(search, event, origin) && unusual(search, at))
			return at;
	}
	return 0;
}

static bool in_one_binary(u64 a, u64 b)
{
	return !((a ^ b) >> BRANCH_REGION_SHIFT);
}

/* Whether code is in the binary of the function that returns in the end. */
static bool is_own(const struct search *search, const struct branch_op *op)
{
	const struct branch_flow *flow = search->flow;

	return op && in_one_binary(op->location, flow->frames[flow->last_frame].entry);
}

/*
 * Returns the test that led to the value's making or else to a copy of it. With a @limit,
 * only copies count that the function's own binary made in a frame below that.
 */
static u32 control_of_holders(struct search *search, u32 index, u32 limit)
{
	u32 holders[MAX_HOLDERS], nr = 0, found = 0;

	for (; index; index = search->values[index].from) {
		const struct branch_flow_value *value = &search->values[index];

		if (!limit || (value->frame < limit && is_own(search, value->op)))
			holders[nr++ % MAX_HOLDERS] = index;
	}
	for (u32 i = 0; !found && i < nr && i < MAX_HOLDERS; i++)
		found = control_of_value(search, holders[(nr - 1 - i) % MAX_HOLDERS]);
	return found;
}

static u32 guard_of_constant(struct search *search, struct question question)
{
	u32 control = control_of_value(search, search->values[question.value].origin), guard;

	guard = is_novel(search, control) ? 0 : find_bypass(search, question);
	/* Once a callee has decided, its caller's tests are only cleaning up. */
	if (search->events[guard].frame < search->events[control].frame)
		guard = 0;
	guard = guard ?: control ?: control_of_holders(search, question.value, 0);
	/* That a wrapper turns the kernel's error into -1 says less than what its caller does. */
	if (guard && source_of(search, guard, BRANCH_FROM_KERNEL))
		return find_own_test(search, question, search->events[guard].frame) ?: guard;
	return guard;
}

static u32 guard_of_gap(struct search *search, struct question question)
{
	const struct branch_flow_value *origin =
		&search->values[search->values[question.value].origin];
	u32 guard = find_own_test(search, question, ~0U), bypass;

	search->gap = last_before(search, BRANCH_EVENT_GAP, origin->time);
	bypass = guard ? 0 : find_bypass(search, question);
	return is_novel(search, bypass) ? bypass : guard;
}

/* Returns the decision at which the way to @guard left those of successes, or else @guard. */
static u32 climb(struct search *search, u32 guard)
{
	u32 at = guard;

	while (search->baseline && at && standing_of(search, at) == UNSEEN) {
		const struct branch_flow_event *event = &search->events[at];

		if (event->op->reached & search->baseline)
			break;
		at = find_control(search, event->frame, event->previous, event->op);
	}
	return is_novel(search, at) ? at : guard;
}

static u32 find_guard(struct search *search, struct question question, int depth);

static bool is_ruled_out(const struct branch_flow_value *value, int byte)
{
	return byte >= 0 && value->is_constant && (u8)value->bits != byte;
}

/* Whether @select may have chosen its choice @which. */
static bool may_choose(const struct search *search, const struct branch_flow_event *select,
		       bool which, int byte)
{
	if (select->has_outcome)
		return select->is_taken == which;
	return !is_ruled_out(&search->values[select->choices[which]], byte);
}

/* A conditional move decides, unless all that it has done is to hand an error on. */
static u32 guard_of_select(struct search *search, struct question question, int depth)
{
	const struct branch_flow_value *value = &search->values[question.value];
	u32 index = search->values[value->origin].time - 1;
	const struct branch_flow_event *select = &search->events[index];
	int byte = value->changes ? -1 : question.byte;

	for (int i = 0; i < 2 && depth < MAX_SELECTS && select->choices[i]; i++) {
		const struct branch_flow_value *choice = &search->values[select->choices[i]];
		u32 guard;

		if (!may_choose(search, select, i, byte) || choice->kind > BRANCH_FROM_SELECT)
			continue;
		if (choice->kind == BRANCH_FROM_SELECT && may_choose(search, select, !i, byte)) {
			search->ambiguous = index;
			continue;
		}
		guard = find_guard(search, (struct question){ select->choices[i], index, byte },
				   depth + 1);
		if (guard && search->values[choice->origin].frame > select->frame)
			return guard;
		if (guard && !is_novel(search, index) &&
		    (choice->kind == BRANCH_FROM_SELECT || is_novel(search, guard)))
			return guard;
	}
	return index;
}

/* Whether @event tests what a callee, the kernel or a gap gave as its verdict. */
static bool tests_verdict(const struct search *search, const struct branch_flow_event *event)
{
	for (int i = 0; i < 2; i++) {
		const struct branch_flow_value *value = &search->values[event->tested[i]];

		if (event->tested[i] && value->kind != BRANCH_FROM_DATA &&
		    search->values[value->origin].frame > event->frame)
			return true;
	}
	return false;
}

/* Code that reads or works out a result has passed many tests that have nothing to do with it. */
static u32 guard_of_data(struct search *search, struct question question)
{
	u32 guard = find_own_test(search, question, ~0U);

	if (guard)
		return guard;
	guard = control_of_holders(search, question.value, 0);
	if (guard && (search->baseline || tests_verdict(search, &search->events[guard])))
		return guard;
	guard = find_bypass(search, question);
	return is_novel(search, guard) ? guard : 0;
}

/* A C library may make the system call in @frame, and test its result in the caller. */
static u32 guard_of_kernel(struct search *search, struct question question, u32 frame)
{
	u32 test = find_own_test(search, question, frame);

	if (test && is_own(search, search->events[test].op))
		return test;
	return control_of_holders(search, question.value, frame) ?: test ?:
	       find_own_test(search, question, ~0U);
}

static u32 find_guard(struct search *search, struct question question, int depth)
{
	const struct branch_flow_value *value = &search->values[question.value];
	u32 frame = search->values[value->origin].frame;

	switch (value->kind) {
	case BRANCH_FROM_CONSTANT:
		return guard_of_constant(search, question);
	case BRANCH_FROM_SELECT:
		return guard_of_select(search, question, depth);
	case BRANCH_FROM_GAP:
		return guard_of_gap(search, question);
	case BRANCH_FROM_KERNEL:
		return guard_of_kernel(search, question, frame);
	default:
		return guard_of_data(search, question);
	}
}

/* Whether a jump only acts on a condition that its own function has made into a number. */
static bool is_part_of(const struct search *search, u32 condition, u32 jump)
{
	const struct branch_flow_event *event = &search->events[condition];

	return event->kind == BRANCH_EVENT_SELECT && !event->choices[0] &&
	       event->frame == search->events[jump].frame;
}

/* Returns the earlier decision that made the constant which @index tests, or 0. */
static u32 find_earlier(struct search *search, u32 index)
{
	const struct branch_flow_event *event = &search->events[index];

	for (int i = 0; i < 2; i++) {
		const struct branch_flow_value *value = &search->values[event->tested[i]];
		u32 guard, earlier;

		if (value->kind > BRANCH_FROM_SELECT)
			continue;
		guard = find_guard(search, (struct question){ event->tested[i], index, -1 }, 0);
		earlier = climb(search, guard);
		if (!earlier || earlier >= index)
			continue;
		/* With no success to go by, only a state or a callee's result will do. */
		if (is_novel(search, earlier) || is_part_of(search, earlier, index) ||
		    (event->kind == BRANCH_EVENT_SWITCH && !is_novel(search, index)) ||
		    (search->events[earlier].frame > event->frame &&
		     search->values[value->origin].frame > event->frame &&
		     (!is_novel(search, index) || value->kind == BRANCH_FROM_SELECT))) {
			search->guard = guard;
			search->guarded = event->tested[i];
			return earlier;
		}
	}
	return 0;
}

/* Whether the decision is in a library's function that calls no other, as strchr() is. */
static bool is_in_foreign_leaf(const struct search *search, u32 earlier, u32 later)
{
	const struct branch_flow_event *event = &search->events[earlier];

	return !search->flow->frames[event->frame].makes_calls &&
	       !in_one_binary(event->op->location, search->events[later].op->location);
}

static void follow(struct search *search, struct branch_cause *cause)
{
	u32 earlier;

	cause->syscall = source_of(search, cause->decision, BRANCH_FROM_KERNEL);
	while (!cause->syscall && cause->nr_links < BRANCH_MAX_LINKS &&
	       (earlier = find_earlier(search, cause->decision))) {
		cause->syscall = source_of(search, earlier, BRANCH_FROM_KERNEL);
		if (cause->syscall || is_in_foreign_leaf(search, earlier, cause->decision))
			break;
		/* A recursion passes its error up by the same test at every level. */
		if (search->events[earlier].op != search->events[cause->decision].op &&
		    !is_part_of(search, earlier, cause->decision))
			cause->links[cause->nr_links++] = cause->decision;
		else if (cause->guard == cause->decision)
			cause->guard = earlier;
		cause->decision = earlier;
	}
	/* Where the kernel refused, what tells causes apart is the function's own test. */
	while (cause->syscall && cause->nr_links &&
	       !is_own(search, search->events[cause->decision].op))
		cause->decision = cause->links[--cause->nr_links];
}

static bool is_in_structure(const struct search *search, const struct branch_flow_value *value)
{
	const struct branch_convention *convention = search->flow->convention;
	const struct branch_effect *effect = value->op ? &value->op->effect : NULL;

	if (value->reg != BRANCH_NO_REGISTER)
		return false;
	return !effect || (effect->action != BRANCH_ACTION_PUSH &&
			   effect->to.base != convention->stack &&
			   effect->to.base != convention->frame);
}

/*
 * A callee that stores its error in a structure may only be the one that reports it.
 * On arm64 even a constant goes there by way of a register.
 */
static bool is_made_to_return(const struct search *search, u32 index)
{
	u32 frame = search->values[search->values[index].origin].frame;

	for (; index; index = search->values[index].from) {
		const struct branch_flow_value *value = &search->values[index];

		if (value->frame == frame && is_in_structure(search, value))
			return false;
	}
	return true;
}

static void descend(struct search *search, struct branch_cause *cause)
{
	struct branch_cause deeper = *cause;
	u32 baseline = search->baseline;

	if (cause->syscall || search->guard <= cause->decision ||
	    !is_made_to_return(search, search->guarded))
		return;
	deeper.decision = search->guard;
	deeper.departure = cause->decision;
	search->baseline = 0;
	follow(search, &deeper);
	search->baseline = baseline;
	if (search->events[deeper.decision].frame > search->events[cause->decision].frame &&
	    deeper.decision > cause->decision &&
	    !is_in_foreign_leaf(search, deeper.decision, cause->decision))
		*cause = deeper;
}

/* For a value whose origin is no help. */
static u32 last_novel_test(const struct search *search)
{
	u32 at = search->flow->frames[search->flow->last_frame].last;

	while (at && (search->events[at].kind != BRANCH_EVENT_TEST || !is_novel(search, at)))
		at = search->events[at].previous;
	return at;
}

/* For a function that returns nothing. */
static u32 first_novel_test(const struct search *search)
{
	for (u32 at = 1; at < search->flow->nr_events; at++) {
		if (search->events[at].kind <= BRANCH_EVENT_SWITCH && is_novel(search, at))
			return at;
	}
	return 0;
}

/* The kernel gives an error as a negative number, which may since have changed only its sign. */
static bool is_errno(const struct branch_flow *flow, const struct branch_flow_value *value,
		     s64 result)
{
	int negations = 0, changes = value->changes;

	for (; value->from; value = &flow->values[value->from])
		negations += value->op->effect.action == BRANCH_ACTION_SUBTRACT;
	return value->kind == BRANCH_FROM_KERNEL && negations == changes &&
	       (negations % 2 ? result > 0 : result < 0);
}

static u32 find_first_guard(struct search *search, u64 result)
{
	struct question question = { search->flow->result, search->flow->nr_events, (u8)result };
	const struct branch_flow_value *value = &search->values[question.value];
	u32 guard;

	/* A store that the replay missed has changed it. */
	if (is_ruled_out(value, question.byte))
		return last_novel_test(search);
	guard = find_guard(search, question, 0);
	if (!guard && value->kind == BRANCH_FROM_DATA)
		guard = last_novel_test(search);
	if (guard || !search->baseline || search->gap || value->kind == BRANCH_FROM_DATA)
		return guard;
	search->baseline = 0;
	return find_guard(search, question, 0);
}

/* Other callers use a function in other ways, and their successes may go where errors do. */
static u32 baseline_of(const struct branch_causes *causes, const u32 *caller)
{
	unsigned int bit = caller ? find_caller(causes, *caller) : causes->nr_callers;
	u32 alike = 0;

	if (bit < causes->nr_callers)
		return 1U << bit;
	for (bit = 0; caller && bit < causes->nr_callers; bit++)
		alike |= (u32)!((causes->callers[bit] ^ *caller) & BRANCH_CALLER_IS_INNER) << bit;
	return alike ?: causes->nr_callers ? ~0U : 0;
}

void branch_causes__find(struct branch_causes *causes, const struct branch_flow *flow,
			 const u64 *result, const u32 *caller, struct branch_cause *cause)
{
	struct search search = {
		.causes = causes, .flow = flow, .events = flow->events, .values = flow->values,
		.baseline = baseline_of(causes, caller),
	};
	const struct branch_flow_value *value;

	*cause = (struct branch_cause){};
	if (!flow->result)
		return;
	value = &flow->values[flow->result];
	if (result && value->kind != BRANCH_FROM_GAP && !is_ruled_out(value, (u8)*result))
		cause->origin = flow->values[value->origin].op;
	cause->is_errno = result && is_errno(flow, value, *result);
	cause->guard = result ? find_first_guard(&search, *result) : first_novel_test(&search);
	if (!cause->guard) {
		cause->gap = search.gap;
		if (!search.gap && cause->origin)
			cause->basis = BRANCH_BASIS_UNTESTED;
		return;
	}
	cause->decision = climb(&search, cause->guard);
	search.guard = cause->guard;
	search.guarded = flow->result;
	follow(&search, cause);
	descend(&search, cause);
	cause->gap = source_of(&search, cause->decision, BRANCH_FROM_GAP);
	if (search.ambiguous == cause->decision)
		cause->basis = BRANCH_BASIS_AMBIGUOUS;
	else
		cause->basis = is_novel(&search, cause->decision) ? BRANCH_BASIS_DIVERGES :
								    BRANCH_BASIS_LEADS;
}
