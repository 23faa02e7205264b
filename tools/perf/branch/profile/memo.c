// SPDX-License-Identifier: GPL-2.0-only
/* The memo of raw entries: an open-addressed table that is emptied when it fills. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "branch/profile/counter.h"
#include "branch/profile/memo.h"
#include "util/branch.h"

#define MIN_SLOTS	(1U << 15)
#define MAX_SLOT_BITS	18
#define MAX_SLOTS	(1U << MAX_SLOT_BITS)
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL
#define NR_SCOPES	256
/* So that no 32-bit counter can overflow. */
#define MAX_SAMPLES	(1U << 20)

/* Two 32-bit counters that one addition can raise. */
#define PAIR(low, high)	((low) | (u64)(high) << 32)

struct slot {
	u64 from;
	u64 to;
	u64 next;
	u32 scope;		/* 0 if the slot is free */
	struct branch_step step;
	u64 count_mispredicted;
	u64 predictions_timed;
	u64 cycles;
};

/* A process and event, for as long as the addresses learnt there keep their meaning. */
struct scope {
	const struct branch_traits *traits;
	u64 version;
	u64 since;
	u64 until;
	u32 pid;
	u32 number;
};

struct branch_memo {
	struct slot *slots;
	u32 nr_slots;
	u32 used;
	u32 hits;		/* samples since the last flush */
	u32 misses;
	u32 nr_scopes;
	struct scope *current;
	struct scope scopes[NR_SCOPES];
	struct slot *found[BRANCH_MAX_ENTRIES];
};

static void flush(struct branch_profile *profile, struct branch_memo *memo)
{
	for (u32 i = 0; memo->used && i < memo->nr_slots; i++) {
		const struct slot *slot = &memo->slots[i];
		u32 count = slot->count_mispredicted;

		if (!count)
			continue;
		branch_profile__count_step(profile, slot->step, count,
					   slot->count_mispredicted >> 32);
		if (slot->next && slot->step.range == BRANCH_NO_RANGE)
			profile->dropped[BRANCH_OMIT_BAD_RANGE] += count;
		if (profile->details) {
			struct branch_edge_detail *detail = &profile->details[slot->step.edge];

			detail->predictions += (u32)slot->predictions_timed;
			detail->timed += slot->predictions_timed >> 32;
			detail->cycles += slot->cycles;
		}
	}
}

void branch_memo__stop(struct branch_profile *profile)
{
	struct branch_memo *memo = profile->counter->memo;

	if (!memo)
		return;
	flush(profile, memo);
	munmap(memo->slots, memo->nr_slots * sizeof(struct slot));
	zfree(&profile->counter->memo);
}

/* Without the memory for a memo, counting is only slower. */
static void restart(struct branch_profile *profile, u32 nr_slots)
{
	size_t size = nr_slots * sizeof(struct slot);
	struct branch_memo *memo;

	branch_memo__stop(profile);
	memo = zalloc(sizeof(*memo));
	if (!memo)
		return;
	memo->slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memo->slots == MAP_FAILED) {
		free(memo);
		return;
	}
	madvise(memo->slots, size, MADV_HUGEPAGE);
	memo->nr_slots = nr_slots;
	profile->counter->memo = memo;
}

void branch_memo__start(struct branch_profile *profile)
{
	if (!profile->counter->memo)
		restart(profile, MIN_SLOTS);
}

static struct scope *find_scope(struct branch_memo *memo,
				const struct branch_profile_sample *sample, u64 version)
{
	size_t at = sample->pid + (uintptr_t)sample->traits / sizeof(u64);
	struct scope *scope = &memo->scopes[at % NR_SCOPES];

	if (unlikely(scope->pid != sample->pid || scope->traits != sample->traits ||
		     scope->version != version || sample->time < scope->since ||
		     sample->time >= scope->until))
		*scope = (struct scope){
			sample->traits, version, 0, ~0ULL, sample->pid, ++memo->nr_scopes
		};
	return scope;
}

static __always_inline struct slot *home(struct slot *slots, u32 nr_slots, u32 scope,
					 const struct branch_entry *entry, u64 next)
{
	/* Nearby addresses differ in their low 20 bits, so these shifts lose little. */
	u64 key = entry->from + (entry->to << 20) + (next << 40) + scope;

	return &slots[(key * GOLDEN_RATIO >> (64 - MAX_SLOT_BITS)) & (nr_slots - 1)];
}

