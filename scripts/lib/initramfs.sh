# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guest's files. Needs common.sh, apt.sh, kernel.sh and build.sh.
#
# The kernel unpacks concatenated archives in turn, so there are three, each
# remade only when it changes: the base, the checkout's build, and the job.

# pack_archive DIR: an archive of DIR, with links replaced by what they point at.
pack_archive() (
	cd "$1" || exit
	find -L . | cpio --quiet --create --format=newc --dereference --reproducible --owner=0:0
)

# list_lazy_libraries FILE: the libraries that a program built on libpmuskid loads with dlopen().
list_lazy_libraries() {
	{ grep -aoE 'lib(pfm|capstone|deflate)\.so\.[0-9]+' -- "$1" || true; } | sort -u | xargs
}

# list_libraries ARCH FILE...: the paths in the guest of the shared libraries they need.
list_libraries() {
	local sys loader=/lib64/ld-linux-x86-64.so.2 run=() file

	sys=$(get_sysroot "$1")
	if [[ $1 == arm64 ]]; then
		loader=/lib/ld-linux-aarch64.so.1
		run=(qemu-aarch64 -L "$sys")
	fi
	echo "$loader"
	for file in "${@:2}"; do
		# Only for programs that this loader would start: a static one crashes it.
		[[ $(readelf -l -- "$file" 2>/dev/null) != *"$loader"* ]] ||
			"${run[@]}" "$sys$loader" --preload "$(list_lazy_libraries "$file")" \
				--list "$(realpath -- "$file")"
	done | sed -n "s|.* => \($sys\)\?\(/.*\) (0x.*|\2|p" | sort -u
}

# stage_libraries ARCH DIR SKIP_LIST FILE...: link into DIR the libraries that
# the files need, except those listed.
stage_libraries() {
	local sys library target

	sys=$(get_sysroot "$1")
	list_libraries "$1" "${@:4}" | { grep -vxFf "$3" || true; } | while read -r library; do
		# The guest has no ld.so.cache, so its loader searches only the default directories.
		[[ $library == ?(/usr)/lib?(64)/* ]] && target=$library || target=/usr/lib/${library##*/}
		mkdir -p "$2${target%/*}"
		ln -sf "$sys$library" "$2$target"
	done
}

# get_base_archive KERNEL_DIR ARCH: print a directory with base.cpio, and the list
# of the libraries in it.
get_base_archive() {
	local sys

	sys=$(get_sysroot "$2")
	# Libraries are part of the key: an upgrade on the host changes what programs link to.
	get_cached_directory "base-$2" make_base "$1" "$2" "$sys" \
		"$(stat -Lc %Y "$sys/usr/bin/perf" "$sys"/lib/*-linux-gnu/libc.so.6)" \
		"$(declare -f stage_libraries)"
}

make_base() {
	local tree=$1/tree

	mkdir -p "$tree"/{bin,sbin,usr/bin,usr/sbin,lib,etc,dev,proc,sys,run,tmp,root}
	chmod 1777 "$tree/tmp"
	ln -s "$4/bin/busybox" "$tree/bin/"
	ln -s "$4/usr/bin/perf" "$tree/usr/bin/"
	cp -r "$2/lib/modules" "$tree/lib/"
	printf '%s\n' root:x:0:0::/root:/bin/sh user:x:1000:1000::/tmp:/bin/sh \
		other:x:1001:1001::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$tree/etc/passwd"
	printf '%s\n' root:x:0: user:x:1000: other:x:1001: nogroup:x:65534: >"$tree/etc/group"
	list_libraries "$3" "$4/usr/bin/perf" >"$1/libraries"
	stage_libraries "$3" "$tree" /dev/null "$4/usr/bin/perf"
	pack_archive "$tree" >"$1/base.cpio"

	# busybox's names must stay links, so they are packed apart.
	rm -r "$tree"
	mkdir -p "$tree/bin"
	busybox --list | grep -vx busybox | xargs -I{} ln -s busybox "$tree/bin/{}"
	(cd "$tree" && find bin | cpio --quiet --create --format=newc --owner=0:0) >>"$1/base.cpio"
	rm -r "$tree"
}

# update_build_archive KERNEL_DIR ARCH BASE_DIR OUT: bring OUT/build.cpio up to date.
update_build_archive() {
	local out=$4 tree=$4/.tree user programs=() modules key file strip=strip

	user=$(build_user "$2")
	build_modules "$1" "$out"
	programs=("$user/pmuskid")
	[[ $2 != amd64 ]] || programs+=(/usr/bin/as)
	for file in "${root:?}"/tests/{programs,selftests}/*.c; do
		file=$user${file#"$root"}
		programs+=("${file%.c}")
	done
	mapfile -t modules < <(find "$out" -name '*.ko')

	key=$(stat -Lc '%n %y' "$3" "${BASH_SOURCE[0]}" "${programs[@]}" "${modules[@]}" | compute_digest)
	[[ ! -e $out/.packed-$key ]] || return 0

	rm -rf "$tree" "$out"/.packed-*
	mkdir -p "$tree"/{usr/bin,modules}
	[[ $2 == amd64 ]] || strip=aarch64-linux-gnu-strip
	for file in "${modules[@]}"; do
		"$strip" --strip-debug -o "$tree/modules/${file##*/}" "$file"
	done
	ln -s "${programs[@]}" "$tree/usr/bin/"
	stage_libraries "$2" "$tree" "$3/libraries" "${programs[@]}"
	pack_archive "$tree" >"$out/build.new"
	mv "$out/build.new" "$out/build.cpio"
	rm -r "$tree"
	touch "$out/.packed-$key"
}
