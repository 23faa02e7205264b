#!/bin/bash
# perf branch: record fails with one message and loses nothing
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"

# refused REGEX COMMAND...: it fails, and leaves the folder as it was.
refused()
{
	echo precious > perf.data
	chmod a+rw perf.data
	expect_error "$@"
	expect_eq "perf.data after: ${*:2}" "$(cat perf.data)" precious
	expect_eq "files left" "$(echo perf.data*)" perf.data
}

bad_options()
{
	local record=(perf branch record --source soft)

	need_soft_source
	refused "unknown or malformed event 'no-such-event'" "${record[@]}" -e no-such-event true
	refused "unknown term 'perod'" "${record[@]}" --filter 'perod > 1' true
	refused "unknown source" perf branch record --source magic true
	refused "bad depth" "${record[@]}" --depth 513 true
	refused "bad depth" "${record[@]}" --depth 0 true
	refused "bad duration" "${record[@]}" --duration 5parsecs true
	refused "bad delay" "${record[@]}" -D soon true
	refused "cannot be combined" "${record[@]}" -F 99 -c 1000 true
	refused "is zero" "${record[@]}" -c 0 true
	refused "cannot be combined" "${record[@]}" -p $$ -t $$ true
	refused "only frame pointers" "${record[@]}" --call-graph dwarf true
	refused "cannot give that -j" "${record[@]}" -j any,k true
	refused "takes no samples" "${record[@]}" -e dummy true
	refused "no such process" "${record[@]}" -p "$(cat /proc/sys/kernel/pid_max)"
}

a_command_that_cannot_run()
{
	need_soft_source
	refused "cannot run 'no-such-command': No such file" perf branch record -- no-such-command
	touch plain
	refused "cannot run './plain': Permission denied" perf branch record -- ./plain
}

an_unwritable_output()
{
	need_soft_source
	refused "cannot write 'missing/perf.data'" perf branch record -o missing/perf.data -- touch ran
	refused "cannot write '.': Is a directory" perf branch record -o . -- touch ran
	refused "cannot write '/dev/full': No space" perf branch record -o /dev/full -- touch ran
	[ ! -e ran ] || fail "the command ran"
}

# as_nobody CAPABILITIES ARGUMENT...
as_nobody()
{
	[ -e "$scratch/perf" ] || cp "$(command -v perf)" "$scratch/perf"
	chmod a+rwx "$scratch" .
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "$1" --ambient-caps "$1" \
		"$scratch/perf" "${@:2}"
}

no_permission()
{
	local record=(branch record --source soft)

	need_soft_source
	need setpriv
	refused "missing CAP_BPF and CAP_PERFMON" as_nobody -all "${record[@]}" true
	refused "missing CAP_PERFMON\." as_nobody +bpf "${record[@]}" true
	refused "missing CAP_BPF\." as_nobody +perfmon "${record[@]}" true
}

two_capabilities_are_enough()
{
	need_soft_source
	need setpriv
	cp "$(workload family)" .
	as_nobody +bpf,+perfmon branch record --source soft --filter 'any(to in sym("leaf"))' -- \
		./family 50 2> record.err || fail "$(cat record.err)"
	expect_eq "owner and mode" "$(stat -c '%u %a' perf.data)" "65534 600"
	chown 0 perf.data
	expect_range calls "$(calls in_main leaf)" 50
}

no_btf()
{
	need_soft_source
	unshare -m true || skip "cannot make a mount namespace"
	refused "no BTF" unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf &&
		for dir in /boot /lib/modules /usr/lib/debug/boot; do
			[ ! -d $dir ] || mount -t tmpfs none $dir
		done && exec perf branch record --source soft true'
}

run_cases bad_options a_command_that_cannot_run an_unwritable_output no_permission \
	two_capabilities_are_enough no_btf
