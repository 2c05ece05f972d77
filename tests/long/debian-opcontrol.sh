# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# On Debian's own kernel, opcontrol and its daemon work through perf's events.
# vm: --icount --cpus 2 --kernel debian

. /share/guest.sh

S=/var/lib/oprofile
# on CPU SECONDS: runs a program there, which outlives the drain of its samples.
on() {
	taskset -c "$1" workloads/lives-a alone 100000 &
	sleep "$2"
	opcontrol --dump
	kill $!
}

output=$(opcontrol --check)
contains "$output" '^Modules: no: '
contains "$output" '^Hardware sampling: yes, at 31 to '
contains "$output" "^Back end: perf's events"
contains "$(opcontrol --list-sources)" '^hardware: available'
opcontrol --init
contains "$(opcontrol --list-events)" '^HWSAMPLING'
refused 'the back ends are' opcontrol --backend=magic

contains "$(opcontrol --no-vmlinux --rate=4000 --start-daemon)" "^Using the sampling facility .* perf's events"
contains "$(opcontrol --status)" '^Daemon paused'
./program 10
opcontrol --start
on 0 0.2
output=$(opcontrol --status)
contains "$output" '^Daemon running'
contains "$output" "^Source: the sampling facility at [0-9]+ Hz, through perf's events"
# The program runs on while opcontrol starts and asks.
within work_a "$(samples_in work_a)" 790 1100
equal "samples from before the start" "$(samples_in sixty_percent)" 0
within "the kernel's samples with a name, in percent" \
	"$(opreport -l -n no-vmlinux 2>/dev/null | grep -v 'no-vmlinux$' | sum) * 100 / $(reported no-vmlinux)" 90 100

echo '== operf runs beside the daemon, which keeps the facility'
opcontrol --reset
contains "$(operf workloads/lives-b alone 20 2>&1)" 'the timer stood in for the hardware: .* in use'
about "operf's samples" "$(samples_in work_b)" "$(sheet due all)" 10
rm -r oprofile_data
as_user 'opcontrol --dump'
equal gaps "$(booked sampling_gaps)" 0

echo '== A CPU that goes and comes'
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
sleep 0.1
opcontrol --save=before
on 1 0.2
within "work_a on that CPU" "$(samples_in work_a)" 790 1100
within "its samples in the books" "$(sheet recorded 1)" "$(samples_in work_a)" 1600
opcontrol --stop
before=$(reported)
./program 10
opcontrol --shutdown
equal "samples after the stop" "$(reported)" "$before"
equal "files left" "$(find $S/control $S/lock 2>/dev/null)" ''
operf -e TIMER sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online
	sleep 0.1; taskset -c 1 workloads/shares 100'
about "a command's samples on that CPU" "$(sheet recorded 1)" 400 15
about "those in its function" "$(samples_in sixty_percent)" 240 5
rm -r oprofile_data

echo '== A full ring is counted'
opcontrol --reset
opcontrol --mode=timer --cpu-buffer-size=100 --start
paused taskset -c 0 workloads/shares 200
sleep 0.1
opcontrol --shutdown
at_least "samples lost" "$(booked sample_lost_perf_ring)" 1000
about "samples in the books" "$(sheet taken all)" "$(sheet due all)" 3

echo '== Periods, call graphs and sending, as the service has them, on a kernel as old as 4.18'
opcontrol --reset
workloads/restricted old-kernel opcontrol --cpu-buffer-size=0 --rate=1000 --callgraph=16 --stack-copy=8192 \
	--rotate=1 --send=http://127.0.0.1:9 --start --unattended
workloads/shares 300
sleep 2
workloads/restricted old-kernel opcontrol --shutdown
opreport --format=folded 'session:period-*' >/tmp/stacks
about "samples in the periods" "$(stacks ';main;sixty_percent')" 180 5
contains "$(zcat $S/outbox/spool/period-*.pb.gz | strings)" sixty_percent
