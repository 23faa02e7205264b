#!/bin/bash
# perf branch: reading a variable at each sample
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host arm64
# shellcheck disable=SC2154 # lib/branch_requests.sh sets the figures.

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_requests.sh
. "$(dirname "$0")/lib/branch_requests.sh"

tls=-DSTORAGE=__thread
# The two ways to a library's variable. The second is arm64's default.
module_calls=-mtls-dialect=gnu descriptors=-mtls-dialect=gnu2
! is_arm64 || module_calls=-mtls-dialect=trad descriptors=-mtls-dialect=desc
library=(-DLIBRARY -shared -fPIC)

# record_context CONTEXT [OPTION...] -- COMMAND...
record_context()
{
	need_soft_source
	perf branch record --source soft --context "$@" 2> record.err || fail "$(cat record.err)"
	expect_adds_up
	perf script -F addr,ip,sym | awk '$NF ~ /^spin_/ { print $NF, $1 }' | sort -u > values
}

# expect_values [PREFIX]: each phase was sampled, and with its own value alone.
expect_values()
{
	expect_eq "values" "$(xargs < values)" "spin_1 ${1-112233445566770}1 spin_2 ${1-112233445566770}2"
}

# everywhere CONTEXT PROGRAM [LIBRARY]
everywhere()
{
	local how

	for how in threads fork exec; do
		record_context "$1" -- "$2" "$how" "${@:3}"
		expect_values
	done
}

global_of_a_program()
{
	everywhere value "$(workload context -pie -fPIE)"
	record_context value -- "$(workload context -no-pie)" exec
	expect_values
}

thread_local_of_a_program()
{
	everywhere value "$(workload context $tls)"
	record_context value -- "$(workload context $tls -static)" threads
	expect_values
}

fixed_address()
{
	local program

	program=$(workload context -no-pie)
	record_context "0x$(nm "$program" | awk '$3 == "value" { print $1 }')" -- "$program" fork
	expect_values
}

size_can_be_given()
{
	record_context value:4 -- "$(workload context)" threads
	expect_values 5566770
	record_context value:1 -- "$(workload context)" threads
	expect_values ""
}

# in_library FLAG...: with the program linked to a library that is built so.
in_library()
{
	record_context value -- "$(workload context -DIMPORT -Wl,--no-as-needed \
				   "$(workload context "${library[@]}" "$@")")" threads
	expect_values
}

variables_of_a_library()
{
	in_library
	in_library $tls "$module_calls"
	in_library $tls -DLINKAGE=static
	in_library $tls -ftls-model=initial-exec
	in_library $tls -ftls-model=initial-exec -DLINKAGE=static
	in_library $tls "$descriptors"
}

thread_local_that_only_the_program_uses()
{
	record_context value -- "$(workload context -DIMPORT -DUNUSED $tls \
				   "$(workload context "${library[@]}" -DUNUSED $tls)")" threads
	expect_values
}

# The samples in spin_0, from before the library is loaded, have no value to show.
library_loaded_later()
{
	local flags plugin

	for flags in "" "$tls $module_calls" "$tls $descriptors"; do
		# shellcheck disable=SC2086 # They are several words.
		plugin=$(workload context "${library[@]}" $flags)
		record_context "$plugin:value" -- "$(workload context -DIMPORT)" threads "$plugin"
		expect_values
		expect_range "unread" "$(account_line 'context that could not be read')" 5
	done
	# With no room left beside the thread pointer, a descriptor leads to a block of its own.
	GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 \
		record_context "$plugin:value" -- "$(workload context -DIMPORT)" exec "$plugin"
	expect_values
}

failed_read_is_not_zero()
{
	record_context 0x10 --filter 'ctx == 0' -- "$(workload context)" threads
	expect_eq "kept" "$kept" 0
	expect_eq "unread" "$(account_line 'context that could not be read')" "$seen"
	expect_range "seen" "$seen" 10
	expect_match '^Warning: the context could' record.err
}

another_program_has_no_value()
{
	local program

	program=$(workload context -no-pie)
	record_context "$(workload context -no-pie -O1):value" -- "$program" threads
	expect_eq "kept" "$kept" 0
}

filter_sees_the_value()
{
	record_context value --filter 'ctx == 0x1122334455667702' -- "$(workload context $tls)" threads
	expect_eq "values" "$(cat values)" "spin_2 1122334455667702"
}

bad_contexts_are_refused()
{
	local record=(perf branch record --source soft --context) program

	need_soft_source
	program=$(workload context)
	expect_error 'valeu' "${record[@]}" valeu "$program"
	expect_error 'bad size' "${record[@]}" value:9 "$program"
	expect_error 'bad size' "${record[@]}" value:0 "$program"
	expect_error 'bad size' "${record[@]}" 0x10: "$program"
	expect_error 'has 24 bytes' "${record[@]}" before "$program"
	expect_error 'only 3 bytes' "${record[@]}" after:4 "$program"
	expect_error 'bad address' "${record[@]}" 0x12g "$program"
	expect_error 'bad address' "${record[@]}" 4096 "$program"
	expect_error 'bad address' "${record[@]}" 0xffffffff81000000 "$program"
	expect_error 'no name' "${record[@]}" '' "$program"
}

run_cases global_of_a_program thread_local_of_a_program fixed_address size_can_be_given \
	variables_of_a_library thread_local_that_only_the_program_uses library_loaded_later \
	failed_read_is_not_zero another_program_has_no_value filter_sees_the_value \
	bad_contexts_are_refused
