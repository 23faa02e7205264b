#!/bin/bash
# perf branch: the software source in the kernel, on a module whose paths are known
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: 6.12 6.1

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_guest.sh
. "$(dirname "$0")/lib/branch_guest.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"
# shellcheck source=lib/branch_snapshot.sh
. "$(dirname "$0")/lib/branch_snapshot.sh"
# shellcheck source=lib/branch_why.sh
. "$(dirname "$0")/lib/branch_why.sh"

known=/sys/kernel/debug/known-paths
reads=/sys/kernel/debug/known-reads
guest_files=${PERF_BRANCH_GUEST_CACHE:-$tests_dir/../../../build/guest}/${PERF_BRANCH_GUEST:-}

# kernel_only [PROFILE]: nothing here may run outside the guest.
kernel_only()
{
	need_vpmu "${1:-none}"
}

# Leaves out of kallsyms what these tests do not name, as reading it is most of a short run.
few_symbols()
{
	local names=(' _text' _stext _etext _edata __entry_text_ __switch_to_asm __per_cpu_offset
		     hrtimer_bases bpf_prog_active __preempt_count pcpu_hot current_kprobe
		     page_offset_base pgdir_shift physical_mask _indirect_thunk_ _return_thunk
		     __static_call_text_start srso_alias_ arch_rethook_trampoline bpf_trace_run
		     known_ array_map_alloc)

	[ -n "${PERF_BRANCH_GUEST:-}" ] || return 0
	[ -s /run/known-symbols ] || grep -F "${names[@]/#/-e}" /proc/kallsyms > /run/known-symbols
	mount --bind /run/known-symbols /proc/kallsyms
	trap 'umount /proc/kallsyms; rm -rf "$scratch"' EXIT
}

read_json()
{
	/usr/bin/python3 -IS "$tests_dir/shell/lib/branch_kernel.py" "$@"
}

# count_edges FROM TO [TYPE]: of those in the file edges. Each is a regular expression.
count_edges()
{
	awk -v from="^($1)$" -v to="^($2)$" -v type="^(${3:-.*})$" \
		'$2 ~ from && $3 ~ to && $4 ~ type { n += $1 } END { print n + 0 }' edges
}

# repeat KBYTES COMMAND...: a script that gives the module its commands until perf.data has grown.
repeat()
{
	echo "n=0; while [ \$(stat -c %s perf.data) -lt $(($1 * 1024)) ]; do"
	printf "echo '%s' > $known\n" "${@:2}"
	echo 'echo $((n += 1)) > laps; done'
}

report_edges()
{
	perf branch report -q --json --top 0 > report.json
	read_json edges report.json > edges
}

# Each call in known_state() is made in one way alone, whatever thunk it goes through.
expect_true_state()
{
	expect_eq "branches that only the interrupt's state leads to" \
		"$(count_edges '.*' known_wrong)" 0
	expect_range "calls by a pointer" "$(count_edges known_state known_right ind_call)" "$1"
	expect_range "static calls" "$(count_edges known_state known_right call)" "$1"
	expect_range returns "$(count_edges known_right known_state ret)" "$1"
	expect_eq "other branches out of a function that only returns" \
		"$(count_edges known_right '.*')" "$(count_edges known_right '.*' ret)"
}

expect_known_odds()
{
	local percent

	read_json odds report.json > odds
	for percent in 10 25 50 90; do
		read -r _ taken runs < <(grep "^known_odds_$percent " odds) || fail "$(cat odds)"
		# Then 3 points are over 5 standard deviations.
		expect_range "runs of the jump" "$runs" 8000
		expect_range "odds of $percent%" "$taken" "$((percent - 3))e-2" "$((percent + 3))e-2"
	done
}

# One recording serves for all three, as most of its time goes to starting.
is_true_and_reads_no_device()
{
	kernel_only
	echo 0 > "$reads"
	record -N -j any,k -F 1999 --depth 64 -- \
		sh -c "$(repeat 1500 'odds 10000000' 'state 100000' 'devices 300')"
	expect_eq "reads of four devices" "$(cat "$reads")" "$(($(cat laps) * 4 * 300))"
	report_edges
	expect_range "bursts that came to a device" "$(count_edges known_right known_device)" 10
	expect_range "those that ended there" "$(account 'unknown condition')" 10
	expect_true_state 100
	expect_known_odds
}

# The virtual PMU's NMI comes within a timer's interrupt, and so changes more than either.
is_true_in_an_nmi()
{
	kernel_only counters
	record -N -j any,k -F 999 -- sh -c "$(repeat 400 'state 200000')"
	expect_range "samples in an NMI" "$(cat "$vpmu/nmi_samples")" 100
	report_edges
	expect_true_state 100
}

