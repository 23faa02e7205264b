// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: dump-types FIRST COUNT
 * A job for libbpf, as a C program of real size: copies that range of the
 * kernel's types over a second copy of them all, deduplicates, and prints C.
 */
#include <stdio.h>
#include <stdlib.h>
#include "btf.h"

static void print(void *unused, const char *format, va_list args)
{
	vprintf(format, args);
}

int main(int argc, char **argv)
{
	struct btf *kernel = btf__load_vmlinux_btf(), *both = btf__new_empty();
	struct btf_dump *dump;

	if (argc != 3 || !kernel || btf__add_btf(both, kernel) < 0)
		return 1;
	for (int i = 0; i < atoi(argv[2]); i++)
		btf__add_type(both, kernel, btf__type_by_id(kernel, atoi(argv[1]) + i));
	dump = btf__dedup(both, NULL) ? NULL : btf_dump__new(both, print, NULL, NULL);
	for (int i = 0; dump && i < atoi(argv[2]); i++)
		btf_dump__dump_type(dump, atoi(argv[1]) + i);
	return !dump;
}
