// SPDX-License-Identifier: GPL-2.0-only
/* Looks for a separate debug file where gdb and perf keep them. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <linux/kernel.h>
#include "branch/profile/binary.h"
#include "branch/profile/debug-file.h"
#include "branch/profile/image.h"

#define DEBUG_ROOT	"/usr/lib/debug"

static __printf(3, 4) bool try_path(const struct branch_image *image, char *path,
				    const char *format, ...)
{
	struct build_id found = { };
	va_list args;

	va_start(args, format);
	vscnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return strcmp(path, image->path) != 0 && !branch_image__read_build_id(path, &found) &&
	       branch_build_id__equal(&found, &image->build_id);
}

/* Tries the name in .gnu_debuglink around @root + @file. */
static bool try_link(const struct branch_image *image, char *path, const char *root,
		     const char *file)
{
	const char *slash = strrchr(file, '/'), *link = image->debug_link;
	int dir = slash ? slash - file + 1 : 0;

	if (!link)
		return false;
	return try_path(image, path, "%s%.*s%s", root, dir, file, link) ||
	       try_path(image, path, "%s%.*s.debug/%s", root, dir, file, link) ||
	       try_path(image, path, "%s" DEBUG_ROOT "%.*s%s", root, dir, file, link);
}

static bool try_root(const struct branch_image *image, char *path, const char *root,
		     const char *file, const char *id)
{
	return try_path(image, path, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, id,
			id + 2) ||
	       try_link(image, path, root, file) ||
	       try_path(image, path, "%s" DEBUG_ROOT "%s.debug", root, file) ||
	       try_path(image, path, "%s" DEBUG_ROOT "%s", root, file);
}

bool branch_binary__debug_file(struct branch_binary *binary, char path[PATH_MAX])
{
	const char *symfs = branch_binaries__options(binary->set)->symfs;
	const struct branch_image *image = branch_binary__find_image(binary);
	char id[SBUILD_ID_SIZE];

	if (!image || !image->build_id.size || image->has_debug_info)
		return false;
	build_id__sprintf(&image->build_id, id);
	return (symfs && try_root(image, path, symfs, binary->path, id)) ||
	       try_root(image, path, "", binary->path, id) ||
	       try_link(image, path, "", image->path) ||
	       try_path(image, path, "%s/.build-id/%.2s/%s/debug", buildid_dir, id, id + 2);
}
