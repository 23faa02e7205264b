/* SPDX-License-Identifier: GPL-2.0-only */
/* What this kernel's BPF offers to this process, found by asking it. */
#ifndef PERF_BRANCH_CAPTURE_BPF_FEATURES_H
#define PERF_BRANCH_CAPTURE_BPF_FEATURES_H

/* Each of these prints nothing, and returns 0 or a negative errno: -ENOSYS without libbpf. */

/* Calls bpf_get_branch_snapshot(). -ENOENT: the PMU's driver does not offer it. */
int branch_bpf__try_snapshot(void);
/* Attaches a program to the entry of a kernel function, and takes it off again. */
int branch_bpf__try_fentry(void);
/* Looks for a function in the kernel's BTF. */
int branch_bpf__try_btf(const char *function);

#endif /* PERF_BRANCH_CAPTURE_BPF_FEATURES_H */
