# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Starts that fail half-way, and unloading at any moment.
# vm: --debug-kernel --icount --cpus 4 --memory 512 --monitor --append page_owner=on

. /share/faults.sh

alerts() { awk '$1 == "CMS:" { print $2 + $3 + $4 + $5 }' /proc/interrupts; }

scenario S2 half a start
put hwsampling/hw_blocks 8
for fault in refuse inert; do
	for cpu in 0 1 2 3; do
		before=$(model --cpu $cpu refusals)
		model --cpu $cpu $fault true
		refused "sampling did not start.*kernel log" opcontrol --start
		model --cpu $cpu $fault false
		within refusals "$(model --cpu $cpu refusals) - $before" 1 1
		contains "$(dmesg -c)" "CPU $cpu: cannot start: the controls were refused"
		equal "samplers enabled" "$(model enabled | sort -u)" false
		opcontrol --start
		equal "samplers enabled" "$(model enabled | sort -u)" true
		opcontrol --shutdown
	done
done
equal "pages of rings" "$(ring_pages)" 0

scenario S3 unloading
check_in_use() {
	for module in oprofile oprofile_glue hwsampler; do
		refused . rmmod $module
	done
	equal modules "$(wc -l </proc/modules)" 3
}
check_in_use
exec 3<$FS/enable
umount -l $FS
check_in_use
exec 3<&-
opcontrol --rate=10000
put hwsampling/hw_blocks 8
start_counted
equal "pages of rings" "$(ring_pages)" 36
check_in_use
model hold-alerts true
./program 20
opcontrol --shutdown
check_books
equal "pages of rings" "$(ring_pages)" 0
model alert $((0xe0400000))
unload
stored=$(model stored | sum) before=$(alerts)
model hold-alerts false
# perf opens the subclass, and so lets the late alerts in.
perf stat -a -e instructions -o /dev/null true
within "late alerts" "$(alerts) - $before" 1 4
for _ in $(seq 100); do
	insmod hwsampler.ko && insmod oprofile_glue.ko && insmod oprofile.ko
	rmmod oprofile oprofile_glue hwsampler
done
equal "samples stored since" "$(model stored | sum)" "$stored"
finish