static __always_inline bool holds(const struct slot *slot, u32 scope,
				  const struct branch_entry *entry, u64 next)
{
	return slot->from == entry->from && slot->to == entry->to && slot->next == next &&
	       slot->scope == scope;
}

/* The entry's slot, or the free one where it belongs. */
static struct slot *probe(const struct branch_memo *memo, struct slot *slot, u32 scope,
			  const struct branch_entry *entry, u64 next)
{
	while (slot->scope && !holds(slot, scope, entry, next)) {
		if (++slot == memo->slots + memo->nr_slots)
			slot = memo->slots;
	}
	return slot;
}

/* Counts entries up to the first that is unknown, and returns how many that was. */
static u32 count_known(struct branch_memo *memo, const struct branch_entry *entries, u32 nr)
{
	u32 scope = memo->current->number, nr_slots = memo->nr_slots;
	struct slot *slots = memo->slots, **found = memo->found;
	u64 next = 0;

	for (size_t i = 0; i < nr; next = entries[i++].from) {
		found[i] = home(slots, nr_slots, scope, &entries[i], next);
		__builtin_prefetch(found[i], 1);
	}
	next = 0;
	for (size_t i = 0; i < nr; next = entries[i++].from) {
		struct slot *slot = found[i];

		if (unlikely(!holds(slot, scope, &entries[i], next))) {
			slot = probe(memo, slot, scope, &entries[i], next);
			found[i] = slot;
			if (!slot->scope)
				return i;
		}
		if (unlikely(entries[i].flags.spec == PERF_BR_SPEC_WRONG_PATH))
			return i;
		slot->count_mispredicted += PAIR(1, entries[i].flags.mispred);
	}
	return nr;
}

bool branch_memo__count(struct branch_profile *profile, const struct branch_profile_sample *sample,
			u64 version)
{
	struct branch_memo *memo = profile->counter->memo;
	const struct branch_entry *entries = sample->entries;
	u32 nr = sample->nr_entries, known;

	if (memo && unlikely(memo->hits + memo->misses >= MAX_SAMPLES)) {
		restart(profile, memo->nr_slots);
		memo = profile->counter->memo;
	}
	if (!memo || !sample->traits->consecutive || nr > BRANCH_MAX_ENTRIES)
		return false;
	memo->current = find_scope(memo, sample, version);
	known = count_known(memo, entries, nr);
	if (known < nr) {
		for (u32 i = 0; i < known; i++)
			memo->found[i]->count_mispredicted -= PAIR(1, entries[i].flags.mispred);
		memo->misses++;
		return false;
	}

	for (u32 i = 0; profile->details && i < nr; i++) {
		struct branch_flags flags = entries[i].flags;

		memo->found[i]->predictions_timed += PAIR(flags.mispred | flags.predicted,
							  flags.cycles != 0);
		memo->found[i]->cycles += flags.cycles;
	}
	for (u32 i = 0; profile->observe && i < nr; i++)
		profile->counter->steps[nr - 1 - i] = memo->found[i]->step;
	profile->branches += nr;
	memo->hits++;
	return true;
}

void branch_memo__learn(struct branch_profile *profile, const struct branch_profile_sample *sample,
			u64 since, u64 until)
{
	struct branch_memo *memo = profile->counter->memo;
	u32 nr = sample->nr_entries;
	struct scope *scope;
	u64 next = 0;

	if (!memo || !sample->traits->consecutive)
		return;
	if (memo->used + nr > memo->nr_slots / 2) {
		/* Too many edges or too many processes: the largest memo only costs time. */
		if (memo->nr_slots == MAX_SLOTS && memo->hits < memo->misses)
			branch_memo__stop(profile);
		else
			restart(profile, MAX_SLOTS);
		return;
	}

	scope = memo->current;
	scope->since = max(scope->since, since);
	scope->until = min(scope->until, until);
	for (u32 i = 0; i < nr; next = sample->entries[i++].from) {
		const struct branch_entry *entry = &sample->entries[i];
		struct slot *slot = home(memo->slots, memo->nr_slots, scope->number, entry, next);

		slot = probe(memo, slot, scope->number, entry, next);
		/* A next of 0 stands for the newest entry, so it cannot be an address as well. */
		if (slot->scope || (i && !next) || !entry->from)
			continue;
		*slot = (struct slot){
			.from = entry->from,
			.to = entry->to,
			.next = next,
			.scope = scope->number,
			.step = profile->counter->steps[nr - 1 - i],
		};
		memo->used++;
	}
}
