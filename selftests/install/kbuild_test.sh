#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The other ways to build: kbuild alone, and the tools without libpfm.

# shellcheck source=selftests/install/tap.sh
. "$(dirname "$0")/tap.sh"

# shellcheck source=selftests/vm/apt.sh
. selftests/vm/apt.sh

# builds_in_place KDIR [SETTING...]: from the files that DKMS gets, so that none
# is missing there.
builds_in_place()
{
	local copy

	copy=$(mktemp -d -p "$scratch")
	make -s install-dkms DESTDIR="$copy"
	cd "$copy"/usr/src/pmuctl-*
	make -C "$1" M="$PWD" KCFLAGS=-Werror "${@:2}"
	test -s pmuctl.ko
}

with_gcc()
{
	local kernel

	kernel=$(selftests/vm/kernel 6.1)
	builds_in_place "$kernel/build"
}

# A kernel's configuration fixes its compiler, and Debian's are gcc's.
prepare_for_clang()
{
	apt_unpack bookworm root linux-source-6.12
	tar -xf root/usr/src/linux-source-6.12.tar.xz --strip-components=1 \
		--exclude='*/drivers/*.[ch]' --exclude='*.dts*' --exclude='*.rst' --exclude='*.yaml'
	rm -r root
	make CC=clang tinyconfig
	cat "$1" >>.config
	make CC=clang olddefconfig modules_prepare
}

# That tree is only prepared, so it has no list of exported symbols.
with_clang()
{
	local config=$PWD/selftests/vm/configs/base.config tree

	tree=$(cache_entry clang-tree "$({ clang --version; cat "$config"; } | cache_key)" \
		prepare_for_clang "$config")
	builds_in_place "$tree" CC=clang KBUILD_MODPOST_WARN=1
	readelf -p .comment pmuctl.ko | grep clang
}

without_libpfm()
{
	make -s tools O="$scratch/out" LIBPFM=0 CFLAGS=-O0 WERROR=1
	test -z "$(strings "$scratch/out/lib/libpmuctl.so" | grep -E 'libpfm\.so|^pfm_')"
	"$scratch/out/bin/pmuctl" list --raw-dump | grep -w instructions
	test -z "$(readelf -d "$scratch/out/lib/libpmuctl.so" | grep NEEDED | grep -vE '\[(lib[cm]\.|ld-)')"
}

check "make -C KERNEL M=\$PWD, with gcc" with_gcc
check "make -C KERNEL M=\$PWD, with clang" with_clang
check "the tools build without libpfm, and the library then needs only libc" without_libpfm
finish
