# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Profiling delays no unmount and no other task, and does not show in the audit log.
# vm: --icount --cpus 2 --disk

. /share/guest.sh

now() { cut -d' ' -f1 /proc/uptime; }
# quickly COMMAND...: it takes less than half a second.
quickly() {
	local start
	start=$(now)
	"$@"
	within "seconds for $*" "$(now) - $start" 0 0.5
}
# What is in the records, apart from times and ids.
audit_log() {
	mount -t tmpfs none /mnt && cp workloads/jit workloads/lives-? /mnt
	workloads/audited sh -c '/mnt/lives-a crowd 4 /mnt/lives-b; umount /mnt' >/tmp/records
	awk '{ print $1, $1 == 1302 ? $4 : "" }' /tmp/records | sort
}

mkdir /mnt
# Only processes that begin after auditing has first been on are audited.
workloads/audited true >/dev/null
audit_log >/tmp/unprofiled
within "audit records" "$(wc -l </tmp/unprofiled)" 20 200
opcontrol --no-vmlinux --rate=4000 --start
audit_log >/tmp/profiled
diff /tmp/unprofiled /tmp/profiled || fail "the audit log has changed"

echo '== An unmount succeeds at once, frees the device, and costs no name'
for folder in dev proc sys tmp; do umount /disk/debian/$folder; done
cp workloads/lives-a /disk/server
opcontrol --reset
for _ in 1 2 3; do
	/disk/server alone 10
	quickly umount /disk
	equal "ext4 file systems" "$(find /proc/fs/ext4 -mindepth 1)" ''
	mount -t ext4 /dev/dm-0 /disk
done
opcontrol --dump
within work_a "$(samples_in work_a /disk/server)" 354 370
/disk/server alone 10
paused quickly umount /disk
equal "ext4 file systems" "$(find /proc/fs/ext4 -mindepth 1)" ''

echo "== An ordinary user cannot interrupt another CPU at will"
# Waking a thread on CPU 1 would interrupt it too, so all threads stay on CPU 0.
opcontrol --shutdown
taskset -p 1 $$ >/dev/null
echo 1 >/sys/devices/virtual/workqueue/cpumask
opcontrol --start
calls_to_cpu1() { awk '$1 ~ /^(EXC|EMS):/ { print $3 }' /proc/interrupts | sum; }
# calls_for COMMAND: those that 200 runs of it cause, beyond four for each of four dumps a second.
calls_for() {
	local start before
	start=$(now) before=$(calls_to_cpu1)
	su nobody -c "for _ in \$(seq 200); do $1; done" >/dev/null
	awk "BEGIN { print $(calls_to_cpu1) - $before - ($(now) - $start) * 16 }"
}
# The kernel itself makes up to 70, to free memory. One for each run would be 200.
within "interrupts for the knobs" "$(calls_for "cat $FS/hwsampling/* $FS/cpu_type")" -10 130
# A dump makes one to three, and the 200 are held to 50 seconds.
within "interrupts for dumps" "$(calls_for "echo 1 >$FS/dump")" -700 0
opcontrol --shutdown
taskset -p 3 $$ >/dev/null

echo "== A reader that is stuck in a page fault holds up nobody"
mkfifo /tmp/stuck
exec 3<$FS/buffer
put enable 1
workloads/lives-a alone 10
put dump 1
workloads/stalled <&3 >/tmp/stuck &
read -r _ </tmp/stuck
quickly put dump 1
quickly insmod /share/external/masker.ko
quickly put enable 0
kill $!
