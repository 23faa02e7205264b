/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps output from going wherever another user's symbolic link points. */
#ifndef PERF_BRANCH_LINK_H
#define PERF_BRANCH_LINK_H

/* Returns 0 unless @path leads through such a link in a folder like /tmp. Prints its own error. */
int branch_path__check_link(const char *path);

#endif /* PERF_BRANCH_LINK_H */
