# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# In the toolchain root: how to call the guest kernel's build system.

# use_kernel modular|builtin|unpatched: sets where its sources, objects and results lie.
use_kernel() {
	local suffix=-$1
	[[ $1 != modular ]] || suffix=''
	LINUX=/cache/linux
	[[ $1 != unpatched ]] || LINUX+=$suffix
	OBJECTS=/cache/linux-s390x$suffix
	# shellcheck disable=SC2034 # For those who source this.
	RESULTS=/src/build/s390x$suffix
}
use_kernel modular

kbuild() {
	make -C "$LINUX" O="$OBJECTS" ARCH=s390 CROSS_COMPILE=s390x-linux-gnu- -j"$(nproc)" \
		KBUILD_BUILD_USER=hwsampler KBUILD_BUILD_HOST=guest "$@"
}

# build_external DIR [MAKE_ARG...]: builds our modules with M=, and the test module against them.
build_external() {
	local out=$1
	shift
	mkdir -p "$out"/{ours,tests}
	kbuild M=/src MO="$out/ours" "$@" modules
	kbuild M=/src/tests/modules MO="$out/tests" HWSAMPLER_OBJ="$out/ours" \
		KBUILD_EXTRA_SYMBOLS="$out/ours/Module.symvers" "$@" modules
}
