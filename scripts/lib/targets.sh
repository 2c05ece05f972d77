# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# What can be built, and from what. Each need_* does nothing if its result is current.

# shellcheck source=scripts/lib/toolchain.sh
. "$TOP/scripts/lib/toolchain.sh"
# shellcheck source=scripts/lib/arch.sh
. "$TOP/scripts/lib/arch.sh"

KERNEL_SOURCES=(Kbuild Kconfig hwsampler include lib oprofile oprofile_glue)

# Like key, but it also changes when the sources are downloaded anew.
inputs() { echo "$(stat -c %y "$WORK/download.stamp") $(key scripts/lib/arch.sh "$@")"; }

# The functions that take a KERNEL or an ARCH take s390x if they are given none.

unpack_linux() { in_root scripts/steps/unpack-linux "$1"; }
# need_linux [KERNEL]
need_linux() {
	local kernel=s390x suffix=''
	[[ ${1-} != *-unpatched ]] || kernel=$1 suffix=-unpatched
	need_toolchain
	step "$WORK/linux$suffix.stamp" \
		"$(inputs scripts/steps/unpack-linux scripts/patches/guest-linux)" \
		"Unpacking Linux $LINUX_SERIES" "10 s" unpack_linux "$kernel"
}

build_qemu() { in_root scripts/steps/qemu "$1"; }
# need_qemu [ARCH]
need_qemu() {
	local arch=${1:-s390x}
	need_toolchain
	step "$WORK/qemu-$arch.stamp" "$(inputs scripts/steps/qemu scripts/patches/qemu)" \
		"Building QEMU for $arch" "4 min" build_qemu "$arch"
}

build_perf() { in_root scripts/steps/perf "$1"; }
# need_perf ARCH
need_perf() {
	need_linux
	step "$WORK/perf-$1.stamp" "$(inputs scripts/steps/perf)" \
		"Building perf for $1" "80 s" build_perf "$1"
}

build_libpfm() { in_root scripts/steps/libpfm "$1"; }
# need_libpfm [ARCH|host]; this one takes host if it is given none.
need_libpfm() {
	local arch=${1:-host}
	need_toolchain
	step "$WORK/libpfm-$arch.stamp" "$(inputs scripts/steps/libpfm)" \
		"Building libpfm4 for $arch" "15 s" build_libpfm "$arch"
}

# kernel_inputs KERNEL [PATH...]
kernel_inputs() {
	inputs scripts/{steps/unpack-linux,patches/guest-linux,patches/linux,steps/kernel,graft} \
		scripts/lib/kbuild.sh scripts/config/{common,debug,"$(arch_of "$1")"}.config \
		"${KERNEL_SOURCES[@]}" "${@:2}"
}

build_kernel() { in_root scripts/steps/kernel "$1"; }
# need_kernel [KERNEL]
need_kernel() {
	local kernel=${1:-s390x} usual="9 min"
	need_linux "$kernel"
	[[ $kernel != *-builtin ]] || need_kernel s390x
	[[ $kernel != *-builtin ]] || usual="2 min"
	[[ ! -f $WORK/linux-$kernel/vmlinux ]] || usual="30 s"
	step "$BUILD/stamps/kernel-$kernel" "$(kernel_inputs "$kernel")" \
		"Building the $kernel kernel" "$usual" build_kernel "$kernel"
}

prepare_kernel() { in_root scripts/steps/kernel "$1" prepare; }
# Enough of the arm64 kernel to compile modules against, though not to link them.
need_arm64_headers() {
	need_linux
	step "$BUILD/stamps/headers-arm64" "$(kernel_inputs arm64)" \
		"Preparing the arm64 kernel for modules" "1 min" prepare_kernel arm64
}

build_external() { in_root scripts/steps/external "$1"; }
# need_external [KERNEL]
need_external() {
	local kernel=${1:-s390x}
	need_kernel "$kernel"
	step "$BUILD/stamps/external-$kernel" \
		"$(kernel_inputs "$kernel" scripts/steps/external selftest tests/modules)" \
		"Building the modules with M=, and the test modules" "30 s" build_external "$kernel"
}

