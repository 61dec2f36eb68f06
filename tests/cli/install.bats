#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# "make install", and what a user does with the installed files.

load ../lib

setup_file() {
	export STAGE="$BATS_FILE_TMPDIR/stage" PREFIX=/opt/lab
	run_make install DESTDIR="$STAGE"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

run_make() {
	flock "$ROOT/build/.lock" make -s -C "$ROOT" "$@"
}

run_staged_pkg_config() {
	PKG_CONFIG_SYSROOT_DIR=$STAGE PKG_CONFIG_LIBDIR=$STAGE$PREFIX/lib/pkgconfig pkg-config "$@" pmuskid
}

# complete_line WORD...: what completion offers for the last word.
complete_line() {
	# shellcheck disable=SC2016 # the inner shell's variables
	bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*; COMP_POINT=${#COMP_LINE}
		_pmuskid 2>/dev/null; echo "${COMPREPLY[*]}"' \
		"$STAGE$PREFIX/share/bash-completion/completions/pmuskid" "$@"
}

@test "install stays under DESTDIR and PREFIX, and uninstall leaves only others' files" {
	run_make install install-dkms DESTDIR="$PWD/a b"
	[ "$(cd 'a b' && echo ./*/*)" = './opt/lab ./usr/src' ]
	"a b$PREFIX/bin/pmuskid" --version
	touch "a b$PREFIX/bin/other"
	run_make uninstall uninstall-dkms DESTDIR="$PWD/a b"
	[ "$(find 'a b' ! -type d)" = "a b$PREFIX/bin/other" ]
}

@test "the CLI, pkg-config, DKMS and the packages agree on the version" {
	local version

	version=$(run_staged_pkg_config --modversion)
	[ "$(pmuskid --version)" = "pmuskid $version" ]
	grep -qx "PACKAGE_VERSION=\"$version\"" "$ROOT/dkms.conf"
	assert_contains "$(head -n 1 "$ROOT/debian/changelog")" "($version)"
}

@test "the library has a versioned soname and exports only its own names" {
	assert_contains "$(readelf -d "$STAGE$PREFIX/lib/libpmuskid.so")" 'soname: [libpmuskid.so.1]'
	run -0 nm -Dj --defined-only "$STAGE$PREFIX/lib/libpmuskid.so"
	run -1 grep -Ev '^(pmuskid_\w+@@)?PMUSKID_[0-9.]+$' <<<"$output"
}

@test "the library exports every function that its headers declare" {
	diff <(cat "$STAGE$PREFIX"/include/pmuskid/*.h | grep -zoP '\nPMUSKID_API [^(;]*?\Kpmuskid_\w+(?=\()' |
		tr '\0' '\n' | sort) <(nm -Dj --defined-only "$STAGE$PREFIX/lib/libpmuskid.so" | sed -n 's/@.*//p' | sort)
}

@test "each installed header compiles alone, as C and as C++" {
	local flags

	read -ra flags < <(run_staged_pkg_config --cflags)
	find "$STAGE" -name '*.h' -exec cc -x c -std=c11 -Wall -Werror -fsyntax-only "${flags[@]}" {} +
	find "$STAGE" -name '*.h' -exec c++ -x c++ -Wall -Werror -fsyntax-only "${flags[@]}" {} +
}

@test "the examples build outside the checkout through pkg-config, as C and as C++" {
	local flags example

	read -ra flags < <(run_staged_pkg_config --cflags --libs)
	cp "$ROOT"/userspace/examples/*.c .
	for example in *.c; do
		cc -Wall -Werror -o from-c "$example" "${flags[@]}"
		c++ -Wall -Werror -o from-c++ -x c++ "$example" "${flags[@]}"
		run -0 env LD_LIBRARY_PATH="$STAGE$PREFIX/lib" ldd from-c from-c++
		[ "$(grep -c "=> $STAGE$PREFIX/lib/libpmuskid.so.1" <<<"$output")" = 2 ]
	done
}

@test "every command has a man page that names each of its options" {
	local command option page commands missing=()

	export MANPATH=$STAGE$PREFIX/share/man MANWIDTH=1000 LC_ALL=C
	man -w pmuskid
	read -ra commands < <(complete_line pmuskid '')
	((${#commands[@]}))
	for command in "${commands[@]}"; do
		page=$(man "pmuskid-$command")
		for option in $(complete_line pmuskid "$command" --); do
			[[ $option == --help || $page == *"$option"* ]] || missing+=("$command $option")
		done
	done
	((${#missing[@]} == 0)) || fail 'not in the man pages:' "${missing[@]}"
}

@test "completion offers commands, options, choices and files" {
	touch recording.data
	[ "$(complete_line pmuskid meas)" = measure ]
	[ "$(complete_line pmuskid measure --back)" = --backend ]
	[ "$(complete_line pmuskid measure --backend m)" = msr ]
	[ "$(complete_line pmuskid measure --samples '')" = '' ]
	[ "$(complete_line pmuskid report -i rec)" = recording.data ]
}