takes_the_modes_that_are_asked_for()
{
	local load

	kernel_only
	load=$(workload kernel-load)
	record -N -j any,u,k -- sh -c "$load file 500; $(repeat 600 'odds 100000')"
	brstacks | tr ' ' '\n' | grep . > entries
	expect_match '^0xffff[^/]*/0xffff' entries
	expect_match '^0x[57][^/]*/0x[57]' entries
	expect_eq "entries from one mode to the other" \
		"$(awk -F/ '($1 ~ /^0xffff/) != ($2 ~ /^0xffff/)' entries)" ""
	expect_range "returns to user mode" "$(account 'return to user mode')" 1

	record -N -j any_call,k -e cpu-clock -- sh -c "$load file 500; $(repeat 200 'state 10000')"
	expect_range "samples in user mode" "$(account 'in user mode')" 1
	expect_eq "entries but the kernel's calls" \
		"$(brstacks | tr ' ' '\n' | awk 'NF && !/^0xffff.*\/(IND_)?CALL\//')" ""
}

counts_live_with_call_stacks()
{
	local mode

	kernel_only
	for mode in dwarf fp; do
		perf branch report -b -j any,k --call-graph "$mode" --by stack --json --top 0 -F 999 \
			-- bash -c "echo state 2000000 > $known" > report.json
		read_json stacks report.json > stacks
		grep -E '^[0-9]+ known_(right|state) ' stacks > own || fail "$(cat stacks)"
		expect_eq "stacks with a frame too many or too few" \
			"$(awk '!/^[0-9]+ (known_right )?known_state known_command /' own)" ""
		expect_match "^[0-9]+ known_right known_state " own
		[ "$mode" = fp ] || expect_match " main " own
	done
}

shows_the_kernel_in_top()
{
	kernel_only
	perf branch top -j any,k --by function -F 999 -- bash -c "echo state 2000000 > $known" > top
	expect_match '\| known_state +\|' top
	! grep -w bash top || fail "there are branches of user code"
}

looks_ahead_from_probes()
{
	kernel_only
	snapshots kernel:known_check kernel:known_limit --depth 6 -- sh -c "echo check 2 > $known"
	expect_fields "kernel:known_check soft next 2; kernel:known_limit soft next 2" \
		probe source direction args.arg1
	expect_eq "the path through a probed function" \
		"$(read_snapshots fields branches.{0,1,2,3}.{to.symbol,type} | head -n 1)" \
		"known_right call known_check ret known_limit ind_call known_check ret"

	snapshots kernel:known_limit%return --filter 'retval < 0' -- \
		sh -c "echo check 2 > $known; echo check 2000 > $known; true"
	expect_hits 2 1
	expect_fields "-34 known_check" retval branches.0.from.symbol

	snapshots kernel:known_state%return --before -- sh -c "echo state 1 > $known"
	expect_fields "last True" direction verified
	expect_match known_right out.json
	expect_eq "branches that only the probe's state leads to" \
		"$(awk /known_wrong/ out.json)" ""
}

probes_rest_while_interrupts_are_off()
{
	kernel_only
	perf branch snapshot kernel:known_limit --json -- sh -c "echo off 100 > $known" \
		> out.json 2> record.err
	expect_range "hits that were left alone" "$(account 'too soon')" 10 99
	expect_eq snapshots "$(wc -l < out.json)" $((100 - $(account 'too soon')))

	expect_error 'user and kernel functions at once' perf branch snapshot --before \
		'kernel:known_limit%return' 'main%return' -- "$(workload kernel-load)" file 1
}

