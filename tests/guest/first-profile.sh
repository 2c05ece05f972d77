# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The README's commands give a profile from either source, and the two are never added up.
# vm: --icount --cpus 1

. /share/guest.sh

profile() {
	opcontrol --no-vmlinux --start
	./program
	opcontrol --shutdown
	report=$(opreport -l)
}

insmod hwsampler.ko
lacks "$(cat /proc/modules)" oprofile
echo 0 >/dev/oprofile/hwsampling/hwsampler
profile
contains "$report" '^Profiling through timer interrupt, every 4000000 ns \(250 Hz\)$'
lacks "$report" HWSAMPLING
check_split TIMER
timer=$(reported)

opcontrol --deinit
modprobe -r oprofile_glue
insmod hwsampler.ko
profile
contains "$report" '^Counted HWSAMPLING events .* count 4127518$'
check_split HWSAMPLING
hardware=$(reported event:HWSAMPLING)

echo 1000000 >$FS/hwsampling/hw_interval
profile
contains "$report" '^samples +% +samples +% +samples +% '
equal "timer samples" "$(reported event:TIMER)" "$timer"
equal "samples at the first rate" "$(reported count:4127518)" "$hardware"
within "samples at the second rate" "$(reported count:1000000)" "$hardware * 4" "$hardware * 4.3"
