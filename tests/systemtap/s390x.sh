# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The first example runs on the counter facility too, but not if it is for another generation.
# vm: --icount --cpus 1
# opstap: -m ipc ipc.stp
# opstap: --target-cpu z17 -m for_z17 ipc.stp

. /share/guest.sh

modprobe oprofile
staprun /share/ipc.ko -c 'workloads/calls 10' | tee /tmp/out
contains "$(cat /tmp/out)" '^ipc is 0\.182$'
within instructions "$(awk '/instructions/ { print $1 }' /tmp/out)" 80e6 82e6
refused 'compiled for z17, but runs on s390 model' staprun /share/for_z17.ko -c true
rmmod oprofile
