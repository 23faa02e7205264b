#!/bin/bash
# perf branch: exports give BOLT, LLVM and AutoFDO what their own converters do
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"

# The consumers run the perf on their PATH.
consume()
{
	PATH=$(dirname "$PERF_BRANCH_STOCK"):$PATH "$@" > log 2>&1 || fail "$*: $(tail log)"
}

# record exe|lib CC-FLAG...: records the workload, built as $binary, and exports each format.
record()
{
	# AutoFDO 0.19 reads no newer DWARF, and BOLT no function that gcc has split.
	local flags=(-gdwarf-4 -fno-reorder-blocks-and-partition "${@:2}") program

	need_soft_source
	need_stock_perf
	need "llvm-config$llvm_suffix" "llvm-bolt$llvm_suffix" create_gcov objdump readelf python3
	[[ $* != *lld* ]] || need ld.lld
	llvm=$("llvm-config$llvm_suffix" --bindir)
	if [ "$1" = lib ]; then
		binary=$PWD/libmix.so
		cp "$(workload export_mix -DLIBRARY -shared -fPIC "${flags[@]}")" "$binary"
		program=$(workload export_mix -DCALLER "$binary")
	else
		binary=$(workload export_mix "${flags[@]}")
		program=$binary
	fi
	perf branch record --source soft -F 4000 -- "$program" 2000000 > log 2>&1 ||
		fail "$(cat log)"
	export_each perf.data
}

export_each()
{
	local format

	for format in bolt llvm autofdo; do
		perf branch export -i "$1" --format $format --binary "$binary" -o "ours.$format" \
			2> "$format.err"
	done
}

# The consumers know nothing of a burst's head and tail. This marks the samples as
# snapshots from hardware, which have neither, and whose entries need no clean-up.
export_entries_alone()
{
	python3 -c 'import sys; sys.stdout.buffer.write(
sys.stdin.buffer.read().replace(b"\1\0\x20\0" b"1RBP", b"\2\0\0\0" b"1RBP"))' \
		< perf.data > entries.data
	export_each entries.data
}

# Each branch is one that objdump shows, and no range passes a jump or a return.
check_addresses()
{
	python3 - "$binary" <<'EOF'
import re, subprocess, sys
def run(*command):
    return subprocess.check_output([*command, sys.argv[1]], text=True)
code = {int(at, 16): re.sub(r"^(bnd|notrack|repz) ", "", text) for at, text in
        re.findall(r"(?m)^ *(\w+):\t(.*)", run("objdump", "-d", "--no-show-raw-insn"))}
loads = re.findall(r"LOAD +\w+ (\w+) \w+ \w+ \w+ (...)", run("readelf", "-lW"))
text = next(int(at, 16) for at, flags in loads if "E" in flags)
first = int(loads[0][0], 16)
for name, base, branch, span in (("bolt", 0, r"B (\w+) (\w+)", r"[Ff] (\w+) (\w+)"),
                                 ("llvm", text & ~0xfff, r"(\w+)->(\w+)", r"(\w+)-(\w+)"),
                                 ("autofdo", first, r"(\w+)->(\w+)", r"(\w+)-(\w+)")):
    def pairs(pattern):
        found = re.findall("(?m)^" + pattern, open("ours." + name).read())
        assert len(found) > 20, name
        return [[(int(at, 16) + base) % 2**64 for at in pair] for pair in found]
    for source, target in pairs(branch):
        assert target == 0 or target in code, (name, hex(target))
        if source > 1:
            kind, _, operand = code[source].partition(" ")
            assert re.match("j|call|ret", kind), (name, code[source])
            direct = re.match(r" *(\w+) <", operand)
            assert not direct or int(direct[1], 16) == target, (name, code[source])
    for start, end in pairs(span):
        assert start in code and end in code, (name, hex(start))
        assert not any(re.match("jmp|call|ret", code.get(at, "")) for at in range(start, end))
EOF
}

