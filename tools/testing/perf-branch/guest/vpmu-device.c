// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/vpmu-page: one page that maps as device memory does (VM_IO, VM_PFNMAP).
 * It is RAM underneath, so a test can put there what a profiler must not see.
 */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include "vpmu.h"

static struct page *device_page;

static int page_mmap(struct file *file, struct vm_area_struct *vma)
{
	return vm_iomap_memory(vma, PFN_PHYS(page_to_pfn(device_page)), PAGE_SIZE);
}

static const struct file_operations page_fops = {
	.owner = THIS_MODULE,
	.mmap = page_mmap,
};

static struct miscdevice page_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vpmu-page",
	.fops = &page_fops,
};

int vpmu_device_init(void)
{
	device_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	return device_page ? misc_register(&page_device) : -ENOMEM;
}