build_tools() { in_root scripts/steps/tools "$1"; }
# need_tools [ARCH|host]; this one takes host if it is given none.
need_tools() {
	local arch=${1:-host}
	need_libpfm "$arch"
	step "$BUILD/stamps/tools-$arch" \
		"$(inputs scripts/steps/{tools,libpfm} scripts/lib/cargo.sh include tools tests/guest-tools)" \
		"Building the tools for ${arch/host/this machine}" "8 min" build_tools "$arch"
}

build_workloads() { in_root scripts/steps/workloads "$1"; }
# need_workloads ARCH|host
need_workloads() {
	need_toolchain
	step "$BUILD/stamps/workloads-$1" "$(inputs scripts/steps/workloads tests/workloads)" \
		"Building the tests' C programs for $1" "1 s" build_workloads "$1"
}

fetch_debian_kernel() { in_root scripts/steps/debian-kernel; }
need_debian_kernel() {
	need_toolchain
	step "$WORK/debian-kernel.stamp" "$(inputs scripts/steps/debian-kernel)" \
		"Downloading Debian's s390x kernel" "20 s" fetch_debian_kernel
	mkdir -p "$BUILD/stamps"
	# A link, because a copy could be half written while another guest starts.
	[[ $BUILD/stamps/kernel-s390x-debian -ef $WORK/debian-kernel.stamp ]] ||
		ln -sf "$WORK/debian-kernel.stamp" "$BUILD/stamps/kernel-s390x-debian"
}

pack_initramfs() { in_root scripts/steps/initramfs "$1"; }
# need_guest [KERNEL]
need_guest() {
	local kernel=${1:-s390x} arch
	arch=$(arch_of "$kernel")
	if [[ $kernel == *-debian ]]; then need_debian_kernel; else need_kernel "$kernel"; fi
	need_perf "$arch"
	need_tools "$arch"
	need_workloads "$arch"
	step "$BUILD/stamps/initramfs-$kernel" \
		"$(key scripts/steps/initramfs scripts/guest/{init,run-command} &&
			cat "$BUILD"/stamps/{"kernel-$kernel","tools-$arch","workloads-$arch"} \
				"$WORK/perf-$arch.stamp")" \
		"Packing the guest's files" "2 s" pack_initramfs "$kernel"
}

make_disk() { in_root scripts/steps/disk; }
need_disk() {
	need_programs
	step "$WORK/disk.stamp" "$(inputs scripts/steps/disk scripts/config/programs.packages)" \
		"Making the guest's disk" "2 s" make_disk
}

fetch_systemtap() { in_root scripts/steps/systemtap; }
adapt_systemtap() {
	rm -rf "$BUILD/$1/systemtap"
	in_root scripts/adapt-systemtap "/cache/linux-$1" "build/$1/systemtap" \
		/cache/systemtap/usr/share/systemtap/runtime
}
# need_stap ARCH
need_stap() {
	need_kernel "$1"
	need_tools host
	step "$WORK/systemtap.stamp" "$(inputs scripts/steps/systemtap)" \
		"Downloading SystemTap" "10 s" fetch_systemtap
	step "$BUILD/stamps/systemtap-$1" \
		"$(inputs scripts/{steps/systemtap,adapt-systemtap,config/systemtap.mk,patches/systemtap})" \
		"Adapting SystemTap to the $1 kernel" "1 s" adapt_systemtap "$1"
}

fetch_staprun() { in_root scripts/steps/staprun "$1"; }
# need_staprun ARCH
need_staprun() {
	need_toolchain
	step "$WORK/staprun-$1.stamp" "$(inputs scripts/steps/staprun)" \
		"Downloading staprun for $1" "5 s" fetch_staprun "$1"
}

