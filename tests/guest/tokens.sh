# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Other modules read the counter facility, beside the sampling facility and perf.
# vm: --icount --cpus 2

. /share/guest.sh

modprobe oprofile
token_scenario migration hotplug
# The CPUs share one count of instructions.
echo 0 >/sys/devices/system/cpu/cpu1/online
token_scenario stopwatch bad_tokens exhaustion exhaustion no_overflows raw_event
opcontrol --rate=1000
check_token_beside_others 30 34
opcontrol --deinit
lacks "$(cat /proc/modules)" '^oprofile '
