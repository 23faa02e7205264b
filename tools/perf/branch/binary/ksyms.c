// SPDX-License-Identifier: GPL-2.0-only
/* Reads kallsyms, and knows by name the functions that lead to a BPF program. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <symbol/kallsyms.h>
#include "branch/base/array.h"
#include "branch/base/compat.h"
#include "branch/binary/binary.h"
#include "branch/binary/ksyms.h"
#include "util/debug.h"
#include "util/string2.h"
#include "util/symbol.h"

/* kallsyms gives no sizes. What lies further than this from any symbol has none. */
#define MAX_FUNCTION_SIZE	(1 << 17)
#define MODULE_PAGE		4096

static const char * const machinery[] = {
	/* Tracepoints */
	"__traceiter_*", "__SCT__tp_func_*", "__bpf_trace_*", "bpf_trace_run*", "perf_trace_*",
	"perf_syscall_enter", "perf_syscall_exit", "perf_call_bpf_*", "trace_call_bpf",
	/* fentry and fexit */
	"__bpf_prog_enter*", "__bpf_prog_exit*", "__bpf_tramp_enter", "__bpf_tramp_exit",
	"ftrace_trampoline", "ftrace_caller*", "ftrace_regs_call*", "ftrace_ops_assist_func",
	"*ftrace_ops_list_func",
	/* kprobes */
	"kprobe_ftrace_handler", "kprobe_int3_handler", "kprobe_dispatcher", "kprobe_perf_func",
	"kprobe_busy_*", "kprobe_optinsn_page", "kprobe_insn_page", "get_kprobe",
	"aggr_pre_handler", "opt_pre_handler", "optimized_callback", "pre_handler_kretprobe",
	"kretprobe_*", "__kretprobe_*", "rethook_*", "__rethook_*", "arch_rethook_*",
	/* The snapshot itself */
	"bpf_get_branch_snapshot", "__SCT__perf_snapshot_branch_stack",
	"*_pmu_*snapshot_*branch_stack", "intel_pmu_lbr_read*",
};

static const char * const helpers[] = {
	"__rcu_read_lock", "__rcu_read_unlock", "rcu_is_watching", "migrate_disable",
	"migrate_enable", "preempt_count_add", "preempt_count_sub", "percpu_array_map_lookup_elem",
	"perf_swevent_get_recursion_context", "perf_swevent_put_recursion_context",
	"memcpy*", "__memcpy", "memset*", "__memset", "strlen", "*strscpy",
	"__x86_indirect_*", "*_return_thunk", "srso_*",
};

struct reader {
	struct branch_ksyms *ksyms;
	const char *module;	/* the only one wanted, or NULL */
	const char *anchor;	/* the symbol at the base, or NULL */
};

static int add_symbol(void *arg, const char *name, char type, u64 start)
{
	const struct reader *reader = arg;
	struct branch_ksyms *ksyms = reader->ksyms;
	const char *tab = strchr(name, '\t'), *module = tab ? tab + 1 : BRANCH_KERNEL_NAME;
	char *copy;

	/* Addresses that are hidden from this user read as 0. */
	if (!start || (reader->module && strcmp(module, reader->module) != 0))
		return 0;
	if (reader->anchor && !strcmp(name, reader->anchor))
		ksyms->base = start;
	copy = branch_array__grow(&ksyms->symbols, ksyms->nr) ? strdup(name) : NULL;
	if (!copy)
		return -ENOMEM;
	if (tab) {
		copy[tab - name] = '\0';
		module = copy + (module - name);
	}
	ksyms->symbols[ksyms->nr] = (struct branch_ksym){
		.start = start, .name = copy, .module = module, .line = ksyms->nr, .type = type,
	};
	ksyms->nr++;
	return 0;
}

/* perf names an address after its last line, and a report should agree with perf's. */
static int compare_lines(const void *left, const void *right)
{
	const struct branch_ksym *a = left, *b = right;

	return branch_compare(a->start, b->start) ?: branch_compare(a->line, b->line);
}

/* A probe goes by the name with the fewest underscores in front. */
static int compare_names(const void *left, const void *right)
{
	const struct branch_ksym *a = left, *b = right;

	if (a->start != b->start)
		return compare_lines(a, b);
	return (int)strspn(b->name, "_") - (int)strspn(a->name, "_") ?: strcmp(b->name, a->name);
}

/* @next is the first symbol at a higher address, or NULL. */
static u64 end_of(const struct branch_ksym *symbol, const struct branch_ksym *next)
{
	u64 end = symbol->start + MAX_FUNCTION_SIZE;
	bool is_last = !next || strcmp(symbol->module, next->module) != 0;

	/* What follows a module may be loaded later. A BPF program is often longer than that. */
	if (is_last && strcmp(symbol->module, "[bpf]") != 0)
		end = roundup(symbol->start + MODULE_PAGE, MODULE_PAGE);
	return next ? min(end, next->start) : end;
}

