# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Debian packages of any suite and architecture, fetched without privileges and
# without touching the machine's own apt state. Needs common.sh.
#
# SUITE is bookworm, bookworm-backports, trixie or trixie-backports; a
# backports suite includes its base.

# apt_mirror LABEL: where this machine gets "Debian" or "Debian-Security".
apt_mirror() {
	# shellcheck disable=SC2016 # apt's own placeholder
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep . ||
		die "apt knows no $1 mirror: add one to its sources and run apt-get update"
}

apt_sources() {
	local base=${1%-backports} key=/usr/share/keyrings/debian-archive-keyring.gpg
	local main security type

	main=$(apt_mirror Debian)
	security=$(apt_mirror Debian-Security)
	for type in deb deb-src; do
		echo "$type [signed-by=$key] $main $base main"
		echo "$type [signed-by=$key] $security $base-security main"
		[[ $1 == "$base" ]] || echo "$type [signed-by=$key] $main $1 main"
	done
}

# apt_in SUITE ARCH apt-get|apt-cache ARG...: run apt on a private state in
# which nothing is installed.
apt_in() {
	local state=${cache:?}/apt/$1-$2
	local options=(
		-o "Dir::State=$state" -o "Dir::State::status=$state/status"
		-o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
		-o "Dir::Etc::Preferences=$state/preferences" -o "Dir::Etc::PreferencesParts=$state/none"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)"
		-o APT::Install-Recommends=false -o Acquire::Languages=none -o Acquire::Retries=3
		-o Debug::NoLocking=true
	)

	run_locked "$state.lock" apt_refresh "$1" "$state" "${options[@]}" >&2
	"$3" "${options[@]}" "${@:4}"
}

# Point releases leave the archive, so lists more than a day old are renewed.
apt_refresh() {
	[[ -z $(find "$2/updated" -mtime -1 2>/dev/null) ]] || return 0
	mkdir -p "$2"/{lists/partial,archives/partial,none}
	touch "$2/status"
	apt_sources "$1" >"$2/sources.list"
	run_quietly apt-get "${@:3}" --error-on=any update
	touch "$2/updated"
}

# apt_depends SUITE ARCH PACKAGE: its direct dependencies, one a line.
apt_depends() {
	apt_in "$1" "$2" apt-cache depends --important "$3" | sed -n 's/^ *|\?Depends: //p'
}

# apt_closure SUITE ARCH PACKAGE...: all that installing them would bring, as
# NAME=VERSION.
apt_closure() {
	apt_in "$1" "$2" apt-get --simulate install "${@:3}" |
		sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1=\2/p'
}

# apt_download SUITE ARCH DIR PACKAGE...: put the .deb files in DIR.
apt_download() (
	mkdir -p "$3"
	cd "$3" || exit
	apt_in "$1" "$2" apt-get -qq download "${@:4}"
)

# apt_unpack SUITE ARCH DIR PACKAGE...: their files in DIR; no script of theirs runs.
apt_unpack() {
	local deb

	apt_download "$1" "$2" "$3/.debs" "${@:4}"
	for deb in "$3"/.debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner -C "$3"
	done
	rm -r "$3/.debs"
}
