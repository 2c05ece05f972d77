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

.PHONY: help demo demo-systemtap test test-all test-stock check fuzz soak bench tools modules install install-units format clean

help:
	@echo 'make demo     set up, and profile a program in an emulated IBM Z'
	@echo 'make demo-systemtap'
	@echo '              set up, and read counters from SystemTap in an emulated Arm'
	@echo 'make test     run the linters, the host tests and the guest tests'
	@echo 'make check    run the part of that which needs no guest'
	@echo 'make test-all run those, the long ones, and those of further kernels, SystemTap and faults'
	@echo 'make test-stock OPROFILE=PREFIX'
	@echo '              compare with your own OProfile 0.9.9 for s390x'
	@echo 'make fuzz     fuzz each parser for FUZZ_SECONDS'
	@echo 'make soak     do random things to oprofilefs for SOAK_SECONDS, from SEED'
	@echo 'make bench    measure what a sample costs, beside perf'
	@echo 'make tools    build the tools for this machine, into build/bin'
	@echo 'make modules  build the modules for the kernel in KDIR, into build/modules'
	@echo 'make install  install the tools and the automount unit under PREFIX'
	@echo 'make format   format the Rust sources'
	@echo 'make clean    remove build/, but not the cache'

demo:
	@scripts/demo

demo-systemtap:
	@scripts/demo-systemtap

test:
	@tests/run check guest

test-all:
	@tests/run check guest kernels arm64 systemtap faults long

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

modules:
	@mkdir -p build/modules
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' MO='$(CURDIR)/build/modules' modules

install: install-units
	cargo install --locked --no-track --force --path tools/oprofile-tools \
		--features '$(FEATURES)' --target-dir build/install --root '$(DESTDIR)$(PREFIX)'

install-units:
	install -Dm644 -t '$(DESTDIR)$(UNITDIR)' systemd/dev-oprofile.*
	install -d '$(DESTDIR)$(UNITDIR)/sysinit.target.wants'
	ln -sf ../dev-oprofile.automount '$(DESTDIR)$(UNITDIR)/sysinit.target.wants/'

format:
	@scripts/build toolchain
	@scripts/in-root tests/check/rustfmt --write

clean:
	rm -rf build
