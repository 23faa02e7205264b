#!/bin/bash
# perf branch: corrupt ELF files are named, and crash nothing
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"

make_recording()
{
	need python3
	cp "$(workload family)" whole
	cp whole app
	record -- ./app 40
}

# spoil FILE ARGUMENT...: see lib/branch_spoil_elf.py.
spoil()
{
	python3 -IS "$tests_dir/shell/lib/branch_spoil_elf.py" "$@"
}

# survives ARGUMENT...: perf branch succeeds, or fails with one error.
survives()
{
	local status=0

	timeout 120 perf branch "$@" > out 2> err || status=$?
	expect_eq "status of $*: $(cat err)" "$status" "$(grep -c '^Error:' err || true)"
}

# The bad delay ends it once the probes are resolved, so that nothing is run.
resolve_probes()
{
	survives snapshot ./app:main ./app:in_main%return --filter 'arg1 == 1' -D never -- true
}

each_table_is_checked()
{
	local part section where value

	make_recording
	while read -r part section where value; do
		cp whole app
		spoil app "$section" "$where" "$value"
		survives report --by line --filter 'branches > 0 || ip in sym("leaf")'
		expect_eq "warnings for $section $where: $(cat err)" \
			"$(grep -c "^Warning: cannot read the $part of .*/app, " err)" 1
		survives report --filter 'any(to in sym("leaf"))'
		resolve_probes
	done <<-EOF
		symbols .symtab entsize 0
		symbols .symtab 48 0x7ffffff0
		symbols .symtab link 0
		symbols .dynsym 24 0x7ffffff0
		symbols .dynsym flags 0x800
		symbols .strtab type 8
		symbols .bss name 0x7ffffff0
		PLT .rela.plt entsize 0
		PLT .rela.plt 12 0x7ffffff0
		PLT .rela.dyn type 8
		PLT .plt.got type 8
		DWARF .debug_info 4 0xffff
		DWARF .debug_abbrev size 1
	EOF
}

a_corrupt_debug_file_is_left_out()
{
	need objcopy
	make_recording
	objcopy --only-keep-debug whole app.debug
	objcopy --strip-debug --add-gnu-debuglink app.debug whole app
	spoil app.debug .symtab entsize 0
	survives report --by function --filter 'any(to in sym("leaf"))'
	expect_match '^Warning: cannot read the symbols of .*/app.debug, ' err
	expect_match ' leaf ' out
	spoil app .gnu_debuglink type 8
	survives report --by function
	expect_match ' leaf ' out
}

a_debug_link_needs_no_build_id()
{
	need objcopy
	cp "$(workload family -Wl,--build-id=none)" whole
	objcopy --only-keep-debug whole app.debug
	objcopy --strip-all --add-gnu-debuglink app.debug whole app
	record --filter 'any(to in sym("leaf"))' -- ./app 40
	expect_range "samples kept" "$(account kept)" 5
	survives report --by function
	expect_match ' leaf ' out

	# Its checksum no longer matches.
	spoil app.debug .symtab entsize 0
	survives report --by function
	expect_eq "rows of leaf" "$(grep -c ' leaf ' out || true)" 0
	survives report --filter 'any(to in sym("leaf"))'

	objcopy --strip-all --add-gnu-debuglink app.debug whole app
	survives report --by function --filter 'branches > 0 || ip in sym("leaf")'
	expect_match '^Warning: cannot read the symbols of .*/app.debug, ' err
}

random_damage()
{
	local seed

	make_recording
	for seed in {1..50}; do
		cp whole app
		spoil app "$seed"
		survives report --by line --filter 'branches > 0 || ip in sym("leaf")'
		survives export --format autofdo --binary app
		resolve_probes
	done
}

run_cases each_table_is_checked a_corrupt_debug_file_is_left_out a_debug_link_needs_no_build_id \
	random_damage
