# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The emulated machines, and how Linux is booted on them. Needs common.sh.

# get_qemu_cpu NAME: QEMU's -cpu value for one of the PMU model's CPUs.
get_qemu_cpu() {
	awk -v name="$1" '$1 == name { print $2 }' "${root:?}/tests/vm/model/cpus"
}

# make_qemu_command ARRAY CPU [ICOUNT]: set ARRAY to the start of a QEMU command.
make_qemu_command() {
	local -n words=$1
	local dir

	if [[ $2 == arm64 ]]; then
		words=(qemu-system-aarch64 -M virt -cpu 'cortex-a57,pmu=on')
	else
		dir=$("$root/scripts/build-qemu")
		words=("$dir/qemu-system-x86_64" -L "$dir" -cpu "$(get_qemu_cpu "$2")")
	fi
	words+=(-accel tcg -nodefaults -display none -no-reboot)
	[[ -z ${3-} ]] || words+=(-icount 'shift=0,sleep=off' -rtc clock=vm -seed 1)
}

# get_kernel_options ARCH
get_kernel_options() {
	# Warnings and worse reach the console, and an oops ends the run at once.
	local options=(loglevel=5 oops=panic panic=-1 nmi_watchdog=0)

	# Self-tests and hardening that cost an emulated boot time, and affect no test
	options+=(cryptomgr.notests init_on_alloc=0 audit=0)
	if [[ $1 == arm64 ]]; then
		options+=(console=ttyAMA0)
	else
		# A busy host stalls the guest's timers, which Linux would then mark as unstable.
		options+=(console=ttyS0 pti=on tsc=reliable no_timer_check reboot=triple)
	fi
	echo "${options[*]}"
}

# has_kernel_fault LOG: succeed if the log has a warning, an oops or a stall.
has_kernel_fault() {
	local patterns=('\] WARNING:' BUG: 'kernel BUG' Oops 'Kernel panic' 'general protection fault'
		'Call [Tt]race:' 'NMI received for unknown reason' 'unchecked MSR access' UBSAN:
		'detected stalls\?' 'blocked for more than' 'unreferenced object' 'irq loop stuck')

	grep -aq "${patterns[@]/#/--regexp=}" "$1"
}

# unpack_kvm DIR RELEASE: Debian's QEMU, which has KVM support, and the kernel modules that it
# needs on AMD, numbered in load order. Needs apt.sh.
unpack_kvm() {
	local files=$1/files index=10 module

	apt_unpack bookworm amd64 "$files" qemu-system-x86 "linux-image-$2"
	mv "$files/usr/bin/qemu-system-x86_64" "$1"
	mkdir "$1/modules"
	depmod -b "$files" "$2"
	while read -r _ module _; do
		cp "$module" "$1/modules/$((index++))-${module##*/}"
	done < <(modprobe -d "$files" -S "$2" --show-depends kvm-amd | grep ^insmod)
	rm -r "$files"
}
