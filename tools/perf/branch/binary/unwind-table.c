// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads of each entry in .eh_frame just the code that it covers. The index in .eh_frame_hdr
 * would be quicker, but static programs have none.
 */
#include <linux/kernel.h>
#include <linux/unaligned.h>
#include "branch/base/array.h"
#include "branch/binary/elf-file.h"
#include "branch/binary/unwind-table.h"

/* The 32-bit words that begin an entry. A CIE has only the first two, and 0 for the second. */
enum entry_field { ENTRY_LENGTH, ENTRY_CIE, ENTRY_START, ENTRY_RANGE, ENTRY_FIELDS };
#define FIELD_OFFSET(field)	((field) * sizeof(u32))
/* It comes after the length, the id and a byte for the version. */
#define CIE_AUGMENTATION	9
/* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
#define USUAL_ENCODING		0x1b

static u32 field(const u8 *entry, enum entry_field which)
{
	return get_unaligned_le32(entry + FIELD_OFFSET(which));
}

/*
 * The augmentation is a string such as "zPLR". After it come three small numbers, the
 * length of the letters' data, and that data, which ends in the encoding for 'R'.
 */
static bool has_usual_encoding(const u8 *cie, const u8 *end)
{
	const char *letters = (const char *)cie + CIE_AUGMENTATION;
	const u8 *nul = memchr(letters, '\0', end - (const u8 *)letters), *length;

	if (!nul || end - nul <= 4 || *letters != 'z' || !strchr(letters, 'R'))
		return false;
	length = nul + 4;
	return *length < end - length && length[*length] == USUAL_ENCODING;
}

void branch_extents__read_unwind_table(struct branch_extents *extents,
				       const struct branch_elf *file)
{
	GElf_Shdr shdr;
	Elf_Data *data = elf_rawdata(branch_elf__section(file, ".eh_frame", &shdr), NULL);
	size_t first = extents->nr;

	if (!data || !data->d_buf || elf_getident(file->elf, NULL)[EI_DATA] != ELFDATA2LSB)
		return;
	for (u64 at = 0; at + FIELD_OFFSET(ENTRY_FIELDS) <= data->d_size;
	     at += FIELD_OFFSET(ENTRY_CIE) + field(data->d_buf + at, ENTRY_LENGTH)) {
		const u8 *entry = data->d_buf + at;
		u64 back = field(entry, ENTRY_CIE) - FIELD_OFFSET(ENTRY_CIE);
		s32 start = field(entry, ENTRY_START), size = field(entry, ENTRY_RANGE);
		u64 address = shdr.sh_addr + at + FIELD_OFFSET(ENTRY_START) + start;

		if (!field(entry, ENTRY_LENGTH))
			break;
		if (back > at || back <= CIE_AUGMENTATION || size <= 0 ||
		    !has_usual_encoding(entry - back, entry) ||
		    !branch_array__grow(&extents->extents, extents->nr))
			continue;
		if (extents->nr > first)
			extents->extents[extents->nr - 1].sequel = address;
		extents->extents[extents->nr++] = (struct branch_extent){ address, size, 0 };
	}
}

static int compare_extents(const void *left, const void *right)
{
	const struct branch_extent *a = left, *b = right;

	return branch_compare(a->address, b->address) ?: branch_compare(a->size, b->size);
}

void branch_extents__sort(struct branch_extents *extents)
{
	if (extents->nr)
		qsort(extents->extents, extents->nr, sizeof(*extents->extents), compare_extents);
}

const struct branch_extent *branch_extents__find(const struct branch_extents *extents, u64 address)
{
	size_t nr = branch_array__count_to(extents->extents, extents->nr, address, address);
	const struct branch_extent *extent;

	if (!nr)
		return NULL;
	extent = &extents->extents[nr - 1];
	return address - extent->address < extent->size ? extent : NULL;
}
