# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# Full rings and buffers, rings of odd shapes, and odd entries.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

scenario R1 a full ring
opcontrol --rate=250000
put hwsampling/hw_blocks 4
script_samples do_exit
start_counted
model hold-alerts true
feed 1504
lost=$(since dropped)
# A sweep may have emptied the ring once.
within "samples dropped" "$lost" 496 1000
model hold-alerts false
for _ in $(seq 12); do feed 126; done
equal "samples dropped three laps later" "$(since dropped)" "$lost"
opcontrol --stop
equal "samples reported" "$(reported)" $((1504 + 12 * 126 - lost))
contains "$(opreport 2>&1)" "^warning: $lost samples were lost to a full CPU buffer"
check_books

scenario R2 a full event buffer
opcontrol --event=HWSAMPLING:$CYCLES_10KHZ:0:0:1 --buffer-size=512 --separate=library
start_counted
by_turns() {
	for _ in $(seq 20); do lives-a alone 1 && lives-b alone 1 && put dump 1; done
}
paused by_turns
for twin in a b; do
	opcontrol --dump
	lives-$twin alone 10
done
opcontrol --stop
# The turns have 1200 samples, and the buffer holds up to 256.
within "samples lost" "$(booked event_lost_overflow)" 100 1500
for pair in a:b b:a; do
	within "work_${pair%:*}" "$(samples_in "work_${pair%:*}" "lives-${pair%:*}")" 290 900
	lacks "$(opreport -l "lives-${pair%:*}" 2>&1)" "decoy| work_${pair#*:}\$"
done
lacks "$(cat $S/samples/oprofiled.log)" 'rest of a read is lost'
check_books
opcontrol --shutdown
put 0/kernel 1

scenario R3 shapes of rings
model address-step 2
for shape in 2:10000 2:250000 511:250000 512:250000 1023:250000; do
	blocks=${shape%:*} count=$((${shape%:*} * 126 * 3 + 5))
	opcontrol --rate="${shape#*:}"
	put hwsampling/hw_blocks "$blocks"
	script_samples _stext
	start_counted
	feed $count
	opcontrol --shutdown
	kept=$((count - $(sheet lost all)))
	equal "samples, addresses and files from $shape" "$(tally)" "$kept $kept 1"
	[ "$blocks" = 2 ] || equal "samples kept" $kept $count
	equal "samples in the books" "$(sheet taken all)" $count
done
model address-step 0

scenario R4 odd entries
opcontrol --rate=10000
script_samples do_exit
start_counted
# odd_entries COUNT PROPERTY VALUE: followed by ten good ones.
odd_entries() {
	local usual
	usual=$(model "$2")
	model "$2" "$3" && feed "$1"
	model "$2" "$usual" && feed 10
}
odd_entries 1 flip-flags $((0x10000))
odd_entries 2 flip-flags $((0x1000))
odd_entries 4 format 2
odd_entries 8 format $((0x8001))
odd_entries 160 address $UNLIMITED
odd_entries 32 flip-flags $((0x100000))
opcontrol --stop
equal "invalid, idle, limited" "$(booked sample_invalid_eip) $(sheet idle all) $(sheet filtered all)" '173 32 2'
equal "good samples" "$(samples_in do_exit) $(tally)" '60 60 1 1'
check_books
finish
