#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Usage: graft.sh DIR
# Keeps in DIR perf's part of $KERNEL_SRC, with the lines of graft.txt inserted
# and the overlay's files linked in. Whatever is up to date keeps its time, so
# that rebuilds are incremental.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
dest=$1
source=${KERNEL_SRC:-/usr/src/linux-source-6.12.tar.xz}
table=${GRAFT_TABLE:-$top/scripts/graft.txt}

# Needed besides perf's MANIFEST: the version, and what make lint runs.
extras=(Makefile scripts/checkpatch.pl scripts/spelling.txt scripts/const_structs.checkpatch)

die()
{
	echo "Error: $*" >&2
	exit 1
}

# Copies the files that perf builds from out of the tree $1.
copy_perf()
{
	local manifest=$1/tools/perf/MANIFEST

	[ -f "$manifest" ] || die "$source has no tools/perf. Set KERNEL_SRC to Linux 6.12.y."
	# shellcheck disable=SC2046 # One entry of the manifest is a glob.
	(cd "$1" && tar -cf - $(cat "$manifest") "${extras[@]}") | tar -xf - -C "$dest"
}

unpack()
{
	local version

	echo "  UNPACK  $source"
	rm -rf "$dest" "$dest.all" "$(dirname "$dest")/obj"
	mkdir -p "$dest"
	if [ -d "$source" ]; then
		copy_perf "$source"
	else
		mkdir "$dest.all"
		tar -xf "$source" -C "$dest.all" --strip-components=1 --no-same-owner \
			--wildcards --no-wildcards-match-slash '*/Makefile' '*/tools' '*/scripts' \
			'*/kernel/bpf' '*/arch/arm64/tools' '*/arch/*/include/uapi'
		copy_perf "$dest.all"
		rm -rf "$dest.all"
	fi
	version=$(awk '/^(VERSION|PATCHLEVEL|SUBLEVEL) = / { printf "%s%s", dot, $3; dot = "." }' \
		"$dest/Makefile")
	[[ $version = 6.12.* ]] || die "$source is Linux $version. Set KERNEL_SRC to Linux 6.12.y."
	rm "$dest/Makefile"
	echo "#define PERF_VERSION \"$version\"" > "$dest/PERF-VERSION-FILE"
}

# Applies the table to a pristine copy of perf's file $1.
graft_file()
{
	local path=$dest/tools/perf/$1 pristine=$dest/pristine/$1 file anchor line matches

	[ -f "$pristine" ] || install -D -p -m 644 "$path" "$pristine"
	cp "$pristine" "$path.new"
	while IFS='|' read -r file anchor line; do
		[ "$file" = "$1" ] || continue
		if [ -z "$anchor" ]; then
			echo "$line" >> "$path.new"
			continue
		fi
		matches=$(grep -cE -- "$anchor" "$path.new" || true)
		[ "$matches" = 1 ] ||
			die "graft anchor '$anchor' matches $matches lines of $1, not one." \
			    "Check KERNEL_SRC, or update scripts/graft.txt."
		sed -i -E "/$anchor/r /dev/stdin" "$path.new" <<< "$line"
	done < "$table"
	if cmp -s "$path.new" "$path"; then
		rm "$path.new"
	else
		mv "$path.new" "$path"
	fi
}

[ -e "$source" ] || die "$source is missing. Run 'make run', or set KERNEL_SRC to Linux 6.12.y."
source=$(realpath "$source")
stamp="$source $(stat -c '%s %Y' "$source")"
if [ "$(cat "$dest/.source" 2>/dev/null)" != "$stamp" ]; then
	unpack
	echo "$stamp" > "$dest/.source"
fi

for name in $(grep -v '^#' "$table" | cut -d'|' -f1 | sort -u); do
	graft_file "$name"
done

cp -rsf "$top/tools/perf" "$dest/tools/"
find "$dest/tools/perf" -xtype l -lname '/*' -delete
