# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# opcontrol --check names each obstacle with its remedy.
# vm: --cpus 1 --monitor

. /share/guest.sh

mv /lib/modules /lib/hidden
output=$(opcontrol --check)
contains "$output" '^Modules: no: on Linux .*Install hwsampler.ko'
contains "$output" "^Back end: perf's events"
echo CONFIG_EXPOLINE=y >"/boot/config-$(uname -r)"
contains "$(opcontrol --check)" '^Modules: no: .*CONFIG_EXPOLINE'
mv /lib/hidden /lib/modules

output=$(opcontrol --check)
contains "$output" '^Hardware sampling: yes, at 31 to 250000 Hz$'
contains "$output" '^Counters: yes'
contains "$output" '^Back end: the modules$'
contains "$(record -a -- opcontrol --check)" 'process [0-9]+ .perf. has perf events'
contains "$(su nobody -c 'opcontrol --check')" "^perf's events: yes, .*user mode.*perf_event_paranoid"
model authorized false
refused '^Hardware sampling: no: .*activation profile' opcontrol --check
