#!/bin/bash
# perf branch: a filter keeps exactly the right hardware samples
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: 6.12 6.1

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_guest.sh
. "$(dirname "$0")/lib/branch_guest.sh"

# Prints N stacks with random lengths and flags, the same each time.
random_stacks()
{
	awk -v n="$1" 'function pick(words, parts) { return parts[1 + int(rand() * split(words, parts))] }
	BEGIN {
		srand(1)
		for (sample = 0; sample < n; sample++) {
			for (i = int(rand() * 33); i > 0; i--)
				printf "0x%x/0x%x/%s/%s/%s/%d/%s/- ", 4194304 + sample, 4194304 + i,
				       pick("P P P M"), pick("- - - X"), pick("- - - - - A"),
				       rand() * 100, pick("COND UNCOND IND CALL IND_CALL RET")
			print ""
		}
	}'
}

# matching ENTRY-CONDITION LEAST: passes on the stacks with that many such entries.
# The condition is awk's, with the fields of an entry in e[].
matching()
{
	awk -v least="$2" "{
		n = 0
		for (i = 1; i <= NF; i++) { split(\$i, e, \"/\"); n += ($1) }
		if (n >= least) print
	}"
}

# expect_kept FIRED WANTED: the recording and its account hold the stacks of the file WANTED.
expect_kept()
{
	local fired kept

	fired=$(wc -l < "$1")
	kept=$(wc -l < "$2")
	expect_range "samples that the case should keep" "$kept" 1 $((fired - 1))
	brstacks -f | diff - "$2"
	expect_account "$fired" "$kept"
}

expect_in_kernel()
{
	! grep '^Warning:' record.err || fail "the filter did not run in the kernel"
}

keeps_the_expected_set()
{
	need_vpmu
	random_stacks 300 > stacks
	record_fired stacks --filter 'any(mispred && type == ind_call && cycles > 50)'
	matching 'e[3] == "M" && e[7] == "IND_CALL" && e[6] > 50' 1 < stacks > wanted
	expect_kept stacks wanted
	expect_in_kernel
	perf report --stats > stats
	expect_match "LOST_SAMPLES \(BPF\) events: +$((300 - $(wc -l < wanted)))" stats

	record_fired stacks --filter 'count(in_tx && !abort) >= 4' --filter 'branches < 30'
	matching 'e[4] == "X" && e[5] != "A"' 4 < stacks | awk 'NF < 30' > wanted
	expect_kept stacks wanted
}

# Arm's BRBE gives an entry with one end where the other is at a level that is not recorded.
passes_over_half_records()
{
	local half='0x0/0x400010/M/-/-/0/ERET/- 0x400020/0x0/M/-/-/0/SYSCALL/- '

	need_vpmu
	{ echo "$half$(vpmu_stack 1)"; echo "$half$(vpmu_stack 3)"; } > stacks
	tail -1 stacks > wanted
	record_fired stacks --filter 'branches == 3 || any(from < 4096 || to < 4096)'
	expect_kept stacks wanted
	expect_in_kernel
}

sees_the_last_entry()
{
	local depth

	need_vpmu
	for depth in 16 32 64; do
		vpmu_reset "lbr$depth"
		{ vpmu_stack $((depth - 1)); vpmu_stack "$depth"; } > stacks
		record_fired stacks --filter "any(cycles == $depth)"
		tail -1 stacks > wanted
		expect_kept stacks wanted
		expect_in_kernel
	done
}

replays_real_stacks()
{
	local name

	need_vpmu lbr64
	need_corpus
	for name in autofdo-{propeller-sample1-skx,test-westmere,arm64-kernel} simpleperf-lbr \
		    quipper-{branch-4.14,spec-amd,raw-callgraph-branch-3.4}; do
		brstacks -fG -i "$PERF_BRANCH_CORPUS/$name.data" 2>/dev/null | head -150
	done > stacks
	expect_range "stacks in the corpus" "$(wc -l < stacks)" 500
	record_fired stacks --filter 'any(mispred) || count(cycles > 9) >= 2 || any(to in kernel)'
	awk '/\/M\/|\/0xffff[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]/ ||
	     gsub(/\/[1-9][0-9]+\//, "&") >= 2' stacks > wanted
	expect_kept stacks wanted
}

drops_the_first_small_periods()
{
	local program seen kept

	need_vpmu
	program=$(workload three_to_one -fomit-frame-pointer)
	perf branch record -F 4000 -- "$program" 100000
	expect_range "the first period, unfiltered" "$(perf script -F period | head -1 | xargs)" 1 1000

	vpmu_reset
	perf branch record --filter 'period > 1000' -- "$program" 10000000 2> record.err
	perf script -F period | sort -n > periods
	expect_range "the smallest period" "$(head -1 periods | xargs)" 1001
	seen=$(sed -nE 's/^Samples: ([0-9]+) seen.*/\1/p' record.err)
	# To time an interrupt, the recorder takes 25 or so of its own.
	expect_range "samples that the PMU took" "$(cat "$vpmu/samples")" "$seen" $((seen + 30))
	kept=$(wc -l < periods)
	expect_account "$seen" "$kept"
	expect_range "samples dropped" $((seen - kept)) 1 $((kept / 2))

	# And exactly, with periods that are known.
	vpmu_reset
	printf 'period=%s\n' 1 1 8 1000 1001 250000 > stacks
	record_fired stacks --filter 'period > 1000'
	expect_eq periods "$(perf script -F period | xargs)" "1001 250000"
}

large_pebs_does_not_bypass()
{
	need_vpmu
	vpmu_manual
	random_stacks 40 > stacks
	perf record -q -B -o stock.data -b -e cycles:pp -c 100003 -- "$(vpmu_firer stacks)"
	expect_range "samples of perf record that would pass BPF by" "$(cat "$vpmu/bypassed")" 20

	vpmu_reset
	record_fired stacks -e cycles:pp -c 100003 -g --filter 'branches > 16'
	expect_eq "samples that passed BPF by" "$(cat "$vpmu/bypassed")" 0
	brstacks -G | diff - <(awk 'NF > 16' stacks)
}

reads_sample_fields()
{
	# Memory operation: a load, and then a store.
	local load=0x2 store=0x4

	need_vpmu
	cat > stacks <<- EOF
	ip=0x1001 addr=0x5000 weight=90 data_src=$load
	ip=0x1002 addr=0x5000 weight=10 data_src=$load
	ip=0x1003 addr=0x5000 weight=90 data_src=$store
	ip=0x1004 addr=0x6000 weight=90 data_src=$load
	ip=0x2005 addr=0x5000 weight=90 data_src=$load
	ip=0x1006 addr=0x5008 weight=51 data_src=$load
	EOF
	record_fired stacks -e cycles:pp --filter 'weight > 50, mem_op == load, addr < 0x6000' \
		--filter 'ip < 0x2000 && comm == "cat" && uid == 0'
	expect_eq kept "$(perf script -F ip | xargs)" "1001 1006"
	expect_in_kernel
}

# The kernel works these out itself, and Linux 6.1 does so only after BPF has run.
reads_page_sizes_or_names_the_kernel()
{
	need_vpmu
	vpmu_manual
	printf '%s\n' '' ip=0x10 > stacks
	if [ "$PERF_BRANCH_GUEST" = 6.1 ]; then
		expect_error 'Linux 6\.3' perf branch record --filter 'code_pgsz > 0' true
		return
	fi
	record_fired stacks --filter 'code_pgsz > 0'
	expect_account 2 1
}

refuses_what_the_pmu_lacks()
{
	need_vpmu amd
	expect_error "'cycles'" perf branch record --filter 'any(cycles > 1)' true
	vpmu_profile brs
	expect_error "'mispred'" perf branch record --filter 'any(mispred)' true
	expect_error "'type'" perf branch record --filter 'any(type == call)' true
}

filters_in_user_space()
{
	need_vpmu
	vpmu_manual
	set_paranoid 2
	random_stacks 100 > stacks
	unprivileged perf branch record --filter 'any(mispred && type == ret)' \
		-- "$(vpmu_firer stacks)" 2> record.err
	expect_match '^Warning: .*user space' record.err
	matching 'e[3] == "M" && e[7] == "RET"' 1 < stacks > wanted
	expect_kept stacks wanted
}

shorten_kallsyms
slow sees_the_last_entry replays_real_stacks drops_the_first_small_periods \
	reads_page_sizes_or_names_the_kernel
on_every_kernel reads_sample_fields reads_page_sizes_or_names_the_kernel
run_cases keeps_the_expected_set passes_over_half_records sees_the_last_entry \
	replays_real_stacks drops_the_first_small_periods large_pebs_does_not_bypass \
	reads_sample_fields reads_page_sizes_or_names_the_kernel refuses_what_the_pmu_lacks \
	filters_in_user_space
