# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Other modules read counters and get their overflows, in an NMI too, beside opcontrol and perf.
# vm: --cpus 2

. /share/guest.sh

modprobe oprofile
token_scenario migration hotplug
# The CPUs share one count of instructions.
echo 0 >/sys/devices/system/cpu/cpu1/online
token_scenario stopwatch bad_tokens exhaustion exhaustion overflows
# An overflow would now call code that is gone.
./program 5
check_token_beside_others 62 67

echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
token_scenario throttling
opcontrol --deinit
equal modules "$(cat /proc/modules)" ''
