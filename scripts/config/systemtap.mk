# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Stands where SystemTap 5.1 expects the kernel's Makefile. It rewrites the one that stap has
# generated in $(M) for today's kbuild, and then calls the real one.

# kbuild has dropped EXTRA_CFLAGS, and now names objects by relative paths.
edits := s/EXTRA_CFLAGS/ccflags-y/g; s|^$(M)/\(.*\.o:\)|\1|;
# The feature tests call make again, which would never end. Make them plain prerequisites.
edits += /(MAKE) -f .* gen-stapconf/d;
edits += s/^gen-stapconf:\(.*\)/$$(STAPCONF_HEADER): $$(if $$(wildcard $$(STAPCONF_HEADER)),,\1)/

# gcc 14 takes the bound of a strnlen() in the runtime for a read of that length.
flags := -Wno-stringop-overread

.PHONY: modules
modules:
	sed '$(edits)' $(M)/Makefile >$(M)/Kbuild
	echo 'ccflags-y += $(flags)' >>$(M)/Kbuild
	$(MAKE) -C real modules

# stap asks for the preprocessed source too, when it is to keep its files.
%.i: ;
