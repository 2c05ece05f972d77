# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=busybox source=tests/lib/guest.sh
#
# The service stays within its bounds, costs no more than its work grows, and swallows no signal.
# vm: --icount --cpus 1

. /share/guest.sh

S=/var/lib/oprofile
daemon_ms() { awk '{ print ($14 + $15) * 10 }' "/proc/$(cat $S/lock)/stat"; }

echo '== With its default settings, and a file for each process'
opcontrol --start --unattended
contains "$(opcontrol --status)" '^Bound: .*period'
workloads/lives-a generators 10
opcontrol --dump
# This stands for the files of some months.
fallocate -l 128M $S/samples/current/stats/old
workloads/lives-a generators 10
opcontrol --dump
equal periods "$(find $S/samples -maxdepth 1 -name '*period*' | wc -l)" 1
workloads/lives-a alone 10
opcontrol --shutdown
named work_a 40
rm -r $S/samples /root/.oprofile

echo '== Four times the processes cost about four times as much'
opcontrol --no-vmlinux --separate=thread --start
for count in 100 400; do
	opcontrol --reset
	before=$(daemon_ms)
	workloads/lives-a crowd $count workloads/lives-b
	opcontrol --dump
	set -- "$@" $(($(daemon_ms) - before))
done
opcontrol --shutdown
within "the ratio of the daemon's instructions" "$2 / $1" 2.5 5

echo '== SIGTERM ends the daemon at each step of its start'
for step in $(seq 100); do
	outcome=$(workloads/terminator "$step" oprofiled --no-vmlinux --detached | tail -n 1)
	[ "$outcome" != fewer ] || break
	equal "after step $step, the daemon" "$outcome" ended
done
within steps "$step" 8 99
