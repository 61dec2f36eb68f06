# SPDX-License-Identifier: GPL-2.0-only
VERSION := 0.2.0
SOVERSION := 1

B ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# Another compiler may know other warnings: packagers build with WERROR=.
WERROR ?= -Werror
# User space is C23. Clang builds the fuzz targets and the arm64 guest's programs.
MIN_GCC_VERSION := 16
MIN_CLANG_VERSION := 22
CLANG ?= clang-$(MIN_CLANG_VERSION)

PACKAGES := glib-2.0 jansson libdw libelf libzstd capstone libnl-genl-3.0 zlib
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis -liberty -lm -pthread

USER_CPPFLAGS := -D_GNU_SOURCE -DPMUSKID_VERSION='"$(VERSION)"' -Iinclude/uapi -Iinclude \
	-Iuserspace/include -Iuserspace/lib $(PACKAGE_CFLAGS) $(CPPFLAGS)
USER_CFLAGS := -std=gnu23 -Wall -Wextra -Wno-unused-parameter -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 $(WERROR) $(SANITIZE) $(CFLAGS)
LINK = $(CC) $(USER_CFLAGS) -Wl,--build-id $(LDFLAGS) -o $@

objects = $(patsubst %,$(B)/%.o,$(basename $(wildcard $(1))))
programs = $(patsubst %,$(B)/%,$(basename $(wildcard $(1)/*.c)))

LIB_OBJS := $(call objects,$(addprefix userspace/lib/,*/*.[cS] */*/*.[cS]))
CLI_OBJS := $(call objects,userspace/cli/*.c)
ARCHIVE := $(B)/libpmuskid.a
SONAME := libpmuskid.so.$(SOVERSION)

.PHONY: all user module guest unit unit-programs fuzz fuzz-programs test test-full bench lint \
	demo hwcheck deps clean print-flags check-compiler
.DELETE_ON_ERROR:
.SECONDARY:

all: user
ifneq ($(wildcard $(KDIR)/Makefile),)
all: module
else
all:
	@echo "No kernel headers at $(KDIR): pmuskid.ko was not built (install linux-headers or set KDIR)." >&2
endif

user: $(B)/pmuskid $(B)/$(SONAME)

# Kbuild defaults to GCC and GNU ld even in a tree that was configured for Clang or LLD.
KERNEL_CONFIG = $(file <$(KDIR)/.config)
KERNEL_TOOLS = $(if $(filter CONFIG_CC_IS_CLANG=y,$(KERNEL_CONFIG)),CC=clang) \
	$(if $(filter CONFIG_LD_IS_LLD=y,$(KERNEL_CONFIG)),LD=ld.lld)
module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $(if $(LLVM),,$(KERNEL_TOOLS)) modules

$(LIB_OBJS): OBJECT_FLAGS := -fPIC -fvisibility=hidden
# Link-time optimization does not see the symbols that their top-level asm defines.
$(call objects,userspace/lib/step/reference_loop.c userspace/lib/region/tracee_session.c): \
	OBJECT_FLAGS += -fno-lto
# The CLI is a client of the public headers alone.
$(CLI_OBJS): USER_CPPFLAGS := $(filter-out -Iuserspace/lib -Iinclude,$(USER_CPPFLAGS))
$(B)/tests/programs/%.o: OBJECT_FLAGS := -fno-omit-frame-pointer
$(B)/tests/selftests/%.o: OBJECT_FLAGS = -isystem $(KSELFTEST) -Wno-missing-prototypes

check-compiler:
	@printf '#if __clang_major__ < %d && __GNUC__ < %d\n#error\n#endif\n' \
		$(MIN_CLANG_VERSION) $(MIN_GCC_VERSION) | $(CC) -E -x c - >/dev/null 2>&1 || { \
		echo "User space is C23 and requires GCC $(MIN_GCC_VERSION) or later, but CC=$(CC) is" \
			"version $$($(CC) -dumpversion). Select another, as in: make CC=gcc-$(MIN_GCC_VERSION)" >&2; \
		exit 1; }

$(B)/%.o: %.c | check-compiler
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c -o $@ $<

$(B)/%.o: %.S | check-compiler
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(CFLAGS) -Wa,--noexecstack -MMD -MP -c -o $@ $<

$(ARCHIVE): $(LIB_OBJS)
	$(RM) $@
	$(AR) rcs $@ $^

$(B)/$(SONAME): $(LIB_OBJS) userspace/abi/libpmuskid.map
	$(LINK) -shared -Wl,-soname,$(SONAME),-z,defs,--version-script=$(filter %.map,$^) \
		$(LIB_OBJS) $(LIBS)

$(B)/pmuskid: $(CLI_OBJS) $(ARCHIVE)
	$(LINK) $^ $(LIBS)

$(B)/tests/%: $(B)/tests/%.o $(ARCHIVE)
	$(LINK) $^ $(PROGRAM_FLAGS) $(LIBS)

guest: $(B)/pmuskid $(call programs,tests/programs) $(call programs,tests/selftests)

ASAN := -fsanitize=address,undefined -fno-sanitize-recover=all
unit-programs: $(call programs,tests/unit)
unit:
	$(MAKE) B=$(B)/asan CFLAGS='-O1 -g' SANITIZE='$(ASAN)' unit-programs

$(B)/tests/fuzz/%: PROGRAM_FLAGS := -fsanitize=fuzzer
fuzz-programs: $(call programs,tests/fuzz)
fuzz:
	$(MAKE) B=$(B)/fuzz CC=$(CLANG) CFLAGS='-O1 -g' SANITIZE='$(ASAN) -fsanitize=fuzzer-no-link' \
		fuzz-programs

deps:
	@scripts/deps

test: deps
	@tests/run quick

test-full: deps
	@tests/run full

bench: deps
	@set -e; for bench in tests/bench/$(or $(ONLY),*).bench; do $$bench; done

lint demo hwcheck: deps
	@scripts/$@

print-flags:
	@echo $(USER_CPPFLAGS) $(USER_CFLAGS)

clean:
	$(RM) -r $(B)
	$(if $(wildcard pmuskid.mod),$(MAKE) -C $(KDIR) M=$(CURDIR) clean)

-include $(wildcard mk/*.mk)
-include $(wildcard $(addprefix $(B)/,userspace/cli/*.d userspace/lib/*/*.d \
	userspace/lib/*/*/*.d tests/*/*.d))
