# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/faults.sh
#
# perf and we never spoil each other. tests/kernels/unpatched.sh has the takeover.
# vm: --debug-kernel --icount --cpus 1 --memory 512 --monitor

. /share/faults.sh

alerts() { awk '$1 ~ /^CM[CS]:/ { print $2 }' /proc/interrupts | sum; }
has_perf_profile() { within "perf's samples" "$(perf_samples sixty_percent)" "$1 * 0.95" "$1 * 1.2"; }

scenario P1 perf first
unload
due=$(./program 20 | awk '{ print $1 / 1e5 * 0.6 }')
record -a -- sh -ec 'modprobe oprofile; model enabled >/tmp/enabled
	if opcontrol --start 2>/tmp/refusal; then exit 1; fi; ./program 20 --yields 10000'
equal "perf's sampler after our loading" "$(cat /tmp/enabled)" true
contains "$(cat /tmp/refusal)" 'in use, probably by perf'
contains "$(dmesg)" 'hwsampler cannot sample: the facility is in use by perf'
has_perf_profile "$due"

scenario P2 perf second
start_counted
refused busy record -a -- true
refused busy record -a --delay=-1 -- true
contains "$(dmesg)" 'perf cannot sample: the facility is in use by hwsampler'
./program 20
opcontrol --stop
check_books
check_nothing_lost
record -a -- ./program 20 --yields 10000
has_perf_profile "$due"

scenario P3 counters
put hwsampling/hw_interval $CYCLES_10KHZ
before=$(alerts)
perf stat -x, -o /tmp/stat -e instructions sh -ec '. /share/faults.sh
	start_counted; model alert 128; ./program 20; opcontrol --stop; check_books; check_nothing_lost
	unload; ./program 20'
at_least "perf's instructions" "$(grep instructions /tmp/stat | cut -d, -f1)" 120000000
within "alerts heard" "$(alerts) - $before" 1 10
# Other modules' counters, across our start and stop.
modprobe oprofile
insmod /share/external/token_user.ko scenario=acquiring
profile_of ./program 5
rmmod token_user
# The last user has closed the subclass, so no alert gets through.
sleep 1
before=$(alerts)
model alert 128
sleep 1
equal "alerts heard" "$(alerts)" "$before"
finish
