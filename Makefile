# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# The kernel's build system reads Kbuild, not this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
FEATURES ?=
FUZZ_SECONDS ?= 600
SOAK_SECONDS ?= 1800
SEED ?= 390
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
OUT := $(CURDIR)/build
MODULES_OUT := $(OUT)/modules
NATIVE := build/native$(addprefix -,$(FEATURES))
PROGRAMS := $(NATIVE)/bin
KBUILD_OURS = +$(MAKE) -C '$(KDIR)' M='$(CURDIR)' MO='$(MODULES_OUT)'

.PHONY: help demo demo-systemtap test test-all test-stock check fuzz soak bench tools html native install
.PHONY: modules modules_install deb deb-modules dist rpm selftest selftest-programs format clean

help:
	@echo 'make demo     set up, and profile a program in an emulated IBM Z'
	@echo 'make demo-systemtap'
	@echo '              set up, and read counters from SystemTap in an emulated Arm'
	@echo 'make test     run the linters, the host tests and the guest tests'
	@echo 'make check    run the part of that which needs no guest'
	@echo 'make test-all run those, the long ones, and those of further kernels, SystemTap, faults and packages'
	@echo 'make test-stock OPROFILE=PREFIX'
	@echo '              compare with your own OProfile 0.9.9 for s390x'
	@echo 'make fuzz     fuzz each parser for FUZZ_SECONDS'
	@echo 'make soak     do random things to oprofilefs for SOAK_SECONDS, from SEED'
	@echo 'make bench    measure what a sample and a profile cost, beside perf and samply'
	@echo 'make tools    build the tools for this machine, into build/bin'
	@echo 'make html     build the manual, into build/html'
	@echo 'make native   build the tools with the cargo of this machine'
	@echo 'make install  install those, their man pages and the units under DESTDIR and PREFIX'
	@echo 'make modules  build the modules for the kernel in KDIR, into build/modules'
	@echo 'make modules_install'
	@echo '              install those under DESTDIR'
	@echo 'make deb      pack the tools, and the modules for KDIR or the emulator, into build/deb'
	@echo 'make dist     pack static tools for s390x, x86-64 and arm64, into build/dist'
	@echo 'make rpm      pack those for rpm, into build/rpm'
	@echo 'make selftest compare a real IBM Z with the emulator'
	@echo 'make format   format the Rust sources'
	@echo 'make clean    remove build/, but not the cache'

demo:
	@scripts/demo

demo-systemtap:
	@scripts/demo-systemtap

test:
	@tests/run check native guest

test-all:
	@tests/run check native guest kernels arm64 systemtap faults packages long software

test-stock:
	@tests/run stock

check:
	@tests/run check

fuzz:
	@tests/fuzz/run '$(FUZZ_SECONDS)'

soak:
	@tests/soak '$(SOAK_SECONDS)' '$(SEED)'

bench:
	@tests/bench/run

tools:
	@scripts/build tools

html:
	@scripts/build viewers
	@scripts/in-root --viewers tests/check/manual

native: $(NATIVE)/bin/opreport

# A file, so that "sudo make install" needs no cargo after "make native".
$(NATIVE)/bin/opreport: $(shell find include tools -name target -prune -o -type f -print)
	@packaging/preflight tools
	cargo install --locked --no-track --force --path tools/oprofile-tools \
		--features '$(FEATURES)' --target-dir '$(OUT)/cargo-native' --root '$(NATIVE)'
	@touch '$@'

install: $(PROGRAMS)/opreport
	packaging/install '$(PROGRAMS)' '$(DESTDIR)' '$(PREFIX)' '$(UNITDIR)'

modules:
	@packaging/preflight modules '$(KDIR)'
	@mkdir -p '$(MODULES_OUT)'
	$(KBUILD_OURS) modules

modules_install:
	@test -f '$(MODULES_OUT)/oprofile.ko' || { echo 'run "make modules" first' >&2; exit 1; }
	$(KBUILD_OURS) $(if $(DESTDIR),INSTALL_MOD_PATH='$(abspath $(DESTDIR))') modules_install

deb: $(if $(filter file,$(origin KDIR)),,deb-modules)
	@scripts/build debs $(if $(filter file,$(origin KDIR)),modules_deb)
	@ls build/deb/*.deb

deb-modules: modules
	packaging/deb-modules '$(KDIR)' '$(MODULES_OUT)' '$(OUT)/deb'

dist:
	@scripts/build dist
	@ls build/dist/*.tar.gz

rpm:
	@scripts/build rpms
	@ls build/rpm/*.rpm

selftest: selftest-programs
	@$(if $(filter 0,$(shell id -u)),,sudo) selftest/run '$(OUT)/selftest'

selftest-programs: modules
	@grep -qx CONFIG_S390=y '$(KDIR)/.config' || { echo 'the selftest is for IBM Z' >&2; exit 1; }
	@mkdir -p '$(OUT)/selftest'
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)/selftest' MO='$(OUT)/selftest' HWSAMPLER_OBJ='$(MODULES_OUT)' \
		KBUILD_EXTRA_SYMBOLS='$(MODULES_OUT)/Module.symvers' modules
	$(CROSS_COMPILE)gcc -O1 -Wall -Wextra -o '$(OUT)/selftest/workload' selftest/workload.c

format:
	@scripts/build toolchain
	@scripts/in-root tests/check/rustfmt --write

clean:
	rm -rf build