build_fuzzer() { in_root scripts/steps/fuzzer; }
need_fuzzer() {
	need_toolchain
	step "$BUILD/stamps/fuzzer" "$(inputs scripts/steps/fuzzer include tools tests/fuzz/{src,Cargo.toml})" \
		"Building the fuzzer" "4 min" build_fuzzer
}

pack_tools() { in_root scripts/steps/deb-tools; }
need_debs() {
	need_libpfm host
	need_libpfm s390x
	step "$BUILD/stamps/deb-tools" \
		"$(inputs scripts/{steps/{deb-tools,libpfm},lib/cargo.sh} Documentation examples include packaging tools) ${DEBEMAIL-}" \
		"Packing the tools for this machine and for s390x" "10 min" pack_tools
}

pack_modules() { in_root scripts/steps/deb-modules "$1"; }
# need_modules_deb [KERNEL]
need_modules_deb() {
	local kernel=${1:-s390x}
	need_kernel "$kernel"
	step "$BUILD/stamps/deb-modules-$kernel" \
		"$(kernel_inputs "$kernel" scripts/steps/deb-modules Makefile packaging) ${DEBEMAIL-}" \
		"Packing the modules for the $kernel kernel" "30 s" pack_modules "$kernel"
}

pack_plain_root() { in_root scripts/steps/plain-root "$1"; }
# need_plain_root ARCH
need_plain_root() {
	need_kernel "$1"
	[[ $1 != arm64 ]] || need_debian
	step "$BUILD/stamps/plain-root-$1" \
		"$(inputs scripts/{steps/plain-root,guest,config/debian.packages} && cat "$BUILD/stamps/kernel-$1")" \
		"Packing a guest with nothing of ours" "5 s" pack_plain_root "$1"
}

need_packages() {
	need_debs
	need_lintian
	need_rpms
	need_qemu
	need_modules_deb s390x
	need_plain_root s390x
	need_qemu arm64
	need_tools host
	need_tools arm64
	need_modules_deb arm64
	need_plain_root arm64
}
pack_dist() { in_root scripts/steps/dist; }
need_dist() {
	need_tools host
	need_libpfm s390x
	need_libpfm arm64
	step "$BUILD/stamps/dist" \
		"$(inputs scripts/{steps/{dist,libpfm},lib/cargo.sh} Documentation examples include packaging tools)" \
		"Packing static tools for three architectures" "8 min" pack_dist
}

pack_rpms() { in_root --rpm packaging/rpm build/dist build/rpm; }
need_rpms() {
	need_dist
	need_root rpm "rpm and rpmlint"
	step "$BUILD/stamps/rpms" "$(<"$BUILD/stamps/dist")" "Packing those for rpm" "20 s" pack_rpms
}

build_samply() { in_root scripts/steps/samply; }
need_samply() {
	need_toolchain
	step "$WORK/samply.stamp" "$(key scripts/steps/samply)" "Building samply" "5 min" build_samply
}

need_peers() { need_root peers "Debian's perf and some programs"; }

build_programs() { in_root --peers scripts/steps/programs "$1"; }
# need_test_programs s390x|host
need_test_programs() {
	need_peers
	step "$BUILD/stamps/programs-$1" "$(key scripts/steps/programs scripts/config/peers.packages tests/programs)" \
		"Building the tests' Java and Go programs for $1" "1 min" build_programs "$1"
}

need_software() {
	need_native
	need_test_programs s390x
}

need_native() {
	need_tools host
	need_workloads host
	need_test_programs host
}
need_on_debian() { need_guest s390x-debian; }
need_builtin() { need_guest s390x-builtin; }
need_unpatched() { need_guest s390x-unpatched; }
need_debug() {
	need_guest s390x-debug
	need_external s390x-debug
}
need_arm64_debug() {
	need_qemu arm64
	need_guest arm64-debug
	need_external arm64-debug
}
need_x86_64() { need_kernel x86_64; }
need_arm64() {
	need_qemu arm64
	need_guest arm64
	need_external arm64
}
need_systemtap() {
	need_arm64
	need_stap arm64
	need_staprun arm64
}
