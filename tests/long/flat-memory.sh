# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Memory stays flat over 18,000 processes, each with code in a file of its own, and nothing is lost.
# vm: --disk --icount --cpus 1 --monitor

. /share/guest.sh

# In KiB, once the history has let go.
settle() {
	sleep 3
	opcontrol --dump
	echo 3 >/proc/sys/vm/drop_caches
	sleep 1
	kernel=$(awk '$1 == "SUnreclaim:" { print $2 }' /proc/meminfo)
	builds=$(find /disk/session/samples/current -name 'HWSAMPLING.*' | wc -l)
	daemon=$(awk '$1 == "RssAnon:" { print $2 }' "/proc/$(pidof oprofiled)/status")
}
busiest=0
churn() {
	for _ in $(seq "$1"); do
		workloads/lives-a churn 1000
		busiest=$(awk -v most="$busiest" '$1 == "SUnreclaim:" { print ($2 > most ? $2 : most) }' /proc/meminfo)
	done
}

mount -t tmpfs tmpfs /tmp
# The sample files and the copies would take memory too, so they go to a disk.
opcontrol --no-vmlinux --rate=1000 --session-dir=/disk/session --image-cache=0
ln -s /disk/session oprofile_data
start_counted
# The daemon remembers the last 16,384 processes, and all threads since its last write.
churn 9
settle
churn 9
settle
early_kernel=$kernel early_busiest=$busiest
for _ in 1 2; do
	early_daemon=$daemon early_builds=$builds
	churn 9
	settle
	# Some 200 of the files get a sample. The daemon needs 3 KiB to know the build of each.
	echo $((daemon - early_daemon - 3 * (builds - early_builds))) >>/tmp/growth
done
opcontrol --shutdown
within "KiB more in the kernel" $((kernel - early_kernel)) -1024 1024
within "KiB more at the busiest" $((busiest - early_busiest)) 0 2048
# The reader's buffers of 1 MiB become resident one by one, at any time. A leak would show in both halves.
within "KiB more in the daemon, beyond its builds" "$(sort -n /tmp/growth | sed -n 1p)" -1024 256
within "KiB more in the other half" "$(sort -n /tmp/growth | sed -n 2p)" -1024 1536
check_sheet
equal "samples lost" "$(sheet lost all)" 0
# Nothing holds the programs' files any more.
umount /tmp
