# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The kernel's samples get their names whatever range an old script gives, or an old boot has left.
# vm: --icount --cpus 1

. /share/guest.sh

RC=/root/.oprofile/daemonrc
address() { awk -v name="$1" '$3 == name { print $1 }' /proc/kallsyms; }
profile() {
	opcontrol --reset
	opcontrol "$@" --start
	./program 0 --yields 20000
	opcontrol --shutdown
}

range=$(address _stext),$(address _etext)
# As objdump gives it.
profile --event=HWSAMPLING:123457 --vmlinux=/boot/vmlinux --kernel-range=100000,800000
check_yields 20000

echo 2 >/proc/sys/kernel/kptr_restrict
profile --kernel-range="$range"
check_yields 20000
# The range is kept for the rest of this boot.
profile
check_yields 20000

sed -i 's/^KERNEL_RANGE_BOOT=.*/KERNEL_RANGE_BOOT=an-earlier-one/' $RC
profile
equal "named with the range of another boot" "$(reported vmlinux || true)" 0
equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
lacks "$(cat $RC)" KERNEL_RANGE
