// SPDX-License-Identifier: GPL-2.0-only
/* Loads the BPF programs of perf branch work, gives them their events, and reads their maps. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <bpf/bpf.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include "branch/abi/kernel.h"
#include "branch/abi/x86-forms.h"
#include "branch/base/array.h"
#include "branch/base/compat.h"
#include "branch/bpf/lbr.h"
#include "branch/bpf/loader.h"
#include "branch/capture/source/hw-hold.h"
#include "branch/work/bursts.h"
#include "branch/work/work.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/time-utils.h"
#include "util/bpf_skel/branch_work.skel.h"

/* Room for handlers: most run on every CPU, and some on a few. */
#define ROWS_PER_CPU	128
#define SPARE_ROWS	1024

struct branch_work {
	struct branch_work_bpf *skel;
	struct evlist *evlist;
	struct branch_work_bursts bursts;
	u64 start_ns;
};

/* The start of each class's handlers, then their end. */
static struct bpf_program *probe(const struct branch_work_bpf *skel, unsigned int n)
{
	struct bpf_program *probes[BRANCH_WORK_NR_PROBES] = {
		skel->progs.work_irq_start, skel->progs.work_irq_end,
		skel->progs.work_softirq_start, skel->progs.work_softirq_end,
		skel->progs.work_item_start, skel->progs.work_item_end,
	};

	return (n ? NULL : branch_work_bursts__irq_start(skel)) ?: probes[n];
}

static void configure(struct branch_work_bpf *skel, const struct branch_work_options *options)
{
	u32 nr_rows = SPARE_ROWS + ROWS_PER_CPU * perf_cpu_map__nr(options->cpus);
	bool has_others = options->classes != BIT(BRANCH_WORK_IRQ);
	struct bpf_program *program;
	struct perf_cpu cpu;
	int index;

	bpf_object__for_each_program(program, skel->obj)
		bpf_program__set_autoload(program, false);
	/* Any other handler must have what interrupts it taken out, shown or not. */
	for (unsigned int n = 0; n < BRANCH_WORK_NR_PROBES; n++)
		bpf_program__set_autoload(probe(skel, n),
					  has_others || n < 2 * BRANCH_WORK_SOFTIRQ);
	bpf_program__set_autoload(skel->progs.work_sample, options->plan);
	if (!options->plan && !options->timer_ns)
		bpf_map__set_max_entries(skel->maps.edges, 1);
	bpf_map__set_max_entries(skel->maps.rows, nr_rows);
	bpf_map__set_max_entries(skel->maps.slowest, options->snapshots ? nr_rows : 1);

	skel->rodata->shown_classes = options->classes;
	skel->rodata->take_snapshots = options->snapshots;
	skel->rodata->lbr_branch_type = options->plan ? options->plan->branch_type : 0;
	strlcpy(skel->rodata->name_pattern, options->name ?: "", BRANCH_WORK_NAME_LEN);
	perf_cpu_map__for_each_cpu(cpu, index, options->cpus) {
		if (cpu.cpu < BRANCH_WORK_MAX_CPUS)
			skel->rodata->shown_cpus[cpu.cpu / 8] |= 1 << cpu.cpu % 8;
	}
}

static struct bpf_prog_info probe_info(const struct bpf_program *program, u64 *code)
{
	struct bpf_prog_info info = { .nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)code };
	u32 size = sizeof(info);

	*code = 0;
	if (!bpf_program__autoload(program) ||
	    bpf_prog_get_info_by_fd(bpf_program__fd(program), &info, &size))
		memset(&info, 0, sizeof(info));
	return info;
}

static int attach_probes(struct branch_work_bpf *skel)
{
	struct bpf_link **links[BRANCH_WORK_NR_PROBES] = {
		&skel->links.work_irq_start, &skel->links.work_irq_end,
		&skel->links.work_softirq_start, &skel->links.work_softirq_end,
		&skel->links.work_item_start, &skel->links.work_item_end,
	};

	/* Backwards, so that no run starts whose end would be missed. */
	for (int n = BRANCH_WORK_NR_PROBES - 1; n >= 0; n--) {
		struct bpf_program *program = probe(skel, n);
		u64 code, size = probe_info(program, &code).jited_prog_len;

		if (!bpf_program__autoload(program))
			continue;
		skel->bss->probe_code[n] = (struct branch_work_range){ code, code ? size : 0 };
		*links[n] = bpf_program__attach(program);
		if (!*links[n])
			return branch_bpf__load_error(-errno);
	}
	return 0;
}

static int load(struct branch_work *work, const struct branch_work_options *options)
{
	int err;

	branch_bpf__quiet();
	work->skel = branch_work_bpf__open();
	if (!work->skel)
		return branch_bpf__load_error(-errno);
	configure(work->skel, options);
	err = options->timer_ns ? branch_work_bursts__prepare(work->skel, options->classes) : 0;
	if (err)
		return err;
	err = branch_work_bpf__load(work->skel);
	if (err)
		return branch_bpf__load_error(err);
	if (options->snapshots)
		branch_lbr_driver__show(work->skel->obj);
	if (options->timer_ns)
		err = branch_work_bursts__start(&work->bursts, work->skel, options->cpus,
						options->timer_ns);
	err = err ?: attach_probes(work->skel);
	if (err || !options->plan)
		return err;
	return branch_hw__hold(&work->evlist, options->plan, options->cpu_list,
			       bpf_program__fd(work->skel->progs.work_sample));
}

