# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# ocount and perf count a known loop, in a command, in a process, on a CPU and in the system.
# vm: --icount --cpus 1 --monitor

. /share/guest.sh

# "calls 50" has 400 million iterations.
if [ "$(uname -m)" = s390x ]; then
	loop=400e6 cycles_each=5.508 ipc=0.182
else
	loop=800e6 cycles_each=2 ipc=0.500
fi
exact() { within "$1" "$2" "$3" "$3 * 1.001"; }
mine=INSTRUCTIONS:0:0:1

perf stat -x, -o /tmp/stat -e instructions:u,cycles:u workloads/calls 50
exact "perf's instructions" "$(grep instructions:u /tmp/stat | cut -d, -f1)" $loop
exact "perf's cycles" "$(grep cycles:u /tmp/stat | cut -d, -f1)" "$loop * $cycles_each"

ocount -b -f /tmp/counts -e instructions:0:0:1,CPU_CYCLES:0:0:1,Instructions workloads/calls 50
exact instructions "$(counted $mine </tmp/counts)" $loop
exact cycles "$(counted CPU_CYCLES:0:0:1 </tmp/counts)" "$loop * $cycles_each"
within "with the kernel's" "$(counted INSTRUCTIONS </tmp/counts)" "$loop + 1e5" "$loop * 1.02"

table=$(ocount -m sh -c 'workloads/calls 5; workloads/calls 5')
echo "$table"
contains "$table" '^Event counts \(actual\) for /bin/sh:$'
contains "$table" '^	CPU_CYCLES +[0-9]{3}(,[0-9]{3})+ +100\.00$'
contains "$table" "^	IPC +$ipc "
contains "$(ocount -j -e $mine true)" '"counts":\[\{"count":[0-9]+,"event":"INSTRUCTIONS"'
equal "a command's status" "$(ocount sh -c 'exit 7' >/dev/null || echo $?)" 7

mkfifo /tmp/go
(read -r _ </tmp/go && exec workloads/calls 50) &
ocount -b -e $mine -t -p $! >/tmp/counts &
sleep 1
echo >/tmp/go
wait
within "a process's instructions" "$(counted $mine </tmp/counts)" $loop "$loop * 1.002"

for place in --system-wide --cpu-list=0; do
	(sleep 1 && workloads/calls 50) &
	ocount -b -e $mine -c $place -i 1000:4 >/tmp/counts
	wait
	equal "intervals of $place" "$(grep -cE '^t:[0-9]+$' /tmp/counts)" 4
	within "instructions of $place" "$(counted $mine </tmp/counts)" $loop "$loop * 1.01"
done

# A sleeper has counted nothing, and is ended with the last interval.
equal "a sleeper's interval" "$(ocount -b -e $mine -i 100:3 sleep 1000 | tail -n 1)" "$mine,0,100.00"

# Whoever may not count the kernel gets user mode, under a label that says so.
cp -r workloads /tmp
echo 2 >/proc/sys/kernel/perf_event_paranoid
exact "a user's instructions" "$(as_user 'ocount -b -e INSTRUCTIONS workloads/calls 50' | counted $mine)" $loop

refused 'nearest names are INSTRUCTIONS' ocount -e INSTRUCTONS true
refused 'no process' ocount -p 99999
refused 'CPU 5 is not online' ocount -C 5
[ "$(uname -m)" = s390x ] || exit 0

event=PROBLEM_STATE_INSTRUCTIONS
exact "a counter without a generic name" "$(ocount -b -e $event workloads/calls 50 | counted $event)" $loop
contains "$table" '^	CPI +5\.508 '
contains "$table" '^	L1MP +0\.000 '
refused 'leave out only the kernel' ocount -e CPU_CYCLES:0:1:0 true
refused 'authorization' ocount -e r80 true

model no-problem-state true
# This alert makes the kernel ask for its authorizations again. It listens only while it counts.
ocount -e CPU_CYCLES sh -c 'model alert 128; sleep 0.1'
refused 'authorization for the problem-state counter set' ocount -e $mine true
