# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Builds of the checkout for a guest. Needs common.sh, apt.sh and kernel.sh.

# A calling make must not hand its variables and job server to these builds.
unset MAKEFLAGS MFLAGS MAKELEVEL

# The directories with a Kbuild file, other than the top one, whose modules go to guests
extra_module_dirs=(tests/vm/guest/modules tests/modules module/examples)

# get_sysroot ARCH: print the root that holds the guest's libraries, busybox and perf.
get_sysroot() {
	if [[ $1 == arm64 ]]; then
		# shellcheck disable=SC2046 # one word a package
		get_cached_directory sysroot-arm64 unpack_sysroot $(grep -v '^#' "${root:?}/tests/vm/guest/packages.arm64")
	fi
}

unpack_sysroot() {
	local list packages link

	list=$(apt_closure bookworm arm64 "${@:2}")
	mapfile -t packages <<<"$list"
	apt_unpack bookworm arm64 "$1" "${packages[@]}"
	find "$1" -lname '/*' | while read -r link; do
		ln -sfn "$1$(readlink "$link")" "$link"
	done
}

# build_user ARCH: the CLI, workloads and selftests. Prints their directory.
build_user() {
	local dir=build source sys libgcc args=()

	source=$(get_kernel_source)
	if [[ $1 == arm64 ]]; then
		dir=build/arm64
		sys=$(get_sysroot arm64)
		# Debian 12's cross GCC is too old for C23. Workloads use attributes that only GCC has,
		# and clang warns about the comparisons in kselftest's macros.
		libgcc=$(aarch64-linux-gnu-gcc -print-libgcc-file-name)
		args=(CC="clang-22 --target=aarch64-linux-gnu --sysroot=$sys \
--gcc-install-dir=${libgcc%/*} -Wno-unknown-attributes -Wno-error=sign-compare"
			PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$sys \
PKG_CONFIG_LIBDIR=$sys/usr/lib/aarch64-linux-gnu/pkgconfig:$sys/usr/share/pkgconfig pkg-config")
	fi
	make -s -C "$root" -j"$(nproc)" guest B="$dir" \
		KSELFTEST="$source/tools/testing/selftests" "${args[@]}" >&2
	echo "$root/$dir"
}

# build_modules KERNEL_DIR OUT
#
# Linux 6.1 can only build a module beside its source, so OUT mirrors the
# sources with links and each kernel's objects stay apart.
build_modules() (
	local kernel=$1 out=$2 stamp=$2/.built-${1##*/} sources=() args dir

	cd "$root" || exit
	for dir in Kbuild module include "${extra_module_dirs[@]}"; do
		[[ ! -e $dir ]] || sources+=("$dir")
	done
	! is_unchanged "$stamp" "${sources[@]}" || return 0

	mkdir -p "$out"
	touch "$out/.started"
	# Kbuild would not notice that the checksums in KBUILD_EXTRA_SYMBOLS have changed.
	find "$out" \( -xtype l -o -name '*.ko' -o -name Module.symvers -o -name '.built-*' \) -delete
	find "${sources[@]}" -type f \( -name Kbuild -o -name '*.[chS]' -o -name '*.sh' \) \
		! -name '*.mod.c' | while read -r file; do
		[[ -L $out/$file ]] || { mkdir -p "$(dirname "$out/$file")" && ln -s "$root/$file" "$out/$file"; }
	done

	mapfile -t args <"$kernel/make-args"
	args+=(-s -C "$kernel/build" -j"$(nproc)" W=1 KCFLAGS=-Werror)
	make "${args[@]}" M="$out" modules >&2
	args+=(KBUILD_EXTRA_SYMBOLS="$out/Module.symvers")
	for dir in "${extra_module_dirs[@]}"; do
		[[ ! -e $dir/Kbuild ]] || make "${args[@]}" M="$out/$dir" modules >&2
	done
	mv "$out/.started" "$stamp"
)

# get_module_directory KERNEL ARCH: where the modules for that kernel are built.
get_module_directory() {
	if [[ $2 == amd64 ]]; then
		echo "$root/build/module/$1"
	else
		echo "$root/build/module/$1-$2"
	fi
}
