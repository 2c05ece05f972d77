# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Modules built with M= work with our tools on a kernel without our patches, and notice perf.
# vm: --kernel unpatched --icount --cpus 1 --monitor

. /share/guest.sh

refused 'not implemented' dcookie 128
insmod hwsampler.ko
contains "$(cat /proc/modules)" '^hwsampler .*\(O\)'
check_both_sources

nanoseconds=$(./program 100 | sum)
check_perf_first "$nanoseconds"

# perf second: we report the gap, and leave its controls alone when we stop.
opcontrol --start
./program 10
record -a -- sh -c 'opcontrol --stop && ./program 100 --yields 50000'
check_perf "$nanoseconds"
contains "$(dmesg)" 'CPU 0: sampling stopped: another user'
contains "$(opreport 2>&1)" 'gaps? of unknown size'
contains "$(opcontrol --status)" '^Losses: 1 gaps'
contains "$(opreport 2>&1)" 'on CPU 0: sampling ended, because another user, such as perf'

# So does an event that is only opened and closed, which nobody tells us of.
opcontrol --start
record -a --delay=-1 -- true
equal "the sampler" "$(model enabled)" false
sleep 17
contains "$(opcontrol --status)" '^Gap: .*another user'
opcontrol --start
equal "the sampler after another start" "$(model enabled)" true
opcontrol --deinit
modprobe -r oprofile_glue