# The module in the guest has no debug information, but the file that it was stripped from has.
line_of()
{
	local offset=$2 module=$guest_files/modules/known-paths

	offset=$((16#$(nm "$module.ko" | sed -n "s/ t $1\$//p") + offset))
	addr2line -e "$module.ko" -j .text "$(printf %x $offset)" | sed -E 's/.*:([0-9]+).*/\1p/' |
		sed -n -f - "$module.c" | sed -E 's|.*/\* (.*) \*/|\1|'
}

names_the_check_that_failed()
{
	local count value symbol offset

	kernel_only
	need nm addr2line
	why kernel:known_check -- \
		sh -c "for n in 2 1 3 5 42 2000 4000 6; do echo check \$n > $known; done; true"
	expect_rows "8 6 True; 8 6 True; 8 6 True" calls matched verified
	read_causes fields count retval cause.symbol cause.offset |
		while read -r count value symbol offset; do
			echo "$count $value $(line_of "$symbol" "$offset")"
		done | diff - <(printf '%s\n' '3 -22 odd' '2 -34 too large' '1 -22 reserved')
}

explains_a_map_that_is_refused()
{
	kernel_only
	why kernel:array_map_alloc_check -- "$(workload snapshot-app)" map 1
	expect_rows "-22 EINVAL True array_map_alloc_check" retval errno verified cause.symbol
}

shows_the_branches_of_handlers()
{
	local handler odds=/sys/module/known_work/parameters/odds

	kernel_only
	trap 'end_jobs; vpmu_reset; echo 0 > /sys/module/known_work/parameters/odds' EXIT
	echo 300000 > "$odds"
	# Each by itself: under emulation, the rest after another irq's burst can last for seconds.
	for handler in irq:known_irq softirq:HI workqueue:known_work_item; do
		perf branch work --branches -n "${handler#*:}" --top-branches 0 --json -- sh -c \
			"echo 1 30 ${handler%:*}=1 > /sys/kernel/debug/known-work" > work.json
		expect_eq source "$(json_value work.json source)" soft
		handler=${handler#*:}
		read_json handler work.json "$handler" > edges
		expect_range "$handler: jumps" "$(count_edges known_odds_90 '.*')" 10
		expect_eq "$handler: edges of the writer" "$(count_edges '.*_write' '.*')" 0
	done
}

# The file's own instructions say where its direct calls lead, wherever the kernel was loaded.
exports_for_vmlinux()
{
	local right wrong

	kernel_only
	need objcopy
	[ -f "$guest_files/vmlinux" ] || skip "the guest's kernel could not be decompressed"
	objcopy --add-symbol _text=.text:0 "$guest_files/vmlinux" vmlinux
	record -N -j any,k -F 999 -- \
		sh -c "$(workload kernel-load) file 500; $(repeat 200 'state 1')"
	perf branch export --format bolt --binary vmlinux -o vmlinux.bolt 2> export.err ||
		fail "$(cat export.err)"
	read -r right wrong < <(read_json calls vmlinux.bolt vmlinux)
	expect_range "calls that lead where the file says" "$right" 30
	# A few are alternatives, which the kernel chooses by its CPU.
	expect_range "calls that lead elsewhere" "$wrong" 0 $((right / 20))
}

shows_no_address_that_is_hidden()
{
	local caps=+perfmon,+bpf,+syslog command

	kernel_only
	trap 'end_jobs; vpmu_reset; echo 0 > /proc/sys/kernel/kptr_restrict' EXIT
	expect_error "hides its addresses" unprivileged --inh-caps $caps --ambient-caps $caps \
		perf branch record -j any,k true
	echo 2 > /proc/sys/kernel/kptr_restrict
	for command in "record -j any,u,k" "work --branches"; do
		# shellcheck disable=SC2086 # It is several words.
		expect_error "hides its addresses" \
			unshare -m sh -c 'umount /proc/kallsyms && exec "$@"' - perf branch $command true
	done
}

# At this rate a burst takes longer than the period. scripts/guest.sh looks for warnings.
leaves_the_kernel_time_to_work()
{
	local load

	kernel_only
	load=$(workload kernel-load)
	record -N -a -j any,u,k -c 10000 --depth 512 -z -- \
		sh -c "for load in file socket fork; do $load \$load ${PERF_BRANCH_SOAK_MS:-1000}; done"
	expect_range "samples that were left alone" "$(account 'too soon')" 1
	expect_range "bursts" "$(account kept)" 100
}

slow names_the_check_that_failed exports_for_vmlinux probes_rest_while_interrupts_are_off \
	is_true_in_an_nmi takes_the_modes_that_are_asked_for counts_live_with_call_stacks \
	looks_ahead_from_probes explains_a_map_that_is_refused shows_the_branches_of_handlers \
	shows_no_address_that_is_hidden leaves_the_kernel_time_to_work shows_the_kernel_in_top
on_every_kernel is_true_and_reads_no_device
few_symbols
run_cases is_true_and_reads_no_device is_true_in_an_nmi takes_the_modes_that_are_asked_for \
	counts_live_with_call_stacks looks_ahead_from_probes names_the_check_that_failed \
	explains_a_map_that_is_refused shows_the_branches_of_handlers shows_no_address_that_is_hidden \
	probes_rest_while_interrupts_are_off exports_for_vmlinux leaves_the_kernel_time_to_work \
	shows_the_kernel_in_top
