# SPDX-License-Identifier: GPL-2.0-only
# The workloads of stop and trace that have no C library.
BARE := $(addprefix $(B)/tests/programs/,step-edge-cases step-blocks)

$(BARE:=.o): OBJECT_FLAGS := -ffreestanding -fno-stack-protector -fpie \
	$(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),-mno-red-zone)
$(BARE): %: %.o
	$(CC) -nostdlib -static-pie -Wl,--build-id -o $@ $<
