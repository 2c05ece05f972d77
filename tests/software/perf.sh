# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# Debian's s390x programs have their names and whole stacks, through perf's events.
# vm: --icount --disk --memory 3072

. /share/guest.sh

ROOT=/disk/debian LENGTH=3
cp -r /share/programs /tmp/work
chmod 777 /tmp/work
cd /tmp/work
mount --bind /dev/shm $ROOT/dev/shm 2>/dev/null || { mkdir -p /dev/shm && mount -t tmpfs none $ROOT/dev/shm; }
# shellcheck source=tests/lib/programs.sh
. /share/programs.sh

# At the very end of a task switch, perf cannot read a stack. The figures show how many those are.
UNREADABLE='^[^;]*;\[cut: unreadable\];.*;finish_task_switch'
check_table operf -g -e TIMER --backend=perf
