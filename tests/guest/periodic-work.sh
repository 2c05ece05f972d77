# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# No source keeps step with work that a timer or the tick drives.
# vm: --icount --cpus 1

. /share/guest.sh

# check DUE SPREAD OPTION...: each kind of work has so many samples, give or take SPREAD.
check() {
	local due=$1 spread=$2
	shift 2
	for work in 'timer 0' 'timer 130' 'timer 610' tick; do
		# shellcheck disable=SC2086 # The words are the program's arguments.
		operf "$@" workloads/periodic $work
		within "$work, $*" "$(samples_in periodic_work)" "$due - $spread" "$due + $spread"
	done
}

# A fixed interval covers the period 9.7 times, which gives 191 to 204. The timer's random one has
# five standard deviations.
check 198 14
# At the rate of the work itself, half a second takes the samples over it only two or three times.
# They move on by 4.9 µs each, so each time gives 20 to 22, and 50 is only the mean.
check 52 16 --rate=1000
check 200 55 -e TIMER
check 100 45 -g --rate=2000

echo '== Rates are met within 1 %, and an interval in cycles is exact'
operf -e HWSAMPLING --rate=5000 workloads/lives-a alone 100
named work_a 1500
# The timer's interrupts, of 1600 instructions each, make the program take 0.8 % longer.
operf -e TIMER --rate=5000 workloads/lives-a alone 100
named work_a 1512
operf -e HWSAMPLING:$CYCLES_10KHZ true
contains "$(opreport --books)" "every $CYCLES_10KHZ cycles \\(10000 Hz\\)"

rm -r oprofile_data
opcontrol --no-vmlinux
for mode in hardware timer; do
	opcontrol --mode=$mode --rate=4000
	profile_of workloads/periodic timer 0
	within "opcontrol's $mode" "$(samples_in periodic_work)" 145 255
	opcontrol --shutdown
done