run_perf2bolt()
{
	consume "$llvm/perf2bolt" "$binary" --pa -p ours.bolt -o ours.fdata
	expect_match choose ours.fdata
}

same_as_perf2bolt()
{
	run_perf2bolt
	consume "$llvm/perf2bolt" "$binary" -p perf.data -o theirs.fdata
	diff <(sort ours.fdata) <(sort theirs.fdata) || fail "BOLT's profiles differ"
}

# llvm-profgen takes a first sample with no entries for a call stack, and then finds no samples.
same_as_profgen()
{
	"$PERF_BRANCH_STOCK" script --show-mmap-events -F ip,brstack | awk 'NF > 1' > script.txt
	consume "$llvm/llvm-profgen" --binary "$binary" --unsymbolized-profile ours.llvm \
		--format text -o ours.prof
	consume "$llvm/llvm-profgen" --binary "$binary" --perfscript script.txt --format text \
		-o theirs.prof
	expect_match '^choose:[1-9]' ours.prof
	diff ours.prof theirs.prof || fail "LLVM's profiles differ"
}

same_as_create_gcov()
{
	consume create_gcov --binary="$binary" --profiler=text --profile=ours.autofdo \
		--gcov=ours.afdo
	consume create_gcov --binary="$binary" --profile=perf.data --gcov=theirs.afdo
	expect_match choose ours.afdo
	cmp ours.afdo theirs.afdo || fail "AutoFDO's profiles differ"
}

# layout CONSUMERS RECORD-ARG...: CONSUMERS are those whose own reading of this layout is right.
layout()
{
	local consumer

	record "${@:2}"
	check_addresses
	export_entries_alone
	for consumer in $1; do
		"same_as_$consumer"
	done
}

all="perf2bolt profgen create_gcov"

ld_fixed()
{
	layout "$all" exe -no-pie
}

ld_pie()
{
	layout "$all" exe -pie -fPIE
}

ld_pie_one_segment()
{
	layout "$all" exe -pie -fPIE -Wl,-z,noseparate-code
}

ld_pie_huge_alignment()
{
	layout "$all" exe -pie -fPIE -Wl,-z,max-page-size=0x200000
}

ld_library()
{
	layout "$all" lib
}

# AutoFDO takes file offsets for addresses, and lld by default lays those out differently.
lld_fixed()
{
	layout "perf2bolt profgen" exe -no-pie -fuse-ld=lld
}

# The code shares its first page with the headers, and perf2bolt 19 then finds no branch in it.
lld_pie()
{
	layout profgen exe -pie -fPIE -fuse-ld=lld
	run_perf2bolt
}

lld_pie_separate_code()
{
	layout "$all" exe -pie -fPIE -fuse-ld=lld -Wl,-z,separate-code,-z,max-page-size=0x10000
}

lld_library()
{
	layout profgen lib -fuse-ld=lld
	run_perf2bolt
}

function_with_no_size()
{
	layout perf2bolt exe -DSIZELESS
	expect_match ' sizeless/1 .* sizeless/1 ' theirs.fdata
}

# The commands that export prints run as they stand, and their results work.
next_commands()
{
	local format

	need "clang$llvm_suffix"
	record exe -Wl,--emit-relocs
	for format in bolt llvm autofdo; do
		consume bash -c "$(grep -A1 '^Next' "$format.err" | tail -n 1)"
	done
	expect_eq "the optimised program" "$(./export_mix.bolted 1000)" "$("$binary" 1000)"
	expect_match choose export_mix.afdo
	"clang$llvm_suffix" -O2 -g -fprofile-sample-use=export_mix.prof -S -emit-llvm -o mix.ll \
		"$tests_dir/branch/workloads/export_mix.c"
	expect_match 'function_entry_count", i64 [1-9]' mix.ll
}

run_cases ld_fixed ld_pie ld_pie_one_segment ld_pie_huge_alignment ld_library lld_fixed lld_pie \
	lld_pie_separate_code lld_library function_with_no_size next_commands
