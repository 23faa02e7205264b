// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an interrupt or a probe adds to preempt_count and its like differs with each kernel's
 * version and configuration. So it is measured, on the recorder itself.
 */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/time64.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "branch/abi/snapshot.h"
#include "branch/abi/x86-forms.h"
#include "branch/bpf/features.h"
#include "branch/bpf/kernel.h"
#include "perf-sys.h"
#include "util/bpf_skel/branch_kernel_sample.skel.h"
#include "util/bpf_skel/branch_kernel_snapshot.skel.h"
#include "util/debug.h"

/* In nanoseconds, cycles or branches. */
#define PERIOD		500009
#define PATIENCE_NS	(2 * NSEC_PER_SEC)
#define SPINS_A_TURN	1000000
/* It is cheap, and holds nothing at its entry or its return. */
#define PROBED_CALL	"__x64_sys_getpgid"

#define EVENT_WAYS	(BIT(BRANCH_WAY_TIMER) | BIT(BRANCH_WAY_COUNTER))
#define PROBE_WAYS	(BIT(BRANCH_WAY_ENTRY) | BIT(BRANCH_WAY_RETURN))

/* The skeleton has one struct for the variables of a section, which must suit both objects. */
static bool has_same_variables(const struct btf *a, const struct btf *b, const char *section)
{
	const struct btf_type *x = btf__type_by_id(a, btf__find_by_name(a, section));
	const struct btf_type *y = btf__type_by_id(b, btf__find_by_name(b, section));

	if (!x || !y || btf_vlen(x) != btf_vlen(y))
		return false;
	for (u32 i = 0; i < btf_vlen(x); i++) {
		const struct btf_var_secinfo *u = btf_var_secinfos(x) + i;
		const struct btf_var_secinfo *v = btf_var_secinfos(y) + i;

		if (u->offset != v->offset ||
		    strcmp(btf__name_by_offset(a, btf__type_by_id(a, u->type)->name_off),
			   btf__name_by_offset(b, btf__type_by_id(b, v->type)->name_off)))
			return false;
	}
	return true;
}

static int reopen(struct bpf_object_skeleton *skeleton)
{
	struct bpf_object *plain = *skeleton->obj;
	const struct btf *old = bpf_object__btf(plain), *new;
	int err;

	if (!strcmp(skeleton->name, "branch_sample_bpf"))
		skeleton->data = branch_kernel_sample_bpf__elf_bytes(&skeleton->data_sz);
	else
		skeleton->data = branch_kernel_snapshot_bpf__elf_bytes(&skeleton->data_sz);
	err = bpf_object__open_skeleton(skeleton, NULL);
	if (*skeleton->obj == plain)
		return err;
	new = err ? NULL : bpf_object__btf(*skeleton->obj);
	if (new && !(has_same_variables(old, new, ".rodata") &&
		     has_same_variables(old, new, ".bss")))
		err = -ENOEXEC;
	bpf_object__close(plain);
	return err;
}

int branch_kernel__reopen(struct bpf_object_skeleton *skeleton)
{
	int err;

	if (!BRANCH_HAS_KERNEL_BURSTS) {
		pr_err("Error: the software source looks ahead in the kernel only on x86-64.\nLeave out the kernel's branches and functions.\n");
		return -EOPNOTSUPP;
	}
	err = reopen(skeleton);
	return err ? branch_bpf__load_error(err) : 0;
}

static struct bpf_program *learner(const struct bpf_object *object, enum branch_way way)
{
	return bpf_object__find_program_by_name(object,
		way == BRANCH_WAY_ENTRY ? "kernel_learn_entry" :
		way == BRANCH_WAY_RETURN ? "kernel_learn_return" : "kernel_learn_event");
}

int branch_kernel__prepare(struct bpf_object *object, u32 ways, unsigned int flags)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, BRANCH_KERNEL_SECTION);
	struct branch_kernel kernel;
	int err = branch_kernel__read_layout(&kernel, flags);

	if (err)
		return err;
	/* A tracepoint's other marks make no difference within an interrupt. */
	kernel.skews[BRANCH_WAY_TRACEPOINT].counts[BRANCH_NESTING_RCU] = 1;
	bpf_program__set_autoload(learner(object, BRANCH_WAY_TIMER), ways & EVENT_WAYS);
	bpf_program__set_autoload(learner(object, BRANCH_WAY_ENTRY), ways & PROBE_WAYS);
	bpf_program__set_autoload(learner(object, BRANCH_WAY_RETURN), ways & PROBE_WAYS);
	err = bpf_map__set_initial_value(map, &kernel, sizeof(kernel));
	return err ? branch_bpf__load_error(err) : 0;
}

