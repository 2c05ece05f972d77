# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The books are exact under each reading of what is not known about the hardware.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

readings="late-full late-entries overflow-in-last reload-active restart-interval refusal-traps
	old-trailer"

profile() {
	put hwsampling/hw_interval $CYCLES_10KHZ
	start_counted
	./program 40 --rounds 13 &
	for _ in 1 2 3 4 5; do opcontrol --dump; done
	wait
	opcontrol --stop
	check_books
	check_nothing_lost
	check_split HWSAMPLING

	# A ring lasts a quarter of a second at this rate.
	put hwsampling/hw_interval $CYCLES_250KHZ
	model hold-alerts true
	start_counted
	sleep 0.3
	model hold-alerts false
	sleep 0.05
	opcontrol --stop
	within "samples lost" "$(stat_of sample_lost_overflow)" 1000 1e9
	within "samples after the loss" "$(cat $FS/stats/cpu0/sample_idle)" "511 * 126 + 1" 1e9
	check_books
	contains "$(opreport 2>&1)" 'samples were lost to a full CPU buffer'
}

profile
for reading in $readings; do
	echo "== $reading"
	model "$reading" true
	profile
	model "$reading" false
done
echo "== all"
for reading in $readings; do model "$reading" true; done
profile
