# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# At 10 kHz, both sources give a program's known split, and the samples that are due.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

profile() {
	start_counted
	nanoseconds=$(./program | sum)
	opcontrol --shutdown
	check_split "$1"
	within samples "$(reported program)" "$nanoseconds / 1e5 * 0.98" "$nanoseconds / 1e5 * 1.02"
	check_nothing_lost
}

put hwsampling/hw_interval $CYCLES_10KHZ
profile HWSAMPLING
check_books

put hwsampling/hwsampler 0
put timer/interval_ns 100000
profile TIMER
equal "hardware samples in timer mode" "$(since stored)" 0
