# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Each allocation fails once.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor --append page_owner=on

. /share/faults.sh

scenario M1 each allocation fails once
prepare_injection
put hwsampling/hw_blocks 4
at_least "failed opens" "$(starve open)" 3
at_least "failed starts of the hardware" "$(starve start)" 30
equal "pages of rings" "$(ring_pages)" 0
equal "samplers enabled" "$(model enabled | sort -u)" false
put hwsampling/hwsampler 0
put cpu_buffer_size 16
at_least "failed starts of the timer" "$(starve start)" 20
umount $FS
mkdir /tmp/mount
at_least "failed mounts" "$(starve mount /tmp/mount)" 100
rmmod oprofile
at_least "failed loads" "$(starve load oprofile.ko)" 100
finish