static enum branch_lesson lesson_of(const struct bpf_object *object, enum branch_way way)
{
	int fd = bpf_object__find_map_fd_by_name(object, BRANCH_KERNEL_SECTION);
	struct branch_kernel kernel;
	u32 zero = 0;

	if (bpf_map_lookup_elem(fd, &zero, &kernel))
		return BRANCH_LESSON_NONE;
	if (kernel.skews[way].lesson)
		pr_debug("way %d adds %#x to preempt_count and %u to RCU's nesting\n", way,
			 kernel.skews[way].counts[BRANCH_NESTING_PREEMPT],
			 kernel.skews[way].counts[BRANCH_NESTING_RCU]);
	return kernel.skews[way].lesson;
}

/* @err is why there was no lesson. */
static int conclude(enum branch_lesson lesson, const char *what, int err)
{
	if (lesson == BRANCH_LESSON_LEARNT)
		return 0;
	if (lesson == BRANCH_LESSON_BAD_TABLES)
		pr_err("Error: the software source cannot read this kernel's page tables, as under Xen PV or lockdown.\nLeave out the kernel's branches.\n");
	else if (lesson == BRANCH_LESSON_NO_FTRACE)
		pr_err("Error: this kernel's kprobes hide the code that the software source would run.\nUse a kernel that is built with CONFIG_KPROBES_ON_FTRACE.\n");
	else
		pr_err("Error: cannot measure what %s changes in the kernel: %s.\n%s\n", what,
		       strerror(-err), err == -EACCES || err == -EPERM ? "Run as root." :
		       "'perf branch probe' shows what this machine can do.");
	return -EOPNOTSUPP;
}

static u64 thread_time_ns(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* A hybrid machine counts plain cycles on one kind of core alone, so each CPU has a turn. */
static enum branch_lesson spin(const struct bpf_object *object, enum branch_way way)
{
	enum branch_lesson lesson = BRANCH_LESSON_NONE;
	u64 end = thread_time_ns() + PATIENCE_NS;
	cpu_set_t allowed, one;
	bool can_move = !sched_getaffinity(0, sizeof(allowed), &allowed);

	for (int turn = 0; !lesson && thread_time_ns() < end; turn++) {
		CPU_ZERO(&one);
		CPU_SET(turn % CPU_SETSIZE, &one);
		if (can_move && way == BRANCH_WAY_COUNTER &&
		    (!CPU_ISSET(turn % CPU_SETSIZE, &allowed) ||
		     sched_setaffinity(0, sizeof(one), &one)))
			continue;
		for (int i = 0; i < SPINS_A_TURN; i++)
			barrier();
		lesson = lesson_of(object, way);
	}
	if (can_move && way == BRANCH_WAY_COUNTER)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	return lesson;
}

/* Every event of a core's PMU interrupts alike, and cycles are sure to come. */
static int learn_event(const struct bpf_object *object, enum branch_way way)
{
	bool is_timer = way == BRANCH_WAY_TIMER;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = is_timer ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.config = is_timer ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = PERIOD,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC), err = -ETIME;
	enum branch_lesson lesson = BRANCH_LESSON_NONE;

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(learner(object, way))))
		err = -errno;
	else
		lesson = spin(object, way);
	if (fd >= 0)
		close(fd);
	return conclude(lesson, is_timer ? "a timer's interrupt" : "a counter's interrupt", err);
}

/* Both are set at once, as the second on a function and its removal cost the kernel little. */
static int learn_probes(const struct bpf_object *object)
{
	struct bpf_link *entry, *leave = NULL;
	int err = -ETIME;

	entry = bpf_program__attach_kprobe(learner(object, BRANCH_WAY_ENTRY), false, PROBED_CALL);
	if (entry)
		leave = bpf_program__attach_kprobe(learner(object, BRANCH_WAY_RETURN), true,
						   PROBED_CALL);
	if (leave)
		syscall(SYS_getpgid, 0);
	else
		err = -errno;
	bpf_link__destroy(leave);
	bpf_link__destroy(entry);
	return conclude(lesson_of(object, BRANCH_WAY_ENTRY), "a kprobe", err) ?:
	       conclude(lesson_of(object, BRANCH_WAY_RETURN), "a return probe", err);
}

int branch_kernel__learn(const struct bpf_object *object, u32 ways)
{
	int err = ways & PROBE_WAYS ? learn_probes(object) : 0;

	for (enum branch_way way = BRANCH_WAY_TIMER; way <= BRANCH_WAY_COUNTER && !err; way++)
		err = ways & BIT(way) ? learn_event(object, way) : 0;
	return err;
}
