# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The modules work when built with M=, and another module can use hwsampler alone.
# vm: --icount --cpus 1

. /share/guest.sh

field() { dmesg | awk -v phase="$1" -v n="$2" '$1 == "sampler_user:" && $2 == phase { print $n }'; }

insmod /share/external/hwsampler.ko
insmod /share/external/sampler_user.ko
equal "a second sampler's EBUSY" "$(field second 3)" -16
within "samples in 100 ms at 1 kHz" "$(field slow 3)" 99 102
within "samples in 10 ms at 10 kHz" "$(field fast 3)" 99 103
equal "end of the last batch" "$(field full 9)" $((3 * 126))
equal "position of a full ring" "$(field full 11)" $((3 * 126))
within "samples kept or lost in 100 ms" "$(field full 3) + $(field full 5)" 998 1010
equal alerts "$(field alerts 3)" 3
rmmod sampler_user

insmod /share/external/oprofile_glue.ko
insmod /share/external/oprofile.ko
equal "modules from out of tree" "$(cat /sys/module/*/taint | xargs)" "O O O"
opcontrol --no-vmlinux --start
./program
opcontrol --shutdown
check_split HWSAMPLING
