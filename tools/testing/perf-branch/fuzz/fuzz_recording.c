// SPDX-License-Identifier: GPL-2.0-only
/* Reads any bytes as a recording and as an ELF file, and checks that the counts add up. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>
#include "branch/binary/binary.h"
#include "branch/binary/image.h"
#include "branch/io/reader.h"
#include "branch/profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_profile(const struct branch_profile *profile)
{
	u64 branches = 0, ranges = 0;

	for (u32 i = 0; i < profile->nr_edges; i++) {
		branch_binaries__resolve(profile->binaries, profile->edges[i].from, NULL);
		branch_binaries__resolve(profile->binaries, profile->edges[i].to, NULL);
		branches += profile->edges[i].count;
	}
	for (u32 i = 0; i < profile->nr_ranges; i++) {
		const struct branch_range *range = &profile->ranges[i];

		if (range->end < range->start)
			abort();
		if (range->edge == BRANCH_NO_EDGE)
			continue;
		if (range->start != profile->edges[range->edge].to)
			abort();
		ranges += range->count;
	}
	if (branches != profile->branches || ranges > branches)
		abort();
}

static void read_recording(const char *path, const struct branch_reader_options *options)
{
	struct branch_binaries *binaries = branch_binaries__new(NULL);
	struct branch_profile *profile = branch_profile__new(binaries, ~0U);

	branch_reader__read(options, &path, 1, profile);
	check_profile(profile);
	branch_profile__delete(profile);
	branch_binaries__delete(binaries);
}

static void read_image(const char *path)
{
	struct branch_image *image;
	u64 address;

	if (branch_image__open(path, &image))
		return;
	if (branch_image__symbol(image, "main", &address))
		branch_image__function(image, address);
	branch_image__delete(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No sym(): the paths in the input must not be opened. */
	static const char *filter = "comm != \"idle\" || count(to > 0x1000) > 1";
	int fd = memfd_create("input", 0);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	read_recording(path, &(struct branch_reader_options){});
	read_recording(path, &(struct branch_reader_options){
		.filters = &filter,
		.nr_filters = 1,
		.time = "0%-90%",
		.force = true,
	});
	read_image(path);
	close(fd);
	return 0;
}
