# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Memory, files and the books follow the CPUs that are online, and shared CPUs are known to be idle.
# vm: --icount --cpus 2 --memory 512 --monitor

. /share/guest.sh

equal "possible CPUs" "$(cat /sys/devices/system/cpu/possible)" 0-255
set_cpu() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
free_kib() { awk '$1 == "MemFree:" { print $2 }' /proc/meminfo; }
cpu_folders() { (cd $FS/stats && echo cpu*); }

set_cpu 0
before=$(free_kib)
opcontrol --init
equal "folders of statistics" "$(cpu_folders)" cpu0
operf -d /tmp/session -g sh -c "awk '/^MemFree/ { print $before - \$2 }' /proc/meminfo >/tmp/used"
within "KiB that operf -g takes" "$(cat /tmp/used)" 1000 60000

for mode in timer hardware; do
	echo "== A CPU comes and goes under the $mode"
	opcontrol --reset
	opcontrol --no-vmlinux --mode=$mode --rate=4000 --separate=cpu --start
	for _ in 1 2 3; do
		set_cpu 1
		taskset -c 1 workloads/lives-a alone 10
		set_cpu 0
		sleep 0.5
	done
	opcontrol --shutdown
	about "its samples" "$(samples_in work_a cpu:1)" 360 4
	equal "folders of statistics" "$(cpu_folders)" 'cpu0 cpu1'
	within "its time online" "$(sheet seconds 1)" 0.09 "$(sheet seconds 0) - 1.4"
	within "its stolen time" "$(sheet stolen 1)" 0 "$(sheet seconds 1) / 2"
done

for shared in false true; do
	echo "== A tenth of the time is work; shared is $shared"
	model shared $shared
	operf --system-wide 2>/dev/null &
	until [ "$(cat $FS/enable)" = 1 ]; do sleep 0.01; done
	for _ in 1 2 3 4; do workloads/periodic timer 0; done
	kill -TERM $! && wait
	within "idle time" "$(opreport 2>&1 | sed -n 's/^Idle: .*(\(.*\) %).*/\1/p')" 85 90
	within "samples that are due" "$(sheet due all)" "$(sheet taken all) * 0.95" "$(sheet taken all) * 1.05"
	equal "samples lost" "$(sheet lost all)" 0
done
equal "idle samples of a shared CPU" "$(sheet idle all)" 0
