// SPDX-License-Identifier: GPL-2.0-only
/* Takes one page fault at each of 256 fixed addresses, the second half as user 1234. */
#include <sys/mman.h>
#include <unistd.h>

#define BASE	0x10000000UL
#define PAGES	256
#define PAGE	4096

int main(void)
{
	volatile char *memory = mmap((void *)BASE, PAGES * PAGE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	for (int page = 0; page < PAGES; page++) {
		/* The effective user stays, or the kernel would stop the sampling. */
		if (page == PAGES / 2 && (setregid(5678, -1) || setreuid(1234, -1)))
			return 1;
		memory[page * PAGE + page % 8] = 1;
	}
	return 0;
}
