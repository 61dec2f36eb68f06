# SPDX-License-Identifier: GPL-2.0-only
obj-m := pmuskid.o

module_root := $(src)/module
# Every C file in the named directories of module/
directory_objects = $(patsubst $(module_root)/%.c,module/%.o, \
	$(sort $(wildcard $(patsubst %,$(module_root)/%/*.c,$(1)))))

pmuskid-y := $(call directory_objects,core sampler region tick)
pmuskid-$(CONFIG_X86_64) += $(call directory_objects,arch/x86 sampler/exact sampler/msr stepper step runway)
pmuskid-$(CONFIG_ARM64) += $(call directory_objects,arch/arm64)

ccflags-y := -I$(module_root) -I$(src)/include -I$(src)/include/uapi
