# SPDX-License-Identifier: GPL-2.0-only
# Installing, and the release tarball and Debian packages.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UDEVDIR ?= $(PREFIX)/lib/udev
# DKMS looks nowhere else.
DKMSDIR ?= /usr/src/pmuskid-$(VERSION)

RELEASE := pmuskid-$(VERSION)
MAN_PAGES := $(patsubst userspace/%.scd,$(B)/%,$(wildcard userspace/man/*.scd))
MODULE_SOURCES = dkms.conf Kbuild $(shell find module include -path module/examples -prune -o \
	-type f \( -name Kbuild -o -name '*.[chS]' -o -name '*.sh' \) ! -name '*.mod.c' -print)

.PHONY: man install uninstall install-dkms uninstall-dkms dist deb

# A recipe line for each file, as $(call ACTION,SOURCE,DIRECTORY,MODE), so that
# installing and uninstalling cannot drift apart.
define newline


endef
each = $(foreach file,$(2),$(call $(1),$(file),$(DESTDIR)$(3),$(or $(4),644))$(newline))
put = install -D -m $(3) -t '$(2)' $(1)
remove = $(RM) '$(2)/$(notdir $(1))'

define installed_files
$(call each,$(1),$(B)/pmuskid,$(BINDIR),755)
$(call each,$(1),$(B)/$(SONAME),$(LIBDIR))
$(call each,$(1),$(wildcard userspace/include/*.h),$(INCLUDEDIR))
$(call each,$(1),$(wildcard userspace/include/pmuskid/*.h),$(INCLUDEDIR)/pmuskid)
$(call each,$(1),$(wildcard include/uapi/linux/*.h),$(INCLUDEDIR)/linux)
$(foreach n,1 3 4 5 7,$(call each,$(1),$(filter %.$(n),$(MAN_PAGES)),$(DATADIR)/man/man$(n)))
$(call each,$(1),userspace/share/completions/pmuskid,$(DATADIR)/bash-completion/completions)
$(call each,$(1),userspace/share/60-pmuskid.rules,$(UDEVDIR)/rules.d)
endef

LDCONFIG = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || ldconfig)

man: $(MAN_PAGES)

$(B)/man/%: userspace/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

install: user man
	$(call installed_files,put)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libpmuskid.so'
	sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		userspace/share/pmuskid.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/pmuskid.pc'
	$(LDCONFIG)

uninstall:
	$(call installed_files,remove)
	$(RM) '$(DESTDIR)$(LIBDIR)/libpmuskid.so' '$(DESTDIR)$(LIBDIR)/pkgconfig/pmuskid.pc'
	$(RM) -d '$(DESTDIR)$(INCLUDEDIR)/pmuskid'
	$(LDCONFIG)

# The module's source alone, for "dkms install pmuskid/VERSION".
install-dkms:
	install -d '$(DESTDIR)$(DKMSDIR)'
	tar -c $(MODULE_SOURCES) --mode=go=rX | tar -x --no-same-owner -C '$(DESTDIR)$(DKMSDIR)'

uninstall-dkms:
	$(RM) -r '$(DESTDIR)$(DKMSDIR)'

# The files that git tracks. The same commit always gives the same bytes.
dist:
	@mkdir -p $(B)
	git ls-files -z >$(B)/dist-files
	tar -c --null -T $(B)/dist-files --transform 's|^|$(RELEASE)/|S' --owner=0 --group=0 \
		--numeric-owner --mode=u+w,go=rX --mtime=@$$(git log -1 --format=%ct) \
		-I 'gzip -9n' -f $(B)/$(RELEASE).tar.gz

# Built from the tarball, so that the checkout stays clean. Packages land in $(B)/deb.
# "deps" installs the build dependencies except the compiler, which need not be a Debian package.
deb: deps dist
	$(RM) -r $(B)/deb
	mkdir -p $(B)/deb
	tar -xf $(B)/$(RELEASE).tar.gz -C $(B)/deb
	cd $(B)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL -u B dpkg-buildpackage --build=binary \
		--no-sign --no-check-builddeps
	$(RM) -r $(B)/deb/$(RELEASE)
