#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Usage: guest-setup.sh SERIES
# Unpacks Debian's kernel of that series, builds the guest's modules and its
# initramfs, and prints the initramfs's path. The kernel lies beside it.
# Nothing is installed on the host.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
sources=$top/tools/testing/perf-branch/guest
series=$1
dir=${PERF_BRANCH_GUEST_CACHE:-$top/build/guest}/$series
apt_options=()

# What the guest needs to reach the host, in loading order. Some are built in.
drivers=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci
	 virtio_console netfs fscache 9pnet 9pnet_virtio 9p)

die()
{
	echo "Error: $*" >&2
	exit 1
}

# Fetches the newest kernel that the package index knows into the working directory.
download()
{
	local release parts

	# The generic flavour, because the cloud one has no 9p.
	release=$(apt-cache "${apt_options[@]}" pkgnames "linux-image-$series." |
		  sed -nE 's/^linux-image-([0-9.]+(-[0-9]+|\+[a-z0-9+]+)?-amd64)-unsigned$/\1/p' |
		  sort -V | tail -1)
	[ -n "$release" ] || return 1
	mapfile -t parts < <(apt-cache "${apt_options[@]}" depends "linux-headers-$release" |
			     grep -oE 'linux-(headers-.*-common|kbuild-.*)$' | sort -u)
	apt-get "${apt_options[@]}" -o APT::Sandbox::User="$(id -un)" download \
		"linux-image-$release-unsigned" "linux-headers-$release" "${parts[@]}"
}

# Updates a private copy of the package index, which needs no privilege.
update_index()
{
	mkdir -p lists/partial
	apt_options=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
	apt-get "${apt_options[@]}" -o APT::Sandbox::User="$(id -un)" update || true
}

# Under emulation, the kernel takes seconds to decompress itself.
decompress_kernel()
{
	local sectors offset length

	# Fields of the setup header: see Documentation/arch/x86/boot.rst.
	sectors=$(od -An -tu1 -j $((0x1f1)) -N1 vmlinuz)
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 vmlinuz)
	dd if=vmlinuz of=payload iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	xz -dc payload > vmlinux 2>/dev/null || zstd -qdc payload > vmlinux 2>/dev/null ||
		rm vmlinux
	rm payload
}

unpack_kernel()
{
	local deb driver path order=10

	echo "  FETCH   Linux $series for the test guest" >&2
	command -v apt-get >/dev/null || die "the guest's kernels come from Debian 12's apt-get."
	rm -rf root drivers debs initramfs-*
	mkdir root drivers debs
	(cd debs && { download || { update_index && download; }; }) > fetch.log 2>&1 ||
		die "cannot download Debian's Linux $series. See $dir/fetch.log."
	for deb in debs/linux-{headers,kbuild}-*.deb; do
		dpkg -x "$deb" root
	done
	sed -i "s| /usr/src/| $PWD/root/usr/src/|" root/usr/src/linux-headers-*-amd64/Makefile
	dpkg-deb --fsys-tarfile debs/linux-image-*.deb |
		tar -x -C root --wildcards './boot/vmlinuz-*' '*/kernel/drivers/virtio' \
			'*/virtio_console.ko*' '*/kernel/net/9p' '*/kernel/fs/9p' '*/kernel/fs/*cache*' \
			'*/kernel/fs/netfs' 2>> fetch.log || true
	mv root/boot/vmlinuz-* vmlinuz
	decompress_kernel
	for driver in "${drivers[@]}"; do
		path=$(find root -name "$driver.ko*")
		order=$((order + 1))
		[ -z "$path" ] || xz -dcf "$path" > "drivers/$order-$driver.ko"
	done
	rm -rf debs
	pwd > unpacked
}

# build_initramfs FILE
build_initramfs()
{
	echo "  BUILD   the modules of the Linux $series guest" >&2
	mkdir -p modules
	# By content, since checkouts that share the cache have times of their own.
	for source in "$sources"/*; do
		cmp -s "$source" "modules/${source##*/}" || cp "$source" modules/
	done
	# With no BTF for the modules, pahole is not needed.
	env -u MAKEFLAGS -u MAKELEVEL -u CLANG \
		make -j"$(nproc)" -C root/usr/src/linux-headers-*-amd64 M="$PWD/modules" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules > build.log 2>&1 ||
		die "cannot build the guest's modules:"$'\n'"$(tail -40 build.log)"

	rm -rf image
	mkdir -p image/{bin,dev,proc,sys,host,guest,modules}
	cp "$(command -v busybox)" image/bin/
	install -m 755 modules/init.sh image/init
	cp -r drivers image/
	cp modules/*.ko image/modules/
	strip --strip-debug image/modules/*.ko
	(cd image && find . | cpio --quiet -o -H newc -R 0:0) > initramfs.new
	find . -maxdepth 1 -name 'initramfs-*' -mtime +0 -delete
	mv initramfs.new "$1"
}

mkdir -p "$dir"
cd "$dir"
initramfs=$PWD/initramfs-$(cat "$sources"/* | md5sum | cut -c1-16).cpio
if [ ! -f "$initramfs" ]; then
	exec 9> lock
	flock 9
	# The headers hold their own path, so a folder that was moved starts again.
	[ "$(cat unpacked 2>/dev/null)" = "$PWD" ] || unpack_kernel
	[ -f "$initramfs" ] || build_initramfs "$initramfs"
fi
echo "$initramfs"
