# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Every alert is handled, and leaves a profiler that starts again.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

# trouble LOG_PATTERN ENABLED MODEL_ARG...: on CPU 1, in mid-run.
trouble() {
	local pattern=$1 enabled=$2
	shift 2
	dmesg -c >/dev/null
	start_counted
	# The CPUs share one clock, so work of the daemon on the other would add to one function.
	paused taskset -c 1 ./program 10
	model --cpu 1 "$@"
	paused taskset -c 0 ./program 10
	equal "samplers enabled" "$(model enabled | xargs)" "$enabled"
	opcontrol --stop
	equal "log lines" "$(dmesg | grep -c "hwsampler: CPU 1: .*$pattern")" 1
	equal gaps "$(cat $FS/stats/cpu*/sampling_gaps | xargs)" "0 1"
	contains "$(opreport 2>&1)" 'gaps? of unknown size'
	check_books
	check_split HWSAMPLING
}

put hwsampling/hw_interval $CYCLES_10KHZ
trouble 'rejected its buffer' "true false" alert $((0x80000000))
trouble 'rejected its buffer' "true false" alert $((0x40000000))
trouble 'dropped an unknown number' "true true" alert $((0x20400000))
trouble 'authorization was withdrawn' "true false" authorized false

refused 'may not sample' opcontrol --start
equal enable "$(cat $FS/enable)" 0
refused 'Invalid argument' put hwsampling/hwsampler 1
model authorized true
model unavailable true
refused 'temporarily unavailable' opcontrol --start
model unavailable false

# Alerts with no cause behind them, and the counter facility's, change nothing.
start_counted
for alert in 0x20000000 0x00800000 0x80; do model alert $((alert)); done
./program 10
opcontrol --stop
check_books
check_nothing_lost
