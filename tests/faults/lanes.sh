# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Reads, modules and unmounts take the locks of several lanes in an order that lockdep accepts.
# vm: --debug-kernel --icount --cpus 17 --shared-cpus --memory 1024 --monitor

. /share/faults.sh

scenario L1 "three lanes"
opcontrol --rate=1000 --callgraph=8
start_counted
mount -t tmpfs none /tmp && cp workloads/lives-a /tmp
for cpu in 3 4 5; do
	taskset -c $cpu /tmp/lives-a alone 10
	insmod /share/external/spinner.ko && rmmod spinner
	opcontrol --dump
done
umount /tmp
opcontrol --shutdown
about work_a "$(samples_in work_a)" 90 25
equal "samples lost" "$(sheet lost all)" 0

scenario L2 "more changes of the modules than one read has cuts for"
opcontrol --rate=10000 --start
crowd_out() {
	# Each of these comes and goes twice.
	for _ in $(seq 70); do insmod /share/external/slow_init.ko error=none 2>/dev/null || true; done
	taskset -c 4 insmod /share/external/spinner.ko
	rmmod spinner
	# It takes spinner's address, and spins only when it is unloaded.
	insmod /share/external/twirler.ko
}
paused crowd_out
opcontrol --shutdown
rmmod twirler
within "samples of twirler" "$(reported twirler)" 0 2
equal "samples reported" "$(reported)" "$(stat_of sample_recorded)"
finish
