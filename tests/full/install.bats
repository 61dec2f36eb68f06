#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The packages, DKMS and the playbook, on whole Debian machines. The tests
# share two guests, and depend on their order.
#
# Compiling the module under emulation would take many minutes. So DKMS first
# builds it in a chroot of the same system, and the guest inherits that ccache.

load ../lib

setup_file() {
	export DIR=$BATS_FILE_TMPDIR DEBS=$BATS_FILE_TMPDIR/build/deb FILES VERSION

	FILES=$("$ROOT/scripts/debian-guest" files)
	VERSION=$(pmuskid --version | cut -d' ' -f2)
	DEB_BUILD_OPTIONS="parallel=$(nproc)" make -s -C "$ROOT" deb B="$DIR/build" >"$DIR/deb.log" 2>&1 ||
		fail "$(grep -v "^cc " "$DIR/deb.log" | tail -n 40)"
}

teardown_file() {
	halt_guest intel
	halt_guest amd
}

# boot_guest NAME CPU KERNEL
boot_guest() {
	local deadline=$((SECONDS + 300))

	rm -f "$DIR/$1/ssh_config"
	"$ROOT/scripts/debian-guest" boot "$DIR/$1" "$2" "$3" >"$DIR/$1.log" 2>&1 3>&- &
	echo $! >"$DIR/$1.pid"
	while ((SECONDS < deadline)) && kill -0 $!; do
		sleep 3
		! run_on_guest "$1" true 2>/dev/null || return 0
	done
	fail "$1 did not boot" "$(cat "$DIR/$1.log" "$DIR/$1/console")"
}

halt_guest() {
	[[ -e $DIR/$1.pid ]] || return 0
	kill "$(<"$DIR/$1.pid")"
	tail --pid="$(<"$DIR/$1.pid")" -f /dev/null
	rm "$DIR/$1.pid"
}

# run_on_guest NAME SCRIPT
run_on_guest() {
	timeout 3600 ssh -n -F "$DIR/$1/ssh_config" guest "set -e; $2"
}

# The guests' PMU model has a skid of 7.
assert_injected_skid() {
	assert_json '.skid.p50 == 7 and .machine.emulated'
}

