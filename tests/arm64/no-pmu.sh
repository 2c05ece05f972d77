# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Without a PMU the timer is the default, and a counter is refused with the remedy.
# vm: --cpus 1 --no-facility

. /share/guest.sh

refused 'no counters that interrupt.*-e TIMER' opcontrol --event=CPU_CYCLES:100000
contains "$(opcontrol --list-sources)" '^counters: not available'
profile_of ./program 100
check_split TIMER
check_nothing_lost
refused '^Counters: no: .*no PMU.*--mode=timer' opcontrol --check
