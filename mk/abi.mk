# SPDX-License-Identifier: GPL-2.0-only
# The library's binary interface, compared with the recorded one.

ABI_BASELINE := userspace/abi/libpmuskid.abi

.PHONY: check-abi update-abi

$(B)/libpmuskid.abi: $(B)/$(SONAME)
	abidw --headers-dir userspace/include --headers-dir include/uapi --drop-private-types \
		--exported-interfaces-only --drop-undefined-syms --no-show-locs --no-corpus-path \
		--no-comp-dir-path --no-elf-needed --type-id-style hash --out-file $@ $<

check-abi: $(B)/libpmuskid.abi
	abidiff --no-added-syms --no-architecture $(ABI_BASELINE) $<

update-abi: $(B)/libpmuskid.abi
	cp $< $(ABI_BASELINE)
