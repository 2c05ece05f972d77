# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# What can be built, and from what. Each need_* does nothing if its result is current.

# shellcheck source=scripts/lib/toolchain.sh
. "$TOP/scripts/lib/toolchain.sh"

KERNEL_SOURCES=(Kbuild Kconfig hwsampler include lib oprofile oprofile_glue)
# shellcheck disable=SC2034 # The guest runner uses these.
QEMU=$WORK/qemu-build/qemu-system-s390x QEMU_FIRMWARE=$WORK/qemu-firmware

# Like key, but it also changes when the sources are downloaded anew.
inputs() { echo "$(stat -c %y "$WORK/download.stamp") $(key "$@")"; }

# The functions that take a KERNEL take modular, which is the default, builtin or unpatched.
suffix_of() { [[ $1 == modular ]] || echo "-$1"; }

unpack_linux() { in_root scripts/steps/unpack-linux "$1"; }
# need_linux [KERNEL]
need_linux() {
	local tree=modular
	[[ ${1-} != unpatched ]] || tree=$1
	need_toolchain
	step "$WORK/linux$(suffix_of "$tree").stamp" \
		"$(inputs scripts/steps/unpack-linux scripts/patches/guest-linux)" \
		"Unpacking Linux $LINUX_SERIES" "10 s" unpack_linux "$tree"
}

build_qemu() { in_root scripts/steps/qemu; }
need_qemu() {
	need_toolchain
	step "$WORK/qemu.stamp" "$(inputs scripts/steps/qemu scripts/patches/qemu)" \
		"Building QEMU with the sampling facility" "4 min" build_qemu
}

build_perf() { in_root scripts/steps/perf; }
need_perf() {
	need_linux
	step "$WORK/perf.stamp" "$(inputs scripts/steps/perf)" \
		"Building perf for the guest" "80 s" build_perf
}

kernel_inputs() {
	inputs scripts/{steps/unpack-linux,patches/guest-linux,patches/linux,steps/kernel,graft} \
		scripts/{lib/kbuild.sh,config/s390x.config} "${KERNEL_SOURCES[@]}" "$@"
}

build_kernel() { in_root scripts/steps/kernel "$1"; }
# need_kernel [KERNEL]
need_kernel() {
	local kernel=${1:-modular} usual="8 min" suffix
	suffix=$(suffix_of "$kernel")
	need_linux "$kernel"
	[[ $kernel != builtin ]] || need_kernel modular
	[[ $kernel != builtin ]] || usual="2 min"
	[[ ! -f $WORK/linux-s390x$suffix/vmlinux ]] || usual="30 s"
	step "$BUILD/stamps/kernel$suffix" "$(kernel_inputs)" \
		"Building the $kernel kernel" "$usual" build_kernel "$kernel"
}

build_external() { in_root scripts/steps/external; }
need_external() {
	need_kernel
	step "$BUILD/stamps/external" "$(kernel_inputs scripts/steps/external tests/modules)" \
		"Building the modules with M=, and the test module" "30 s" build_external
}

tools_inputs() { inputs scripts/steps/tools scripts/lib/cargo.sh include tools tests/guest-tools; }

build_guest_tools() { in_root scripts/steps/tools guest; }
need_guest_tools() {
	need_toolchain
	step "$BUILD/stamps/guest-tools" "$(tools_inputs)" \
		"Building the tools for the guest" "100 s" build_guest_tools
}

build_host_tools() { in_root scripts/steps/tools host; }
need_tools() {
	need_toolchain
	step "$BUILD/stamps/host-tools" "$(tools_inputs)" \
		"Building the tools for this machine" "2 min" build_host_tools
}

build_workloads() { in_root scripts/steps/workloads; }
need_workloads() {
	need_toolchain
	step "$BUILD/stamps/workloads" "$(inputs scripts/steps/workloads tests/workloads)" \
		"Building the guest's C programs" "1 s" build_workloads
}

pack_initramfs() { in_root scripts/steps/initramfs "$1"; }
# need_guest [KERNEL]
need_guest() {
	local kernel=${1:-modular} suffix
	suffix=$(suffix_of "$kernel")
	need_kernel "$kernel"
	need_perf
	need_guest_tools
	need_workloads
	step "$BUILD/stamps/initramfs$suffix" \
		"$(key scripts/steps/initramfs scripts/guest/init &&
			cat "$BUILD"/stamps/{"kernel$suffix",guest-tools,workloads} "$WORK/perf.stamp")" \
		"Packing the guest's files" "2 s" pack_initramfs "$kernel"
}

need_builtin() { need_guest builtin; }
need_unpatched() { need_guest unpatched; }
