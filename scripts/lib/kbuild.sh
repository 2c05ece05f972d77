# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# In the toolchain root: how to call the guest kernel's build system.

# shellcheck source=scripts/lib/arch.sh
. /src/scripts/lib/arch.sh

# use_kernel KERNEL: sets where its sources, objects and results lie.
use_kernel() {
	use_arch "$(arch_of "$1")"
	LINUX=/cache/linux
	[[ $1 != *-unpatched ]] || LINUX+=-unpatched
	OBJECTS=/cache/linux-$1
	# shellcheck disable=SC2034 # For those who source this.
	RESULTS=/src/build/$1
}
use_kernel s390x

kbuild() {
	make -C "$LINUX" O="$OBJECTS" ARCH="$LINUX_ARCH" CROSS_COMPILE="$CROSS-" -j"$(nproc)" \
		KBUILD_BUILD_USER=hwsampler KBUILD_BUILD_HOST=guest "$@"
}

# build_external DIR [MAKE_ARG...]: builds our modules with M=, and the tests' modules against them.
build_external() {
	local out=$1
	shift
	mkdir -p "$out"/{ours,tests}
	kbuild M=/src MO="$out/ours" "$@" modules
	kbuild M=/src/tests/modules MO="$out/tests" HWSAMPLER_OBJ="$out/ours" \
		KBUILD_EXTRA_SYMBOLS="$out/ours/Module.symvers" "$@" modules
	[[ $GUEST != s390x ]] ||
		make KDIR="$OBJECTS" OUT="$out" MODULES_OUT="$out/ours" ARCH="$LINUX_ARCH" \
			CROSS_COMPILE="$CROSS-" "$@" -o modules selftest-programs
}
