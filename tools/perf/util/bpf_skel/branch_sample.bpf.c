// SPDX-License-Identifier: GPL-2.0-only
/* The programs that run on each sample: one for each branch source. Only one is loaded. */
#include "branch_event.h"
#include "branch_output.h"
#include "branch_vma.h"
#ifdef __TARGET_ARCH_x86
#include "branch_burst.h"

/* The file declares a layout that the kernel would not write, so this always returns 0. */
SEC("perf_event")
int branch_soft(struct bpf_perf_event_data *ctx)
{
	struct branch_counters *count = branch_counters();
	struct emu *emu = branch_emulator();

	if (!count || !emu)
		return 0;
	count->seen++;
	if (!burst_is_possible(count, &ctx->regs))
		return 0;

	burst_run(emu, count, &ctx->regs);
	burst_add_callchain(emu);
	branch_describe_sample(&emu->record, ctx);
	branch_send(ctx, count, &emu->record);
	return 0;
}
#endif

/* The kernel writes a sample for which this returns 1. */
SEC("perf_event")
int branch_hw(struct bpf_perf_event_data *ctx)
{
	struct branch_counters *count = branch_counters();

	if (!count)
		return 0;
	count->seen++;
	return 1;
}

static struct branch_vma_search identify_search;

/* The recorder runs this on itself. Returns 0 if it found a mapping. */
SEC("syscall")
int branch_identify(struct branch_identity *identity)
{
	branch_note_recorder();
	if (branch_vma_find(&identify_search, identity->addr))
		return 1;
	identity->start = identify_search.vma.start;
	identity->file_key = branch_vma_file_key(&identify_search.vma);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
