/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The emulator's view of the target's memory. It is copied on first use in each
 * burst, and only from mappings that the kernel says are ordinary memory.
 */
#ifndef UTIL_BPF_SKEL_BRANCH_EMU_MEMORY_H
#define UTIL_BPF_SKEL_BRANCH_EMU_MEMORY_H

#include "branch_emu_state.h"

#define EMU_PAGE_SIZE		4096
#define EMU_LINE_PROBES		6

static __always_inline struct emu_region *emu_region(struct emu *emu, __u64 number)
{
	return &emu->regions[BOUNDED(number, EMU_NR_REGIONS)];
}

static __always_inline struct emu_line *emu_line(struct emu *emu, __u64 number)
{
	return &emu->lines[BOUNDED(number, EMU_NR_LINES)];
}

static __always_inline __u64 emu_line_slot(__u64 addr, __u64 probe)
{
	return BOUNDED((addr / EMU_LINE_SIZE ^ addr >> 17) + probe * 97, EMU_NR_LINE_SLOTS);
}

static __always_inline __u64 emu_window_slot(__u64 addr)
{
	return BOUNDED(addr / EMU_WINDOW_SIZE ^ addr >> 13, EMU_NR_WINDOWS);
}

/*
 * A store to a shared mapping shows in every other mapping of that file, as in
 * a JIT that maps its code twice. Lines go by address, and would miss it.
 */
EMU_FUNC emu_check_aliases(struct emu *emu, __u64 number)
{
	const struct emu_region *region;

	if (!emu)
		return 1;
	region = emu_region(emu, number);
	for (__u32 i = 0; region->inode && i < EMU_NR_REGIONS && i < emu->nr_regions; i++) {
		const struct emu_region *other = &emu->regions[i];

		if (other->inode == region->inode && other->vma.start != region->vma.start &&
		    (region->written || other->written))
			return emu_end(emu, BRANCH_END_REWRITE);
	}
	return 0;
}

static __always_inline __u8 *emu_region_hint(struct emu *emu, __u64 addr)
{
	return &emu->region_hints[BOUNDED(addr >> 15 ^ addr >> 23, EMU_NR_REGION_HINTS)];
}

static __always_inline bool emu_in_region(struct emu *emu, __u64 number, __u64 addr)
{
	const struct branch_vma *vma = &emu_region(emu, number)->vma;

	return addr - vma->start < vma->end - vma->start;
}

/* Returns the number of a known mapping at addr, or -1. */
EMU_FUNC emu_search_regions(struct emu *emu, __u64 addr)
{
	for (__u32 i = 0; emu && i < EMU_NR_REGIONS && i < emu->nr_regions; i++) {
		if (emu_in_region(emu, i, addr))
			return i;
	}
	return -1;
}

/* Asks the kernel. Returns the new mapping's number, or -1 with emu->end set. */
EMU_FUNC emu_add_region(struct emu *emu, __u64 addr)
{
	struct emu_region *region;
	__u32 count;

	if (!emu)
		return -1;
	count = emu->nr_regions;
	if (count >= EMU_NR_REGIONS)
		return -emu_end(emu, BRANCH_END_BUDGET);
	if (emu_host_find_vma(&emu->search, addr))
		return -emu_end(emu, BRANCH_END_FAULT);
	region = emu_region(emu, count);
	region->vma = emu->search.vma;
	region->inode = emu_host_inode(&region->vma);
	region->written = false;
	emu->nr_regions++;
	return count;
}

/* Returns the number of the mapping at addr, or -1 with emu->end set. */
static __always_inline int emu_find_region(struct emu *emu, __u64 addr)
{
	__u8 *hint = emu_region_hint(emu, addr);
	int number = *hint;

	if (EMU_RARELY((__u32)number >= emu->nr_regions || !emu_in_region(emu, number, addr))) {
		number = emu_search_regions(emu, addr);
		if (number < 0) {
			number = emu_add_region(emu, addr);
			if (number >= 0 && emu->wrote_shared && emu_check_aliases(emu, number))
				return -1;
		}
		*hint = number;
	}
	return number;
}

static __always_inline void emu_fill_unknown(struct emu *emu, __u64 number, __u64 unknown)
{
	emu_word *words = (emu_word *)emu->line_unknown[BOUNDED(number, EMU_NR_LINES)];
	struct emu_line *line = emu_line(emu, number);

	for (__u32 i = 0; i < EMU_LINE_SIZE / 8; i++)
		((volatile emu_word *)words)[i] = unknown;
	line->tag |= EMU_LINE_PARTIAL;
	line->load_base = EMU_NOWHERE;
	line->store_base = EMU_NOWHERE;
}

/*
 * Returns the number of the line that holds addr, or else -1 less the slot
 * where it belongs. Slots are never cleared: one counts only while a line of
 * this burst points back at it.
 */
