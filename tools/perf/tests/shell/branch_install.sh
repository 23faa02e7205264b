#!/bin/bash
# perf branch: the build, the package and the patch
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"

top=$(realpath "$tests_dir/../../..")
src=${PERF_BRANCH_TREE:-$top/build}/src

need_overlay()
{
	[ -f "$top/scripts/graft.txt" ] || skip "this is not the overlay's own checkout"
}

in_overlay()
{
	need_overlay
	make -C "$top" "$@" > make.log 2>&1 || fail "make $*: $(tail -n 20 make.log)"
}

the_distributions_perf_gains_the_command()
{
	local command man1=root/opt/pb/share/man/man1

	need_stock_perf
	need_soft_source
	in_overlay install prefix=/opt/pb DESTDIR="$PWD/root"
	expect_eq files "$(find root -type f ! -path "$man1/perf-branch-*.1" | sort | xargs)" \
		"$(echo root/opt/pb/{bin/perf-branch,lib/systemd/system/perf-branch.service} \
			root/opt/pb/share/{bash-completion/completions/perf-branch,man/man1/perf-branch.1} \
			root/opt/pb/share/perf-branch/{merge.sql,spark-merge.py})"

	PATH=$PWD/root/opt/pb/bin:/usr/bin:/bin "$PERF_BRANCH_STOCK" branch record -q -- \
		"$(workload three_to_one)" 50000000
	PATH=$PWD/root/opt/pb/bin:/usr/bin:/bin "$PERF_BRANCH_STOCK" branch report > report.txt
	expect_match 'dispatch.*often' report.txt

	# The manual has every command and long option, and every page that it refers to.
	sed 's/\\-/-/g' $man1/*.1 > manual.txt
	grep -oP 'perf-branch-[a-z]+(?=\\fR\(1\))' manual.txt | sort -u > pages.txt
	expect_eq pages "$(xargs < pages.txt)" "$(basename -s .1 $man1/perf-branch-*.1 | sort | xargs)"
	for command in $(perf branch --list-cmds); do
		expect_match "^perf-branch-$command\$" pages.txt
		for option in $(perf branch "$command" --list-opts || true); do
			grep -qF -- "$option" manual.txt || fail "no $command $option in the man page"
		done
	done

	in_overlay uninstall prefix=/opt/pb DESTDIR="$PWD/root"
	expect_eq "files left" "$(find root -type f)" ""
}

# completions WORD...
completions()
{
	local COMP_WORDS=(perf-branch "$@") COMP_CWORD=$# COMPREPLY

	trap - ERR
	_perf_branch ./perf-branch "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

bash_completes()
{
	need_overlay
	# shellcheck source=../../perf-branch-completion.sh
	. "$top/tools/perf/perf-branch-completion.sh"
	ln -s "$(command -v perf)" perf-branch
	expect_eq commands "$(completions re)" "record report"
	expect_eq options "$(completions record --dur)" --duration
	expect_eq "a reader's options" "$(completions diff --ev)" --event
	expect_eq values "$(completions export --format b)" bolt
	expect_eq "the command's own options" "$(completions record -- ls --dur)" ""
}

the_package_works()
{
	local deb

	need dpkg-deb dpkg-shlibdeps
	in_overlay deb
	deb=$(echo "$top"/build/perf-branch_*.deb)
	dpkg-deb -f "$deb" Depends > depends.txt
	expect_match 'libzydis' depends.txt
	dpkg-deb -x "$deb" root
	root/usr/bin/perf-branch probe --json > probe.json
	expect_match '"sources"' probe.json
	zgrep -q 'SOFTWARE SOURCE' root/usr/share/man/man1/perf-branch-record.1.gz
	expect_eq "units, and links that would enable them" "$(find root -name '*.service')" \
		root/usr/lib/systemd/system/perf-branch.service
}

the_patch_makes_the_grafted_tree()
{
	local file

	need patch git
	in_overlay patch
	mkdir tools
	cp -r "$src/pristine" tools/perf
	patch -s -p1 < "$top/build/perf-branch.patch"
	for file in $(cd tools/perf && find . -type f); do
		cmp "tools/perf/$file" "$src/tools/perf/$file"
	done
	[ -x tools/perf/tests/shell/branch_record.sh ] || fail "the tests cannot be run"
	expect_match cmd_branch tools/perf/perf.c
}

a_doubtful_anchor_fails_the_build()
{
	local anchor

	need_overlay
	mkdir -p src/tools/perf
	cp "$src/.source" src
	cp "$src/pristine/builtin.h" src/tools/perf
	for anchor in '^int cmd_' '^no such line'; do
		echo "builtin.h|$anchor|int cmd_branch(void);" > table
		GRAFT_TABLE=table expect_error 'matches [0-9]+ lines of builtin.h' \
			"$top/scripts/graft.sh" "$PWD/src"
	done
	cmp src/tools/perf/builtin.h "$src/pristine/builtin.h"
}

slow the_distributions_perf_gains_the_command the_package_works the_patch_makes_the_grafted_tree
run_cases the_distributions_perf_gains_the_command bash_completes the_package_works \
	the_patch_makes_the_grafted_tree a_doubtful_anchor_fails_the_build