int branch_work__new(struct branch_work **work, const struct branch_work_options *options)
{
	int err;

	*work = zalloc(sizeof(**work));
	if (!*work)
		return branch_memory__exhausted();
	err = load(*work, options);
	if (err) {
		branch_work__delete(*work);
		*work = NULL;
	}
	return err;
}

void branch_work__delete(struct branch_work *work)
{
	if (!work)
		return;
	evlist__put(work->evlist);
	branch_work_bursts__stop(&work->bursts);
	branch_work_bpf__destroy(work->skel);
	free(work);
}

void branch_work__start(struct branch_work *work)
{
	work->start_ns = rdclock();
	work->skel->bss->enabled = true;
}

#define for_each_key(key, map)								\
	for (int __err = bpf_map_get_next_key(bpf_map__fd(map), NULL, key); !__err;	\
	     __err = bpf_map_get_next_key(bpf_map__fd(map), key, key))

static bool lookup(const struct bpf_map *map, const void *key, void *value)
{
	return !bpf_map_lookup_elem(bpf_map__fd(map), key, value);
}

static int compare_keys(const void *left, const void *right)
{
	const struct branch_work_key *a = left, *b = right;

	return (int)(a->handler - b->handler) ?: (int)(a->cpu - b->cpu);
}

static int read_rows(const struct branch_work_bpf *skel, struct branch_work_result *result)
{
	struct branch_work_stack snapshot;
	struct branch_work_times times;
	struct branch_work_key key;

	for_each_key(&key, skel->maps.rows) {
		struct branch_work_row *row;

		if (!lookup(skel->maps.rows, &key, &times) || !times.count)
			continue;
		if (!branch_array__grow(&result->rows, result->nr_rows))
			return branch_memory__exhausted();
		row = &result->rows[result->nr_rows++];
		*row = (struct branch_work_row){ .key = key, .times = times };
		if (lookup(skel->maps.slowest, &key, &snapshot)) {
			row->snapshot = memdup(&snapshot, sizeof(snapshot));
			if (!row->snapshot)
				return branch_memory__exhausted();
		} else if (skel->rodata->take_snapshots) {
			result->losses[BRANCH_WORK_LOST_SNAPSHOTS]++;
		}
	}
	/* A row starts with its key. */
	if (result->nr_rows)
		qsort(result->rows, result->nr_rows, sizeof(*result->rows), compare_keys);
	return 0;
}

static void read_names(const struct branch_work_bpf *skel, struct branch_work_result *result)
{
	struct branch_work_identity identity;
	struct branch_work_handler handler;

	for_each_key(&identity, skel->maps.handlers) {
		if (!lookup(skel->maps.handlers, &identity, &handler))
			continue;
		if (identity.class == BRANCH_WORK_WORKQUEUE)
			*strchrnul(handler.name, ' ') = '\0';
		for (size_t i = 0; i < result->nr_rows; i++) {
			struct branch_work_row *row = &result->rows[i];

			if (row->key.handler != handler.number)
				continue;
			row->class = identity.class;
			row->id = identity.id;
			strlcpy(row->name, handler.name, sizeof(row->name));
		}
	}
}

static int compare_edges(const void *left, const void *right)
{
	const struct branch_work_count *a = left, *b = right;

	return branch_compare(b->count, a->count) ?: branch_compare(a->from, b->from) ?:
	       branch_compare(a->to, b->to);
}

static int read_edges(const struct branch_work_bpf *skel, struct branch_work_result *result)
{
	struct branch_work_edge key;
	struct branch_work_row *row;
	u64 count;

	if (!result->nr_rows)
		return 0;
	for_each_key(&key, skel->maps.edges) {
		/* A handler that has not ended on this CPU has no row. */
		row = bsearch(&key.row, result->rows, result->nr_rows, sizeof(*row), compare_keys);
		if (!row || !lookup(skel->maps.edges, &key, &count))
			continue;
		if (!branch_array__grow(&row->edges, row->nr_edges))
			return branch_memory__exhausted();
		row->edges[row->nr_edges++] = (struct branch_work_count){ key.from, key.to, count };
	}
	for (row = result->rows; row < result->rows + result->nr_rows; row++) {
		if (row->nr_edges)
			qsort(row->edges, row->nr_edges, sizeof(*row->edges), compare_edges);
	}
	return 0;
}

int branch_work__finish(struct branch_work *work, struct branch_work_result *result)
{
	struct branch_work_bpf *skel = work->skel;
	u64 code;
	int err;

	skel->bss->enabled = false;
	*result = (struct branch_work_result){ .span_ns = rdclock() - work->start_ns };
	branch_work_bpf__detach(skel);

	memcpy(result->losses, skel->bss->losses, sizeof(result->losses));
	for (unsigned int n = 0; n < BRANCH_WORK_NR_PROBES; n++)
		result->losses[BRANCH_WORK_LOST_RECURSION] +=
			probe_info(probe(skel, n), &code).recursion_misses;
	err = read_rows(skel, result) ?: read_edges(skel, result);
	read_names(skel, result);
	return err;
}
