# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash disable=SC2034
#
# What each tool calls an architecture.

# use_arch s390x|arm64|x86_64|host
use_arch() {
	GUEST=$1
	case $1 in
	s390x) MACHINE=s390x LINUX_ARCH=s390 IMAGE=bzImage LOADER=ld64.so.1 ;;
	arm64) MACHINE=aarch64 LINUX_ARCH=arm64 IMAGE=Image LOADER=ld-linux-aarch64.so.1 ;;
	x86_64) MACHINE=x86_64 LINUX_ARCH=x86 IMAGE=bzImage ;;
	host) MACHINE=$(uname -m) ;;
	esac
	CROSS=$MACHINE-linux-gnu
}

# A KERNEL is s390x, s390x-builtin, s390x-unpatched, arm64 or x86_64.
arch_of() { echo "${1%%-*}"; }