static __always_inline int emu_search_lines(struct emu *emu, __u64 addr)
{
	for (__u32 probe = 0; probe < EMU_LINE_PROBES; probe++) {
		__u64 slot = emu_line_slot(addr, probe), number = emu->line_slots[slot];
		const struct emu_line *line = emu_line(emu, number);

		if (number >= emu->nr_lines || line->slot != slot)
			return -1 - slot;
		if ((line->tag ^ addr) < EMU_LINE_SIZE)
			return number;
	}
	return -1 - EMU_NR_LINE_SLOTS;
}

/* Returns the number of the line that holds addr, or -1 with emu->end set. */
EMU_FUNC emu_get_line(struct emu *emu, __u64 addr)
{
	__u64 slot, number, vm_flags;
	struct emu_line *line;
	int found, region;

	if (!emu)
		return -1;
	found = emu_search_lines(emu, addr);
	if (found >= 0)
		return found;
	slot = -1 - found;
	number = emu->nr_lines;
	if (slot >= EMU_NR_LINE_SLOTS || number >= EMU_NR_LINES)
		return -emu_end(emu, BRANCH_END_BUDGET);

	region = emu_find_region(emu, addr);
	if (region < 0)
		return -1;
	vm_flags = emu_region(emu, region)->vma.flags;
	if (!(vm_flags & BRANCH_VM_READ))
		return -emu_end(emu, BRANCH_END_FAULT);

	line = emu_line(emu, number);
	line->tag = addr & -EMU_LINE_SIZE;
	line->load_base = line->tag;
	line->store_base = EMU_NOWHERE;
	line->slot = slot;
	line->region = region;
	emu->line_slots[BOUNDED(slot, EMU_NR_LINE_SLOTS)] = number;
	emu->nr_lines++;
	/* Reading a device can have side effects. A page that is not resident fails to read. */
	if ((vm_flags & BRANCH_VM_DEVICE) || emu_host_read(line->bytes, EMU_LINE_SIZE, line->tag))
		emu_fill_unknown(emu, number, EMU_UNKNOWN);
	return number;
}

static __always_inline bool emu_has_window(const struct emu *emu, __u64 addr)
{
	return emu->window_tags[emu_window_slot(addr)] == (addr & -EMU_WINDOW_SIZE);
}

/* Decides, on the first store to a line, whether the burst can go on. */
EMU_FUNC emu_allow_stores(struct emu *emu, __u64 number)
{
	struct emu_region *region;
	struct emu_line *line;

	if (!emu)
		return 1;
	line = emu_line(emu, number);
	region = emu_region(emu, line->region);
	if (!(region->vma.flags & BRANCH_VM_WRITE))
		return emu_end(emu, BRANCH_END_FAULT);
	if (region->vma.flags & BRANCH_VM_DEVICE)
		return emu_end(emu, BRANCH_END_STORE);

	if (region->vma.flags & BRANCH_VM_EXEC) {
		emu->wrote_code = true;
		if (emu_has_window(emu, line->tag) ||
		    emu_has_window(emu, line->tag - EMU_LINE_SIZE))
			return emu_end(emu, BRANCH_END_REWRITE);
	}
	if ((region->vma.flags & BRANCH_VM_SHARED) && !region->written) {
		region->written = true;
		emu->wrote_shared = true;
		if (emu_check_aliases(emu, line->region))
			return 1;
	}
	line->tag |= EMU_LINE_WRITTEN;
	line->store_base = line->load_base;
	return 0;
}

/* Loads the bytes from addr to the end of its line, up to 8, into emu->regs[EMU_MEM]. */
static __always_inline int emu_load_part(struct emu *emu, __u64 addr)
{
	__u64 offset = BOUNDED(addr, EMU_LINE_SIZE);
	struct emu_value *value;
	struct emu_line *line;
	int number;

	number = emu_get_line(emu, addr);
	if (number < 0)
		return 1;
	line = emu_line(emu, number);
	value = &emu->regs[EMU_MEM];
	value->bits = emu_peek(line->bytes + offset);
	value->unknown = 0;
	if (line->tag & EMU_LINE_PARTIAL)
		value->unknown =
			emu_peek(emu->line_unknown[BOUNDED(number, EMU_NR_LINES)] + offset);

	/* An atomic instruction marks the very word that others are expected to write. */
	if (emu->prefixes.lock &&
	    (emu->threaded || (emu_region(emu, line->region)->vma.flags & BRANCH_VM_SHARED)))
		value->unknown = EMU_UNKNOWN;
	return 0;
}

/* Loads 1 to 8 bytes into emu->regs[EMU_MEM]. The bits above them are arbitrary. */
EMU_FUNC emu_load(struct emu *emu, __u64 addr, __u64 size)
{
	__u64 first = EMU_LINE_SIZE - addr % EMU_LINE_SIZE, shift = first * 8 & 63;
	struct emu_value low, *value;

	if (!emu || emu_load_part(emu, addr))
		return 1;
	if (size <= first)
		return 0;
	value = &emu->regs[EMU_MEM];
	low = *value;
	if (emu_load_part(emu, addr + first))
		return 1;
	value->bits = (low.bits & emu_mask(first)) | value->bits << shift;
	value->unknown = (low.unknown & emu_mask(first)) | value->unknown << shift;
	return 0;
}