/* Symbols of data serve only to end the functions before them. */
static void keep_functions(struct branch_ksyms *ksyms)
{
	struct branch_ksym *all = ksyms->symbols;
	size_t nr = ksyms->nr;

	for (size_t i = 0, next = 0; i < nr; i++) {
		while (next < nr && all[next].start == all[i].start)
			next++;
		all[i].end = end_of(&all[i], next < nr ? &all[next] : NULL);
	}
	ksyms->nr = 0;
	for (size_t i = 0; i < nr; i++) {
		if (kallsyms__is_function(all[i].type))
			all[ksyms->nr++] = all[i];
		else
			free(all[i].name);
	}
}

static int read_file(struct reader *reader, const char *path)
{
	struct branch_ksyms *ksyms = reader->ksyms;
	int err = kallsyms__parse(path, reader, add_symbol);

	if (!err && ksyms->nr) {
		qsort(ksyms->symbols, ksyms->nr, sizeof(*ksyms->symbols),
		      reader->module ? compare_lines : compare_names);
		keep_functions(ksyms);
	}
	if (!err && ksyms->nr && (!reader->anchor || ksyms->base))
		return 0;
	branch_ksyms__exit(ksyms);
	return err == -ENOMEM ? err : -ENOENT;
}

static bool is_running(const struct branch_binary *binary, const char *notes)
{
	struct build_id running = { };

	if (!binary->build_id.size)
		return branch_binaries__options(binary->set)->live;
	return !sysfs__read_build_id(notes, &running) &&
	       branch_build_id__equal(&running, &binary->build_id);
}

static int read_kernel(struct reader *reader, const struct branch_binary *binary)
{
	char id[SBUILD_ID_SIZE], path[PATH_MAX];
	int err = -ENOENT;

	/* With no anchor, offsets are the addresses of a boot that may not be this one. */
	if (!binary->anchor && !branch_binaries__options(binary->set)->live)
		return -ENOENT;
	reader->anchor = binary->anchor;
	if (is_running(binary, "/sys/kernel/notes"))
		err = read_file(reader, "/proc/kallsyms");
	if (err != -ENOENT || !binary->build_id.size)
		return err;
	build_id__snprintf(&binary->build_id, id, sizeof(id));
	if (!build_id_cache__kallsyms_path(id, path, sizeof(path)))
		return -ENOENT;
	return read_file(reader, path);
}

static int take_base(void *arg, const char *name, u64 start, u64 size __maybe_unused)
{
	const struct reader *reader = arg;

	if (!strcmp(name, reader->module))
		reader->ksyms->base = start;
	return 0;
}

static int read_module(struct reader *reader, const struct branch_binary *binary)
{
	char notes[PATH_MAX];

	scnprintf(notes, sizeof(notes), "/sys/module/%.*s/notes/.note.gnu.build-id",
		  (int)strlen(reader->module) - 2, reader->module + 1);
	if (!is_running(binary, notes) || modules__parse("/proc/modules", reader, take_base) ||
	    !reader->ksyms->base)
		return -ENOENT;
	return read_file(reader, "/proc/kallsyms");
}

int branch_ksyms__read(struct branch_ksyms *ksyms, const struct branch_binary *binary)
{
	struct reader reader = { .ksyms = ksyms };
	char module[NAME_MAX];

	*ksyms = (struct branch_ksyms){};
	if (!binary)
		return read_file(&reader, "/proc/kallsyms");
	reader.module = branch_binary__module(binary, module, sizeof(module));
	if (binary->kind == BRANCH_BINARY_MODULE)
		return read_module(&reader, binary);
	return read_kernel(&reader, binary);
}

int branch_ksyms__load(struct branch_ksyms *ksyms)
{
	int err = branch_ksyms__read(ksyms, NULL);

	if (err == -ENOMEM)
		return branch_memory__exhausted();
	if (err)
		pr_warning("Warning: /proc/kallsyms gives no addresses. Check kernel.kptr_restrict.\n");
	return 0;
}

void branch_ksyms__exit(struct branch_ksyms *ksyms)
{
	for (size_t i = 0; i < ksyms->nr; i++)
		free(ksyms->symbols[i].name);
	free(ksyms->symbols);
	*ksyms = (struct branch_ksyms){};
}

const struct branch_ksym *branch_ksyms__find(const struct branch_ksyms *ksyms, u64 address)
{
	size_t nr = branch_array__count_to(ksyms->symbols, ksyms->nr, start, address);

	return nr && address < ksyms->symbols[nr - 1].end ? &ksyms->symbols[nr - 1] : NULL;
}

static bool matches_any(const char *name, const char * const *globs, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		if (strglobmatch(name, globs[i]))
			return true;
	}
	return false;
}

enum branch_ksym_role branch_ksyms__role(const struct branch_ksyms *ksyms, u64 address)
{
	const struct branch_ksym *symbol = branch_ksyms__find(ksyms, address);

	if (!symbol)
		return BRANCH_KSYM_ORDINARY;
	if (!strcmp(symbol->module, "[bpf]") ||
	    matches_any(symbol->name, machinery, ARRAY_SIZE(machinery)))
		return BRANCH_KSYM_MACHINERY;
	if (matches_any(symbol->name, helpers, ARRAY_SIZE(helpers)))
		return BRANCH_KSYM_HELPER;
	return BRANCH_KSYM_ORDINARY;
}
