// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program's thread-local block is at a fixed distance from the thread pointer. A
 * library's is wherever the dynamic linker puts it, so BPF does as the library's own code
 * does: it starts from a slot of the global offset table that the linker has filled in.
 */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "branch/capture/context-tls.h"
#include "branch/capture/context.h"
#include "branch/capture/probe-spec.h"
#include "branch/profile/image.h"
#include "util/debug.h"

/* How far a slot can be trusted to lead to the variable. */
enum fit {
	FIT_NONE,
	/* It names a neighbour, which another file might define too. */
	FIT_NEIGHBOUR,
	FIT_EXACT,
};

struct search {
	struct branch_context *context;
	const struct branch_probe_variable *variable;
	/* Its mangled name, if other files can use it. */
	char exported[512];
	enum fit fit;

	const struct branch_probe_file *file;
	Elf *elf;
};

static enum branch_context_kind kind_of(u32 relocation)
{
	switch (relocation) {
	case R_X86_64_TPOFF64:
		return BRANCH_CONTEXT_STATIC_TLS;
	case R_X86_64_DTPMOD64:
		return BRANCH_CONTEXT_DYNAMIC_TLS;
	case R_X86_64_TLSDESC:
		return BRANCH_CONTEXT_DESCRIBED_TLS;
	default:
		return BRANCH_CONTEXT_NONE;
	}
}

static void consider_slot(struct search *search, const GElf_Rela *rela, const GElf_Sym *sym,
			  const char *name)
{
	enum branch_context_kind kind = kind_of(GELF_R_TYPE(rela->r_info));
	struct branch_context_place *place = &search->context->place;
	u64 value = search->variable->value, named;
	enum fit fit;

	if (search->file != search->variable->file) {
		fit = *name && !strcmp(name, search->exported) ? FIT_EXACT : FIT_NONE;
		named = value;
	} else if (!GELF_R_SYM(rela->r_info)) {
		fit = FIT_EXACT;
		named = 0;
	} else {
		fit = sym->st_shndx == SHN_UNDEF ? FIT_NONE :
		      sym->st_value == value ? FIT_EXACT : FIT_NEIGHBOUR;
		named = sym->st_value;
	}
	if (!kind || fit <= search->fit)
		return;

	search->fit = fit;
	search->context->file = search->file;
	place->kind = kind;
	place->address = rela->r_offset;
	place->offset = kind == BRANCH_CONTEXT_DYNAMIC_TLS ? value : value - named - rela->r_addend;
}

static void search_relocations(struct search *search, Elf_Data *relocations, const GElf_Shdr *shdr)
{
	Elf_Scn *table = elf_getscn(search->elf, shdr->sh_link);
	Elf_Data *symbols = table ? elf_getdata(table, NULL) : NULL;
	GElf_Shdr table_shdr;
	GElf_Rela rela;
	GElf_Sym sym;

	if (!symbols || !gelf_getshdr(table, &table_shdr))
		return;
	for (int i = 0; gelf_getrela(relocations, i, &rela); i++) {
		if (!gelf_getsym(symbols, GELF_R_SYM(rela.r_info), &sym))
			continue;
		consider_slot(search, &rela, &sym,
			      elf_strptr(search->elf, table_shdr.sh_link, sym.st_name) ?: "");
	}
}

static void search_exports(struct search *search, Elf_Data *symbols, const GElf_Shdr *shdr)
{
	GElf_Sym sym;

	for (int i = 0; gelf_getsym(symbols, i, &sym); i++) {
		if (GELF_ST_TYPE(sym.st_info) == STT_TLS && sym.st_shndx != SHN_UNDEF &&
		    sym.st_value == search->variable->value)
			strlcpy(search->exported,
				elf_strptr(search->elf, shdr->sh_link, sym.st_name) ?: "",
				sizeof(search->exported));
	}
}

/* Notes the C library, and returns whether the file is a position-independent program. */
static bool search_dynamic(struct search *search, Elf_Data *entries, const GElf_Shdr *shdr)
{
	bool is_program = false;
	GElf_Dyn dyn;

	for (int i = 0; gelf_getdyn(entries, i, &dyn); i++) {
		const char *needed = dyn.d_tag != DT_NEEDED ? NULL :
				     elf_strptr(search->elf, shdr->sh_link, dyn.d_un.d_val);

		if (needed && (!strcmp(needed, "libc.so") || strstarts(needed, "libc.musl-")))
			search->context->place.is_musl = true;
		is_program |= dyn.d_tag == DT_FLAGS_1 && (dyn.d_un.d_val & DF_1_PIE);
	}
	return is_program;
}

/* The block ends at the thread pointer, but for what keeps its start aligned as in the file. */
static void place_in_program(struct search *search)
{
	struct branch_context_place *place = &search->context->place;
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(search->elf, i, &phdr); i++) {
		u64 padding = -(phdr.p_vaddr + phdr.p_memsz) & ((phdr.p_align ?: 1) - 1);

		if (phdr.p_type != PT_TLS)
			continue;
		search->fit = FIT_EXACT;
		place->kind = BRANCH_CONTEXT_PROGRAM_TLS;
		place->offset = search->variable->value - phdr.p_memsz - padding;
	}
}

static void search_sections(struct search *search)
{
	bool is_own = search->file == search->variable->file;
	bool is_program = search->file->is_program || search->file->image->type == ET_EXEC;
	Elf_Scn *section = NULL;
	GElf_Shdr shdr;

	while ((section = elf_nextscn(search->elf, section)) && gelf_getshdr(section, &shdr)) {
		Elf_Data *data = shdr.sh_flags & SHF_ALLOC ? elf_getdata(section, NULL) : NULL;

		if (data && shdr.sh_type == SHT_RELA)
			search_relocations(search, data, &shdr);
		else if (data && shdr.sh_type == SHT_DYNAMIC)
			is_program |= search_dynamic(search, data, &shdr);
		else if (data && shdr.sh_type == SHT_DYNSYM && is_own)
			search_exports(search, data, &shdr);
	}
	if (is_own && is_program)
		place_in_program(search);
}

static void search_file(struct search *search, const struct branch_probe_file *file)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	search->file = file;
	search->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (search->elf)
		search_sections(search);
	elf_end(search->elf);
	close(fd);
}

int branch_context__place_tls(struct branch_context *context, const char *name,
			      const struct branch_probe_variable *variable,
			      const struct branch_probe_scope *scope)
{
	struct search search = { .context = context, .variable = variable };

	if (variable->file->image->machine != EM_X86_64) {
		pr_err("Error: '%s' is thread-local, and those can be read only in x86-64 code.\n"
		       "Give a global variable.\n", name);
		return -EOPNOTSUPP;
	}
	search_file(&search, variable->file);
	/* A library need not use the variables that it defines. */
	for (size_t i = 0; i < scope->nr_files && !search.fit; i++)
		search_file(&search, scope->files[i]);
	if (search.fit)
		return 0;
	pr_err("Error: no code uses '%s' or the other thread-local variables of %s.\n"
	       "Give a variable that the program sets.\n", name, variable->file->name);
	return -ENOENT;
}
