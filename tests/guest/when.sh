# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# A spike is found in its place by every source, on a shared CPU, and after an overflow.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

for options in '' '-e TIMER:250000' '--backend=perf' '--backend=perf -e TIMER:250000'; do
	echo "== operf $options"
	# shellcheck disable=SC2086 # Several words.
	check_spike 1200 $options
done
echo "== A shared CPU"
model shared true
check_spike 1200
model shared false

opreport --by=time | tee /tmp/bars
within "steps with a long bar" "$(grep -c '#\{12,20\} *spike' /tmp/bars)" 5 7
equal "the sum of the steps" "$(by time .)" "$(reported)"
read -r inside before _ </tmp/times
contains "$(opreport --format=text --confidence '{' "$before" '}' '{' "$inside" '}' 2>&1)" 'grown +who +spike$'
refused 'outside the profile, which lasts 1\.[0-9]+ s' opreport time:60-70

echo "== The daemon has only the blocks' timestamps, and its ring overflows before the spike"
rm -r oprofile_data
opcontrol --no-vmlinux --rate=10000
put hwsampling/hw_blocks 32
opcontrol --start
model hold-alerts true
./program 300
model hold-alerts false
opcontrol --dump
workloads/who spike >/tmp/times
opcontrol --shutdown
at_least "samples lost to the overflow" "$(booked sample_lost_overflow)" 1000
read -r inside before after </tmp/times
# A run of 10 ms that lies across either end counts whole or not at all.
about "the spike's middle" "$(samples_in spike "$inside")" 2600 6
equal "the spike outside" "$(($(samples_in spike "$before") + $(samples_in spike "$after")))" 0
