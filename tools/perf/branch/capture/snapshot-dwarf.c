// SPDX-License-Identifier: GPL-2.0-only
/* Finds in DWARF how wide a user function's arguments and return value are, and if signed. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include "branch/capture/snapshot-points.h"

#ifdef HAVE_DWARF_SUPPORT
#include "branch/profile/debug-file.h"
#include "branch/profile/image.h"
#include "util/dwarf-aux.h"

/* How the System V ABI passes a value. */
enum passing {
	PASSED_NOT,
	PASSED_AS_INTEGER,
	PASSED_AS_FLOAT,
	/* A structure or the like, which may take any number of registers. */
	PASSED_OTHERWISE,
};

static Dwarf_Word base_encoding(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0;

	dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
	return encoding;
}

/* Unlike die_get_real_type(), this gives up on a cycle of typedefs. */
static bool real_type(Dwarf_Die *die, Dwarf_Die *type)
{
	return die_get_type(die, type) && !dwarf_peel_type(type, type);
}

/* Looks at the type of @die, and gives it to @operand if it is an integer or a pointer. */
static enum passing classify(Dwarf_Die *die, struct branch_operand *operand)
{
	Dwarf_Die type, underlying;
	int tag, size;

	if (!real_type(die, &type))
		return PASSED_NOT;
	tag = dwarf_tag(&type);
	size = dwarf_bytesize(&type);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type) {
		operand->type = BRANCH_TYPE_POINTER;
		return PASSED_AS_INTEGER;
	}
	if (tag == DW_TAG_enumeration_type && real_type(&type, &underlying))
		type = underlying;
	else if (tag != DW_TAG_base_type)
		return PASSED_OTHERWISE;

	if (base_encoding(&type) == DW_ATE_float || base_encoding(&type) == DW_ATE_complex_float)
		return PASSED_AS_FLOAT;
	if (size < 1 || size > 8)
		return PASSED_OTHERWISE;
	operand->size = size;
	operand->type = die_is_signed_type(&type) ? BRANCH_TYPE_SIGNED : BRANCH_TYPE_UNSIGNED;
	return PASSED_AS_INTEGER;
}

/* Returns whether it found a parameter. Those that it cannot place keep an unknown type. */
static bool read_parameters(Dwarf_Die *function, struct branch_operand *args)
{
	bool found = false;
	Dwarf_Die child;
	int nr = 0;

	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		enum passing passing;

		if (tag == DW_TAG_unspecified_parameters ||
		    tag == DW_TAG_GNU_formal_parameter_pack ||
		    nr == BRANCH_NR_ARGS)
			return true;
		if (tag != DW_TAG_formal_parameter)
			continue;
		found = true;
		passing = classify(&child, &args[nr]);
		if (passing == PASSED_AS_INTEGER)
			nr++;
		else if (passing != PASSED_AS_FLOAT)
			return true;
	}
	/* With -g1, and in assembler, every function looks like one without parameters. */
	found |= dwarf_hasattr_integrate(function, DW_AT_prototyped) ||
		 dwarf_hasattr_integrate(function, DW_AT_type);
	while (found && nr < BRANCH_NR_ARGS)
		args[nr++].kind = BRANCH_OPERAND_NONE;
	return found;
}

static void read_function(Dwarf_Die *function, struct branch_point *point)
{
	struct branch_operand *values = point->plan.values, args[BRANCH_NR_ARGS];
	enum passing result = classify(function, &values[BRANCH_VALUE_RETVAL]);
	const char *name = point->site.name;
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	/* A large result is returned through a hidden first argument. */
	if (result == PASSED_OTHERWISE)
		return;
	if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
		function = &origin;
	memcpy(args, values + BRANCH_VALUE_ARG1, sizeof(args));
	if (!read_parameters(function, args))
		return;
	if (result != PASSED_AS_INTEGER)
		values[BRANCH_VALUE_RETVAL].kind = BRANCH_OPERAND_NONE;
	/* The compiler has changed the parameters of a clone. */
	if (!strstr(name, ".isra") && !strstr(name, ".constprop") && !strstr(name, ".part"))
		memcpy(values + BRANCH_VALUE_ARG1, args, sizeof(args));
}

/* Unit by unit: libdw's own index needs .debug_aranges, which clang leaves out. */
static void read_units(Dwarf *dwarf, struct branch_point *points, unsigned int nr)
{
	Dwarf_Die unit, split;
	Dwarf_CU *cu = NULL;
	u8 type;

	while (!dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, &split)) {
		Dwarf_Die *contents = type == DW_UT_skeleton && split.addr ? &split : &unit;

		if (dwarf_srclang(contents) == DW_LANG_Mips_Assembler)
			continue;
		for (unsigned int i = 0; i < nr; i++) {
			u64 address = points[i].site.address;
			/* die_find_realfunc() takes an error for a find, and leaves this unset. */
			Dwarf_Die function = {};

			if (dwarf_haspc(&unit, address) > 0 &&
			    die_find_realfunc(contents, address, &function) && function.addr)
				read_function(&function, &points[i]);
		}
	}
}

void branch_points__read_dwarf(struct branch_point *points, unsigned int nr)
{
	const struct branch_probe_file *file = points->site.file;
	char debug[PATH_MAX];
	int fd = open(branch_binary__debug_file(file->binary, debug) ? debug : file->path,
		      O_RDONLY | O_CLOEXEC);
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);

	if (dwarf)
		read_units(dwarf, points, nr);
	dwarf_end(dwarf);
	if (fd >= 0)
		close(fd);
}
#else
void branch_points__read_dwarf(struct branch_point *points __maybe_unused,
			       unsigned int nr __maybe_unused)
{
}
#endif
