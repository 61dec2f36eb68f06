# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guests' kernels. Needs common.sh and apt.sh.
#
# A kernel is a cache directory that holds:
#   vmlinuz       the kernel as it is shipped
#   vmlinux       the same uncompressed, where QEMU can boot that
#   build/        the tree to build modules against
#   make-args     what to tell that tree's make, one argument a line
#   lib/modules/  the few stock modules that guests use

# get_kernel_directory NAME ARCH
get_kernel_directory() {
	case $1 in
	6.1) get_cached_directory "linux-$1-$2" unpack_kernel bookworm "$2" "$2" ;;
	6.12) get_cached_directory "linux-$1-$2" unpack_kernel bookworm "$2" "6.12-$2" ;;
	latest) get_cached_directory "linux-$1-$2" unpack_kernel trixie-backports "$2" "$2" ;;
	rt) get_cached_directory "linux-$1-$2" unpack_kernel bookworm "$2" "rt-$2" ;;
	debug) get_cached_directory linux-debug build_debug_kernel "$(compute_digest <"${root:?}/tests/vm/guest/debug.config")" ;;
	esac
}

# kernel_packages SUITE ARCH FLAVOUR: what the meta-packages stand for today.
# Point releases leave the archive, so none is named here.
kernel_packages() {
	local release=()

	[[ $1 != *-backports ]] || release=(-t "$1")
	apt_closure "$1" "$2" "${release[@]}" "linux-image-$3" "linux-headers-$3" |
		grep -E '^linux-(image|binary|modules|base|headers|kbuild)-[0-9]'
}

# unpack_kernel DIR SUITE ARCH FLAVOUR
unpack_kernel() {
	local dir=$1 suite=$2 arch=$3 files=$1/files list packages headers

	list=$(kernel_packages "${@:2}")
	mapfile -t packages < <(grep -v ^linux-kbuild <<<"$list")
	mkdir -p "$files/usr/lib"
	ln -s usr/lib "$files/lib"
	apt_unpack "$suite" "$arch" "$files" "${packages[@]}"
	# Kbuild's own programs run on the host, whatever the guest is.
	apt_unpack "$suite" amd64 "$files" "$(grep ^linux-kbuild <<<"$list")"

	headers=$(echo "$files"/usr/src/linux-headers-*-"$arch")
	sed -i "s|/usr/src/|$files&|" "$headers/Makefile"
	sed -i '/^override CROSS_COMPILE =/d' "$headers/.kernelvariables"
	ln -s "$headers" "$dir/build"
	kernel_make_args "$suite" "$arch" "$files" >"$dir/make-args"

	cp "$(find "$files" -type f -name 'vmlinuz*' -print -quit)" "$dir/vmlinuz"
	[[ $arch != amd64 ]] || extract_vmlinux "$dir/vmlinuz" >"$dir/vmlinux"
	keep_modules "$files" "$dir" "$arch"
	rm -rf "${files:?}"/{boot,usr/lib/modules,usr/lib/linux-image-*,usr/share} "$headers/vmlinux"
}

# kernel_make_args SUITE ARCH FILES
kernel_make_args() {
	local triplet=x86_64-linux-gnu toolchain

	# Modules get no BTF, so pahole's version does not matter.
	printf '%s\n' CONFIG_DEBUG_INFO_BTF_MODULES= "PAHOLE_VERSION=\$(CONFIG_PAHOLE_VERSION)"
	if [[ $2 == arm64 ]]; then
		triplet=aarch64-linux-gnu
		echo ARCH=arm64
	fi
	if [[ $1 == bookworm ]]; then
		echo "CROSS_COMPILE=$triplet-"
	else
		toolchain=$(get_cached_directory "gcc-trixie-$2" unpack_toolchain "$triplet")
		relink_programs "$toolchain" "$3"/usr/lib/linux-kbuild-*
		echo "CROSS_COMPILE=$toolchain/usr/bin/$triplet-"
	fi
}

# unpack_toolchain DIR TRIPLET: trixie's compiler, and what its Kbuild programs need.
unpack_toolchain() {
	local list packages

	list=$(apt_closure trixie-backports amd64 "gcc-14-${2//_/-}" libelf1t64 libdw1t64 libssl3t64)
	mapfile -t packages <<<"$list"
	apt_unpack trixie-backports amd64 "$1" "${packages[@]}"
	relink_programs "$1" "$1"/usr/{bin,libexec}
	# Else the compiler would find the host's older assembler.
	ln -s "$1/usr/bin/$2-as" "$(echo "$1"/usr/libexec/gcc*/"$2"/14)/as"
}