/* Stores 1 to 8 bytes, all in one line. */
EMU_FUNC emu_store_part(struct emu *emu, __u64 addr, __u64 size, __u64 bits, __u64 unknown)
{
	__u64 offset = BOUNDED(addr, EMU_LINE_SIZE), mask = emu_mask(size);
	struct emu_line *line;
	int number;

	if (!emu)
		return 1;
	number = emu_get_line(emu, addr);
	if (number < 0)
		return 1;
	line = emu_line(emu, number);
	if (!(line->tag & EMU_LINE_WRITTEN) && emu_allow_stores(emu, number))
		return 1;

	emu->changed |= ((emu_peek(line->bytes + offset) ^ bits) | unknown) & mask;
	emu_poke(line->bytes + offset, bits, mask);
	if ((unknown & mask) && !(line->tag & EMU_LINE_PARTIAL))
		emu_fill_unknown(emu, number, 0);
	if (line->tag & EMU_LINE_PARTIAL)
		emu_poke(emu->line_unknown[BOUNDED(number, EMU_NR_LINES)] + offset, unknown, mask);
	return 0;
}

static __always_inline int emu_store(struct emu *emu, __u64 addr, __u64 size,
				     struct emu_value value)
{
	__u64 first = EMU_LINE_SIZE - addr % EMU_LINE_SIZE, shift = first * 8 & 63;

	if (size <= first)
		return emu_store_part(emu, addr, size, value.bits, value.unknown);
	return emu_store_part(emu, addr, first, value.bits, value.unknown) ||
	       emu_store_part(emu, addr + first, size - first, value.bits >> shift,
			      value.unknown >> shift);
}

/*
 * Returns 1 if addr is in ordinary executable memory. That leaves out the
 * kernel's probe trampolines, which it maps as devices.
 */
static __always_inline int emu_is_code(struct emu *emu, __u64 addr)
{
	int region = emu_find_region(emu, addr);

	return region >= 0 && (emu_region(emu, region)->vma.flags &
			       (BRANCH_VM_EXEC | BRANCH_VM_DEVICE)) == BRANCH_VM_EXEC;
}

/* Returns 1 if this burst has stored to the line at addr. */
EMU_FUNC emu_is_written(struct emu *emu, __u64 addr)
{
	int number;

	if (!emu)
		return 1;
	number = emu_search_lines(emu, addr);
	return number >= 0 && (emu_line(emu, number)->tag & EMU_LINE_WRITTEN);
}

_Static_assert(EMU_WINDOW_SIZE == EMU_LINE_SIZE, "stores to code are found a line at a time");

/* Copies the code around emu->ip into its window. */
EMU_FUNC emu_fetch(struct emu *emu)
{
	__u64 start, next, slot, size = EMU_WINDOW_SIZE + EMU_MAX_LENGTH + 1;
	struct emu_window *window;

	if (!emu)
		return 1;
	start = emu->ip & -EMU_WINDOW_SIZE;
	next = start + EMU_WINDOW_SIZE;
	emu->end = BRANCH_END_CODE;
	emu->code_size = 0;
	if (!emu_is_code(emu, start))
		return 1;
	if (emu->wrote_code && (emu_is_written(emu, start) || emu_is_written(emu, next)))
		return emu_end(emu, BRANCH_END_REWRITE);

	slot = emu_window_slot(start);
	window = &emu->windows[slot];
	window->valid = size;
	if ((next % EMU_PAGE_SIZE == 0 && !emu_is_code(emu, next)) ||
	    emu_host_read(window->bytes, size, start)) {
		window->valid = EMU_WINDOW_SIZE;
		if (next % EMU_PAGE_SIZE || emu_host_read(window->bytes, EMU_WINDOW_SIZE, start))
			return emu_end(emu, BRANCH_END_CODE);
	}
#ifdef emu_host_patch
	emu_host_patch(window->bytes, start, size);
#endif
	emu->window_tags[slot] = start;
	return 0;
}

EMU_FUNC emu_forget_data(struct emu *emu)
{
	if (!emu)
		return 1;
	/* At the very first burst, line 0 is where every slot points. */
	for (__u32 i = 0; i < EMU_NR_LINES && i <= emu->nr_lines; i++) {
		emu->lines[i].load_base = EMU_NOWHERE;
		emu->lines[i].store_base = EMU_NOWHERE;
	}
	emu->nr_lines = 0;
	return 0;
}

EMU_FUNC emu_forget_code(struct emu *emu)
{
	if (!emu)
		return 1;
	/* No window has an odd tag. */
	for (__u32 slot = 0; slot < EMU_NR_WINDOWS; slot++)
		emu->window_tags[slot] = 1;
	emu->code_size = 0;
	emu->wrote_code = false;

	/* Mappings are kept from burst to burst while the process changes none. */
	if (!emu_host_same_vmas(&emu->version) || emu->wrote_shared ||
	    emu->nr_regions > EMU_NR_REGIONS * 5 / 8)
		emu->nr_regions = 0;
	emu->wrote_shared = false;
	return 0;
}

#endif /* UTIL_BPF_SKEL_BRANCH_EMU_MEMORY_H */
