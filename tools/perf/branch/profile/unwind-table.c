// SPDX-License-Identifier: GPL-2.0-only
/* Reads .eh_frame_hdr, and of each entry in .eh_frame just the code that it covers. */
#include <gelf.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include "branch/profile/array.h"
#include "branch/profile/unwind-table.h"
#include "util/symbol.h"

/* Version 1, then the encodings of the pointer, the count and the rows that linkers use. */
#define HEADER		"\x01\x1b\x03\x3b"
#define HEADER_SIZE	12
#define ROW_SIZE	8
/* An FDE has its length and its CIE, and then these. */
#define FDE_START	8
#define FDE_RANGE	12
#define FDE_SIZE	16

static Elf_Data *section(Elf *elf, const char *name, u64 *address)
{
	Elf_Scn *found = NULL;
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;
	Elf_Data *data;

	if (gelf_getehdr(elf, &ehdr) && ehdr.e_ident[EI_DATA] == ELFDATA2LSB)
		found = elf_section_by_name(elf, &ehdr, &shdr, name, NULL);
	data = found ? elf_rawdata(found, NULL) : NULL;
	if (!data || !data->d_buf || data->d_size < FDE_SIZE)
		return NULL;
	*address = shdr.sh_addr;
	return data;
}

static s32 word_at(const Elf_Data *data, u64 at)
{
	return get_unaligned_le32((const char *)data->d_buf + at);
}

void branch_unwind_table__read(struct branch_unwind_table *table, Elf *elf)
{
	u64 index_address = 0, frames_address = 0, covered = 0;
	const Elf_Data *index = section(elf, ".eh_frame_hdr", &index_address);
	const Elf_Data *frames = section(elf, ".eh_frame", &frames_address);

	if (!index || !frames || memcmp(index->d_buf, HEADER, strlen(HEADER)) != 0)
		return;
	for (u64 row = HEADER_SIZE; row + ROW_SIZE <= index->d_size; row += ROW_SIZE) {
		u64 start = index_address + word_at(index, row);
		u64 fde = index_address + word_at(index, row + sizeof(s32)) - frames_address;
		s32 size;

		/* Finding the same start in the FDE shows that it has the usual encoding too. */
		if (start < covered || fde > frames->d_size - FDE_SIZE ||
		    frames_address + fde + FDE_START + word_at(frames, fde + FDE_START) != start)
			continue;
		size = word_at(frames, fde + FDE_RANGE);
		if (size <= 0 || !branch_array__grow(&table->functions, table->nr))
			continue;
		table->functions[table->nr++] =
			(struct branch_segment){ .address = start, .size = size };
		covered = start + size;
	}
}

static int compare_address(const void *key, const void *item)
{
	const struct branch_segment *function = item;
	const u64 *address = key;

	return *address < function->address ? -1 : *address - function->address >= function->size;
}

const struct branch_segment *branch_unwind_table__find(const struct branch_unwind_table *table,
						       u64 address)
{
	if (!table->nr)
		return NULL;
	return bsearch(&address, table->functions, table->nr, sizeof(*table->functions),
		       compare_address);
}
