# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/stock.sh
#
# Either opcontrol drives either daemon, in both modes and under both kinds of cpu_type, and both
# opreports find the known split in the result.
# vm: --icount --cpus 1

. /share/stock.sh

# profile MODE [SETTING...]: tells the source by the rate that its knob gives.
profile() {
	local interval=750000 event=TIMER
	[ "$1" = hardware ] || interval=4000000
	shift
	control --reset
	control --no-vmlinux "$@" --start
	nanoseconds=$(./program | sum)
	control --shutdown
	within samples "$(reported program)" "$nanoseconds / $interval * 0.97" \
		"$nanoseconds / $interval * 1.03"
	[ -z "$(find /var/lib/oprofile -name 'HWSAMPLING.*')" ] || event=HWSAMPLING
	check_split $event
	equal "OProfile's count" "$(stock_samples_in sixty_percent)" "$(samples_in sixty_percent)"
	check_nothing_lost
}

for parts in 'stock stock' 'stock ours' 'ours stock'; do
	# shellcheck disable=SC2086 # Two words.
	mix $parts
	reload
	profile hardware
	echo 0 >$FS/hwsampling/hwsampler
	profile timer
	equal "the choice of the timer" "$(cat $FS/hwsampling/hwsampler)" 0

	reload cpu_type=s390/zEC12
	profile timer --event=TIMER:1
	profile hardware --event=HWSAMPLING:4127518 --s390hwsampbufsize=2
	equal "the name of the event" $((0 < $(reported event:HWSAMPLING count:4127518))) 1
	equal tables "$(cat $FS/0/hw_sdbt_blocks)" 2
done
