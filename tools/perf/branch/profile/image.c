// SPDX-License-Identifier: GPL-2.0-only
/* Reads what translation needs from an ELF file, trusting none of it. */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "branch/profile/array.h"
#include "branch/profile/image.h"

struct elf_file {
	int fd;
	Elf *elf;
	u64 size;
};

static void elf_file__close(struct elf_file *file)
{
	elf_end(file->elf);
	close(file->fd);
}

static int elf_file__open(struct elf_file *file, const char *path)
{
	struct stat st;

	/* A recording can name anything, and merely opening a device or a FIFO has effects. */
	if (stat(path, &st))
		return -errno;
	if (!S_ISREG(st.st_mode) || st.st_size < EI_NIDENT)
		return -ENOEXEC;
	file->size = st.st_size;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0)
		return -errno;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
		return 0;
	elf_file__close(file);
	return -ENOEXEC;
}

static bool elf_file__holds(const struct elf_file *file, u64 offset, u64 size)
{
	return offset <= file->size && size <= file->size - offset;
}

static void read_build_id(struct branch_image *image, Elf_Data *notes)
{
	size_t at = 0, name, desc;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name, &desc))) {
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
		    memcmp(notes->d_buf + name, "GNU", sizeof("GNU")) != 0)
			continue;
		build_id__init(&image->build_id, notes->d_buf + desc,
			       min_t(size_t, note.n_descsz, BUILD_ID_SIZE));
		return;
	}
}

static int add_code(struct branch_image *image, u64 address, u64 offset, u64 size)
{
	if (address + size < address)
		return -EBADMSG;
	if (!branch_array__grow(&image->code, image->nr_code))
		return -ENOMEM;
	image->code[image->nr_code++] = (struct branch_segment){ address, offset, size };
	return 0;
}

static int read_segments(struct branch_image *image, struct elf_file *file)
{
	bool first = true;
	GElf_Phdr phdr;
	size_t nr;
	int err = 0;

	if (elf_getphdrnum(file->elf, &nr))
		return -EBADMSG;
	for (size_t i = 0; i < nr && !err; i++) {
		if (!gelf_getphdr(file->elf, i, &phdr))
			return -EBADMSG;
		if (phdr.p_type == PT_NOTE && !image->build_id.size)
			read_build_id(image, elf_getdata_rawchunk(file->elf, phdr.p_offset,
								  phdr.p_filesz, ELF_T_NHDR));
		if (phdr.p_type != PT_LOAD)
			continue;
		if (first)
			image->first_address = phdr.p_vaddr;
		first = false;
		if (phdr.p_filesz && !elf_file__holds(file, phdr.p_offset, phdr.p_filesz))
			return -EBADMSG;
		if ((phdr.p_flags & PF_X) && phdr.p_filesz)
			err = add_code(image, phdr.p_vaddr, phdr.p_offset, phdr.p_filesz);
	}
	return err;
}

/* A name, padded to 4 bytes, and then a checksum. */
static void read_debug_link(struct branch_image *image, const Elf_Data *link)
{
	if (!link || !link->d_buf || link->d_size <= sizeof(image->debug_crc) || image->debug_link)
		return;
	image->debug_link = strndup(link->d_buf, link->d_size - sizeof(image->debug_crc));
	memcpy(&image->debug_crc, link->d_buf + link->d_size - sizeof(image->debug_crc),
	       sizeof(image->debug_crc));
}

