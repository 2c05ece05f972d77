# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Both sources give a program's known split on four CPUs, each of which runs a copy of it.
# vm: --icount --cpus 4 --monitor

. /share/guest.sh

# profile EVENT PART: at least that part of the time has its samples.
profile() {
	start_counted
	for cpu in 0 1 2 3; do
		taskset -c $cpu ./program 50 --rounds 97 >/tmp/time$cpu &
	done
	wait
	opcontrol --shutdown
	check_split "$1"
	nanoseconds=$(cat /tmp/time? | sum)
	# No CPU is free for the daemon, so the programs' elapsed time includes its work.
	others=$(($(reported) - $(reported program)))
	within "samples of others" $others 0 "$nanoseconds / 1e5 * 0.1"
	within samples "$(reported program)" "$nanoseconds / 1e5 * $2 - $others" "$nanoseconds / 1e5 * 1.02"
	for cpu in 0 1 2 3; do
		within "CPU $cpu" "$(cat $FS/stats/cpu$cpu/sample_recorded)" \
			"$(sum </tmp/time$cpu) / 1e5 * $2" "$(sheet due $cpu) * 1.02"
	done
	check_nothing_lost
}

put hwsampling/hw_interval $CYCLES_10KHZ
profile HWSAMPLING 0.98
check_books

put hwsampling/hwsampler 0
put timer/interval_ns 100000
# The emulator runs its CPUs in turn on one clock. One that waits for longer than an interval misses
# the timer's samples, as it would under a hypervisor. Such waits take up to a tenth of the time.
profile TIMER 0.8
