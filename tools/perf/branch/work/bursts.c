// SPDX-License-Identifier: GPL-2.0-only
/* Sets up the emulator of perf branch work, and opens its timers. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/libbpf.h>
#include <internal/lib.h>
#include <linux/bits.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include "branch/abi/work.h"
#include "branch/base/array.h"
#include "branch/base/compat.h"
#include "branch/bpf/emulator.h"
#include "branch/bpf/features.h"
#include "branch/bpf/kernel.h"
#include "branch/work/bursts.h"
#include "perf-sys.h"
#include "util/bpf_skel/branch_work.skel.h"
#include "util/debug.h"

/* An irq's handler is seen only from its entry on, so a burst must go a long way. */
#define DEPTH	128

/* By name, since only x86-64 has these. */
static struct bpf_program *if_loaded(const struct branch_work_bpf *skel, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(skel->obj, name);

	return program && bpf_program__autoload(program) ? program : NULL;
}

struct bpf_program *branch_work_bursts__irq_start(const struct branch_work_bpf *skel)
{
	return if_loaded(skel, "work_irq_burst");
}

#if BRANCH_HAS_KERNEL_BURSTS
int branch_work_bursts__prepare(struct branch_work_bpf *skel, unsigned int classes)
{
	bool has_irqs = classes & BIT(BRANCH_WORK_IRQ);
	int err = branch_emulator__equip(skel);

	if (err)
		return branch_bpf__load_error(err);
	bpf_program__set_autoload(skel->progs.work_irq_start, !has_irqs);
	bpf_program__set_autoload(skel->progs.work_irq_burst, has_irqs);
	bpf_program__set_autoload(skel->progs.work_burst, classes != BIT(BRANCH_WORK_IRQ));
	bpf_map__set_max_entries(skel->maps.emulators, libbpf_num_possible_cpus());
	bpf_map__set_max_entries(skel->maps.counters, libbpf_num_possible_cpus());
	skel->rodata->branch_page_size = page_size;
	skel->rodata->burst_depth = DEPTH;
	skel->rodata->burst_types = ~0U;
	return branch_kernel__prepare(skel->obj, BIT(BRANCH_WAY_TIMER),
				      BRANCH_KERNEL_TO_TRACEPOINT);
}
#else
int branch_work_bursts__prepare(struct branch_work_bpf *skel __maybe_unused,
				unsigned int classes __maybe_unused)
{
	return -EOPNOTSUPP;
}
#endif

static int add_timer(struct branch_work_bursts *bursts, const struct bpf_program *program, int cpu,
		     u64 period_ns)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.disabled = 1,
		.exclude_user = 1,
	};
	struct bpf_link *link;
	int fd;

	if (!branch_array__grow(&bursts->timers, bursts->nr_timers))
		return branch_memory__exhausted();
	fd = sys_perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
	if (link) {
		bursts->timers[bursts->nr_timers++] = link;
		return 0;
	}
	pr_err("Error: cannot open a timer on CPU %d: %m.\nRun as root, and give -c fewer nanoseconds.\n",
	       cpu);
	if (fd >= 0)
		close(fd);
	return -EINVAL;
}

int branch_work_bursts__start(struct branch_work_bursts *bursts, struct branch_work_bpf *skel,
			      const struct perf_cpu_map *cpus, u64 period_ns)
{
	const struct bpf_program *program = if_loaded(skel, "work_burst");
	int index, err = branch_kernel__learn(skel->obj, BIT(BRANCH_WAY_TIMER));
	struct perf_cpu cpu;

	perf_cpu_map__for_each_cpu(cpu, index, cpus) {
		if (!err && program)
			err = add_timer(bursts, program, cpu.cpu, period_ns);
	}
	return err;
}

void branch_work_bursts__stop(struct branch_work_bursts *bursts)
{
	while (bursts->nr_timers)
		bpf_link__destroy(bursts->timers[--bursts->nr_timers]);
	zfree(&bursts->timers);
}
