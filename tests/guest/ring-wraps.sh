# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A ring of two tables goes round three times, and every sample arrives once.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

put hwsampling/hw_sdbt_blocks 2
put hwsampling/hw_interval $CYCLES_250KHZ
start_counted
./program 550
opcontrol --shutdown

within "laps" "$(since stored) / (2 * 511 * 126)" 3 5
check_books
check_nothing_lost
check_split HWSAMPLING
