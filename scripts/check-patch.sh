#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Applies build/perf-branch.patch to a clean $KERNEL_SRC, and checks that perf
# builds in its smaller forms and still passes the tests that it passed before.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
work=$top/build/check-patch
# perf's own suites that need no hardware and trace nothing but themselves.
suites=(import parse pmu expression dso hist thread map sample synthesi kmod bitmap
	demangle 'unit_number' mem2node 'time utils' jit 'api io' symbols util)

# build NAME [SETTING...]
build()
{
	echo "  BUILD   $*"
	mkdir -p "$work/$1"
	make -C "$work/linux/tools/perf" -j"$(nproc)" O="$work/$1" CLANG="${CLANG:-clang-19}" \
		PYTHON=/usr/bin/python3 NO_LIBPERL=1 NO_JVMTI=1 NO_LIBLLVM=1 NO_SHELLCHECK=1 \
		NO_JEVENTS=1 "${@:2}" > "$work/$1.log" 2>&1 || { tail -n 30 "$work/$1.log"; exit 1; }
}

# The shell suites trace the whole machine, and are left out by hiding their folder.
passed_tests()
{
	mv "$work/linux/tools/perf/tests/shell"{,.hidden}
	(cd "$work" && { "$work/full/perf" test "${suites[@]}" 2>&1 || true; }) |
		sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: Ok$/\1/p' | grep -v '^perf branch' | sort
	mv "$work/linux/tools/perf/tests/shell"{.hidden,}
}

rm -rf "$work"
mkdir -p "$work/linux"
if [ -d "$KERNEL_SRC" ]; then
	cp -a "$KERNEL_SRC/." "$work/linux"
else
	tar -xf "$KERNEL_SRC" -C "$work/linux" --strip-components=1 --exclude '*/drivers/*'
fi

# The stock tree needs the graft's one repair to build on Debian 12.
build full CFLAGS_jitdump.o='-include linux/string.h'
passed_tests > "$work/before.txt"
patch -s -p1 -d "$work/linux" < "$top/build/perf-branch.patch"
build full
passed_tests > "$work/after.txt"
grep -q python "$work/after.txt"
diff "$work/before.txt" "$work/after.txt"
echo "$(wc -l < "$work/after.txt") of perf's own tests pass, before and after"
"$work/full/perf" branch record -o "$work/perf.data" -- sh -c 'seq 2000000 | md5sum'

for setting in NO_ZYDIS NO_LIBBPF; do
	build full "$setting=1"
	"$work/full/perf" branch report -i "$work/perf.data" --top 1 2>/dev/null
	"$work/full/perf" branch record --source soft -o "$work/none.data" true 2>&1 |
		grep '^Error: this perf' || [ "${PIPESTATUS[1]}" = 0 ]
done

echo "  CHECK   checkpatch"
(cd "$work/linux" && scripts/checkpatch.pl --no-signoff --terse --show-types \
	--ignore "$(grep -v "^#" "$top/scripts/checkpatch-ignore.txt" | paste -sd,)" \
	--ignore FILE_PATH_CHANGES,SPDX_LICENSE_TAG,LONG_LINE_STRING "$top/build/perf-branch.patch")
rm -rf "$work"
