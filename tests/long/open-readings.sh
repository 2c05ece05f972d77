# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The books are exact under each reading of what is not known about the hardware.
# vm: --icount --cpus 2 --monitor

. /share/guest.sh

readings="late-full late-entries overflow-in-last reload-active restart-interval refusal-traps
	old-trailer stale-cursor"

cp program /tmp/other

profile() {
	put hwsampling/hw_interval $CYCLES_10KHZ
	start_counted
	# All CPUs share one clock, so the split is taken while the other is idle.
	/tmp/other 10 &
	for _ in 1 2 3; do opcontrol --dump; done
	wait
	./program 20
	opcontrol --stop
	check_books
	check_nothing_lost
	check_split HWSAMPLING

	# A ring lasts a quarter of a second at this rate.
	put hwsampling/hw_interval $CYCLES_250KHZ
	model hold-alerts true
	start_counted
	# The daemon's own flush would empty the rings.
	paused sleep 0.3
	put dump 1
	sleep 0.02
	opcontrol --stop
	model hold-alerts false
	# Each CPU takes 75,000 in 0.3 s, and more while the model is asked.
	within "samples lost" "$(stat_of sample_lost_overflow)" 1000 "$(stat_of sample_received) - 2 * 511 * 126"
	at_least "samples beyond one ring" $(($(since stored | cut -d ' ' -f 1) - 511 * 126)) 4000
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

echo "== dumps without a break"
put hwsampling/hw_interval $((CYCLES_10KHZ * 10))
start_counted
while :; do echo >$FS/dump; done &
nanoseconds=$(taskset -c 1 ./program 50 | sum)
kill $!
opcontrol --stop
within "samples" "$(cat $FS/stats/cpu1/sample_received)" "$nanoseconds / 1e6 * 0.94" "$(sheet due 1) + 2"
