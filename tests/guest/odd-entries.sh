# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Wait-state, invalid and limited samples are each counted, and never become code.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

# kept_apart STATISTIC MASK: with these bits of every entry inverted.
kept_apart() {
	start_counted
	model flip-flags $(($2))
	nanoseconds=$(./program 20 | sum)
	model flip-flags 0
	opcontrol --stop
	# The books work out what is due from the time, and agree with the count within 1 %.
	within "$1" "$(stat_of "$1")" "$nanoseconds / 1e5 - 1" "$(sheet due all) * 1.01 - $(sheet recorded all) + 2"
	equal "samples in the program" "$(samples_in sixty_percent)" 0
	check_books
}

put hwsampling/hw_interval $CYCLES_10KHZ
kept_apart sample_idle 0x100000
kept_apart sample_invalid_eip 0x10000
kept_apart sample_filtered 0x1000

# Old machines report no level, and their own samples are still their own.
model flip-flags $((0x4000))
start_counted
./program 20
sleep 1
opcontrol --stop
check_split HWSAMPLING
within "idle samples" "$(stat_of sample_idle)" 9900 "$(sheet due all) - 600"
check_nothing_lost
