# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# On parallel CPUs, loading, profiling, CPU hotplug and unloading repeat without a trace.
# vm: --cpus 4 --monitor

. /share/guest.sh

free_kib() {
	echo 3 >/proc/sys/vm/drop_caches
	# MemFree leaves out the free pages that each CPU keeps at hand.
	awk '/^MemFree/ { print $2 } /^ +count:/ { print 4 * $2 }' /proc/meminfo /proc/zoneinfo | sum
}

unreclaimable_kib() { awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { print $2 }' /proc/meminfo | sum; }

round() {
	insmod hwsampler.ko
	put hwsampling/hwsampler "$1"
	put hwsampling/hw_interval $((CYCLES_10KHZ * 3))
	echo 0 >/sys/devices/system/cpu/cpu3/online
	start_counted
	./program 20 --threads 3 &
	echo 1 >/sys/devices/system/cpu/cpu3/online
	taskset -c 3 ./program 20
	echo 0 >/sys/devices/system/cpu/cpu2/online
	opcontrol --dump
	echo 1 >/sys/devices/system/cpu/cpu2/online
	refused . rmmod oprofile
	wait
	opcontrol --shutdown
	within "samples of the late CPU" "$(cat $FS/stats/cpu3/sample_recorded)" 1 "$(sheet due 3) + 2"
	within "named samples" "$(samples_in sixty_percent)" 1 "$(sheet recorded all) * 0.7"
	[ "$1" = 0 ] || check_books
	opcontrol --deinit
	rmmod oprofile_glue
	rmmod hwsampler
}

# The slab allocator's caches of each CPU fill up during the first few rounds.
for hardware in 1 0 1 0; do
	round $hardware
done
free_before=$(free_kib) before=$(unreclaimable_kib)
for hardware in 0 1 0 1 1 0 1 1; do
	round $hardware
done
# A leak of a ring's pages would show in the free memory: those of one round are 8 MiB.
within "KiB less free" "$free_before - $(free_kib)" -6000 6000
within "KiB not given back" "$(unreclaimable_kib) - $before" -512 512
equal "modules left" "$(cat /proc/modules)" ""
equal "warnings" "$(dmesg -r | grep '^<[0-4]>.*\(hwsampler\|oprofile\)' || true)" ""

# Starting a CPU while others purge their TLBs must not hang the emulator.
for _ in $(seq 40); do
	echo 0 >/sys/devices/system/cpu/cpu3/online
	./program 1 --threads 3 >/dev/null &
	echo 1 >/sys/devices/system/cpu/cpu3/online
	wait
done
equal "CPUs online" "$(nproc)" 4