@test "the packages are lintian-clean" {
	[ "$(cd "$DEBS" && printf '%s\n' ./*.deb | grep -v dbgsym | sed 's/_.*//' | LC_ALL=C sort | xargs)" = \
		'./libpmuskid-dev ./libpmuskid1 ./pmuskid ./pmuskid-dkms' ]
	lintian --allow-root --fail-on error,warning "$DEBS"/*.changes
}

@test "dkms installs from a checkout and from the release tarball" {
	local tree=$DIR/root

	mkdir "$tree"
	tar -xf "$FILES/root.tar" -C "$tree" --no-same-owner --exclude './dev/*'
	git clone -q "$ROOT" "$tree/srv/checkout"
	tar -xf "$DIR/build/pmuskid-$VERSION.tar.gz" -C "$tree/srv"
	cat >"$tree/srv/test" <<-'EOF'
		export DEBIAN_KERNEL_USE_CCACHE=1 HOME=/root
		version=$1
		check_dkms() {
			dkms install -k "$2" "$1"
			[ "$(modinfo -k "$2" -F name pmuskid)" = pmuskid ]
			dkms remove --all "pmuskid/$version"
			[ -z "$(find /lib/modules/ -name 'pmuskid*')" ]
			rm -r "/usr/src/pmuskid-$version"
		}
		dpkg -i /srv/*.deb
		cd /lib/modules
		check_dkms /srv/checkout 6.1.*
		check_dkms "/srv/pmuskid-$version" 6.12.*
	EOF
	# shellcheck disable=SC2016 # the inner shell's arguments
	unshare --map-root-user --mount --pid --fork --mount-proc="$tree/proc" sh -ec '
		mount --rbind /dev "$1/dev"
		exec env -i PATH=/usr/sbin:/usr/bin chroot "$1" sh -e /srv/test "$2"' sh "$tree" "$VERSION"
}

@test "the playbook installs on two CPUs and compares them, though a third host fails" {
	boot_guest intel skylake 6.1
	boot_guest amd zen3 6.1
	tar -c -C "$DIR/root" root/.cache/ccache | ssh -F "$DIR/intel/ssh_config" guest tar -x -C /
	# The third is the second again, as a user who does not exist.
	cat >"$DIR/hosts" <<-EOF
		intel ansible_ssh_common_args='-F $DIR/intel/ssh_config'
		amd ansible_ssh_common_args='-F $DIR/amd/ssh_config' pmuskid_module=false
		broken ansible_ssh_common_args='-F $DIR/amd/ssh_config' ansible_user=absent
		[all:vars]
		ansible_user=root
		ansible_python_interpreter=/usr/bin/python3
	EOF
	run -4 env ANSIBLE_HOME="$DIR/ansible" ANSIBLE_PIPELINING=1 ANSIBLE_TIMEOUT=120 LC_ALL=C.UTF-8 \
		ansible-playbook -i "$DIR/hosts" "$ROOT/scripts/lab.yml" \
		-e "pmuskid_packages=$DEBS pmuskid_results=$DIR/results" \
		-e '{"pmuskid_command": "measure -e instructions --samples 200"}' </dev/null
	[[ $output =~ \"failed\":\ \[[[:space:]]*\"broken\"[[:space:]]*\] ]]
	assert_contains "$output" "$(cd "$DIR/results" && pmuskid compare intel.json amd.json | tail -n 1)"
	halt_guest amd

	run -0 cat "$DIR/results/intel.json"
	assert_injected_skid
	assert_contains "$output" Intel
	run -0 cat "$DIR/results/amd.json"
	assert_injected_skid
	assert_contains "$output" AMD
}

@test "the installed module measures, for root alone until a group is admitted" {
	run -0 --separate-stderr run_on_guest intel 'pmuskid measure -e instructions --backend msr --samples 200 --json'
	assert_injected_skid
	[ "$(run_on_guest intel 'stat -c "%U %G %a" /dev/pmuskid')" = 'root root 600' ]
	run -0 run_on_guest intel 'groupadd pmuskid
		sed -n "s/^# SUBSYSTEM/SUBSYSTEM/p" /lib/udev/rules.d/60-pmuskid.rules >/etc/udev/rules.d/61-pmuskid.rules
		udevadm control --reload; udevadm trigger --settle /dev/pmuskid; stat -c "%U %G %a" /dev/pmuskid'
	[ "$output" = 'root pmuskid 660' ]
}

@test "DKMS rebuilds for a new kernel, which loads the module at boot" {
	run_on_guest intel 'echo pmuskid >/etc/modules-load.d/pmuskid.conf; dpkg -i /srv/*.deb; sync'
	halt_guest intel
	boot_guest intel skylake 6.12
	[[ $(run_on_guest intel 'uname -r') == 6.12.* ]]
	run -0 --separate-stderr run_on_guest intel 'pmuskid measure -e instructions --backend msr --samples 200 --json'
	assert_injected_skid
}

@test "the library packages install, and removing all four leaves nothing" {
	scp -q -F "$DIR/intel/ssh_config" "$DEBS"/libpmuskid{1,-dev}_*.deb guest:/tmp
	run_on_guest intel 'dpkg -i /tmp/libpmuskid*.deb
		gcc -o /tmp/example /usr/share/doc/libpmuskid-dev/examples/sample.c -lpmuskid
		ldd /tmp/example | grep "=> .*/libpmuskid.so.1"
		modprobe -r pmuskid
		dpkg --purge pmuskid pmuskid-dkms libpmuskid-dev libpmuskid1'
	run -0 run_on_guest intel 'dkms status; find /usr /var/lib/dkms -name "*pmuskid*"; dmesg | grep "Call Trace" || true'
	[ "$output" = '' ]
}
