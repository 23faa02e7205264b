#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Usage: deps.sh [--check] GROUP...
# Installs the missing packages of the groups in packages.txt. With --check,
# or away from Debian, it only names them.
set -eu

list=$(dirname "$0")/packages.txt
check_only=
if [ "${1:-}" = --check ]; then
	check_only=1
	shift
fi

# Prints the wanted lines of the list, less the group.
wanted()
{
	awk -v groups=" $* " -v source="${KERNEL_SRC:-}" '
		$2 ~ /^linux-source/ && source != "" && source !~ "^/usr/src/" $2 { next }
		index(groups, " " $1 " ") && !seen[$2]++ { sub(/^[^\t]*\t/, ""); print }' "$list"
}

if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
	if [ -z "$check_only" ]; then
		echo "This is not Debian 12, so nothing is installed. You need the equivalents of:"
		wanted "$@" | sed 's/^/    /'
	fi >&2
	exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
missing=$(wanted "$@" | awk 'NR == FNR { have[$1]; next } !($1 in have)' <(echo "$installed") -)
[ -n "$missing" ] || exit 0
mapfile -t packages < <(echo "$missing" | cut -f1)

{
	echo "Missing Debian packages:"
	echo "$missing" | sed 's/^/    /'
} >&2

sudo=()
[ "$(id -u)" = 0 ] || sudo=(sudo)
if [ -n "$check_only" ]; then
	echo "'make run' installs them. Trying to build without." >&2
	exit 0
fi
if [ "${#sudo[@]}" != 0 ] && ! command -v sudo >/dev/null; then
	echo "Error: installing needs root. As root, run: apt-get install ${packages[*]}" >&2
	exit 1
fi
"${sudo[@]}" apt-get update -qq
for package in "${packages[@]}"; do
	if [[ $package = linux-source-* ]] && ! apt-cache show "$package" > /dev/null 2>&1; then
		echo "Error: apt does not know $package, which is in the suite bookworm-security."
		echo "Add that suite to /etc/apt/sources.list, or set KERNEL_SRC to Linux 6.12.y."
		exit 1
	fi >&2
done
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get install -y -qq --no-install-recommends "${packages[@]}"
