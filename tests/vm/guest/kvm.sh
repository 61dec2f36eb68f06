#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Usage: kvm.sh HOST_SCRIPT QEMU_OPTION...
#
# The command of the outer guest under scripts/vm --kvm: boot the inner guest. HOST_SCRIPT is run
# with the QEMU command as its arguments.
set -e
for module in kvm/modules/*; do
	insmod "$module"
done
mkdir out/.inner
host_script=$1
shift
# The hypervisor leaf names TCG, so that results are still labelled as emulated. Linux finds KVM's
# own leaf after it.
exec sh -c "$host_script" sh ./qemu-system-x86_64 -L kvm/firmware -accel kvm \
	-cpu host,hv-relaxed,hv-vendor-id=TCGTCGTCGTCG -nodefaults -display none -no-reboot "$@"
