# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Without the facility, the timer is the default, and the log says why.
# vm: --icount --cpus 2 --no-facility

. /share/guest.sh

insmod hwsampler.ko
equal hwsampler "$(cat $FS/hwsampling/hwsampler)" 0
contains "$(dmesg)" 'hwsampler: no sampling facility'
contains "$(dmesg)" 'oprofile_glue: using the timer'
refused 'Invalid argument' put hwsampling/hwsampler 1
refused 'Invalid argument' put timer/enabled 0
echo 0 >$FS/hwsampling/hwsampler

refused '^Hardware sampling: no: .*only a logical partition' opcontrol --check
equal ophelp "$(ophelp)" 'Using timer interrupt.'
contains "$(opcontrol --list-sources)" '^hardware: not available'
refused 'no hardware sampling.*-e TIMER' opcontrol --mode=hardware
refused 'no hardware sampling' opcontrol --no-vmlinux --event=HWSAMPLING:100000 --start

mkdir -p /tmp/kept/samples/previous
refused 'no hardware sampling' operf --session-dir=/tmp/kept -e HWSAMPLING true
equal "profiles after a refusal" "$(ls /tmp/kept/samples)" previous

check_fallback 'no sampling facility'

opcontrol --reset
opcontrol --no-vmlinux --event=default --start
./program
opcontrol --shutdown
contains "$(opreport -l)" 'Profiling through timer interrupt'
check_split TIMER
check_nothing_lost