# relink_programs ROOT DIR...: make the programs there run on ROOT's newer C library.
# Unlike a chroot, this needs no privileges.
relink_programs() {
	local lib=$1/usr/lib/x86_64-linux-gnu program

	while read -r program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --set-interpreter "$lib/ld-linux-x86-64.so.2" "$program"
		patchelf --force-rpath --set-rpath "$lib" "$program"
	done < <(find "${@:2}" -type f -executable)
}

# extract_vmlinux BZIMAGE: decompressing in the guest would take most of its boot.
extract_vmlinux() {
	local sectors offset length

	# The x86 boot protocol's setup_sects, payload_offset and payload_length
	sectors=$(od -An -tu1 -j$((0x1f1)) -N1 "$1")
	read -r offset length < <(od -An -tu4 -j$((0x248)) -N8 "$1")
	# The payload is xz or zstd, and ends in four bytes of size.
	dd if="$1" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
		count=$((length - 4)) bs=1M status=none | zstd -dc
}

# keep_modules FROM TO ARCH. Signatures and BTF go, since checking them takes
# the guest a second.
keep_modules() {
	local release module copy objcopy=objcopy

	[[ $3 == amd64 ]] || objcopy=aarch64-linux-gnu-objcopy
	release=$(ls "$1/lib/modules")
	depmod -b "$1" "$release"
	mkdir -p "$2/lib/modules/$release"
	cp "$1/lib/modules/$release"/modules.{order,builtin*} "$2/lib/modules/$release"
	while read -r module; do
		copy=$2/lib/modules/$release/${module##*/}
		cp "$module" "$copy"
		[[ $copy != *.xz ]] || unxz "$copy"
		"$objcopy" --remove-section .BTF --remove-section .BTF.base "${copy%.xz}"
	done < <(modprobe -d "$1" -S "$release" -qa --show-depends virtio_pci virtio_console kvm msr |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	depmod -b "$2" "$release"
}

# get_kernel_source: print a directory that holds Debian's 6.1 source as linux.tar.xz,
# and the files from it that the tests and linters use.
get_kernel_source() {
	get_cached_directory linux-source unpack_source
}

unpack_source() {
	apt_unpack bookworm amd64 "$1" linux-source-6.1
	mv "$1/usr/src/linux-source-6.1.tar.xz" "$1/linux.tar.xz"
	rm -r "${1:?}/usr"
	tar -xf "$1/linux.tar.xz" -C "$1" --strip-components=1 --wildcards --no-wildcards-match-slash \
		'*/scripts/'{checkpatch.pl,spelling.txt,const_structs.checkpatch} \
		'*/tools/testing/selftests/kselftest*.h'
}

# build_debug_kernel DIR KEY
build_debug_kernel() {
	local source config=$root/tests/vm/guest/debug.config
	# Debian's compiler for this kernel, whatever "gcc" is
	local -x CROSS_COMPILE=x86_64-linux-gnu-

	source=$(get_kernel_source)
	mkdir "$1/build"
	tar -xf "$source/linux.tar.xz" -C "$1/build" --strip-components=1
	run_quietly make -C "$1/build" KCONFIG_ALLCONFIG="$config" allnoconfig
	if grep ^CONFIG "$config" | grep -vxFf "$1/build/.config"; then
		die "the kernel did not take the options above"
	fi
	run_heavy_build make -s -C "$1/build" -j"$(nproc)" bzImage modules
	make -s -C "$1/build" INSTALL_MOD_PATH="$1" modules_install
	rm "$1"/lib/modules/*/{build,source}
	# Under KASAN, Linux 6.1 cannot be booted from vmlinux.
	cp "$1/build/arch/x86/boot/bzImage" "$1/vmlinuz"
	make -s -C "$1/build" clean
	# Without UBSAN_SANITIZE_ALL, which slows build and boot, only our modules get UBSAN.
	printf '%s\n' UBSAN_SANITIZE=y "CROSS_COMPILE=$CROSS_COMPILE" >"$1/make-args"
}
