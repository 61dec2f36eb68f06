#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The module builds against a kernel tree that was configured with Clang.

load ../lib

@test "make module uses Clang for a Clang-built kernel, without a warning" {
	local source

	source=$(bash -c '. "$0/common.sh"; . "$0/apt.sh"; . "$0/kernel.sh"; get_kernel_source' "$ROOT/scripts/lib")
	PATH=$(dirname "$(realpath /usr/bin/clang-22)"):$PATH
	cd "$BATS_TEST_TMPDIR"
	mkdir linux checkout
	tar -xf "$source/linux.tar.xz" -C linux --strip-components=1 --exclude='*/drivers/*.[ch]'
	make -s -C linux -j"$(nproc)" CC=clang HOSTCC=clang defconfig modules_prepare
	cp -r "$ROOT"/{Makefile,Kbuild,module,include} checkout

	# The kernel itself is not compiled, so its symbols stay unresolved.
	make -s -C checkout -j"$(nproc)" module KDIR="$PWD/linux" KCFLAGS=-Werror KBUILD_MODPOST_WARN=1
	run -0 readelf -p .comment checkout/pmuskid.ko
	[[ $output == *'clang version'* && $output != *GCC* ]]
}