static int read_sections(struct branch_image *image, struct elf_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr shdr;
	size_t names;
	int err = 0;

	if (elf_getshdrstrndx(file->elf, &names))
		return -EBADMSG;
	while (!err && (section = elf_nextscn(file->elf, section))) {
		const char *name;

		if (!gelf_getshdr(section, &shdr))
			return -EBADMSG;
		if (shdr.sh_type == SHT_NOBITS)
			continue;
		if (!elf_file__holds(file, shdr.sh_offset, shdr.sh_size))
			return -EBADMSG;
		name = elf_strptr(file->elf, names, shdr.sh_name) ?: "";
		if (shdr.sh_type == SHT_NOTE && !image->build_id.size)
			read_build_id(image, elf_getdata(section, NULL));
		else if (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"))
			image->has_debug_info = true;
		else if (!strcmp(name, ".gnu_debuglink"))
			read_debug_link(image, elf_getdata(section, NULL));
		else if (!strcmp(name, ".rela.text") || !strcmp(name, ".rel.text"))
			image->has_relocations = true;
		else if (!strcmp(name, ".text") && image->type == ET_REL)
			err = add_code(image, 0, shdr.sh_offset, shdr.sh_size);
	}
	return err;
}

static int read_image(struct branch_image *image, struct elf_file *file)
{
	GElf_Ehdr ehdr;

	/* libelf takes a file that was cut before its section table for one without sections. */
	if (!gelf_getehdr(file->elf, &ehdr) ||
	    !elf_file__holds(file, ehdr.e_shoff, (u64)ehdr.e_shnum * ehdr.e_shentsize) ||
	    !elf_file__holds(file, ehdr.e_phoff, (u64)ehdr.e_phnum * ehdr.e_phentsize))
		return -EBADMSG;
	image->machine = ehdr.e_machine;
	image->type = ehdr.e_type;
	return read_sections(image, file) ?: read_segments(image, file);
}

int branch_image__open(const char *path, struct branch_image **result)
{
	struct branch_image *image;
	struct elf_file file = {};
	int err = elf_file__open(&file, path);

	if (err)
		return err;
	image = zalloc(sizeof(*image));
	if (image)
		image->path = strdup(path);
	err = image && image->path ? read_image(image, &file) : -ENOMEM;
	elf_file__close(&file);
	if (err)
		branch_image__delete(image);
	else
		*result = image;
	return err;
}

void branch_image__delete(struct branch_image *image)
{
	if (!image)
		return;
	free(image->functions);
	free(image->code);
	free(image->debug_link);
	free(image->path);
	free(image);
}

int branch_image__read_build_id(const char *path, struct build_id *id)
{
	struct branch_image image = {};
	struct elf_file file = {};
	int err = elf_file__open(&file, path);

	if (err)
		return err;
	err = read_sections(&image, &file);
	elf_file__close(&file);
	free(image.debug_link);
	*id = image.build_id;
	return err;
}

const char *branch_image__strerror(int err)
{
	switch (err) {
	case -ENOEXEC:
		return "it is not an ELF file";
	case -EBADMSG:
		return "the ELF file is cut short or corrupt";
	case -ENOKEY:
		return "it lacks the symbol that gives the kernel's load address";
	default:
		return strerror(-err);
	}
}

bool branch_image__address(const struct branch_image *image, u64 offset, u64 *address)
{
	for (u32 i = 0; i < image->nr_code; i++) {
		const struct branch_segment *code = &image->code[i];

		if (offset - code->offset < code->size) {
			*address = offset - code->offset + code->address;
			return true;
		}
	}
	return false;
}

bool branch_image__offset(const struct branch_image *image, u64 address, u64 *offset)
{
	for (u32 i = 0; i < image->nr_code; i++) {
		const struct branch_segment *code = &image->code[i];

		if (address - code->address < code->size) {
			*offset = address - code->address + code->offset;
			return true;
		}
	}
	return false;
}

/* Calls @visit for each defined symbol until it returns true, and says whether it did. */
static bool each_symbol(const struct branch_image *image,
			bool (*visit)(void *arg, const GElf_Sym *sym, const char *name), void *arg)
{
	struct elf_file file = {};
	Elf_Scn *section = NULL;
	bool done = false;

	if (elf_file__open(&file, image->path))
		return false;
	while (!done && (section = elf_nextscn(file.elf, section))) {
		Elf_Data *data;
		GElf_Shdr shdr;
		GElf_Sym sym;

		if (!gelf_getshdr(section, &shdr) ||
		    (shdr.sh_type != SHT_SYMTAB && shdr.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; !done && data && gelf_getsym(data, i, &sym); i++) {
			const char *name = elf_strptr(file.elf, shdr.sh_link, sym.st_name);

			done = sym.st_shndx != SHN_UNDEF && visit(arg, &sym, name ?: "");
		}
	}
	elf_file__close(&file);
	return done;
}

struct wanted_symbol {
	const char *name;
	u64 *address;
};

static bool match_symbol(void *arg, const GElf_Sym *sym, const char *name)
{
	struct wanted_symbol *wanted = arg;

	if (strcmp(name, wanted->name) != 0)
		return false;
	*wanted->address = sym->st_value;
	return true;
}

bool branch_image__symbol(const struct branch_image *image, const char *name, u64 *address)
{
	return each_symbol(image, match_symbol, &(struct wanted_symbol){ name, address });
}

static bool add_function(void *arg, const GElf_Sym *sym, const char *name __maybe_unused)
{
	struct branch_image *image = arg;
	int type = GELF_ST_TYPE(sym->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !sym->st_size)
		return false;
	if (!branch_array__grow(&image->functions, image->nr_functions))
		return true;
	image->functions[image->nr_functions++] = (struct branch_segment){
		.address = sym->st_value,
		.size = sym->st_size,
	};
	return false;
}

static int compare_functions(const void *left, const void *right)
{
	const struct branch_segment *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->size > b->size) - (a->size < b->size);
}

const struct branch_segment *branch_image__function(struct branch_image *image, u64 address)
{
	const struct branch_segment *function;
	size_t low = 0, high;

	if (!image->functions_read) {
		image->functions_read = true;
		each_symbol(image, add_function, image);
		if (image->functions)
			qsort(image->functions, image->nr_functions, sizeof(*function),
			      compare_functions);
	}
	if (!image->functions)
		return NULL;
	for (high = image->nr_functions; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (image->functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	function = &image->functions[low - 1];
	return address - function->address < function->size ? function : NULL;
}
