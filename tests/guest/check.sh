# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# opcontrol --check names each obstacle with its remedy.
# vm: --cpus 1 --monitor

. /share/guest.sh

mv /lib/modules /lib/hidden
refused '^Modules: no: on Linux .*Install hwsampler.ko' opcontrol --check
echo CONFIG_EXPOLINE=y >"/boot/config-$(uname -r)"
refused '^Modules: no: .*CONFIG_EXPOLINE' opcontrol --check
mv /lib/hidden /lib/modules

output=$(opcontrol --check)
contains "$output" '^Hardware sampling: yes, at 31 to 250000 Hz$'
contains "$output" '^Counters: yes'
contains "$(record -a -- opcontrol --check)" 'process [0-9]+ .perf. has perf events'
refused '^Counters: no: .*perf_event_paranoid' su nobody -c 'opcontrol --check'
model authorized false
refused '^Hardware sampling: no: .*activation profile' opcontrol --check
